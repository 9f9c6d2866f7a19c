"""Sharing work among threads, in steps short enough for Ctrl-C."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from numbers import Integral
from threading import Event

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


def share(task: Callable[[int, int], Iterator[object] | None], span: range, threads: int) -> None:
    """Call `task(start, stop)` on each step of `span`.

    A long task is a generator, and yields wherever it can be stopped. Threads last for one call,
    so a forked process inherits no broken pool.
    """
    starts = iter(span)

    def work(cancelled: Callable[[], bool]) -> None:
        for start in starts:
            for _ in chain(task(start, min(start + span.step, span.stop)) or (), [None]):
                if cancelled():
                    return

    helpers = min(threads, len(span)) - 1
    if helpers < 1:
        work(lambda: False)
        return
    cancel = Event()
    with ThreadPoolExecutor(helpers) as pool:
        try:
            results = [pool.submit(work, cancel.is_set) for _ in range(helpers)]
            work(cancel.is_set)
            for result in results:
                result.result()
        finally:
            cancel.set()
