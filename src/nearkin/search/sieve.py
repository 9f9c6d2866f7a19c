"""Telling eligible rows from the rest inside a kernel, many at a time."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import load, pointers
from nearkin.jit.vectors import count_bits, splat
from nearkin.search.eligibility import AXES, Bounds
from nearkin.search.splits import CHILDREN

STEP = 16  # rows tested at a time
MASK_ROWS = 64  # that fit in a mask


class Sieve(NamedTuple):
    """The attributes of some rows, in the order in which a search keeps those rows."""

    width: int  # 0 lets every row through
    stride: int  # from one attribute to the next in `values`
    values: Any  # [attribute, place], padded with NaN
    boxes: Any  # [node, attribute, low or high, child]
    bounds: Bounds  # of the queries at hand


_NO_BOUNDS = Bounds(
    np.empty((0, 0)), np.empty((0, 0)), 0, np.empty(0, np.int64), np.empty((0, 0, 0))
)
NO_SIEVE = Sieve(0, 0, np.empty((0, 0)), np.empty((0, 0, 0, 0)), _NO_BOUNDS)


def sieve_of(attributes: np.ndarray, rows: np.ndarray, edges: np.ndarray | None = None) -> Sieve:
    """With `edges` as in `Splits`, it also has a box around each child's attributes."""
    width, nodes = attributes.shape[1], 0 if edges is None else len(edges)
    values = np.full((width, len(rows) + MASK_ROWS), np.nan)
    values[:, : len(rows)] = attributes.take(rows, axis=0).T
    boxes = np.empty((nodes, width, 2, CHILDREN))
    if edges is not None:
        for side, extreme in enumerate([np.fmin, np.fmax]):
            ends = extreme.reduceat(values, edges.ravel(), axis=1).reshape(width, *edges.shape)
            boxes[:, :, side] = ends[:, :, :CHILDREN].swapaxes(0, 1)
    return Sieve(width, values.shape[1], values, boxes, _NO_BOUNDS)


@inline
def overlaps(sieve: Sieve, query: int, node: int) -> int:
    """The mask of a node's children that may hold an eligible row."""
    mask, bounds = -1, sieve.bounds
    for attribute in range(sieve.width):
        box = sieve.boxes + (node * sieve.width + attribute) * 2 * CHILDREN
        mask &= load(box, 0, CHILDREN) <= bounds.high[query * sieve.width + attribute]
        mask &= load(box, CHILDREN, CHILDREN) >= bounds.low[query * sieve.width + attribute]
    return mask


@inline
def admits(sieve: Sieve, query: int, place: int, count: int) -> int:
    """The mask of the eligible among `count` rows from `place` on, in whole steps."""
    mask, bounds = -1, sieve.bounds
    for attribute in range(sieve.width):
        values, passed = sieve.values + attribute * sieve.stride + place, 0
        low = bounds.low[query * sieve.width + attribute]
        high = bounds.high[query * sieve.width + attribute]
        for at in range(0, count, STEP):
            some = load(values, at, STEP)
            passed |= ((some >= low) & (some <= high)) << at
        mask &= passed
    for ball in range(bounds.balls if mask else 0):
        values, passed = sieve.values + bounds.columns[ball] * sieve.stride + place, 0
        sphere = bounds.spheres + (query * bounds.balls + ball) * (AXES + 1)
        for at in range(0, count, STEP):
            squares = splat(0.0, STEP)
            for axis in range(AXES):
                gaps = load(values, axis * sieve.stride + at, STEP) - sphere[axis]
                squares += gaps * gaps
            passed |= (squares <= sphere[AXES]) << at
        mask &= passed
    return mask


@kernel
def count_eligible(arrays: Sieve, counts: np.ndarray) -> None:
    """Write how many of the sieve's rows each query may have."""
    sieve = pointers(arrays)
    for query in range(len(counts)):
        count = 0
        for place in range(0, sieve.stride - MASK_ROWS, MASK_ROWS):
            count += count_bits(admits(sieve, query, place, MASK_ROWS))
        counts[query] = count
