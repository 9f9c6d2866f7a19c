"""Every query against every row of a grid, for points that a tree cannot prune."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import aligned_empty, load, pointers, record_at, store
from nearkin.jit.vectors import (
    DOUBLES,
    convert,
    lane_minima,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
)
from nearkin.search.grid import (
    ROWS,
    STRAY,
    Grid,
    Tiles,
    fit_grid,
    larger_half,
    tile_totals,
    tiles_of,
)
from nearkin.search.job import CHEBYSHEV, NEAR_CACHE_CELLS, Job
from nearkin.search.selection import KEYS, kth_key
from nearkin.search.shortlist import (
    FEW,
    Shortlist,
    Workspace,
    begin,
    capacity_for,
    finish,
    narrow_to_key,
    offer,
    offer_unkeyed,
    preview,
    tighten,
    workspace,
)

QUERIES = 4  # at a time: their totals for a tile fill half of the registers
# A block of rows stays in the second-level cache while a batch of queries passes over it.
BLOCK_ROWS, BLOCK_BYTES = 1024, 2**18
# So do a batch's queries, and the ends of their shortlists.
BATCH_CANDIDATES, BATCH_BYTES = 2**18, 2**17
SPANS = 16  # the parts of a block that a search may skip: one for each lane of a vector
SPAN = BLOCK_ROWS // SPANS  # rows
SPAN_TILES = SPAN // ROWS
PAUSE_CELLS = 2**29  # between chances for Ctrl-C: a short wait, even if every row is measured


class Scan(NamedTuple):
    grid: Grid
    points: Tiles
    tiles: int
    rows: Any  # [place]
    strays: Any  # their rows
    stray_count: int


class Batch(NamedTuple):
    """Some queries on the grid. A query's *slot* is its place here, and that of its shortlist."""

    queries: Tiles
    totals: Any  # [query, row] of one block: keys, but for the query's bias
    keys: Any  # [row] of one block


def build(
    job: Job, centre: np.ndarray, radius: float, threads: int, order: np.ndarray | None = None
) -> Scan:
    """A scan of the rows, in `order` if one is given."""
    grid, count, padding = fit_grid(job, centre, radius), len(job.points), np.zeros(ROWS, np.int32)
    rows = np.arange(count + ROWS, dtype=np.int32) if order is None else np.append(order, padding)
    points = tiles_of(grid, job.points, rows[:count], ROWS, threads)
    strays = rows[np.flatnonzero(points.biases[:count] == STRAY)]
    tiles = len(points.biases) // ROWS
    return Scan(grid, points, tiles, rows, np.append(strays, padding), len(strays))


def batch_size(job: Job, threads: int) -> int:
    """How many queries to take at a time, so that the threads get equal shares."""
    most = min(BATCH_CANDIDATES // capacity_for(job.k), BATCH_BYTES // (2 * job.width))
    batches = math.ceil(len(job.order) / max(QUERIES, most) / threads) * threads
    return math.ceil(len(job.order) / batches / QUERIES) * QUERIES


def batch_of(queries: Tiles) -> Batch:
    totals = aligned_empty(QUERIES * BLOCK_ROWS, np.int32)
    return Batch(queries, totals, aligned_empty(BLOCK_ROWS, np.float32))


def search(scan: Scan, job: Job, start: int, stop: int) -> Iterator[int]:
    """Answer one batch of queries. At each pause, yield how many rows it has measured so far."""
    job, size = job._replace(order=job.order[start:stop]), stop - start
    batch = batch_of(tiles_of(scan.grid, job.queries, job.order, DOUBLES, 1))
    space = workspace(job, size, scan.grid.scale, is_cold=job.points.size > NEAR_CACHE_CELLS)
    arrays = scan, job, space, batch
    block = max(1, min(BLOCK_ROWS, BLOCK_BYTES // (2 * job.width)) // ROWS)
    step = block * (1 + PAUSE_CELLS // (size * block * ROWS * (job.width + 32)))
    for first in range(0, scan.tiles, step):
        yield search_batch(arrays, size, first, min(first + step, scan.tiles), block)


@kernel
def search_batch(arrays: tuple, size: int, first_tile: int, stop_tile: int, block: int) -> int:
    scan, job, space, batch = pointers(arrays)
    for slot in range(size if first_tile == 0 else 0):
        begin_query(scan, job, space, batch, slot, job.order[slot])
        offer_unkeyed(job, space, record_at(space.shortlists, slot), scan.strays, scan.stray_count)
    for first in range(first_tile, stop_tile, block):
        tiles = minimum(block, stop_tile - first)
        for slot in range(0, size, QUERIES):
            search_tiles(scan, job, space, batch, slot, minimum(QUERIES, size - slot), first, tiles)
    return pause(job, space, size, stop_tile == scan.tiles)


@inline
def pause(job: Job, space: Workspace, size: int, is_last: bool) -> int:
    """Count the rows measured so far, and after the last block write the answers."""
    measured = 0
    for slot in range(size):
        measured += record_at(space.shortlists, slot).measured
    if is_last:
        finish(job, space, size)
    return measured


@inline
def begin_query(
    scan: Scan, job: Job, space: Workspace, batch: Batch, slot: int, query: int
) -> None:
    is_stray = batch.queries.biases[slot] == STRAY
    if is_stray or scan.grid.caps is not None:
        batch.queries.biases[slot] = 0
    begin(job, space, slot, query, np.inf if is_stray else scan.grid.slack)


@inline
def search_tiles(
    scan: Scan,
    job: Job,
    space: Workspace,
    batch: Batch,
    slot: int,
    queries: int,
    first: int,
    tiles: int,
) -> None:
    """Offer the rows of some tiles, a block at most, to the queries from `slot` on."""
    leasts = four_totals(scan, batch, slot, first, tiles, scan.grid.caps, job.metric)
    for at in range(queries):
        shortlist, bias = record_at(space.shortlists, slot + at), batch.queries.biases[slot + at]
        least = as_keys(leasts[at] + bias)
        if least <= shortlist.limit:
            preview(job, space, shortlist, least)
            offer_tiles(scan, job, space, batch, slot + at, first, tiles)


@inline
def four_totals(
    scan: Scan, batch: Batch, slot: int, first: int, tiles: int, caps: Any, metric: int
) -> Any:
    """Store four queries' totals for some tiles, and give the least of each in each lane."""
    grid, is_chebyshev = scan.grid, caps is not None and metric == CHEBYSHEV
    queries = batch.queries.cells + (slot & -DOUBLES) * grid.pairs + slot % DOUBLES
    least_a = least_b = least_c = least_d = splat(np.int32(STRAY), KEYS)
    for tile in range(tiles):
        cells = scan.points.cells + (first + tile) * grid.pairs * ROWS
        biases = load(scan.points.biases, (first + tile) * ROWS, ROWS)
        start = biases if caps is None else biases & STRAY
        a, b, c, d = tile_totals(grid, cells, queries, (start, start, start, start), caps, metric)
        target = batch.totals + tile * ROWS
        least_a = _keep(target, a, least_a, start, is_chebyshev)
        least_b = _keep(target + BLOCK_ROWS, b, least_b, start, is_chebyshev)
        least_c = _keep(target + 2 * BLOCK_ROWS, c, least_c, start, is_chebyshev)
        least_d = _keep(target + 3 * BLOCK_ROWS, d, least_d, start, is_chebyshev)
    return least_a, least_b, least_c, least_d


@inline
def _keep(target: Any, totals: Any, least: Any, strays: Any, is_chebyshev: bool) -> Any:
    if is_chebyshev:
        totals = maximum(larger_half(totals), strays)
    store(target, 0, totals)
    return minimum(least, lane_minima(totals, KEYS))


@inline
def as_keys(whole_keys: Any) -> Any:
    return select(whole_keys < STRAY // 2, convert(whole_keys, np.float32), np.inf)


@inline
def _first_key(totals: Any, bias: int, tiles: int, k: int, keys: Any) -> Any:
    """A key that k rows of some tiles are within.

    The tiles are folded into about 3k keys, each the least of its rows, whose k-th is quicker to
    find and little greater.
    """
    folded = minimum(tiles, 1 + 3 * k // ROWS) * ROWS
    for place in range(0, folded, ROWS):
        least, row = load(totals, place, ROWS), place + folded
        while row < tiles * ROWS:
            least, row = minimum(least, load(totals, row, ROWS)), row + folded
        store(keys, place, as_keys(least + bias))
    return kth_key(keys, folded, k, k // 4)


@inline
def near_tiles(shortlist: Shortlist, totals: Any, bias: int, tiles: int) -> int:
    """The mask of the tiles with a row within the limit.

    Listing them first saves a branch for each that the processor could not predict.
    """
    hits = 0
    for tile in range(tiles):
        least = lane_minima(load(totals, tile * ROWS, ROWS), KEYS) + bias
        hits |= ((convert(least, np.float32) <= shortlist.limit) != 0) << tile
    return hits


@inline
def offer_tiles(
    scan: Scan, job: Job, space: Workspace, batch: Batch, slot: int, first: int, tiles: int
) -> None:
    """Offer one query the rows whose totals `four_totals` has stored."""
    shortlist, bias = record_at(space.shortlists, slot), batch.queries.biases[slot]
    totals = batch.totals + slot % QUERIES * BLOCK_ROWS
    if shortlist.limit == np.inf and FEW < job.k <= tiles * ROWS:
        narrow_to_key(job, space, shortlist, _first_key(totals, bias, tiles, job.k, batch.keys))
        shortlist.due = 2 * job.k
    hits = near_tiles(shortlist, totals, bias, tiles)
    while hits:
        tile, hits = lowest_bit(hits), hits & (hits - 1)
        keys = load(totals, tile * ROWS, ROWS) + bias
        rows = load(scan.rows, (first + tile) * ROWS, ROWS)
        offer(space, shortlist, convert(keys, np.float32), rows, keys < STRAY // 2)
        if shortlist.count >= shortlist.due:
            tighten(job, space, shortlist, job.k + KEYS)


@inline
def next_run(scan: Scan, block: int, spans: int) -> tuple[int, int, int]:
    """Of a block's spans, take a run of neighbours: its first tile, its tiles, and what is left."""
    span = lowest_bit(spans)
    length = lowest_bit(~(spans >> span))
    first = (block * SPANS + span) * SPAN_TILES
    return first, minimum(length * SPAN_TILES, scan.tiles - first), spans & -1 << (span + length)
