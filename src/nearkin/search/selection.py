"""Finding the k-th of some keys, and keeping the rows within it, a vector at a time."""

from typing import Any

import numpy as np

from nearkin.jit.compiling import inline
from nearkin.jit.memory import append, load
from nearkin.jit.vectors import (
    count_bits,
    lane_at,
    largest,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
    view,
)

KEYS = 16  # handled at a time: a cache line of float32
GUESSES = 4  # at the k-th key, before halving. Few lists without ties need more.


@inline
def kth_key(keys: Any, count: int, k: int, spare: int) -> Any:
    """A key that k keys, and about `spare` more at most, are within.

    The keys must be padded with greater ones. Positive floats are in the order of their bits, so
    the search is among whole numbers, and always ends.
    """
    lows, highs = splat(np.float32(np.inf), KEYS), splat(np.float32(0), KEYS)
    for at in range(0, count, KEYS):
        some = load(keys, at, KEYS)
        lows = minimum(lows, some)
        highs = select(ramp(KEYS) < count - at, maximum(highs, some), highs)
    low, high = smallest(view(lows, np.int32)) - 1, np.int64(largest(view(highs, np.int32)))
    below, above, steps = 1, count, 0  # how many keys are within the two ends
    while above - k > spare + 1 and high - low > 1:
        # Counts grow as a power of the key, so a guess on logarithms is close. Ties foil guesses.
        share = (_log(k + spare // 2 + 1) - _log(below)) / (_log(above) - _log(below))
        step = (high - low - 1) * (share if steps < GUESSES else 0.5)
        middle, within, steps = low + maximum(np.int64(step), 1), 0, steps + 1
        for at in range(0, count, KEYS):
            within += count_bits(view(load(keys, at, KEYS), np.int32) <= middle)
        enough = within >= k
        low, high = low if enough else middle, middle if enough else high
        below, above = below if enough else within, within if enough else above
    return lane_at(view(splat(np.int32(high), 1), np.float32), 0)


@inline
def _log(count: int) -> int:
    """A float's bits rise about evenly with its logarithm."""
    return lane_at(view(splat(np.float32(count + 1), 1), np.int32), 0)


@inline
def keep_within(values: Any, rows: Any, count: int, limit: float, last_row: int) -> int:
    """Keep the values under the limit, and those on it up to some row. Give their number."""
    kept = 0
    for at in range(0, count, KEYS):
        some, their_rows = load(values, at, KEYS), load(rows, at, KEYS)
        within = (some < limit) | ((some == limit) & (their_rows <= last_row))
        within &= ramp(KEYS) < count - at
        append(values, kept, some, within)
        kept = append(rows, kept, their_rows, within)
    return kept
