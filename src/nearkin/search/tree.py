"""A tree of boxes, for points among which most boxes can be ruled out.

A node keeps its children's boxes side by side, so one pass over the columns bounds them all.
Boxes are float64 and summed as distances are, so a bound never exceeds the distance of a row in
the box, to the last bit. Leaves keep their rows column by column in float32.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.search.compiling import inline, kernel
from nearkin.search.job import EUCLIDEAN, Job, add_gaps
from nearkin.search.memory import (
    aligned_empty,
    gather,
    load,
    pointers,
    record_at,
    store,
    store_first,
)
from nearkin.search.shortlist import (
    MOST_OFFERED,
    Shortlist,
    Workspace,
    begin,
    finish,
    offer,
    tighten,
    workspace,
)
from nearkin.search.splits import CHILDREN, level_span, split_rows
from nearkin.search.threads import share
from nearkin.search.vectors import (
    LANES,
    convert,
    largest,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
)

LEAF = MOST_OFFERED // 2
ROWS = 4 * LANES  # of a leaf, at a time
STEP = 8
FAR = 1e30  # a query this far out has no float32 keys worth having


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


class _Walk(NamedTuple):
    """The query in a leaf's terms, and for each node above this one what is left to visit."""

    query: Any
    nodes: Any
    waiting: Any
    bounds: Any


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


def search(tree: Tree, job: Job, start: int, stop: int, budget: float) -> tuple[int, float]:
    """Answer queries until `budget` cycles are spent. Give the place reached, and the cycles."""
    walk = _Walk(
        np.empty(job.width, np.float32),
        np.empty(tree.depth, np.int64),
        np.empty(tree.depth, np.int64),
        np.empty(tree.depth * CHILDREN),
    )
    return _search(tree, job, workspace(job.k, 1, tree.scale), walk, start, stop, budget)


@kernel
def _fill(arrays: Tree, points: np.ndarray, start: int, stop: int) -> None:
    """Work out the leaves and boxes of some nodes, whose own nodes are done."""
    tree, width = pointers(arrays), points.shape[1]
    for node in range(start, stop):
        for child in range(CHILDREN):
            slot, edges = node * CHILDREN + child, tree.edges + node * (CHILDREN + 1) + child
            box, inner = tree.boxes + node * width * 2 * CHILDREN + child, tree.nodes[slot]
            if inner == 0:
                tree.first_rows[slot] = _fill_leaf(tree, points, edges[0], edges[1], box)
                continue
            tree.first_rows[slot] = smallest(load(tree.first_rows, inner * CHILDREN, CHILDREN))
            boxes = tree.boxes + inner * width * 2 * CHILDREN
            for at in range(0, width * 2 * CHILDREN, 2 * CHILDREN):
                box[at] = smallest(load(boxes, at, CHILDREN))
                box[at + CHILDREN] = largest(load(boxes, at + CHILDREN, CHILDREN))


@inline
def _fill_leaf(tree: Tree, points: np.ndarray, start: int, stop: int, box: Any) -> int:
    width, size, rows = points.shape[1], stop - start, tree.rows + start
    for column in range(width):
        lows, highs = splat(np.inf, STEP), splat(-np.inf, STEP)
        target = tree.leaves + start * width + column * size
        for at in range(0, size, STEP):
            some_rows = select(ramp(STEP) < size - at, load(rows, at, STEP), rows[0])
            values = gather(points, convert(some_rows, np.int64) * width + column)
            lows, highs = minimum(lows, values), maximum(highs, values)
            scaled = (values - tree.centre[column]) * tree.scale
            store_first(target, at, convert(scaled, np.float32), size - at)
        box[column * 2 * CHILDREN] = smallest(lows)
        box[column * 2 * CHILDREN + CHILDREN] = largest(highs)
    return rows[0] if size else 2**31 - 1  # Splitting keeps a leaf's rows in order.


@kernel
def _search(
    tree_arrays: Tree,
    job_arrays: Job,
    space_arrays: Workspace,
    walk_arrays: _Walk,
    start: int,
    stop: int,
    budget: float,
) -> tuple[int, float]:
    tree, job = pointers(tree_arrays), pointers(job_arrays)
    space, walk = pointers(space_arrays), pointers(walk_arrays)
    shortlist = record_at(space.shortlists, 0)
    cycles = 0.0
    while start < stop and cycles < budget:
        query = job.queries + job.order[start] * job.width
        slack = _round_query(tree, query, job.width, walk.query)
        begin(job, space, 0, job.order[start], slack)
        visits = _walk(tree, job, space, walk, shortlist, query)
        finish(job, space, shortlist)
        cycles += visits * (60 + 6 * job.width) + shortlist.measured * (30 + job.width)
        start += 1
    return start, cycles


@inline
def _round_query(tree: Tree, query: Any, width: int, rounded: Any) -> float:
    """Put the query in a leaf's terms, and give the slack of its keys.

    With u = 2**-24, rounding moves the query's coordinate q and a row's p by at most u|q| and
    u|p|, and so their gap by u(2|q| + |gap|). The second term is part of the drift. Over all
    columns the first is at most 2u × sum|q| in any metric; that is doubled for safety. Squares
    that underflow lose less than 1e-18 of length for each column.
    """
    size = 0.0
    for column in range(width):
        value = (query[column] - tree.centre[column]) * tree.scale
        rounded[column] = min(max(value, -FAR), FAR)
        size += abs(value)
    return size * 2.0**-22 + width * 1e-18 if size < FAR else np.inf


@inline
def _walk(
    tree: Tree, job: Job, space: Workspace, walk: _Walk, shortlist: Shortlist, query: Any
) -> int:
    """Visit every child within reach, depth first and nearest first. Count the visits."""
    node, depth, visits = 0, 0, 1
    bounds, waiting = _bound_children(tree, job, node, query)
    while True:
        waiting &= bounds <= shortlist.reach
        if waiting == 0:
            if depth == 0:
                return visits
            depth -= 1
            node, waiting = walk.nodes[depth], walk.waiting[depth]
            bounds = load(walk.bounds, depth * CHILDREN, CHILDREN)
            continue
        bound = smallest(select(waiting, bounds, np.inf))
        child = lowest_bit(waiting & (bounds == bound))
        waiting &= ~(1 << child)
        slot = node * CHILDREN + child
        if _loses_ties(tree, job, shortlist, slot, bound):
            continue
        visits += 1
        if tree.nodes[slot]:
            walk.nodes[depth], walk.waiting[depth] = node, waiting
            store(walk.bounds, depth * CHILDREN, bounds)
            node, depth = tree.nodes[slot], depth + 1
            bounds, waiting = _bound_children(tree, job, node, query)
        else:
            edges = tree.edges + slot + node
            _offer_leaf(tree, job, space, walk.query, shortlist, edges[0], edges[1])
            if shortlist.count >= shortlist.due:
                tighten(job, space, shortlist, 1 + job.k // 2)


@inline
def _loses_ties(tree: Tree, job: Job, shortlist: Shortlist, slot: int, bound: float) -> bool:
    """Whether a child can at best tie with k lower rows. This keeps a million copies cheap."""
    if shortlist.last_distance == np.inf or tree.first_rows[slot] < shortlist.last_row:
        return False
    return (math.sqrt(bound) if job.metric == EUCLIDEAN else bound) >= shortlist.last_distance


@inline
def _bound_children(tree: Tree, job: Job, node: int, query: Any) -> tuple[Any, int]:
    """The least total from the query to each child's box, and the mask of children that exist."""
    box = tree.boxes + node * job.width * 2 * CHILDREN
    totals = splat(0.0, CHILDREN)
    for column in range(job.width):
        low = load(box, column * 2 * CHILDREN, CHILDREN)
        high = load(box, column * 2 * CHILDREN + CHILDREN, CHILDREN)
        gaps = minimum(maximum(query[column], low), high) - query[column]
        totals = add_gaps(totals, gaps, job.metric, job.capped, job.caps[column])
    edges = tree.edges + node * (CHILDREN + 1)
    return totals, load(edges, 0, CHILDREN) < load(edges, 1, CHILDREN)


@inline
def _offer_leaf(
    tree: Tree, job: Job, space: Workspace, query: Any, shortlist: Shortlist, start: int, stop: int
) -> None:
    size, leaf = stop - start, tree.leaves + start * job.width
    for at in range(0, size, ROWS):
        keys = splat(np.float32(0), ROWS)
        for column in range(job.width):
            gaps = load(leaf, column * size + at, ROWS) - query[column]
            keys = add_gaps(keys, gaps, job.metric, job.capped, tree.caps[column])
        within = (keys <= shortlist.limit) & (ramp(ROWS) < size - at)
        if within:
            offer(space, shortlist, keys, load(tree.rows, start + at, ROWS), within)
