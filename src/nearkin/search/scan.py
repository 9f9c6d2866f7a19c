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
    ramp,
    select,
    splat,
)
from nearkin.search.grid import (
    ROWS,
    STRAY,
    Grid,
    Tiles,
    fit_grid,
    in_lanes,
    one_by_one,
    tile_totals,
)
from nearkin.search.job import CHEBYSHEV, Job
from nearkin.search.shortlist import (
    FEW,
    KEYS,
    Shortlist,
    Workspace,
    begin,
    capacity_for,
    finish,
    kth_key,
    narrow_to_key,
    offer,
    offer_unkeyed,
    preview,
    tighten,
    workspace,
)

QUERIES = 4  # at a time
# A block of rows stays in the second-level cache while a batch of queries passes over it.
BLOCK_ROWS, BLOCK_BYTES = 1024, 2**18
BATCH_CANDIDATES, BATCH_BYTES = 2**18, 2**17
PAUSE_CELLS = 2**29  # between chances for Ctrl-C: a short wait, even if every row is measured


class Scan(NamedTuple):
    grid: Grid
    points: Tiles
    tiles: int
    strays: Any  # their places in the scan
    stray_count: int


class Batch(NamedTuple):
    start: int
    size: int
    queries: Tiles
    totals: Any  # [query, row] of one block: keys, but for the query's bias
    keys: Any  # [row] of one block


def build(
    job: Job, centre: np.ndarray, radius: float, threads: int, order: np.ndarray | None = None
) -> Scan:
    """A scan of every row, or of those in `order`."""
    grid = fit_grid(job, centre, radius)
    points = in_lanes(grid, job.points, threads, order)
    strays = np.flatnonzero(points.biases[: len(job.points if order is None else order)] == STRAY)
    return Scan(grid, points, len(points.biases) // ROWS, strays, len(strays))


def batch_size(job: Job, threads: int) -> int:
    """How many queries to take at a time, so that the threads get equal shares."""
    most = min(BATCH_CANDIDATES // capacity_for(job.k), BATCH_BYTES // (2 * job.width))
    batches = math.ceil(len(job.order) / max(QUERIES, most) / threads) * threads
    return math.ceil(len(job.order) / batches / QUERIES) * QUERIES


def batch_of(scan: Scan, job: Job, start: int, stop: int) -> Batch:
    return Batch(
        start,
        stop - start,
        one_by_one(scan.grid, job.queries.take(job.order[start:stop], axis=0)),
        aligned_empty(QUERIES * BLOCK_ROWS, np.int32),
        aligned_empty(BLOCK_ROWS, np.float32),
    )


def search(scan: Scan, job: Job, start: int, stop: int) -> Iterator[int]:
    """Answer one batch of queries. At each pause, yield how many rows it has measured so far."""
    batch = batch_of(scan, job, start, stop)
    space = workspace(job, batch.size, scan.grid.scale)
    block = max(1, min(BLOCK_ROWS, BLOCK_BYTES // (2 * job.width)) // ROWS)
    step = block * (1 + PAUSE_CELLS // (batch.size * block * ROWS * (job.width + 32)))
    for first in range(0, scan.tiles, step):
        yield _search((scan, job, space, batch), first, min(first + step, scan.tiles), block)


@kernel
def _search(arrays: tuple, first_tile: int, stop_tile: int, block: int) -> int:
    scan, job, space, batch = pointers(arrays)
    if first_tile == 0:
        for slot in range(batch.size):
            begin_query(scan, job, space, batch, slot)
            offer_unkeyed(
                job, space, record_at(space.shortlists, slot), scan.strays, scan.stray_count
            )
    for first in range(first_tile, stop_tile, block):
        for slot in range(0, batch.size, QUERIES):
            _search_block(scan, job, space, batch, slot, first, minimum(block, stop_tile - first))
    return pause(job, space, batch, stop_tile == scan.tiles)


@inline
def pause(job: Job, space: Workspace, batch: Batch, is_last: bool) -> int:
    """Count the rows measured so far, and after the last block write the answers."""
    measured = 0
    for slot in range(batch.size):
        measured += record_at(space.shortlists, slot).measured
    if is_last:
        finish(job, space, batch.size)
    return measured


@inline
def begin_query(scan: Scan, job: Job, space: Workspace, batch: Batch, slot: int) -> None:
    is_stray = batch.queries.biases[slot] == STRAY
    if is_stray or scan.grid.caps is not None:
        batch.queries.biases[slot] = 0
    begin(job, space, slot, job.order[batch.start + slot], np.inf if is_stray else scan.grid.slack)


@inline
def _search_block(
    scan: Scan, job: Job, space: Workspace, batch: Batch, slot: int, first: int, tiles: int
) -> None:
    leasts = four_totals(scan, batch, slot, first, tiles, scan.grid.caps, job.metric)
    for at in range(minimum(QUERIES, batch.size - slot)):
        shortlist, bias = record_at(space.shortlists, slot + at), batch.queries.biases[slot + at]
        totals, least = batch.totals + at * BLOCK_ROWS, as_keys(leasts[at] + bias)
        if not least <= shortlist.limit:
            continue
        preview(job, space, shortlist, least)
        if first == 0 and FEW < job.k <= tiles * ROWS and job.radius == np.inf:
            narrow_to_block(job, space, shortlist, batch.keys, totals, bias, tiles)
        offer_block(job, space, shortlist, totals, bias, first, tiles, None)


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
        totals = maximum(maximum(totals & 0xFFFF, totals >> 16), strays)
    store(target, 0, totals)
    return minimum(least, lane_minima(totals, KEYS))


@inline
def as_keys(whole_keys: Any) -> Any:
    return select(whole_keys < STRAY // 2, convert(whole_keys, np.float32), np.inf)


@inline
def narrow_to_block(
    job: Job, space: Workspace, shortlist: Shortlist, keys: Any, totals: Any, bias: int, tiles: int
) -> None:
    """Take a first limit from a block's k-th key, so that few of its rows are offered."""
    for row in range(0, tiles * ROWS, ROWS):
        store(keys, row, as_keys(load(totals, row, ROWS) + bias))
    narrow_to_key(job, space, shortlist, kth_key(keys, tiles * ROWS, job.k))
    shortlist.due = 2 * job.k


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
def _rows_at(order: Any, place: int) -> Any:
    if order is None:
        return ramp(ROWS) + place
    return load(order, place, ROWS)


@inline
def offer_block(
    job: Job,
    space: Workspace,
    shortlist: Shortlist,
    totals: Any,
    bias: int,
    first: int,
    tiles: int,
    order: Any,
) -> None:
    hits = near_tiles(shortlist, totals, bias, tiles)
    while hits:
        tile, hits = lowest_bit(hits), hits & (hits - 1)
        keys, rows = load(totals, tile * ROWS, ROWS) + bias, _rows_at(order, (first + tile) * ROWS)
        offer(space, shortlist, convert(keys, np.float32), rows, keys < STRAY // 2)
        if shortlist.count >= shortlist.due:
            tighten(job, space, shortlist, job.k)
