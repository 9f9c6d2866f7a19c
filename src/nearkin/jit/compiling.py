"""Decorators that compile Python with Numba, and the cache that keeps what they compiled.

Numba compiles again for a read-only or Fortran-ordered array, so callers hand a kernel
`np.require(array, dtype, "CAW")`. The cache notices changes in a kernel's own folder and in this
one, so compiled functions take their callees and constants from nowhere else.
"""

import hashlib
import inspect
import os
import pickle
import stat
import sys
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps
from numba.core.types.misc import unliteral

from nearkin.core import notices


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = _njit(function, nogil=True)
    compiled._cache = _Cache(function)
    return compiled


def is_compiled(compiled: Any) -> bool:
    """Whether a kernel is loaded or in the cache, for any types. A stale file counts too."""
    return bool(compiled.signatures) or compiled._cache.has_files


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _inner(function, forceinline=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a function into each kernel that calls it."""
    return _inner(function, forceinline=True)


def _inner(function: Callable[..., Any], *, forceinline: bool) -> Any:
    compiled = _njit(function, no_cpython_wrapper=True, forceinline=forceinline)
    # Numba would compile it again for each constant that it is given. LLVM folds those anyway.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve(tuple(map(unliteral, given)), named)
    return compiled


def _njit(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(
        function, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=_Compiler, **options
    )


class _Compiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        library = _InnerLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _InnerLibrary(JITCodeLibrary):
    """A function that is only linked into kernels, and optimised there.

    Numba would optimise each function and make machine code of it, once more for every caller
    above it. That more than doubles the time of a first compile.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration and b"alwaysinline" not in function.attributes:
                function.add_function_attribute("noinline")
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # It shrinks the code that is copied into each caller.
        passes.run(module, self._codegen._pass_builder())

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _KernelLibrary(JITCodeLibrary):
    """A kernel with everything that it calls, in one piece of machine code."""

    def add_linking_library(self, library: Any) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)
            if isinstance(library, _InnerLibrary):
                for callee in library._linking_libraries:
                    self.add_linking_library(callee)

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        self._own = {each.name for each in self.get_defined_functions()}
        super().finalize()

    def _optimize_final_module(self) -> None:
        # LLVM drops a private function once every call to it is inlined.
        for function in self.get_defined_functions():
            if function.name not in self._own:
                function.linkage = "internal"
        super()._optimize_final_module()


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


def _cache_folder(function: Callable[..., Any]) -> Path | None:
    with suppress(RuntimeError):  # Neither the installation nor the home folder can be written to.
        return Path(FunctionCache(function).cache_path)
    with suppress(OSError):
        # Installations of different versions would overwrite each other's files.
        folder = _private_folder() / _digest(Path(inspect.getfile(function)).parent).hex()[:16]
        folder.mkdir(exist_ok=True)
        return folder
    return None


class _Cache(NullCache):
    """One self-contained file for each signature and CPU: a checksum, then the compiled code.

    Numba's own files go stale when a callee in another file changes, share a numbered index that
    processes compiling at once can mix up, and are run unchecked, however damaged.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.folder = _cache_folder(function)
        self.helpers: dict[str, Any] = {}  # processes that compile it, by the code that they run
        self.name = f"{function.__module__}.{function.__name__}"
        self.stamp = _digest(Path(__file__).parent) + _digest(
            Path(inspect.getfile(function)).parent
        )

    @cached_property
    def has_files(self) -> bool:
        return self.folder is not None and any(self.folder.glob(f"{self.name}.*.nbc"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        for helper in list(self.helpers.values()):
            _announce_compiling(True)
            helper.wait()
        with suppress(OSError):
            checksum, _, code = self._path(signature, context).read_bytes().partition(b"\n")
            if checksum == self._checksum(code):
                _link_runtime()
                return CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compiling(self.folder is not None)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        code = dumps(compiled._reduce())
        # A full disk costs the next run a compile, not this run its answer.
        with suppress(OSError):
            path = self._path(signature, compiled.target_context)
            draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
            try:
                draft.write_bytes(self._checksum(code) + b"\n" + code)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _checksum(self, code: bytes) -> bytes:
        """It covers the sources too, so stale code fails it as damaged code does."""
        return hashlib.sha256(self.stamp + code).hexdigest().encode()

    def _path(self, signature: Any, context: Any) -> Path:
        if self.folder is None:
            raise PermissionError("No folder can be written to.")
        processor = context.codegen().magic_tuple()
        target = repr((signature, processor, numba.__version__, sys.version))
        return self.folder / f"{self.name}.{hashlib.sha256(target.encode()).hexdigest()[:16]}.nbc"


@cache
def _link_runtime() -> None:
    """Tell the linker where Numba's C helpers are, which is all that cached code needs.

    Numba's own way takes a third of a second, to import its compilers and compile its runtime.
    """
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _digest(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()


@cache  # so that it is said once
def _announce_compiling(is_kept: bool) -> None:
    when = "on a first run only"
    if not is_kept:
        when = "on every run, until NUMBA_CACHE_DIR names a folder that can be written to"
    text = f"Compiling for this processor. That takes some seconds, {when}."
    # In a fresh context, as this is news of the run and not one of a model's notes.
    Context().run(notices.note, "compiling", text)
