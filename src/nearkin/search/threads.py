"""Sharing work among threads, in steps short enough for Ctrl-C."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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


def share(task: Callable[[int, int], int | None], span: range, threads: int) -> None:
    """Call `task(start, stop)` on each step of `span`.

    A task that has run long enough may return the place that it reached, and is called again
    from there. Threads last for one call, so a forked process inherits no broken pool.
    """
    starts = iter(span)

    def work(cancelled: Callable[[], bool]) -> None:
        for start in starts:
            stop = min(start + span.step, span.stop)
            while start < stop:
                if cancelled():
                    return
                reached = task(start, stop)
                start = stop if reached is None else reached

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
