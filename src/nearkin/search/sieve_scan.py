"""The scan, over only those rows whose attributes come near a query's rule.

Rows are ordered by their attributes, and so are the queries. A block of rows is a node of the
sieve, and its children are *spans*. Four queries at a time skip the spans that none can use.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import append, load, pointers, record_at, store
from nearkin.jit.vectors import DOUBLES, lane_minima, lowest_bit, minimum, select, splat
from nearkin.search.eligibility import Bounds
from nearkin.search.grid import ROWS, STRAY, tiles_of
from nearkin.search.job import Job
from nearkin.search.scan import (
    BLOCK_ROWS,
    PAUSE_CELLS,
    QUERIES,
    SPAN,
    SPANS,
    Batch,
    Scan,
    as_keys,
    batch_of,
    begin_query,
    four_totals,
    near_tiles,
    next_run,
    offer_tiles,
    pause,
)
from nearkin.search.selection import KEYS
from nearkin.search.shortlist import Workspace, offer_unkeyed, preview, workspace
from nearkin.search.sieve import STEP, Sieve, admits, overlaps, sieve_of


class SievedScan(NamedTuple):
    scan: Scan
    sieve: Sieve
    stray_sieve: Sieve


def build(scan: Scan, attributes: np.ndarray) -> SievedScan:
    """Add the attributes to a scan that is ordered by them."""
    count = len(attributes)
    edges = np.arange(0, count, BLOCK_ROWS)[:, None] + SPAN * np.arange(SPANS + 1)
    sieve = sieve_of(attributes, scan.rows[:count], np.minimum(edges, count).astype(np.int32))
    return SievedScan(scan, sieve, sieve_of(attributes, scan.strays[: scan.stray_count]))


def search(built: SievedScan, job: Job, bounds: Bounds, start: int, stop: int) -> Iterator[int]:
    """Answer one batch of queries. At each pause, yield how many rows it has measured so far."""
    built = built._replace(
        sieve=built.sieve._replace(bounds=bounds),
        stray_sieve=built.stray_sieve._replace(bounds=bounds),
    )
    job, size, grid = job._replace(order=job.order[start:stop]), stop - start, built.scan.grid
    batch = batch_of(tiles_of(grid, job.queries, job.order, DOUBLES, 1))
    arrays = built, job, workspace(job, size, grid.scale), batch
    # Most blocks are of no use to any query of the batch.
    some = bounds.take(job.order)
    low, high = some.low.min(axis=0), some.high.max(axis=0)
    boxes = built.sieve.boxes
    useful = (boxes[:, :, 0] <= high[:, None]) & (boxes[:, :, 1] >= low[:, None])
    blocks = np.flatnonzero(useful.all(axis=1).any(axis=1))
    step = 1 + PAUSE_CELLS // (size * BLOCK_ROWS * (job.width + 32))
    for at in range(0, max(1, len(blocks)), step):
        yield _search(arrays, size, blocks[at : at + step], at == 0, at + step >= len(blocks))


@kernel
def _search(arrays: tuple, size: int, blocks: np.ndarray, is_first: bool, is_last: bool) -> int:
    built, job, space, batch = pointers(arrays)
    for slot in range(size if is_first else 0):
        begin_query(built.scan, job, space, batch, slot, job.order[slot])
        _offer_strays(built, job, space, batch, slot)
    for block in blocks:
        for slot in range(0, size, QUERIES):
            _search_block(built, job, space, batch, slot, minimum(QUERIES, size - slot), block)
    return pause(job, space, size, is_last)


@inline
def _offer_strays(built: SievedScan, job: Job, space: Workspace, batch: Batch, slot: int) -> None:
    shortlist, strays = record_at(space.shortlists, slot), built.scan.stray_count
    for first in range(0, strays, BLOCK_ROWS):
        rows, count = batch.totals, 0  # which is not yet in use
        for at in range(first, minimum(first + BLOCK_ROWS, strays), STEP):
            eligible = admits(built.stray_sieve, shortlist.query, at, STEP)
            count = append(rows, count, load(built.scan.strays, at, STEP), eligible)
        store(rows, count, splat(np.int32(0), DOUBLES))
        offer_unkeyed(job, space, shortlist, rows, count)


@inline
def _search_block(
    built: SievedScan, job: Job, space: Workspace, batch: Batch, slot: int, queries: int, block: int
) -> None:
    scan, spans = built.scan, 0
    for at in range(queries):
        spans |= overlaps(built.sieve, job.order[slot + at], block)
    while spans:
        first, tiles, spans = next_run(scan, block, spans)
        leasts = four_totals(scan, batch, slot, first, tiles, scan.grid.caps, job.metric)
        for at in range(queries):
            least = as_keys(leasts[at] + batch.queries.biases[slot + at])
            if least <= record_at(space.shortlists, slot + at).limit:
                _offer_eligible(built, job, space, batch, slot + at, first, tiles)


@inline
def _offer_eligible(
    built: SievedScan, job: Job, space: Workspace, batch: Batch, slot: int, first: int, tiles: int
) -> None:
    """Give the rows that are near but not eligible a stray's total, and offer the rest."""
    shortlist, bias = record_at(space.shortlists, slot), batch.queries.biases[slot]
    totals = batch.totals + slot % QUERIES * BLOCK_ROWS
    least, hits = splat(np.int32(STRAY), KEYS), near_tiles(shortlist, totals, bias, tiles)
    while hits:
        at, hits = lowest_bit(hits) * ROWS, hits & (hits - 1)
        eligible = admits(built.sieve, shortlist.query, first * ROWS + at, ROWS)
        some = select(eligible, load(totals, at, ROWS), STRAY)
        store(totals, at, some)
        least = minimum(least, lane_minima(some, KEYS))
    keys = as_keys(least + bias)
    if (keys <= shortlist.limit) & (keys < np.inf):
        preview(job, space, shortlist, keys)
        offer_tiles(built.scan, job, space, batch, slot, first, tiles)
