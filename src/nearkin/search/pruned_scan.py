"""The scan, over only those rows that lie near the queries.

Rows are ordered so that near ones sit together, and so are the queries. Each block of rows, and
each of its spans, has a box on the grid. No key in a box is less than the key of the box's nearest
point. So four queries at a time take the blocks nearest first, and skip the spans that are past
all their limits. That reads more rows than a walk of the tree does, each at a tenth of the cost.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import aligned_empty, load, load_first, pointers, record_at, store
from nearkin.jit.vectors import (
    DOUBLES,
    convert,
    count_bits,
    lane_minima,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    smallest,
    splat,
    view,
)
from nearkin.search.grid import ROWS, add_pair_of_gaps, empty_tiles, larger_half, round_rows
from nearkin.search.job import CHEBYSHEV, Job
from nearkin.search.scan import (
    QUERIES,
    SPAN_TILES,
    SPANS,
    Batch,
    Scan,
    batch_of,
    begin_query,
    next_run,
    search_tiles,
)
from nearkin.search.selection import keep_within
from nearkin.search.shortlist import Workspace, finish, offer_unkeyed, workspace

PAUSE_CYCLES = 3e7  # between chances for Ctrl-C, and for giving up on a grid that is too coarse


class PrunedScan(NamedTuple):
    scan: Scan
    spans: int
    blocks: int
    span_boxes: Any  # [block, pair, low or high, span]
    block_boxes: Any  # likewise, for `SPANS` blocks at a time


class _Room(NamedTuple):
    queries: Any  # the numbers of those in the batch
    blocks: Any  # those that wait
    bounds: Any  # for each of them, the least key that it may hold


def build(scan: Scan) -> PrunedScan:
    """Add the boxes to a scan whose near rows sit together."""
    boxes = np.empty((math.ceil(scan.tiles / SPAN_TILES), scan.grid.pairs, 2, 2), np.int16)
    _find_boxes(scan.points.cells, scan.tiles, boxes)
    spans = _side_by_side(boxes)
    ends = spans.view(np.int16).reshape(-1, scan.grid.pairs, 2, SPANS, 2).transpose(2, 3, 0, 1, 4)
    ends = ends.copy()  # NumPy reduces along the first axis many times faster.
    blocks = np.stack([ends[0].min(axis=0), ends[1].max(axis=0)], axis=2)
    return PrunedScan(scan, len(boxes), len(blocks), spans, _side_by_side(blocks))


def _side_by_side(boxes: np.ndarray) -> np.ndarray:
    """Boxes in groups of `SPANS`, with copies of the last to fill its group."""
    numbers = np.arange(math.ceil(len(boxes) / SPANS) * SPANS).reshape(-1, SPANS)
    groups = boxes.view(np.int32).reshape(len(boxes), -1).take(numbers, axis=0, mode="clip")
    result = aligned_empty(groups.size, np.int32)
    result.reshape(len(groups), -1, SPANS)[:] = groups.swapaxes(1, 2)
    return result


@kernel
def _find_boxes(cells: np.ndarray, tiles: int, boxes: np.ndarray) -> None:
    pairs = boxes.shape[1]
    for span in range(len(boxes)):
        for pair in range(pairs):
            lows = highs = view(splat(np.int32(0), ROWS), np.int16) + (2**15 - 1)
            for tile in range(span * SPAN_TILES, minimum((span + 1) * SPAN_TILES, tiles)):
                some = view(load(cells, (tile * pairs + pair) * ROWS, ROWS), np.int16)
                lows, highs = minimum(lows, some), minimum(highs, 0 - some)
            store(boxes, (span * pairs + pair) * 4, lane_minima(lows, 2))
            store(boxes, (span * pairs + pair) * 4 + 2, 0 - lane_minima(highs, 2))


def search(pruned: PrunedScan, job: Job, start: int, stop: int) -> Iterator[int]:
    """Answer some queries. At each pause, yield how many rows it has measured so far."""
    arrays, measured = with_memory(pruned, job), 0
    while start < stop:
        start, _, more = answer(arrays, start, stop)
        yield (measured := measured + more)


def share_needed(pruned: PrunedScan, job: Job) -> float:
    """The share of the rows whose boxes are within the usual k-th distance of a query."""
    count, start, spans = QUERIES * len(job.order), 0, 0
    job = job._replace(order=job.order.repeat(QUERIES))  # so that each query is scanned alone
    if job.radius == math.inf:
        list(search(pruned, job, 0, count))
        job = job._replace(radius=float(np.sort(job.distances[:, -1])[len(job.queries) // 2]))
    arrays = with_memory(pruned, job)
    while start < count:
        start, more, _ = answer(arrays, start, count)
        spans += more
    return spans / len(job.queries) / pruned.spans


def with_memory(pruned: PrunedScan, job: Job) -> tuple:
    """The first argument of `answer`, for one thread."""
    grid, size = pruned.scan.grid, pruned.blocks + 2 * SPANS
    blocks, bounds = aligned_empty(size, np.int32), aligned_empty(size, np.float32)
    batch = batch_of(empty_tiles(grid, DOUBLES, DOUBLES))
    room = _Room(np.empty(DOUBLES, np.int32), blocks, bounds)
    return pruned, job, workspace(job, DOUBLES, grid.scale), batch, room


@kernel
def answer(arrays: tuple, start: int, stop: int) -> tuple[int, int, int]:
    """Answer queries until a pause is due. Give the next, spans scanned and rows measured."""
    pruned, job, space, batch, room = pointers(arrays)
    scan, spans, measured = pruned.scan, 0, 0
    while start < stop and (spans * QUERIES + measured) * (job.width + 32) < PAUSE_CYCLES:
        size = minimum(DOUBLES, stop - start)
        store(room.queries, 0, load_first(job.order, start, DOUBLES, size))
        round_rows(scan.grid, job.queries, job.width, room.queries, size, batch.queries, 0)
        for slot in range(size):
            begin_query(scan, job, space, batch, slot, room.queries[slot])
            shortlist = record_at(space.shortlists, slot)
            offer_unkeyed(job, space, shortlist, scan.strays, scan.stray_count)
        for slot in range(0, size, QUERIES):
            queries = minimum(QUERIES, size - slot)
            spans += _search_four(pruned, job, space, batch, room, slot, queries)
        finish(job, space, size)
        for slot in range(size):
            measured += record_at(space.shortlists, slot).measured
        start += size
    return start, spans, measured


@inline
def _search_four(
    pruned: PrunedScan,
    job: Job,
    space: Workspace,
    batch: Batch,
    room: _Room,
    slot: int,
    queries: int,
) -> int:
    """Give the number of spans scanned."""
    scan, waiting, scanned = pruned.scan, pruned.blocks, 0
    for first in range(0, waiting, SPANS):
        bounds = splat(np.float32(np.inf), SPANS)
        for at in range(slot, slot + queries):
            bounds = minimum(bounds, _bounds(scan, job, batch, at, pruned.block_boxes, first))
        store(room.bounds, first, bounds)
        store(room.blocks, first, ramp(SPANS) + first)
    while waiting:
        place = _least_place(room.bounds, waiting)
        block, spans, bounds = room.blocks[place], 0, splat(np.float32(np.inf), SPANS)
        present = ramp(SPANS) < pruned.spans - block * SPANS
        for at in range(slot, slot + queries):
            some = _bounds(scan, job, batch, at, pruned.span_boxes, block * SPANS)
            near = present & (some <= record_at(space.shortlists, at).limit)
            spans, bounds = spans | near, minimum(bounds, some)
        if spans and smallest(bounds) > room.bounds[place]:
            room.bounds[place] = smallest(bounds)  # It is further than its box, so it waits again.
            continue
        waiting -= 1
        room.bounds[place], room.blocks[place] = room.bounds[waiting], room.blocks[waiting]
        if spans:
            scanned, limit = scanned + count_bits(spans), np.float32(0)
            while spans:
                first, tiles, spans = next_run(scan, block, spans)
                search_tiles(scan, job, space, batch, slot, queries, first, tiles)
            for at in range(slot, slot + queries):
                limit = maximum(limit, record_at(space.shortlists, at).limit)
            waiting = keep_within(room.bounds, room.blocks, waiting, limit, pruned.blocks)
    return scanned


@inline
def _bounds(scan: Scan, job: Job, batch: Batch, slot: int, boxes: Any, first: int) -> Any:
    """One query's least key in each of `SPANS` boxes."""
    grid, totals = scan.grid, splat(np.int32(0), SPANS)
    for pair in range(grid.pairs):
        query = view(splat(batch.queries.cells[pair * DOUBLES + slot], SPANS), np.int16)
        if grid.caps is None:
            query = (0 - query) >> 1  # which undoes the tiles' factor
        box = boxes + (first * grid.pairs + pair * SPANS) * 2
        lows, highs = view(load(box, 0, SPANS), np.int16), view(load(box, SPANS, SPANS), np.int16)
        gaps = minimum(maximum(query, lows), highs) - query
        totals = add_pair_of_gaps(totals, gaps, grid.caps, pair, job.metric)
    return convert(larger_half(totals) if job.metric == CHEBYSHEV else totals, np.float32)


@inline
def _least_place(values: Any, count: int) -> int:
    least, at = splat(np.float32(np.inf), SPANS), 0
    store(values, count, least)
    for first in range(0, count, SPANS):
        least = minimum(least, load(values, first, SPANS))
    value = smallest(least)
    while not load(values, at, SPANS) <= value:
        at += SPANS
    return at + lowest_bit(load(values, at, SPANS) == value)
