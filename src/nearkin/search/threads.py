"""How many threads to use."""

import os
from numbers import Integral

from nearkin.errors import InputError


def usable_threads(threads: int | None) -> int:
    """The number asked for, or else the number of cores that this process may run on."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    return int(threads)
