"""Every query against every row, for points that a tree cannot prune.

Rows and queries are rounded to a grid of int16, in which a register holds twice as many values
as in float32 and all arithmetic is exact. Rounding moves a coordinate by at most half a step,
and so a gap, capped or not, by at most one. A key's length is therefore off by no more than the
length of a gap of one step in every column: that is the slack.

Only what lies within `RADIUS` steps of the centre is on the grid, so no sum can overflow: a gap
is under 2**15, and a sum of squares under 2**30. Rows and queries further out are *strays*, and
are measured in float64 against everything.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.search.compiling import inline, kernel
from nearkin.search.job import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Job, is_squared, length_of
from nearkin.search.memory import (
    aligned_empty,
    load,
    load_first,
    pointer,
    pointers,
    record_at,
    store,
)
from nearkin.search.shortlist import (
    KEYS,
    Workspace,
    begin,
    capacity_for,
    finish,
    offer,
    settle,
    tighten,
    workspace,
)
from nearkin.search.threads import share
from nearkin.search.vectors import (
    HAS_AVX512,
    LANES,
    absolute,
    convert,
    dot_pairs,
    lane_sum,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    register_minimum,
    rounded,
    splat,
    view,
)

RADIUS = 2**14 - 1
STRAY = 2**30  # in place of a squared length
# A tile of totals stays in registers, of which AVX-512 has 32 and the others 16.
QUERIES = 4
ROWS = LANES * (4 if HAS_AVX512 else 2)
STEP = 8
BLOCK_BYTES = 2**14  # of rows, kept in the first-level cache while a batch of queries passes
BATCH, BATCH_CANDIDATES = 256, 2**17
DOT = -1  # in place of a metric: |q - p|² as |p|² - 2 q·p + |q|², one instruction to a pair


class Grid(NamedTuple):
    """Two neighbouring columns of int16 make a *pair*, held as one int32."""

    centre: Any
    scale: float
    pairs: int
    caps: Any  # [pair]
    tiles: int
    cells: Any  # [tile, pair, row]
    squares: Any  # [row]: its squared length
    strays: Any
    stray_count: int


class _Batch(NamedTuple):
    cells: Any  # [query, pair]
    squares: Any
    totals: Any  # [query, row] of one tile


def build(
    points: np.ndarray, caps: np.ndarray, centre: np.ndarray, radius: float, threads: int
) -> Grid:
    count, width = points.shape
    pairs, tiles, scale = -(-width // 2), -(-count // ROWS), RADIUS / radius
    steps = np.zeros(2 * pairs, np.int16)
    with np.errstate(over="ignore"):
        steps[:width] = np.minimum(np.rint(caps * scale), 2 * RADIUS)
    cells = aligned_empty(tiles * pairs * ROWS, np.int32)
    squares = aligned_empty(tiles * ROWS, np.int32)
    cells[-pairs * ROWS :], squares[count:] = 0, STRAY
    no_strays = np.empty(0, np.int64)
    grid = Grid(centre, scale, pairs, steps.view(np.int32), tiles, cells, squares, no_strays, 0)
    span = range(0, count, ROWS * (1 + 2**13 // width))
    share(lambda a, b: _fill(grid, points, np.empty(pairs + STEP, np.int32), a, b), span, threads)
    strays = np.flatnonzero(squares[:count] == STRAY)
    return grid._replace(strays=strays, stray_count=len(strays))


def batch_size(k: int) -> int:
    """How many queries to take at a time."""
    return max(1, min(BATCH, BATCH_CANDIDATES // capacity_for(k)) // QUERIES) * QUERIES


def search(grid: Grid, job: Job, start: int, stop: int) -> int:
    """Answer one batch of queries, and give the number of rows that were measured in float64."""
    slots = stop - start + QUERIES
    batch = _Batch(
        np.zeros(slots * grid.pairs + STEP, np.int32),
        np.zeros(slots, np.int32),
        np.empty(QUERIES * ROWS, np.int32),
    )
    return _search(grid, job, workspace(job.k, slots, grid.scale), batch, start, stop)


@inline
def _round_row(grid: Grid, values: Any, width: int, cells: Any) -> int:
    """Put a row on the grid and give its squared length, or zero it and give `STRAY`."""
    squares = splat(0.0, STEP)
    for at in range(0, width, STEP):
        centre = load_first(grid.centre, at, STEP, width - at)
        steps = rounded((load_first(values, at, STEP, width - at) - centre) * grid.scale)
        squares += steps * steps
        steps = convert(minimum(maximum(steps, -RADIUS), RADIUS), np.int32)
        store(cells, at // 2, view(convert(steps, np.int16), np.int32))
    square = lane_sum(squares)
    if square <= RADIUS**2:
        return int(square)
    for pair in range(grid.pairs):
        cells[pair] = 0
    return STRAY


@kernel
def _fill(arrays: Grid, points: np.ndarray, spare: np.ndarray, start: int, stop: int) -> None:
    grid, width = pointers(arrays), points.shape[1]
    for row in range(start, stop):
        grid.squares[row] = _round_row(grid, pointer(points) + row * width, width, pointer(spare))
        target = grid.cells + (row // ROWS) * grid.pairs * ROWS + row % ROWS
        for pair in range(grid.pairs):
            target[pair * ROWS] = spare[pair]


@kernel
def _search(
    grid_arrays: Grid,
    job_arrays: Job,
    space_arrays: Workspace,
    batch_arrays: _Batch,
    start: int,
    stop: int,
) -> int:
    grid, job = pointers(grid_arrays), pointers(job_arrays)
    space, batch = pointers(space_arrays), pointers(batch_arrays)
    count = stop - start
    form = DOT if is_squared(job.metric) and not job.capped else job.metric
    for slot in range(count):
        _begin_query(grid, job, space, batch, slot, job.order[start + slot], form)
    for slot in range(count, count + QUERIES):
        record_at(space.shortlists, slot).limit = -np.inf
    block = 1 + BLOCK_BYTES // (4 * ROWS * grid.pairs)
    for first in range(0, grid.tiles, block):
        for slot in range(0, count, QUERIES):
            for tile in range(first, min(first + block, grid.tiles)):
                _offer_tile(grid, job, space, batch, slot, tile, form)
    measured = 0
    for slot in range(count):
        shortlist = record_at(space.shortlists, slot)
        tighten(job, space, shortlist, 0)
        finish(job, space, shortlist)
        measured += shortlist.measured
    return measured


@inline
def _begin_query(
    grid: Grid, job: Job, space: Workspace, batch: _Batch, slot: int, query: int, form: int
) -> None:
    cells = batch.cells + slot * grid.pairs
    square = _round_row(grid, job.queries + query * job.width, job.width, cells)
    batch.squares[slot] = square if form == DOT and square != STRAY else 0
    if form == DOT:
        for pair in range(grid.pairs):
            store(cells, pair, view(view(load(cells, pair, 1), np.int16) * -2, np.int32))
    slack = 1.001 * length_of(1.0 if job.metric == CHEBYSHEV else job.width, job.metric)
    shortlist = record_at(space.shortlists, slot)
    begin(job, space, slot, query, np.inf if square == STRAY else slack)
    for at in range(grid.stray_count):
        space.rows[shortlist.start + shortlist.count] = grid.strays[at]
        shortlist.count += 1
        if shortlist.count == space.capacity - KEYS or at == grid.stray_count - 1:
            settle(job, space, shortlist)


@inline
def _add_pair(totals: Any, rows: Any, query: int, cap: int, form: int) -> Any:
    """Add a pair of columns to one query's totals. Chebyshev keeps a total for each of the two."""
    asked = view(splat(query, ROWS), np.int16)
    if form == DOT:
        return totals + dot_pairs(rows, asked)
    gaps = minimum(absolute(rows - asked), view(splat(cap, ROWS), np.int16))
    if form == CHEBYSHEV:
        return view(maximum(view(totals, np.int16), gaps), np.int32)
    if form == MANHATTAN:
        return totals + dot_pairs(gaps, view(splat(np.int32(0x10001), ROWS), np.int16))
    return totals + dot_pairs(gaps, gaps)


@inline
def _tile_totals(grid: Grid, queries: Any, tile: int, form: int) -> tuple[Any, Any, Any, Any]:
    cells, pairs = grid.cells + tile * grid.pairs * ROWS, grid.pairs
    a = b = c = d = load(grid.squares, tile * ROWS, ROWS) * (1 if form == DOT else 0)
    for pair in range(pairs):
        rows, cap = view(load(cells, pair * ROWS, ROWS), np.int16), grid.caps[pair]
        a = _add_pair(a, rows, queries[pair], cap, form)
        b = _add_pair(b, rows, queries[pair + pairs], cap, form)
        c = _add_pair(c, rows, queries[pair + 2 * pairs], cap, form)
        d = _add_pair(d, rows, queries[pair + 3 * pairs], cap, form)
    if form == CHEBYSHEV:
        return _greater_half(a), _greater_half(b), _greater_half(c), _greater_half(d)
    return a, b, c, d


@inline
def _greater_half(totals: Any) -> Any:
    return maximum(totals & 0xFFFF, totals >> 16)


@inline
def _any_within(space: Workspace, batch: _Batch, slot: int, totals: Any) -> bool:
    keys = convert(register_minimum(totals) + batch.squares[slot], np.float32)
    return (keys <= record_at(space.shortlists, slot).limit) != 0


@inline
def _offer_tile(
    grid: Grid, job: Job, space: Workspace, batch: _Batch, slot: int, tile: int, form: int
) -> None:
    queries = batch.cells + slot * grid.pairs
    # With the form spelt out, each gets a loop of its own.
    if form == DOT:
        a, b, c, d = _tile_totals(grid, queries, tile, DOT)
    elif form == MANHATTAN:
        a, b, c, d = _tile_totals(grid, queries, tile, MANHATTAN)
    elif form == CHEBYSHEV:
        a, b, c, d = _tile_totals(grid, queries, tile, CHEBYSHEV)
    else:
        a, b, c, d = _tile_totals(grid, queries, tile, EUCLIDEAN)
    hits = (
        _any_within(space, batch, slot, a)
        | _any_within(space, batch, slot + 1, b) << 1
        | _any_within(space, batch, slot + 2, c) << 2
        | _any_within(space, batch, slot + 3, d) << 3
    )
    if hits == 0:
        return
    store(batch.totals, 0, a)
    store(batch.totals, ROWS, b)
    store(batch.totals, 2 * ROWS, c)
    store(batch.totals, 3 * ROWS, d)
    on_grid = load(grid.squares, tile * ROWS, ROWS) < STRAY
    while hits:
        hit = lowest_bit(hits)
        hits &= hits - 1
        shortlist = record_at(space.shortlists, slot + hit)
        keys = convert(load(batch.totals, hit * ROWS, ROWS) + batch.squares[slot + hit], np.float32)
        offer(space, shortlist, keys, ramp(ROWS) + tile * ROWS, on_grid & (keys <= shortlist.limit))
        if shortlist.count >= shortlist.due:
            tighten(job, space, shortlist, job.k + 4)
