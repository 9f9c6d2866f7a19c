"""Decorators that compile Python with Numba, and the cache that keeps what they compiled.

Numba compiles again for a read-only or Fortran-ordered array, so callers hand a kernel
`np.require(array, dtype, "CAW")`.
"""

import hashlib
import inspect
import os
import pickle
import stat
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from nearkin.core import notices


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # Neither the installation nor the home folder can be written to.
        with suppress(OSError, RuntimeError), _caching_in(_private_folder()):
            compiled._cache = _Cache(function)
    return compiled


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _inner(function, forceinline=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function into each kernel that calls it."""
    return _inner(function, forceinline=True)


def _inner(function: Callable[..., Any], *, forceinline: bool) -> Any:
    return numba.njit(
        function,
        forceinline=forceinline,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        pipeline_class=_InnerCompiler,
    )


class _InnerCompiler(Compiler):
    def define_pipelines(self) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _InnerLibrary(codegen, self.state.func_id.func_qualname)
        return super().define_pipelines()


class _InnerLibrary(JITCodeLibrary):
    """Code that is only linked into kernels, and optimised there.

    Numba would optimise each function and make machine code of it, once more for every caller
    above it. That doubled the time of a first compile.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _private_folder() -> Path:
    """A temporary folder that only this user can write to, as what is cached there gets run."""
    if not hasattr(os, "getuid"):
        raise PermissionError("Folders have no owner to check on this system.")
    folder = Path(tempfile.gettempdir(), f"nearkin-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private.")
    return folder


@contextmanager
def _caching_in(folder: Path) -> Iterator[None]:
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which takes a third of a second.
        # Compiled code needs only the runtime.
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _CacheFiles:
    """One self-contained file for each signature and CPU.

    Numba's own files go stale when a callee in another file changes, and share a numbered index
    that processes compiling at once can mix up.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self.folder = folder
        self.name = f"{function.__module__}.{function.__name__}"
        self.stamp = _digest(Path(__file__).parent) + _digest(
            Path(inspect.getfile(function)).parent
        )

    def load(self, key: tuple) -> Any:
        with (
            suppress(OSError, EOFError, pickle.UnpicklingError),
            self._path(key).open("rb") as file,
        ):
            if file.read(len(self.stamp)) == self.stamp:
                return pickle.load(file)
        return None

    def save(self, key: tuple, compiled: Any) -> None:
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(
            OSError
        ):  # A full disk costs the next run a compile, not this run its answer.
            try:
                draft.write_bytes(self.stamp + dumps(compiled))
                os.replace(draft, self._path(key))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, key: tuple) -> Path:
        signature, processor, _ = key
        target = repr((signature, processor, numba.__version__, sys.version))
        return self.folder / f"{self.name}.{hashlib.sha256(target.encode()).hexdigest()[:16]}.nbc"


@cache
def _digest(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()


class _Announcer(event.Listener):
    said = False

    def on_start(self, compiling: Any) -> None:
        compiled = compiling.data["dispatcher"]
        if self.said or not (compiled.py_func.__module__ or "").startswith("nearkin."):
            return
        self.said = True
        when = "on a first run only"
        if not isinstance(compiled._cache, _Cache):
            when = "on every run, until NUMBA_CACHE_DIR names a folder that can be written to"
        # In a fresh context, as this is news of the run and not one of a model's notes.
        Context().run(
            notices.note,
            "compiling",
            f"Compiling for this processor. That takes some seconds, {when}.",
        )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
