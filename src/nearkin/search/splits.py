"""Ordering rows so that near ones sit together: the shape of the tree."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.core.threads import share
from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import (
    append,
    load,
    load_column,
    load_first,
    pointers,
    store_first,
)
from nearkin.jit.vectors import (
    DOUBLES,
    lane_at,
    largest,
    lowest_bit,
    maximum,
    minimum,
    splat,
    square_root,
)

CHILDREN = 16  # of a node: their boxes are bounded in two vectors of float64
# Splitting until no piece is over some size leaves pieces of about 0.7 of that size. So a node
# that fills its children holds this many times the rows of one.
GROWTH = 11
# Rows from which to choose a cut. A large piece's cut matters more, and takes 8 times as many.
SAMPLE, LARGE_PIECE = 16, 1024
STEP = 8  # columns or rows at a time
ROWS_PER_TASK = 2**16  # for a thread to split: about half a millisecond


class Columns(NamedTuple):
    """Values by which to part rows. A cut goes through the column of greatest weighted variance."""

    values: Any
    width: int
    caps: Any
    weights: Any


def weighted(values: np.ndarray, weights: np.ndarray) -> Columns:
    return Columns(values, values.shape[1], np.full(len(weights), np.inf), weights)


NO_GUIDE = weighted(np.empty((0, 0)), np.empty(0))


class _Splitting(NamedTuple):
    points: Columns
    guide: Columns
    order: Any
    spare: Any
    leaf: int


class Splits(NamedTuple):
    """Child c of node n holds the rows `order[edges[n, c]:edges[n, c + 1]]`. Node 0 is the root."""

    order: np.ndarray
    depth: int
    edges: np.ndarray
    nodes: np.ndarray  # [node, child]: the child's node, or 0 for a leaf


def split_rows(
    points: np.ndarray, caps: np.ndarray, leaf: int, threads: int, guide: Columns = NO_GUIDE
) -> Splits:
    """Leaves are aimed at `leaf` rows, and have at most twice as many.

    Rows are parted by the `guide` until no weighted variance in it is over 1, then by the points.
    """
    order = np.arange(len(points), dtype=np.int32)
    columns = Columns(points, points.shape[1], caps, np.ones(len(caps)))
    splitting = _Splitting(columns, guide, order, np.empty_like(order), leaf)
    starts, stops = np.array([0]), np.array([len(points)])
    levels: list[np.ndarray] = []
    while len(starts):
        # A root of few children is soon split, and then every thread has a node to work on.
        children = min(threads, CHILDREN) if threads > 1 and not levels else CHILDREN
        edges = _split_level(splitting, starts, stops, children, threads)
        levels.append(edges)
        large = edges[:, 1:] - edges[:, :-1] > 2 * leaf
        starts, stops = edges[:, :-1][large], edges[:, 1:][large]
    edges = np.concatenate(levels)
    large = edges[:, 1:] - edges[:, :-1] > 2 * leaf
    return Splits(
        order, len(levels), edges, large.cumsum(dtype=np.int32).reshape(large.shape) * large
    )


def _split_level(
    splitting: _Splitting, starts: np.ndarray, stops: np.ndarray, children: int, threads: int
) -> np.ndarray:
    edges = np.empty((len(starts), CHILDREN + 1), np.int32)
    edges[:, 0], edges[:, 1:] = starts, stops[:, None]
    span = range(0, len(edges), 1 + ROWS_PER_TASK // int(stops[0] - starts[0]))
    share(lambda start, stop: _split_nodes(splitting, edges[start:stop], children), span, threads)
    return edges


@kernel
def _split_nodes(arrays: _Splitting, edges: np.ndarray, most_children: int) -> None:
    splitting = pointers(arrays)
    for node in range(len(edges)):
        # Aim at children that will fill their own nodes, so that the spare room is at the root.
        aim = splitting.leaf
        while aim * GROWTH < edges[node, CHILDREN] - edges[node, 0]:
            aim *= GROWTH
        for children in range(1, most_children):
            widest, size = 0, 0
            for child in range(children):
                if edges[node, child + 1] - edges[node, child] > size:
                    widest, size = child, edges[node, child + 1] - edges[node, child]
            if size <= aim:
                break
            for child in range(children, widest, -1):
                edges[node, child + 1] = edges[node, child]
            start = edges[node, widest]
            edges[node, widest + 1] = start + _split(splitting, start, size)


@inline
def _split(splitting: _Splitting, start: int, size: int) -> int:
    """Part some rows in two, keeping their order, and give the size of the first part.

    The cut is at a mean, so never inside a run of equal values. A median would be, and then
    both halves of a discrete column would have to be searched.
    """
    rows, spare = splitting.order + start, splitting.spare + start
    stride = maximum(1, size // (SAMPLE if size < LARGE_PIECE else 8 * SAMPLE))
    is_guided = splitting.guide.width > 0
    while True:
        by = splitting.guide if is_guided else splitting.points
        column, mean = _widest_column(by, rows, size, stride, 1.0 if is_guided else 0.0)
        if column >= 0:
            low = _part(by.values + column, by.width, mean, rows, spare, size)
            if 0 < low < size:
                return low
        if is_guided:
            is_guided = False
        elif stride == 1:
            return size // 2  # The rows are all alike.
        else:
            stride = 1


@inline
def _part(values: Any, width: int, cut: float, rows: Any, spare: Any, size: int) -> int:
    low, high, whole = 0, 0, size & -DOUBLES
    for at in range(0, whole, DOUBLES):
        some, is_low = load(rows, at, DOUBLES), load_column(values, rows + at, width) <= cut
        low, high = append(rows, low, some, is_low), append(spare, high, some, ~is_low)
    for at in range(whole, size):
        rows[low] = spare[high] = row = rows[at]
        is_low = values[row * width] <= cut
        low, high = low + is_low, high + 1 - is_low
    for at in range(0, high, STEP):
        store_first(rows, low + at, load_first(spare, at, STEP, high - at), high - at)
    return low


@inline
def _widest_column(
    by: Columns, rows: Any, size: int, stride: int, least: float
) -> tuple[int, float]:
    """The column of greatest variance in a sample, or -1 if none is over `least`, and its mean."""
    points, width = by.values, by.width
    share_of_each = 1 / ((size + stride - 1) // stride)
    best, best_variance, best_mean = -1, least, 0.0
    for first in range(0, width, STEP):
        origin = load_first(points, rows[0] * width + first, STEP, width - first)
        sums, squares = splat(0.0, STEP), splat(0.0, STEP)
        for at in range(stride, size, stride):
            gaps = load_first(points, rows[at] * width + first, STEP, width - first) - origin
            sums += gaps
            squares += gaps * gaps
        means = sums * share_of_each
        variances = squares * share_of_each - means * means
        caps = load_first(by.caps, first, STEP, width - first)
        # A cut parts a category's halves by no more than its cap. And the more levels it has,
        # the more cuts it takes to tell any row from most others.
        two_levels = caps * caps * 0.25
        discount = 0.5 + 0.5 * square_root(square_root(variances / two_levels))
        variances = minimum(two_levels / discount, variances)
        variances *= load_first(by.weights, first, STEP, width - first)
        variance = largest(variances)
        if variance > best_variance:
            lane = lowest_bit(variances == variance)
            best, best_variance = first + lane, variance
            best_mean = lane_at(origin + means, lane)
    return best, best_mean
