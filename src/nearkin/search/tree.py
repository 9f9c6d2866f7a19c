"""A tree of boxes, for points among which most boxes can be ruled out.

A node keeps its children's boxes side by side, so one pass over the columns bounds them all.
Boxes are float64 and summed as distances are, so a bound never exceeds the distance of a row in
the box, to the last bit. Leaves keep their rows column by column in float32.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from nearkin.core.threads import share
from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import (
    aligned_empty,
    load,
    load_first,
    load_gaps,
    pointer,
    pointers,
    store_first,
)
from nearkin.jit.vectors import (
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
from nearkin.search.shortlist import MOST_OFFERED, NO_ROW
from nearkin.search.splits import CHILDREN, NO_GUIDE, Columns, Splits, split_rows

LEAF = MOST_OFFERED // 2  # rows. Smaller leaves mean more visits, which cost more than their rows.
ROWS = 4 * LANES  # of a leaf, that a search reads at a time: four sums that overlap their waits
PART_CELLS = 2**20  # 8 MB, which stay in the last cache while a branch is grown on them
LEAST_SHARED_ROWS = 2**15  # A smaller tree is built before a second thread would be of use.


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


def build(
    points: np.ndarray,
    caps: np.ndarray,
    centre: np.ndarray,
    scale: float,
    threads: int,
    guide: Columns = NO_GUIDE,
) -> Tree:
    """Cut a large table into parts that fit the cache, and grow a branch on a copy of each."""
    count, width = points.shape
    rows = np.zeros(count + ROWS, np.int32)
    leaves = aligned_empty(points.size + ROWS, np.float32)
    leaves[points.size :] = 0

    def grow(part: np.ndarray, own_guide: Columns, start: int) -> Tree:
        shape = split_rows(part, caps, LEAF, 1, own_guide)
        boxes = aligned_empty(shape.nodes.size * 2 * width, np.float64)
        branch = Tree(
            shape.depth,
            shape.edges,
            shape.nodes,
            np.empty_like(shape.nodes),
            boxes,
            np.concatenate([shape.order, np.zeros(ROWS, np.int32)]),
            leaves[start * width :],
            centre,
            scale,
        )
        _fill(branch, part, len(shape.nodes))
        return branch

    if points.size <= PART_CELLS and (threads == 1 or count < LEAST_SHARED_ROWS):
        return grow(points, guide, 0)
    part_rows = max(min(PART_CELLS // width, count // (4 * threads)), 16 * LEAF)
    trunk = split_rows(points, caps, part_rows, threads, guide)
    is_part = (trunk.nodes == 0) & (np.diff(trunk.edges) > 0)
    starts, stops = trunk.edges[:, :-1][is_part].tolist(), trunk.edges[:, 1:][is_part].tolist()
    branches = {}

    def grow_part(at: int, _: int) -> None:
        own_rows = trunk.order[starts[at] : stops[at]]
        values = guide.values.take(own_rows, axis=0) if guide.width else guide.values
        branch = grow(points.take(own_rows, axis=0), guide._replace(values=values), starts[at])
        own_rows.take(branch.rows[: len(own_rows)], out=rows[starts[at] : stops[at]])
        branches[at] = branch._replace(
            edges=branch.edges + starts[at],
            first_rows=own_rows.take(branch.first_rows, mode="clip"),
            rows=rows,
            leaves=leaves,
        )

    share(grow_part, range(len(starts)), threads)
    tree = _graft(trunk, is_part, [branches[at] for at in range(len(starts))])
    _fill(tree, points, len(trunk.nodes))
    return tree


def _graft(trunk: Splits, is_part: np.ndarray, branches: list[Tree]) -> Tree:
    """Number the branches' nodes after the trunk's, whose boxes are left to fill."""
    *roots, count = accumulate((len(each.nodes) for each in branches), initial=len(trunk.nodes))
    trunk.nodes[is_part] = roots
    nodes = [
        np.where(each.nodes, each.nodes + root, 0)
        for each, root in zip(branches, roots, strict=True)
    ]
    node_size = 2 * CHILDREN * len(branches[0].centre)
    boxes = aligned_empty(count * node_size, np.float64)
    np.concatenate([each.boxes for each in branches], out=boxes[roots[0] * node_size :])
    return branches[0]._replace(
        depth=trunk.depth + max(each.depth for each in branches),
        edges=np.concatenate([trunk.edges, *(each.edges for each in branches)]),
        nodes=np.concatenate([trunk.nodes, *nodes]),
        first_rows=np.concatenate([trunk.nodes, *(each.first_rows for each in branches)]),
        boxes=boxes,
    )


@kernel
def _fill(arrays: Tree, points: np.ndarray, nodes: int) -> None:
    """Work out the leaves and boxes of the first so many nodes, children before parents."""
    tree, width = pointers(arrays), points.shape[1]
    for node in range(nodes - 1, -1, -1):
        for child in range(CHILDREN):
            slot, edges = node * CHILDREN + child, tree.edges + node * (CHILDREN + 1) + child
            box, inner = tree.boxes + node * width * 2 * CHILDREN + child, tree.nodes[slot]
            if inner == 0:
                first_row = _fill_leaf(tree, pointer(points), width, edges[0], edges[1], box)
                tree.first_rows[slot] = first_row
                continue
            tree.first_rows[slot] = smallest(load(tree.first_rows, inner * CHILDREN, CHILDREN))
            boxes = tree.boxes + inner * width * 2 * CHILDREN
            for at in range(0, width * 2 * CHILDREN, 2 * CHILDREN):
                box[at] = smallest(load(boxes, at, CHILDREN))
                box[at + CHILDREN] = largest(load(boxes, at + CHILDREN, CHILDREN))


@inline
def _fill_leaf(tree: Tree, points: Any, width: int, start: int, stop: int, box: Any) -> int:
    size, rows, leaf = stop - start, tree.rows + start, tree.leaves + start * width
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
        for at in range(minimum(present, DOUBLES)):
            box[(first + at) * 2 * CHILDREN] = lane_at(lows, at)
            box[(first + at) * 2 * CHILDREN + CHILDREN] = lane_at(highs, at)
    for row in range(0, size, DOUBLES):
        for first in range(0, width, DOUBLES):
            gaps = load_gaps(points, rows + row, width, tree.centre, first)
            for at in range(DOUBLES):
                if first + at < width:
                    scaled = convert(gaps[at] * tree.scale, np.float32)
                    store_first(leaf, (first + at) * size + row, scaled, size - row)
    return rows[0]  # Splitting keeps a leaf's rows in order.
