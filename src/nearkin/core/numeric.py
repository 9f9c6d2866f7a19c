"""Array types, and the few array routines that several floors share."""

from functools import cache, reduce
from typing import Any

import numpy as np

# Spelt out, since `store` reads these annotations and NDArray is opaque from NumPy 2.5.
Floats = np.ndarray[Any, np.dtype[np.float64]]
Integers = np.ndarray[Any, np.dtype[np.int64]]
Int32s = np.ndarray[Any, np.dtype[np.int32]]
Int16s = np.ndarray[Any, np.dtype[np.int16]]
Bytes = np.ndarray[Any, np.dtype[np.uint8]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]
# Learning uses float32, which is twice as fast. It meets float64 too often to be typed.
Float32s = np.ndarray[Any, Any]

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_ROWS = 8192  # a block of this many rows stays in the processor's cache
CACHED_CELLS = 1 << 15  # a few arrays of this many numbers do so together
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ ÷ the golden ratio, as in Fibonacci hashing
_HALF = np.uint64(32)  # of the bits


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
            block ^= block >> _HALF
            block *= GOLDEN
    return hashes


def hash_cells(values: Floats) -> np.ndarray:
    """As `hash_rows`, but all gaps are alike, and so are 0 and −0. Saved lookups hold these.

    It takes all columns in each step, which is quicker for few rows.
    """
    hashes, factors = np.empty(len(values), np.uint64), _odd_factors(values.shape[1])
    for some in slices(len(values), CACHED_CELLS // len(factors)):
        bits = np.fmin(values[some].T + 0.0, np.inf, order="C").view(np.uint64)
        bits ^= bits >> _HALF
        bits *= factors
        bits ^= bits >> _HALF
        np.add.reduce(bits, out=hashes[some])
    return hashes


@cache
def _odd_factors(count: int) -> np.ndarray:
    """As a column. They are powers of one number, so that no two have a small ratio."""
    return np.full((count, 1), GOLDEN).cumprod(axis=0)


@cache
def keep_freed_memory() -> None:
    """Call it before a loop that makes and frees arrays of megabytes.

    glibc hands freed memory back, and then has it zeroed again page by page, which takes a fifth
    of such a loop's time. It keeps twice the size of the largest block, up to 32 MB, freed so far.
    """
    np.empty(31 << 20, np.uint8)


def sum_in_order(parts: Floats) -> Floats:
    """Along the first axis. Unlike `sum` or a matrix product, it rounds alike in any batch."""
    return reduce(np.add, parts) if parts[0].size > 100 else parts.cumsum(axis=0)[-1]


def sample_rows(count: int, limit: int) -> Integers:
    """At most `limit` ascending row indices, at random but repeatably."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def slices(count: int, step: int) -> list[slice]:
    if 0 < count <= step:
        return [slice(0, count)]
    return [slice(start, start + max(step, 1)) for start in range(0, count, max(step, 1))]


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The runs start, start + 1, ... of the given lengths, one after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
