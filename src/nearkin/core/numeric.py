"""Array types, and the few array routines that several floors share."""

from typing import Any

import numpy as np

# Spelt out, since `store` reads these annotations and NDArray is opaque from NumPy 2.5.
Floats = np.ndarray[Any, np.dtype[np.float64]]
Integers = np.ndarray[Any, np.dtype[np.int64]]
Bytes = np.ndarray[Any, np.dtype[np.uint8]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]
# Learning uses float32, which is twice as fast. It meets float64 too often to be typed.
Float32s = np.ndarray[Any, Any]

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_ROWS = 8192  # a block of this many rows stays in the processor's cache


def take_rows(values: Floats, rows: np.ndarray | slice) -> Floats:
    """`values[rows]`, keeping each column contiguous."""
    if isinstance(rows, slice):
        return values[rows]
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    # `take` would first copy the whole of an array that is not laid out as it expects.
    return (
        np.take(values.T, rows, axis=1).T if values.flags.f_contiguous else values[rows].T.copy().T
    )


def hash_rows(values: Floats) -> np.ndarray:
    """A number for each row, which equal rows share and others almost never do."""
    hashes = np.zeros(len(values), np.uint64)
    for some in slices(len(values), BLOCK_ROWS):
        block = hashes[some]
        for column in values[some].T:
            block ^= column.view(np.uint64)
            block ^= block >> np.uint64(32)
            block *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def hash_cells(values: Floats) -> np.ndarray:
    """As `hash_rows`, but all gaps are alike, and so are 0 and −0. Saved lookups hold these."""
    return hash_rows(np.where(np.isnan(values), np.inf, values + 0.0))


def sample_rows(count: int, limit: int) -> Integers:
    """At most `limit` ascending row indices, at random but repeatably."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def slices(count: int, step: int) -> list[slice]:
    return [slice(start, start + max(step, 1)) for start in range(0, count, max(step, 1))]


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The runs start, start + 1, ... of the given lengths, one after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
