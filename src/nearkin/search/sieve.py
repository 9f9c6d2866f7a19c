"""Telling eligible rows from the rest inside a kernel, many at a time."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import load, pointer, pointers, prefetch_row
from nearkin.jit.vectors import count_bits, maximum, minimum, splat
from nearkin.search.eligibility import AXES, Bounds, Rule
from nearkin.search.sorting import ends
from nearkin.search.splits import CHILDREN

STEP = 16  # rows tested at a time: the shortest tile or leaf vector
AHEAD = 32  # rows that are fetched before they are copied, to hide the wait for memory
MASK_ROWS = 64  # that fit in a mask


class Sieve(NamedTuple):
    """The attributes of some rows, in the order in which a search keeps those rows."""

    width: int
    stride: int  # from one attribute to the next in `values`
    values: Any  # [attribute, place], padded with NaN
    boxes: Any  # [node, attribute, low or high, child]
    bounds: Bounds  # of the queries at hand


_NO_BOUNDS = Rule().bounds(0, 1)
_NO_NODES = np.empty((0, CHILDREN + 1), np.int32)


def sieve_of(
    attributes: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray = _NO_NODES,
    nodes: np.ndarray | None = None,
) -> Sieve:
    """With `edges` and `nodes` as in `Splits`, it has a box around each child's attributes."""
    width, stride = attributes.shape[1], len(rows) + MASK_ROWS
    values, boxes = np.empty((width, stride)), np.empty((len(edges), width, 2, CHILDREN))
    values[:, len(rows) :] = np.nan
    sieve = Sieve(width, stride, values, boxes, _NO_BOUNDS)
    nodes = np.zeros((len(edges), CHILDREN), np.int32) if nodes is None else nodes
    _fill(sieve, attributes, rows, edges, nodes)
    return sieve


@kernel
def _fill(
    arrays: Sieve, attributes: np.ndarray, rows: np.ndarray, edges: np.ndarray, nodes: np.ndarray
) -> None:
    """Copy the values, and work out the boxes, children before parents."""
    sieve, width, source = pointers(arrays), arrays.width, pointer(attributes)
    for place in range(len(rows)):
        prefetch_row(source, rows[minimum(place + AHEAD, len(rows) - 1)], width)
        for attribute in range(width):
            sieve.values[attribute * sieve.stride + place] = source[rows[place] * width + attribute]
    for node in range(len(edges) - 1, -1, -1):
        for child in range(CHILDREN):
            start, stop, inner = edges[node, child], edges[node, child + 1], nodes[node, child]
            for attribute in range(width):
                if inner:
                    lows = sieve.boxes + (inner * width + attribute) * 2 * CHILDREN
                    low, high = ends(lows, lows + CHILDREN, CHILDREN)
                else:
                    values = sieve.values + attribute * sieve.stride + start
                    low, high = ends(values, values, stop - start)
                box = sieve.boxes + (node * width + attribute) * 2 * CHILDREN + child
                box[0], box[CHILDREN] = low, high


@inline
def overlaps(sieve: Sieve, query: int, node: int) -> int:
    """The mask of a node's children that may hold an eligible row."""
    mask, bounds = -1, sieve.bounds
    for attribute in range(sieve.width):
        box = sieve.boxes + (node * sieve.width + attribute) * 2 * CHILDREN
        mask &= load(box, 0, CHILDREN) <= bounds.high[query * sieve.width + attribute]
        mask &= load(box, CHILDREN, CHILDREN) >= bounds.low[query * sieve.width + attribute]
    for ball in range(bounds.balls):
        box = sieve.boxes + (node * sieve.width + bounds.columns[ball]) * 2 * CHILDREN
        sphere, squares = (
            bounds.spheres + (query * bounds.balls + ball) * (AXES + 1),
            splat(0.0, CHILDREN),
        )
        for axis in range(AXES):
            lows = load(box, axis * 2 * CHILDREN, CHILDREN)
            highs = load(box, axis * 2 * CHILDREN + CHILDREN, CHILDREN)
            gaps = minimum(maximum(sphere[axis], lows), highs) - sphere[axis]
            squares += gaps * gaps
        mask &= squares <= sphere[AXES]
    return mask


@inline
def coverage(sieve: Sieve, query: int, node: int) -> Any:
    """The share of each child's box that lies within the query's ranges."""
    shares, bounds = splat(1.0, CHILDREN), sieve.bounds
    for attribute in range(sieve.width):
        box = sieve.boxes + (node * sieve.width + attribute) * 2 * CHILDREN
        lows, highs = load(box, 0, CHILDREN), load(box, CHILDREN, CHILDREN)
        low = maximum(lows, bounds.low[query * sieve.width + attribute])
        high = minimum(highs, bounds.high[query * sieve.width + attribute])
        # A box with no width gives NaN, for which `minimum` takes its second argument.
        shares *= minimum((high - low) / (highs - lows), 1.0)
    return shares


@inline
def admits(sieve: Sieve, query: int, place: int, count: int) -> int:
    """The mask of the eligible among `count` rows from `place` on, in whole steps."""
    mask, bounds = -1, sieve.bounds
    for attribute in range(sieve.width):
        if not bounds.has_range[attribute]:
            continue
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
    """Write how many of the sieve's rows each query may have, or -1 if a range is empty."""
    sieve, bounds = pointers(arrays), arrays.bounds
    for query in range(len(counts)):
        count = 0
        for place in range(0, sieve.stride - MASK_ROWS, MASK_ROWS):
            count += count_bits(admits(sieve, query, place, MASK_ROWS))
        for attribute in range(sieve.width):
            if not bounds.low[query, attribute] <= bounds.high[query, attribute]:
                count = -1
        counts[query] = count
