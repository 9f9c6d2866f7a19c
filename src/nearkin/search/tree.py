"""A tree of boxes, for points among which most boxes can be ruled out.

A node keeps its children's boxes side by side, so one pass over the columns bounds them all.
Boxes are float64 and summed as distances are, so a bound never exceeds the distance of a row in
the box, to the last bit. Leaves keep their rows column by column in float32.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.search.compiling import inline, kernel
from nearkin.search.memory import (
    aligned_empty,
    load,
    load_column,
    load_columns,
    load_first,
    pointer,
    pointers,
    store_first,
)
from nearkin.search.shortlist import (
    MOST_OFFERED,
    NO_ROW,
)
from nearkin.search.splits import CHILDREN, level_span, split_rows
from nearkin.search.threads import share
from nearkin.search.vectors import (
    DOUBLES,
    LANES,
    convert,
    lane_at,
    largest,
    maximum,
    minimum,
    smallest,
    splat,
)

LEAF = MOST_OFFERED // 2
ROWS = 4 * LANES  # of a leaf, that a search reads at a time


class Tree(NamedTuple):
    depth: int
    edges: Any  # [node, child]: where the child's rows start
    nodes: Any  # [node, child]: the child's node, or 0 for a leaf
    first_rows: Any  # [node, child]: the lowest row in the child
    boxes: Any  # [node, column, low or high, child]
    rows: Any  # leaf by leaf
    leaves: Any  # for each leaf [column, row]: (point - centre) × scale
    centre: Any
    scale: float
    caps: Any  # scaled likewise


def build(
    points: np.ndarray, caps: np.ndarray, centre: np.ndarray, scale: float, threads: int
) -> Tree:
    width = points.shape[1]
    order, levels = split_rows(points, caps, LEAF, threads)
    edges = np.concatenate(levels)
    is_node = np.diff(edges) > 2 * LEAF
    nodes = (is_node.cumsum().reshape(is_node.shape) * is_node).astype(np.int32)
    leaves = aligned_empty(points.size + ROWS, np.float32)
    leaves[points.size :] = 0
    with np.errstate(over="ignore"):
        leaf_caps = (caps * scale).astype(np.float32)
    tree = Tree(
        len(levels),
        edges,
        nodes,
        np.empty_like(nodes),
        aligned_empty(nodes.size * 2 * width, np.float64),
        np.concatenate([order, np.zeros(ROWS, np.int32)]),
        leaves,
        centre,
        scale,
        leaf_caps,
    )
    stop = len(edges)
    for level in reversed(levels):
        span = range(stop - len(level), stop, level_span(level).step)
        share(lambda a, b: _fill(tree, points, a, b), span, threads)
        stop = span.start
    return tree


@kernel
def _fill(arrays: Tree, points: np.ndarray, start: int, stop: int) -> None:
    """Work out the leaves and boxes of some nodes, whose own nodes are done."""
    tree, width = pointers(arrays), points.shape[1]
    for node in range(start, stop):
        for child in range(CHILDREN):
            slot, edges = node * CHILDREN + child, tree.edges + node * (CHILDREN + 1) + child
            box, inner = tree.boxes + node * width * 2 * CHILDREN + child, tree.nodes[slot]
            if inner == 0:
                tree.first_rows[slot] = _fill_leaf(
                    tree, pointer(points), width, edges[0], edges[1], box
                )
                continue
            tree.first_rows[slot] = smallest(load(tree.first_rows, inner * CHILDREN, CHILDREN))
            boxes = tree.boxes + inner * width * 2 * CHILDREN
            for at in range(0, width * 2 * CHILDREN, 2 * CHILDREN):
                box[at] = smallest(load(boxes, at, CHILDREN))
                box[at + CHILDREN] = largest(load(boxes, at + CHILDREN, CHILDREN))


@inline
def _fill_leaf(tree: Tree, points: Any, width: int, start: int, stop: int, box: Any) -> int:
    size, rows, leaf = stop - start, tree.rows + start, tree.leaves + start * width
    whole = width & -DOUBLES
    for column in range(width):
        box[column * 2 * CHILDREN], box[column * 2 * CHILDREN + CHILDREN] = np.inf, -np.inf
    if size == 0:
        return NO_ROW
    for first in range(0, width, DOUBLES):
        present = width - first
        lows, highs = splat(np.inf, DOUBLES), splat(-np.inf, DOUBLES)
        for at in range(size):
            values = load_first(points, rows[at] * width + first, DOUBLES, present)
            lows, highs = minimum(lows, values), maximum(highs, values)
        for at in range(min(present, DOUBLES)):
            box[(first + at) * 2 * CHILDREN] = lane_at(lows, at)
            box[(first + at) * 2 * CHILDREN + CHILDREN] = lane_at(highs, at)
    for row in range(0, size, DOUBLES):
        for first in range(0, whole, DOUBLES):
            columns = load_columns(points + first, rows + row, width)
            for at in range(DOUBLES):
                _store_column(tree, leaf, size, row, first + at, columns[at])
        for column in range(whole, width):
            values = load_column(points + column, rows + row, width)
            _store_column(tree, leaf, size, row, column, values)
    return rows[0]  # Splitting keeps a leaf's rows in order.


@inline
def _store_column(tree: Tree, leaf: Any, size: int, row: int, column: int, values: Any) -> None:
    scaled = convert((values - tree.centre[column]) * tree.scale, np.float32)
    store_first(leaf, column * size + row, scaled, size - row)
