"""Sharing work among threads, in steps short enough for Ctrl-C."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain
from numbers import Integral
from pathlib import Path
from threading import Event

from nearkin.core.errors import InputError

CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# The files that hold a quota and its period, in versions 2 and 1 of Linux's control groups.
_QUOTA_FILES = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def usable_threads(threads: int | None) -> int:
    """The number asked for, or else the number of cores that this process may use."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, math.ceil(min(cores or 1, _cpu_quota())))
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    return int(threads)


@cache
def _cpu_quota() -> float:
    """How many cores' time a container or service may take, which may be fewer than it sees."""
    groups, quota = [Path()], math.inf
    with suppress(OSError):
        own = [Path(line.partition(":/")[2]) for line in OWN_CGROUP.read_text().splitlines()]
        groups += [group for path in own for group in (path, *path.parents)]
    for folder in {root / group for root in (CGROUPS, CGROUPS / "cpu") for group in groups}:
        for files in _QUOTA_FILES:
            with suppress(OSError, ValueError):  # no such file, or "max" for no quota
                time, period = map(int, " ".join((folder / f).read_text() for f in files).split())
                quota = min(quota, time / period) if time > 0 else quota
    return quota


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
