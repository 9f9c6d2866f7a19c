"""Every point within a radius, by asking for the k nearest with a k that is large enough.

A search that knows the radius looks no further, so a generous k costs little. The few queries
that fill all k places are asked again with more.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from nearkin.core.errors import InputError
from nearkin.core.threads import CGROUPS

PILOTS = 64  # queries from which to guess k and the size of the answer
FIRST_K, GROWTH = 32, 4  # All the tries before a query's last cost about as much as that one.
PLACES = 2**20  # queries × k at a time: 16 MB
PAIR_BYTES = 16  # a distance and a row

Nearest = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # distances, rows, and each query's count


def all_within(nearest: Nearest, queries: np.ndarray, radius: float, points: int) -> Found:
    """The distances, rows and starts that `Index.within` gives."""
    # Putting the answer together takes as much memory again.
    room, k = _memory() / 2 / PAIR_BYTES, FIRST_K
    gather = _Gatherer(nearest, radius, points)
    try:
        if len(queries) > 4 * PILOTS:
            pilots = np.random.default_rng(0).choice(len(queries), PILOTS, replace=False)
            counts = gather(queries[pilots], k, room)[2]
            # Refuse early only if the answer is too large by four standard errors.
            if (counts.mean() - 4 * counts.std() / math.sqrt(PILOTS)) * len(queries) > room:
                raise _TooMany(counts.mean() * len(queries))
            k = FIRST_K // 2 + int(1.5 * np.quantile(counts, 0.9))
        distances, rows, counts = gather(queries, k, room)
    except MemoryError as error:
        size = f", at least {error.pairs:.2g} pairs," if isinstance(error, _TooMany) else ""
        raise InputError(
            f"The points within {radius:g} of these {len(queries):,} queries{size} would not fit "
            "in memory. Use a smaller radius, or ask about fewer queries at a time."
        ) from None
    return distances, rows, np.concatenate([[0], counts.cumsum()])


class _TooMany(MemoryError):
    def __init__(self, pairs: float) -> None:
        self.pairs = pairs


class _Gatherer:
    def __init__(self, nearest: Nearest, radius: float, points: int) -> None:
        self.nearest, self.radius, self.points = nearest, radius, points

    def __call__(self, queries: np.ndarray, k: int, room: float) -> Found:
        """Ask about as many queries at a time as `PLACES` allows. `room` counts pairs."""
        k, parts = min(k, self.points), []
        step = 1 + PLACES // k
        for start in range(0, max(1, len(queries)), step):
            parts.append(self._of_some(queries[start : start + step], k, room))
            room -= len(parts[-1][0])
            if room < 0:
                raise MemoryError
        if len(parts) == 1:
            return parts[0]
        distances, rows, counts = (np.concatenate(each) for each in zip(*parts, strict=True))
        return distances, rows, counts

    def _of_some(self, queries: np.ndarray, k: int, room: float) -> Found:
        distances, rows = self.nearest(queries, k)
        inside = distances <= self.radius
        full = inside[:, -1] & (k < self.points)
        inside[full] = False
        found, counts = (distances[inside], rows[inside]), np.count_nonzero(inside, axis=1)
        if not full.any():
            return *found, counts
        del distances, rows, inside
        *later, counts[full] = self(queries[full], GROWTH * k, room)
        is_later = np.repeat(full, counts)
        merged = np.empty(len(is_later)), np.empty(len(is_later), np.int64)
        for whole, first, second in zip(merged, found, later, strict=True):
            whole[~is_later], whole[is_later] = first, second
        return *merged, counts


@cache
def _memory() -> float:
    """The bytes that the machine has, or a container is allowed.

    Windows does not tell, but it raises `MemoryError` where Linux would end the process.
    """
    sizes = [math.inf]
    if hasattr(os, "sysconf"):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for limit in "memory.max", "memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):  # no such file, or "max" for no limit
            sizes.append(int((CGROUPS / limit).read_text()))
    return min(sizes)
