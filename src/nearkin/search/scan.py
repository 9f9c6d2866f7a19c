"""Every query against every row, for points that a tree cannot prune.

Rows and queries are rounded to a grid of int16, in which a register holds twice as many values
as in float32 and all arithmetic is exact. Rounding moves a coordinate by at most half a step,
and so a gap, capped or not, by at most one. A key's length is therefore off by no more than the
length of a gap of one step in every column: that is the slack.

Only what lies within `RADIUS` steps of the centre is on the grid, so no sum can overflow: a gap
is under 2**15, and a sum of squares under 2**30. Rows and queries further out are *strays*, and
are measured in float64 against everything.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.search.compiling import inline, kernel
from nearkin.search.job import CHEBYSHEV, COSINE, EUCLIDEAN, MANHATTAN, Job, length_of
from nearkin.search.memory import (
    aligned_empty,
    load,
    load_column,
    load_columns,
    pointer,
    pointers,
    record_at,
    store,
)
from nearkin.search.shortlist import (
    FEW,
    KEYS,
    Shortlist,
    Workspace,
    begin,
    capacity_for,
    close,
    finish,
    kth_key,
    narrow_to_key,
    offer,
    preview,
    settle,
    tighten,
    workspace,
)
from nearkin.search.threads import share
from nearkin.search.vectors import (
    DOUBLES,
    HAS_AVX512,
    absolute,
    convert,
    dot_pairs,
    lane_minima,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    rounded,
    select,
    splat,
    view,
)

RADIUS = 2**14 - 1
STRAY = 2**30  # in place of a squared length, and so the least total of a stray row
# A tile of totals stays in registers, of which AVX-512 has 32 and the others 16.
QUERIES = 4
ROWS = 64 if HAS_AVX512 else 16
# A block of rows stays in the second-level cache while a batch of queries passes over it.
BLOCK_ROWS, BLOCK_BYTES = 1024, 2**18
PAUSE_CELLS = 2**28  # between chances for Ctrl-C: a short wait, even if every row is measured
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
    form: int  # the metric, or DOT
    cells: Any  # [four queries, pair, query]
    squares: Any
    totals: Any  # [query, row] of one block
    keys: Any  # [row] of one block


def build(
    points: np.ndarray, caps: np.ndarray, centre: np.ndarray, radius: float, threads: int
) -> Grid:
    width, scale = points.shape[1], RADIUS / radius
    steps = np.zeros(width + width % 2, np.int16)
    with np.errstate(over="ignore"):
        steps[:width] = np.minimum(np.rint(caps * scale), 2 * RADIUS)
    grid = _rounded(points, centre, scale, steps.view(np.int32), threads)
    strays = np.flatnonzero(grid.squares[: len(points)] == STRAY)
    return grid._replace(strays=strays, stray_count=len(strays))


def _rounded(
    values: np.ndarray, centre: np.ndarray, scale: float, caps: np.ndarray, threads: int
) -> Grid:
    pairs, tiles = len(caps), math.ceil(len(values) / ROWS)
    cells = aligned_empty(tiles * pairs * ROWS, np.int32)
    squares = aligned_empty(tiles * ROWS, np.int32)
    grid = Grid(centre, scale, pairs, caps, tiles, cells, squares, np.empty(0, np.int64), 0)
    span = range(0, tiles * ROWS, ROWS * (1 + 2**12 // pairs))
    share(lambda a, b: _fill(grid, values, np.empty(DOUBLES, np.int32), a, b), span, threads)
    return grid


def batch_size(job: Job, threads: int) -> int:
    """How many queries to take at a time, so that the threads get equal shares."""
    most = max(QUERIES, min(BATCH, BATCH_CANDIDATES // capacity_for(job.k)))
    batches = math.ceil(len(job.order) / most / threads) * threads
    return math.ceil(len(job.order) / batches / QUERIES) * QUERIES


def search(grid: Grid, job: Job, start: int, stop: int) -> Iterator[int]:
    """Answer one batch of queries. At each pause, yield how many rows it has measured in all."""
    slots = stop - start
    asked = _rounded(job.queries[start:stop], grid.centre, grid.scale, grid.caps, 1)
    cells = asked.cells.reshape(-1, grid.pairs, ROWS // QUERIES, QUERIES).swapaxes(1, 2).flatten()
    form = DOT if job.metric in (EUCLIDEAN, COSINE) and not job.capped else job.metric
    if form == DOT:
        cells.view(np.int16)[:] *= -2
    batch = _Batch(
        form,
        cells,
        asked.squares,
        aligned_empty(QUERIES * BLOCK_ROWS, np.int32),
        aligned_empty(BLOCK_ROWS, np.float32),
    )
    space = workspace(job, slots, grid.scale)
    step = 1 + PAUSE_CELLS // (slots * ROWS * (job.width + 32))
    for first in range(0, grid.tiles, step):
        yield _search(grid, job, space, batch, start, stop, first, min(first + step, grid.tiles))


@inline
def _round_rows(grid: Grid, values: Any, width: int, rows: Any, cells: Any, stride: int) -> Any:
    """Put `DOUBLES` rows on the grid, a pair every `stride` cells, and give their squared lengths.

    A stray's cells are zero.
    """
    squares, whole = splat(0.0, DOUBLES), width & -DOUBLES
    for first in range(0, whole, DOUBLES):
        columns = load_columns(values + first, rows, width)
        for at in range(0, DOUBLES, 2):
            even, odd = (
                _steps(grid, columns[at], first + at),
                _steps(grid, columns[at + 1], first + at + 1),
            )
            squares += _store_pair(cells + (first + at) // 2 * stride, even, odd)
    for column in range(whole, width, 2):
        even, odd = (
            _steps(grid, load_column(values + column, rows, width), column),
            splat(0.0, DOUBLES),
        )
        if column + 1 < width:
            odd = _steps(grid, load_column(values + column + 1, rows, width), column + 1)
        squares += _store_pair(cells + column // 2 * stride, even, odd)
    strays = squares > RADIUS**2
    if strays:
        for at in range(0, grid.pairs * stride, stride):
            store(cells, at, select(strays, 0, load(cells, at, DOUBLES)))
    return convert(select(strays, STRAY, squares), np.int32)


@inline
def _steps(grid: Grid, values: Any, column: int) -> Any:
    return rounded((values - grid.centre[column]) * grid.scale)


@inline
def _store_pair(cells: Any, even: Any, odd: Any) -> Any:
    """Store two columns as one of pairs, and give the sum of their squares."""
    store(cells, 0, (convert(even, np.int32) & 0xFFFF) + convert(odd, np.int32) * 0x10000)
    return even * even + odd * odd


@kernel
def _fill(arrays: Grid, values: np.ndarray, rows: np.ndarray, start: int, stop: int) -> None:
    """Put rows `start` to `stop` on the grid. `rows` is room for a vector."""
    grid, (count, width) = pointers(arrays), values.shape
    for row in range(start, stop, DOUBLES):
        store(rows, 0, minimum(ramp(DOUBLES) + row, count - 1))
        cells = grid.cells + (row // ROWS) * grid.pairs * ROWS + row % ROWS
        squares = _round_rows(grid, pointer(values), width, pointer(rows), cells, ROWS)
        store(grid.squares, row, select(ramp(DOUBLES) < count - row, squares, STRAY))


@kernel
def _search(
    grid_arrays: Grid,
    job_arrays: Job,
    space_arrays: Workspace,
    batch_arrays: _Batch,
    start: int,
    stop: int,
    first_tile: int,
    stop_tile: int,
) -> int:
    grid, job = pointers(grid_arrays), pointers(job_arrays)
    space, batch = pointers(space_arrays), pointers(batch_arrays)
    count, form = stop - start, batch.form
    if first_tile == 0:
        for slot in range(count):
            _begin_query(grid, job, space, batch, slot, start + slot, form)
    block = max(1, min(BLOCK_ROWS, BLOCK_BYTES // (4 * grid.pairs)) // ROWS)
    for first in range(first_tile, stop_tile, block):
        tiles = min(block, stop_tile - first)
        for slot in range(0, count, QUERIES):
            # With the form spelt out, each gets a loop of its own.
            if form == DOT:
                leasts = _block_totals(grid, batch, slot, first, tiles, DOT)
            elif form == MANHATTAN:
                leasts = _block_totals(grid, batch, slot, first, tiles, MANHATTAN)
            elif form == CHEBYSHEV:
                leasts = _block_totals(grid, batch, slot, first, tiles, CHEBYSHEV)
            else:
                leasts = _block_totals(grid, batch, slot, first, tiles, EUCLIDEAN)
            for at in range(min(QUERIES, count - slot)):
                shortlist, square = record_at(space.shortlists, slot + at), batch.squares[slot + at]
                least = _keys(leasts[at], square)
                if least <= shortlist.limit:
                    preview(job, space, shortlist, least)
                    totals = batch.totals + at * BLOCK_ROWS
                    _offer_block(job, space, shortlist, totals, square, batch.keys, first, tiles)
    measured = 0
    for slot in range(count):
        measured += record_at(space.shortlists, slot).measured
    if stop_tile == grid.tiles:
        for slot in range(count):
            close(job, space, record_at(space.shortlists, slot))
        for slot in range(count):
            finish(job, space, record_at(space.shortlists, slot))
    return measured


@inline
def _begin_query(
    grid: Grid, job: Job, space: Workspace, batch: _Batch, slot: int, query: int, form: int
) -> None:
    square = batch.squares[slot]
    if form != DOT or square == STRAY:
        batch.squares[slot] = 0  # From here on it is what to add to a total.
    slack = 1.001 * length_of(1.0 if job.metric == CHEBYSHEV else job.width, job.metric)
    shortlist = record_at(space.shortlists, slot)
    begin(job, space, slot, query, np.inf if square == STRAY else slack)
    for at in range(grid.stray_count):
        space.rows[shortlist.start + shortlist.count] = grid.strays[at]
        shortlist.count += 1
        if shortlist.count == space.capacity - 2 * KEYS or at == grid.stray_count - 1:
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
def _block_totals(grid: Grid, batch: _Batch, slot: int, first: int, tiles: int, form: int) -> Any:
    """Store four queries' totals for some tiles, and give the least of each in each lane."""
    pairs, queries = grid.pairs, batch.cells + slot * grid.pairs
    least_a = least_b = least_c = least_d = splat(np.int32(STRAY), KEYS)
    for tile in range(tiles):
        cells = grid.cells + (first + tile) * pairs * ROWS
        squares = load(grid.squares, (first + tile) * ROWS, ROWS)
        a = b = c = d = squares if form == DOT else squares & STRAY
        for pair in range(pairs):
            rows, cap = view(load(cells, pair * ROWS, ROWS), np.int16), grid.caps[pair]
            a = _add_pair(a, rows, queries[4 * pair], cap, form)
            b = _add_pair(b, rows, queries[4 * pair + 1], cap, form)
            c = _add_pair(c, rows, queries[4 * pair + 2], cap, form)
            d = _add_pair(d, rows, queries[4 * pair + 3], cap, form)
        totals = batch.totals + tile * ROWS
        least_a = _keep(totals, a, least_a, squares, form)
        least_b = _keep(totals + BLOCK_ROWS, b, least_b, squares, form)
        least_c = _keep(totals + 2 * BLOCK_ROWS, c, least_c, squares, form)
        least_d = _keep(totals + 3 * BLOCK_ROWS, d, least_d, squares, form)
    return least_a, least_b, least_c, least_d


@inline
def _keep(target: Any, totals: Any, least: Any, squares: Any, form: int) -> Any:
    if form == CHEBYSHEV:
        totals = maximum(maximum(totals & 0xFFFF, totals >> 16), squares & STRAY)
    store(target, 0, totals)
    return minimum(least, lane_minima(totals, KEYS))


@inline
def _keys(totals: Any, square: int) -> Any:
    return select(totals < STRAY, convert(totals + square, np.float32), np.inf)


@inline
def _offer_block(
    job: Job,
    space: Workspace,
    shortlist: Shortlist,
    totals: Any,
    square: int,
    keys: Any,
    first: int,
    tiles: int,
) -> None:
    if job.k > FEW and first == 0 and tiles * ROWS >= job.k:
        for at in range(0, tiles * ROWS, ROWS):
            store(keys, at, _keys(load(totals, at, ROWS), square))
        narrow_to_key(job, space, shortlist, kth_key(keys, tiles * ROWS, job.k))
        shortlist.due = 2 * job.k
    # Listing the tiles first saves a branch for each that the processor could not predict.
    hits = 0
    for tile in range(tiles):
        least = lane_minima(load(totals, tile * ROWS, ROWS), KEYS) + square
        hits |= ((convert(least, np.float32) <= shortlist.limit) != 0) << tile
    while hits:
        tile = lowest_bit(hits)
        hits &= hits - 1
        some, rows = load(totals, tile * ROWS, ROWS), ramp(ROWS) + (first + tile) * ROWS
        offer(space, shortlist, convert(some + square, np.float32), rows, some < STRAY)
        if shortlist.count >= shortlist.due:
            tighten(job, space, shortlist, job.k)
