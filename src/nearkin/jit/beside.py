"""Compiling a kernel in a second process, since Numba compiles only one at a time in each."""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from nearkin.jit.compiling import is_compiled

_starting = Lock()  # Folds are learned on several threads at once.


def compile_beside(kernel: Any, first_call: Callable[..., None], *arguments: object) -> None:
    """Have another process run `first_call`, which caches the kernel. A call here waits for it.

    If that process fails, the kernel is compiled here as ever.
    """
    cache = kernel._cache
    # In a program that embeds Python, the executable is that program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    code = f"from {first_call.__module__} import {first_call.__name__} as f; f(*{arguments!r})"
    if is_compiled(kernel) or cache.folder is None or not is_python:
        return
    with _starting, suppress(OSError):
        if code in cache.helpers:
            return
        cache.helpers[code] = helper = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(_stop, helper)


def _stop(helper: subprocess.Popen) -> None:
    helper.kill()
    helper.wait()
