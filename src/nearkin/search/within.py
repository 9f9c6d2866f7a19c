"""Every point within a radius, by asking for the k nearest with a k that is large enough.

A search that knows the radius looks no further, so a generous k costs little. The few queries
that fill all k places are asked again with more.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np

from nearkin.core.errors import InputError
from nearkin.core.threads import CGROUPS

PILOTS = 64  # queries from which to guess k and the size of the answer, to within about a quarter
FIRST_K, GROWTH = 32, 4  # All the tries before a query's last cost about as much as that one.
PLACES = 2**20  # queries × k at a time: 16 MB
PAIR_BYTES = 16  # a distance and a row
MOST_SHARE = 1 / 3  # of the memory, as putting the answer together takes as much again

Nearest = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # distances, rows, and each query's count


def all_within(nearest: Nearest, queries: np.ndarray, radius: float, points: int) -> Found:
    """The distances, rows and starts that `Index.within` gives."""
    room, search = _memory() * MOST_SHARE / PAIR_BYTES, _Search(nearest, radius, points)
    try:
        k = search.enough_for_most(queries, room) if len(queries) > 4 * PILOTS else FIRST_K
        distances, rows, counts = search.gather(queries, k, room)
    except MemoryError:
        raise InputError(
            f"The points within {radius:g} of these {len(queries):,} queries would not fit in "
            "memory. Use a smaller radius, or ask about fewer queries at a time."
        ) from None
    return distances, rows, np.concatenate([[0], counts.cumsum()])


class _Search(NamedTuple):
    """Its methods raise `MemoryError` if there are more pairs than `room`."""

    nearest: Nearest
    radius: float
    points: int

    def enough_for_most(self, queries: np.ndarray, room: float) -> int:
        """A k that few queries fill, going by a sample of them."""
        pilots = queries[np.random.default_rng(0).choice(len(queries), PILOTS, replace=False)]
        k = FIRST_K
        while True:
            distances, _ = self.nearest(pilots, min(k, self.points))
            counts = np.count_nonzero(distances <= self.radius, axis=1)
            # Refuse this early only if the answer is too large by four standard errors.
            if (counts.mean() - 4 * counts.std() / math.sqrt(PILOTS)) * len(queries) > room:
                raise MemoryError
            if (high := np.quantile(counts, 0.9)) < k:
                return FIRST_K // 2 + int(1.5 * high)  # Spare places cost less than asking again.
            k *= GROWTH

    def gather(self, queries: np.ndarray, k: int, room: float) -> Found:
        """Ask about as many queries at a time as `PLACES` allows."""
        k, parts = min(k, self.points), []
        step = 1 + PLACES // k
        for start in range(0, max(1, len(queries)), step):
            parts.append(self.gather_batch(queries[start : start + step], k, room))
            room -= len(parts[-1][0])
            if room < 0:
                raise MemoryError
        if len(parts) == 1:
            return parts[0]
        distances, rows, counts = (np.concatenate(each) for each in zip(*parts, strict=True))
        return distances, rows, counts

    def gather_batch(self, queries: np.ndarray, k: int, room: float) -> Found:
        distances, rows = self.nearest(queries, k)
        inside = distances <= self.radius
        full = inside[:, -1] & (k < self.points)
        inside[full] = False
        distances, rows, counts = distances[inside], rows[inside], np.count_nonzero(inside, axis=1)
        if not full.any():
            return distances, rows, counts
        *later, counts[full] = self.gather(queries[full], GROWTH * k, room)
        is_later = np.repeat(full, counts)
        merged = np.empty(len(is_later)), np.empty(len(is_later), np.int64)
        for whole, first, second in zip(merged, (distances, rows), later, strict=True):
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
