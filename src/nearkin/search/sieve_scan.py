"""The scan, over only those rows whose attributes come near a query's rule.

Rows are ordered by their attributes, and so are the queries. A block of rows is a node of the
sieve, and its children are *spans*. Four queries at a time skip the spans that none can use.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import append, load, pointers, record_at, store
from nearkin.jit.vectors import count_bits, lane_minima, lowest_bit, minimum, select, splat
from nearkin.search.eligibility import Bounds
from nearkin.search.grid import ROWS, STRAY
from nearkin.search.job import Job
from nearkin.search.scan import (
    BLOCK_ROWS,
    PAUSE_CELLS,
    QUERIES,
    Batch,
    Scan,
    as_keys,
    batch_of,
    begin_query,
    four_totals,
    narrow_to_block,
    near_tiles,
    offer_block,
    pause,
)
from nearkin.search.shortlist import FEW, KEYS, Workspace, offer_unkeyed, preview, workspace
from nearkin.search.sieve import STEP, Sieve, admits, overlaps, sieve_of
from nearkin.search.splits import CHILDREN

SPAN = BLOCK_ROWS // CHILDREN  # rows
SPAN_TILES = SPAN // ROWS


class SievedScan(NamedTuple):
    scan: Scan
    rows: Any  # [place in the scan]
    sieve: Sieve
    stray_rows: Any
    stray_sieve: Sieve


def build(scan: Scan, order: np.ndarray, attributes: np.ndarray) -> SievedScan:
    """Add the attributes to a scan of the rows in `order`."""
    edges = np.arange(0, len(order), BLOCK_ROWS)[:, None] + SPAN * np.arange(CHILDREN + 1)
    strays, padding = order[scan.strays], np.zeros(SPAN, np.int32)
    return SievedScan(
        scan,
        np.concatenate([order, padding]),
        sieve_of(attributes, order, np.minimum(edges, len(order)).astype(np.int32)),
        np.concatenate([strays, padding]),
        sieve_of(attributes, strays),
    )


def search(built: SievedScan, job: Job, bounds: Bounds, start: int, stop: int) -> Iterator[int]:
    """Answer one batch of queries. At each pause, yield how many rows it has measured so far."""
    built = built._replace(
        sieve=built.sieve._replace(bounds=bounds),
        stray_sieve=built.stray_sieve._replace(bounds=bounds),
    )
    batch = batch_of(built.scan, job, start, stop)
    arrays = built, job, workspace(job, batch.size, built.scan.grid.scale), batch
    # Most blocks are of no use to any query of the batch.
    some = bounds.take(job.order[start:stop])
    low, high = some.low.min(axis=0), some.high.max(axis=0)
    boxes = built.sieve.boxes
    useful = (boxes[:, :, 0] <= high[:, None]) & (boxes[:, :, 1] >= low[:, None])
    blocks = np.flatnonzero(useful.all(axis=1).any(axis=1))
    step = 1 + PAUSE_CELLS // (batch.size * BLOCK_ROWS * (job.width + 32))
    for at in range(0, max(1, len(blocks)), step):
        yield _search(arrays, blocks[at : at + step], at == 0, at + step >= len(blocks))


@kernel
def _search(arrays: tuple, blocks: np.ndarray, is_first: bool, is_last: bool) -> int:
    built, job, space, batch = pointers(arrays)
    for slot in range(batch.size if is_first else 0):
        begin_query(built.scan, job, space, batch, slot)
        _offer_strays(built, job, space, batch, slot)
    for block in blocks:
        for slot in range(0, batch.size, QUERIES):
            _search_block(built, job, space, batch, slot, block)
    return pause(job, space, batch, is_last)


@inline
def _offer_strays(built: SievedScan, job: Job, space: Workspace, batch: Batch, slot: int) -> None:
    shortlist, strays = record_at(space.shortlists, slot), built.scan.stray_count
    for first in range(0, strays, BLOCK_ROWS):
        rows, count = batch.totals, 0  # which is not yet in use
        for at in range(first, minimum(first + BLOCK_ROWS, strays), STEP):
            eligible = admits(built.stray_sieve, shortlist.query, at, STEP)
            count = append(rows, count, load(built.stray_rows, at, STEP), eligible)
        offer_unkeyed(job, space, shortlist, rows, count)


@inline
def _search_block(
    built: SievedScan, job: Job, space: Workspace, batch: Batch, slot: int, block: int
) -> None:
    queries, spans = minimum(QUERIES, batch.size - slot), 0
    for at in range(queries):
        spans |= overlaps(built.sieve, job.order[batch.start + slot + at], block)
    while spans:
        # Take a run of neighbouring spans at a time.
        span = lowest_bit(spans)
        length = lowest_bit(~(spans >> span))
        spans &= -1 << (span + length)
        first = (block * CHILDREN + span) * SPAN_TILES
        tiles = minimum(length * SPAN_TILES, built.scan.tiles - first)
        leasts = four_totals(
            built.scan, batch, slot, first, tiles, built.scan.grid.caps, job.metric
        )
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
    least, count = splat(np.int32(STRAY), KEYS), 0
    hits = near_tiles(shortlist, totals, bias, tiles)
    while hits:
        at, hits = lowest_bit(hits) * ROWS, hits & (hits - 1)
        eligible = admits(built.sieve, shortlist.query, first * ROWS + at, ROWS)
        some = select(eligible, load(totals, at, ROWS), STRAY)
        store(totals, at, some)
        least, count = minimum(least, lane_minima(some, KEYS)), count + count_bits(eligible)
    keys = as_keys(least + bias)
    if count == 0 or not keys <= shortlist.limit:
        return
    preview(job, space, shortlist, keys)
    # With no limit yet, every tile was near and so has been sifted.
    if job.k > FEW and count > 2 * job.k and shortlist.limit == np.inf:
        narrow_to_block(job, space, shortlist, batch.keys, totals, bias, tiles)
    offer_block(job, space, shortlist, totals, bias, first, tiles, built.rows)
