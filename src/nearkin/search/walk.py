"""Searching a tree: each query visits the boxes within its reach, nearest first."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel, routine
from nearkin.jit.memory import (
    aligned_empty,
    load,
    pointers,
    prefetch,
    record_at,
    store,
)
from nearkin.jit.vectors import (
    DOUBLES,
    add_square,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
)
from nearkin.search.job import EUCLIDEAN, Job, add_gaps, cycles_to_measure, total_of
from nearkin.search.shortlist import (
    KEY_UNDERFLOW,
    UNDERFLOW,
    Shortlist,
    Workspace,
    begin,
    exact_keys,
    finish,
    offer,
    preview,
    tighten,
    workspace,
)
from nearkin.search.sieve import Sieve, admits, coverage, overlaps
from nearkin.search.splits import CHILDREN
from nearkin.search.tree import ROWS, Tree

GROUP = 16  # queries that walk together: enough to overlap their waits, and few enough to be cached
PAUSE_CYCLES = 1e8  # between chances for Ctrl-C: a thirtieth of a second
# If all of a query's first leaf is within so many slacks of it, the query is in a tight clump.
# Rounded keys would tell too few rows apart there, so it takes exact ones.
BLUR = 64
FAR = 1e30  # a query this far out has no float32 keys worth having


class _Walks(NamedTuple):
    """The walks of a group of queries. Each has a stack with an entry for each level of nodes."""

    size: int
    visit_cycles: int
    measure_cycles: int
    sieve: Sieve | None  # in the tree's order. With none, the kernel is compiled without its tests
    queries: Any  # [walk, column], in a leaf's terms
    caps: Any  # likewise
    keys: Any  # [row] of one leaf
    tops: Any  # [walk]: its latest entry
    visits: Any  # [walk]: the child to visit next
    nodes: Any  # [entry]
    waiting: Any  # [entry]: the mask of children not yet visited
    bounds: Any  # [entry, child]


def search(
    tree: Tree, job: Job, start: int, stop: int, sieve: Sieve | None = None
) -> Iterator[float]:
    """Answer some queries. At each pause, yield roughly the cycles spent since the last."""
    size = max(1, min(GROUP, stop - start, int(PAUSE_CYCLES) // len(tree.leaves)))
    arrays = with_memory(tree, job, size, sieve)
    while start < stop:
        start, cycles = answer(arrays, start, stop)
        yield cycles


@np.errstate(over="ignore")
def with_memory(tree: Tree, job: Job, size: int = 1, sieve: Sieve | None = None) -> tuple:
    """The first argument of `answer`, for one thread that takes `size` queries at a time."""
    entries = size * tree.depth
    walks = _Walks(
        size,
        _cycles_to_visit(job.width, job.k),
        cycles_to_measure(job.width),
        sieve,
        np.empty(size * job.width, np.float32),
        None if job.caps is None else (job.caps * tree.scale).astype(np.float32),
        aligned_empty(ROWS, np.float32),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(entries, np.int64),
        np.empty(entries, np.int64),
        aligned_empty(entries * CHILDREN, np.float64),
    )
    return tree, job, workspace(job, size, tree.scale), walks


def cycles_of_full_walk(tree: Tree, job: Job) -> float:
    return int(np.count_nonzero(np.diff(tree.edges))) * _cycles_to_visit(job.width, job.k)


def _cycles_to_visit(width: int, k: int) -> int:
    """Fitted to timings: choosing the child, reading its columns, and offering its rows."""
    return 55 + 8 * (width + min(k, 12))


@kernel
def answer(arrays: tuple, start: int, stop: int) -> tuple[int, float]:
    """Answer queries until a pause is due. Give the next query, and roughly the cycles spent."""
    tree, job, space, walks = pointers(arrays)
    cycles = 0.0
    while start < stop and cycles < PAUSE_CYCLES:
        size = minimum(walks.size, stop - start)
        for walk in range(size):
            asked = job.order[start + walk]
            prefetch(job.queries, job.order[minimum(start + walk + size, stop - 1)] * job.width)
            query, rounded = job.queries + asked * job.width, walks.queries + walk * job.width
            begin(job, space, walk, asked, _round_query(tree, query, job.width, rounded))
            _enter(tree, job, walks, walk, walk * tree.depth, 0, asked)
        cycles += _walk(tree, job, space, walks, size) * walks.visit_cycles
        for walk in range(size):
            cycles += record_at(space.shortlists, walk).measured * walks.measure_cycles
        finish(job, space, size)
        start += size
    return start, cycles


@inline
def _round_query(tree: Tree, query: Any, width: int, rounded: Any) -> float:
    """Put the query in a leaf's terms, and give the slack of its keys.

    With u = 2**-24, rounding moves the query's coordinate q and a row's p by at most u|q| and
    u|p|, and so their gap by u(2|q| + |gap|). The second term is part of the drift. Over all
    columns the first is at most 2u × sum|q| in any metric; that is doubled for safety. Squares
    that underflow lose some length for each column.
    """
    size = 0.0
    for column in range(width):
        value = (query[column] - tree.centre[column]) * tree.scale
        rounded[column] = minimum(maximum(value, -FAR), FAR)
        size += abs(value)
    return size * 2.0**-22 + width * KEY_UNDERFLOW if size < FAR else np.inf


@inline
def _walk(tree: Tree, job: Job, space: Workspace, walks: _Walks, size: int) -> int:
    """Visit every child within reach of each query, and count the visits.

    Each step of a walk waits for the one before. So the walks take turns, and the processor
    overlaps the steps of several.
    """
    walking, visits = (1 << size) - 1, size
    while walking:
        turns = walking
        while turns:
            walk, turns = lowest_bit(turns), turns & (turns - 1)
            if not _choose_child(tree, job, walks, walk, record_at(space.shortlists, walk)):
                walking ^= 1 << walk
        turns = walking
        while turns:
            walk, turns = lowest_bit(turns), turns & (turns - 1)
            child, shortlist = walks.visits[walk], record_at(space.shortlists, walk)
            visits += 1
            if tree.nodes[child]:
                top = walks.tops[walk] + 1
                _enter(tree, job, walks, walk, top, tree.nodes[child], shortlist.query)
            else:
                _offer_leaf(tree, job, space, walks, walk, shortlist, child)
    return visits


@inline
def _choose_child(tree: Tree, job: Job, walks: _Walks, walk: int, shortlist: Shortlist) -> bool:
    """Go depth first and nearest first, if any child is still within reach."""
    top = walks.tops[walk]
    while top >= walk * tree.depth:
        bounds = load(walks.bounds, top * CHILDREN, CHILDREN)
        waiting = walks.waiting[top] & (bounds <= shortlist.reach)
        if waiting == 0:
            top -= 1
            continue
        bound = smallest(select(waiting, bounds, np.inf))
        lane = lowest_bit(waiting & (bounds == bound))
        walks.waiting[top] = waiting ^ (1 << lane)
        child = walks.nodes[top] * CHILDREN + lane
        if not _loses_ties(tree, job, shortlist, child, maximum(bound, 0.0)):
            walks.tops[walk], walks.visits[walk] = top, child
            return True
    return False


@inline
def _loses_ties(tree: Tree, job: Job, shortlist: Shortlist, child: int, bound: float) -> bool:
    """Whether a child can at best tie with k lower rows. This keeps a million copies cheap."""
    if shortlist.last_distance == np.inf or tree.first_rows[child] < shortlist.last_row:
        return False
    return (math.sqrt(bound) if job.metric == EUCLIDEAN else bound) >= shortlist.last_distance


@inline
def _enter(tree: Tree, job: Job, walks: _Walks, walk: int, top: int, node: int, asked: int) -> None:
    """Stack a node, with the least total from the query to each child's box."""
    box, query = tree.boxes + node * job.width * 2 * CHILDREN, job.queries + asked * job.width
    totals = splat(0.0, CHILDREN)
    for column in range(job.width):
        low = load(box, column * 2 * CHILDREN, CHILDREN)
        high = load(box, column * 2 * CHILDREN + CHILDREN, CHILDREN)
        gaps = minimum(maximum(query[column], low), high) - query[column]
        totals = add_gaps(totals, gaps, job.metric, job.caps, column)
    edges = tree.edges + node * (CHILDREN + 1)
    walks.tops[walk], walks.nodes[top] = top, node
    has_rows = load(edges, 0, CHILDREN) < load(edges, 1, CHILDREN)
    walks.waiting[top], totals = _sift_children(walks.sieve, asked, node, has_rows, totals)
    store(walks.bounds, top * CHILDREN, totals)


@inline
def _sift_children(sieve: Sieve | None, asked: int, node: int, waiting: int, totals: Any) -> Any:
    if sieve is None:
        return waiting, totals
    waiting &= overlaps(sieve, asked, node)
    around = waiting & (totals == 0)
    if around & (around - 1):
        # Of several boxes around the query, start with the one likeliest to have eligible rows.
        totals = select(around, 0.0 - coverage(sieve, asked, node), totals)
    return waiting, totals


@inline
def _sift_rows(sieve: Sieve | None, asked: int, place: int) -> int:
    if sieve is None:
        return -1
    return admits(sieve, asked, place, ROWS)


@inline
def _offer_leaf(
    tree: Tree,
    job: Job,
    space: Workspace,
    walks: _Walks,
    walk: int,
    shortlist: Shortlist,
    child: int,
) -> None:
    query, edges = walks.queries + walk * job.width, tree.edges + child + child // CHILDREN
    start, size = edges[0], edges[1] - edges[0]
    leaf = tree.leaves + start * job.width
    for at in range(0, size, ROWS):
        keys = splat(np.float32(0), ROWS)
        for column in range(job.width):
            gaps = load(leaf, column * size + at, ROWS) - query[column]
            if walks.caps is None:
                keys = add_square(keys, gaps)
            else:
                keys = add_gaps(keys, gaps, job.metric, walks.caps, column)
        present, rows = ramp(ROWS) < size - at, tree.rows + start + at
        if shortlist.count == 0 and not shortlist.is_exact:
            blur = total_of(BLUR * shortlist.slack, job.metric)
            if not present & (keys > blur):
                shortlist.is_exact, shortlist.slack = True, KEY_UNDERFLOW + UNDERFLOW * space.scale
        if shortlist.is_exact:
            _measure_leaf(job, space, shortlist, rows, minimum(ROWS, size - at), walks.keys)
            keys = load(walks.keys, 0, ROWS)
        near = present & (keys <= shortlist.limit)
        if near:
            present &= _sift_rows(walks.sieve, shortlist.query, start + at)
        if present & near:
            preview(job, space, shortlist, select(present, keys, np.inf))
            offer(space, shortlist, keys, load(rows, 0, ROWS), present)
    if shortlist.count >= shortlist.due:
        tighten(job, space, shortlist, 1 + job.k // 2)


@routine
def _measure_leaf(
    job: Job, space: Workspace, shortlist: Shortlist, rows: Any, count: int, keys: Any
) -> None:
    for at in range(0, count, DOUBLES):
        store(keys, at, exact_keys(job, space, shortlist, rows + at))
    shortlist.measured += count // 4  # They are not sorted, which is most of the usual cost.
