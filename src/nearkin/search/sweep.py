"""The one nearest of few rows, for many queries, as in assigning points to centres.

There the scan would spend longer on each query's shortlist than on its keys. So this turns the
scan around: queries lie in the lanes, and keep no shortlist, only their two nearest groups of
rows. Where the first is clearly nearer than the second, the answer is in it. The other queries
are left to the other searches.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.core.threads import share
from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import aligned_empty, load, pointers, store
from nearkin.jit.vectors import (
    DOUBLES,
    convert,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
    square_root,
)
from nearkin.search.grid import (
    ROWS,
    STRAY,
    Grid,
    Tiles,
    fit_grid,
    tile_totals,
    tiles_of,
)
from nearkin.search.job import EUCLIDEAN, NEAR_CACHE_CELLS, Job, measure

LEAST_QUERIES = 8 * ROWS  # Fewer do not repay rounding the points.
BATCH_CELLS = 2**16  # of queries, which stay in the cache between being rounded and searched
GROUP = DOUBLES  # rows, which are measured as one vector


class _Room(NamedTuple):
    # For each query of a tile:
    best: Any  # its least total
    second: Any  # its least total in any other group
    groups: Any  # the first row of the best group
    rows: Any  # of one group


def suits(job: Job) -> bool:
    few_rows = job.points.size <= NEAR_CACHE_CELLS
    return job.k == 1 and job.caps is None and few_rows and len(job.queries) >= LEAST_QUERIES


def search(job: Job, centre: np.ndarray, radius: float, threads: int) -> np.ndarray:
    """Answer the clear queries, and give the numbers of the others."""
    grid = fit_grid(job, centre, radius)
    points = tiles_of(grid, job.points, np.arange(len(job.points), dtype=np.int32), GROUP, 1)
    job.rows[:] = -1
    step = ROWS * math.ceil(min(BATCH_CELLS / job.width, len(job.queries) / threads) / ROWS)

    def search_batch(start: int, stop: int) -> None:
        queries = tiles_of(grid, job.queries, job.order[start:stop], ROWS, 1)
        best, second, groups = aligned_empty(3 * ROWS, np.int32).reshape(3, ROWS)
        room = _Room(best, second, groups, np.empty(GROUP, np.int32))
        _search((job, grid, points, queries, room), len(job.points), start, stop)

    if not (points.biases[: len(job.points)] == STRAY).any():
        share(search_batch, range(0, len(job.queries), step), threads)
    return np.flatnonzero(job.rows < 0)


@kernel
def _search(arrays: tuple, rows: int, start: int, stop: int) -> None:
    job, grid, points, queries, room = pointers(arrays)
    for first in range(0, stop - start, ROWS):
        _find_nearest_groups(grid, points, rows, queries.cells + first * grid.pairs, room)
        biases = load(queries.biases, first, ROWS)
        nearer = square_root(convert(load(room.best, 0, ROWS) + biases, np.float32))
        further = square_root(convert(load(room.second, 0, ROWS) + biases, np.float32))
        # Each length is off by at most the slack, and by under 0.005 for being float32.
        clear = (further - nearer > 2 * (grid.slack + 0.005)) & (biases < STRAY)
        while clear:
            lane, clear = lowest_bit(clear), clear & (clear - 1)
            query, group = start + first + lane, room.groups[lane]
            store(room.rows, 0, minimum(ramp(GROUP) + group, rows - 1))
            distances = measure(job, job.queries + query * job.width, room.rows)
            job.distances[query] = least = smallest(distances)
            job.rows[query] = group + lowest_bit(distances == least)


@inline
def _find_nearest_groups(grid: Grid, points: Tiles, rows: int, tile: Any, room: _Room) -> None:
    store(room.best, 0, splat(np.int32(STRAY // 2), ROWS))
    store(room.second, 0, splat(np.int32(STRAY // 2), ROWS))
    least = splat(np.int32(STRAY), ROWS)
    for row in range(0, (rows + GROUP - 1) & -GROUP, 4):
        group, biases = row & -GROUP, points.biases + row
        a, b = splat(biases[0], ROWS), splat(biases[1], ROWS)
        c, d = splat(biases[2], ROWS), splat(biases[3], ROWS)
        four = points.cells + (row & -DOUBLES) * grid.pairs + row % DOUBLES
        a, b, c, d = tile_totals(grid, tile, four, (a, b, c, d), grid.caps, EUCLIDEAN)
        least = minimum(least, minimum(minimum(a, b), minimum(c, d)))
        if row + 4 == group + GROUP:
            best, second = load(room.best, 0, ROWS), load(room.second, 0, ROWS)
            store(room.groups, 0, select(least < best, group, load(room.groups, 0, ROWS)))
            store(room.best, 0, minimum(best, least))
            store(room.second, 0, minimum(second, maximum(best, least)))
            least = splat(np.int32(STRAY), ROWS)
