"""The rows that may yet be among one query's k nearest.

The tree and the scan offer rows with a *key*: the total of the metric, worked out cheaply from
coordinates that were multiplied by `scale` and rounded. Each promises, of the key's length L and
the float64 length D of the same pair, that

    L <= scale × D × (1 + drift) + slack    and    scale × D <= L × (1 + drift) + slack.

So once k keys have a length of at most L, the second line bounds the k-th distance, and the first
turns that bound into a `limit` on the key of any row that could beat or tie it. Only the rows
within the limit are measured in float64. When keys cannot tell many rows apart, those are
measured early, which takes longer and gives the same answer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.search.compiling import inline, routine
from nearkin.search.job import COSINE, EUCLIDEAN, Job, add_gaps, length_of, total_of
from nearkin.search.memory import append, gather, load, record_at, store, store_first
from nearkin.search.sorting import RUN_STACK, STEP, sort_nearest
from nearkin.search.vectors import (
    convert,
    largest,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
    square_root,
)

KEYS = 16  # handled at a time
FEW = 12  # up to this k, the least key of each lane gives a close enough bound
MOST_OFFERED = 128  # between one `tighten` and the next
NO_ROW = 2**31 - 1
UNDERFLOW = 1e-150  # float64 lengths below this have lost digits in squaring

Shortlist = Any  # a record of this type, by reference
SHORTLIST = np.dtype(
    [
        ("start", np.int64),  # of its keys and rows in the workspace
        ("query", np.int64),
        ("count", np.int64),
        ("due", np.int64),  # the count at which to tighten
        ("measured", np.int64),  # rows measured in float64 so far
        ("slack", np.float64),
        ("reach", np.float64),  # no row with a greater float64 total matters
        ("last_distance", np.float64),  # of the k-th nearest row that was measured
        ("last_row", np.int32),
        ("limit", np.float32),
    ],
    align=True,
)


class Workspace(NamedTuple):
    """One thread's memory: some shortlists, and room to sort one of them."""

    scale: float
    capacity: int
    shortlists: Any
    keys: Any
    rows: Any
    measured: Any
    spare_distances: Any
    spare_rows: Any
    sorted_distances: Any
    sorted_rows: Any
    runs: Any


def capacity_for(k: int) -> int:
    """Room for what `tighten` leaves, what comes before the next, and a last vector's spill."""
    return (3 * k + 2 * MOST_OFFERED) // KEYS * KEYS


def workspace(k: int, shortlists: int, scale: float) -> Workspace:
    size = capacity_for(k)
    return Workspace(
        scale,
        size,
        np.empty(shortlists, SHORTLIST),
        np.empty(shortlists * size, np.float32),
        np.empty(shortlists * size, np.int32),
        np.empty(size),
        np.empty(size),
        np.empty(size, np.int32),
        np.empty(size),
        np.empty(size, np.int32),
        np.empty(RUN_STACK, np.int64),
    )


@inline
def begin(job: Job, space: Workspace, slot: int, query: int, slack: float) -> None:
    shortlist = record_at(space.shortlists, slot)
    shortlist.start = slot * space.capacity
    shortlist.query, shortlist.count, shortlist.due, shortlist.measured = query, 0, job.k, 0
    shortlist.slack = slack + UNDERFLOW * space.scale
    shortlist.reach = shortlist.limit = shortlist.last_distance = np.inf
    shortlist.last_row = NO_ROW


@inline
def offer(space: Workspace, shortlist: Shortlist, keys: Any, rows: Any, mask: int) -> None:
    """Add the lanes set in `mask`."""
    count = shortlist.count
    append(space.keys + shortlist.start, count, keys, mask)
    shortlist.count = append(space.rows + shortlist.start, count, rows, mask)


@routine
def tighten(job: Job, space: Workspace, shortlist: Shortlist, patience: int) -> None:
    """Lower the limit and drop the rows past it. It is due again after `patience` more rows."""
    keys, rows = space.keys + shortlist.start, space.rows + shortlist.start
    count = shortlist.count
    store(keys, count, splat(np.float32(np.inf), KEYS))
    key = _bound_by_lanes(keys, count, job.k) if job.k <= FEW else _bound(keys, count, job.k)
    length = length_of(np.float64(key), job.metric) * (1 + _drift(job)) + shortlist.slack
    _narrow(job, space, shortlist, length / space.scale)
    limit, kept = shortlist.limit, 0
    for at in range(0, count, KEYS):
        some_keys = load(keys, at, KEYS)
        within = (some_keys <= limit) & (ramp(KEYS) < count - at)
        append(keys, kept, some_keys, within)
        kept = append(rows, kept, load(rows, at, KEYS), within)
    shortlist.count = kept
    if kept > job.k + job.k // 2 + KEYS:
        settle(job, space, shortlist)
    shortlist.due = shortlist.count + patience


@routine
def settle(job: Job, space: Workspace, shortlist: Shortlist) -> None:
    """Measure the rows in float64, and keep only the k nearest."""
    keys, rows = space.keys + shortlist.start, space.rows + shortlist.start
    kept = min(shortlist.count, job.k)
    _rank(job, space, shortlist)
    length = np.inf
    for at in range(kept):
        distance = space.sorted_distances[at]
        length = math.sqrt(distance) if job.metric == COSINE else distance
        keys[at], rows[at] = total_of(length * space.scale, job.metric), space.sorted_rows[at]
    shortlist.count = kept
    if kept == job.k:
        shortlist.last_distance, shortlist.last_row = (
            space.sorted_distances[kept - 1],
            rows[kept - 1],
        )
        _narrow(job, space, shortlist, length * (1 + 2.0**-49) + UNDERFLOW)


@inline
def finish(job: Job, space: Workspace, shortlist: Shortlist) -> None:
    """Write the query's answer."""
    _rank(job, space, shortlist)
    first = shortlist.query * job.k
    for at in range(0, job.k, STEP):
        rows = convert(load(space.sorted_rows, at, STEP), np.int64)
        store_first(job.rows, first + at, rows, job.k - at)
        store_first(job.distances, first + at, load(space.sorted_distances, at, STEP), job.k - at)


@inline
def _drift(job: Job) -> float:
    """Twice the relative error of a float32 sum of `width` terms, each a few roundings old."""
    return (job.width + 8) * 2.0**-23


@inline
def _narrow(job: Job, space: Workspace, shortlist: Shortlist, length: float) -> None:
    """Take note that k rows lie within this float64 length."""
    shortlist.reach = min(shortlist.reach, total_of(length, job.metric))
    key_length = length * space.scale * (1 + _drift(job)) + shortlist.slack
    shortlist.limit = min(shortlist.limit, np.float32(total_of(key_length, job.metric)))


@inline
def _count_within(keys: Any, count: int, bounds: Any) -> Any:
    counts = splat(np.int32(0), KEYS)
    for at in range(count):
        counts = select(keys[at] <= bounds, counts + 1, counts)
    return counts


@inline
def _bound_by_lanes(keys: Any, count: int, k: int) -> float:
    """The k-th least of the lanes' least keys."""
    least = load(keys, 0, KEYS)
    for at in range(KEYS, count, KEYS):
        least = minimum(least, load(keys, at, KEYS))
    if k > 1:
        store(keys, count + KEYS, least)
        least = select(k <= _count_within(keys + count + KEYS, KEYS, least), least, np.inf)
    return smallest(least)


@inline
def _bound(keys: Any, count: int, k: int) -> Any:
    """A key that k keys, and not many more, are within. Each pass tries one bound to a lane."""
    below, bound = np.float32(-1), np.float32(np.inf)
    fractions = convert(ramp(KEYS), np.float32) * (1 / (KEYS - 1))
    while True:
        lows, highs = splat(bound, KEYS), splat(below, KEYS)
        for at in range(0, count, KEYS):
            some = load(keys, at, KEYS)
            between = (below < some) & (some < bound)
            lows = select(between, minimum(lows, some), lows)
            highs = select(between, maximum(highs, some), highs)
        low, high = smallest(lows), largest(highs)
        if low > high:
            return bound
        bounds = minimum(low + fractions * (high - low), high)
        counts = _count_within(keys, count, bounds)
        enough = k <= counts
        bound = smallest(select(enough, bounds, bound))
        if enough & (counts <= k + k // 8 + 1):
            return bound
        below = largest(select(enough, below, bounds))


@routine
def _rank(job: Job, space: Workspace, shortlist: Shortlist) -> None:
    rows = space.rows + shortlist.start
    count, query = shortlist.count, job.queries + shortlist.query * job.width
    for at in range(0, count, STEP):
        some_rows = select(ramp(STEP) < count - at, load(rows, at, STEP), rows[0])
        starts = convert(some_rows, np.int64) * job.width
        totals = splat(0.0, STEP)
        for column in range(job.width):
            gaps = gather(job.points + column, starts) - query[column]
            totals = add_gaps(totals, gaps, job.metric, job.capped, job.caps[column])
        store(space.measured, at, square_root(totals) if job.metric == EUCLIDEAN else totals)
    shortlist.measured += count
    sort_nearest(space, rows, count, job.k)
