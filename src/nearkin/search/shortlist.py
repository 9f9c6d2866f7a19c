"""The rows that may yet be among one query's k nearest.

The tree and the scans offer rows with a *key*: the total of the metric, worked out cheaply from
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

from nearkin.jit.compiling import inline, routine
from nearkin.jit.memory import aligned_empty, append, load, prefetch_row, record_at, store
from nearkin.jit.vectors import (
    DOUBLES,
    convert,
    count_bits,
    exchanged,
    lane_at,
    lane_minima,
    lowest_bit,
    minimum,
    ramp,
    smallest,
    splat,
    square_root,
    swapped,
)
from nearkin.search.job import COSINE, Job, is_squared, length_of, measure, measure_one, total_of
from nearkin.search.selection import KEYS, keep_within, kth_key
from nearkin.search.sorting import MERGE, SORT, sort_nearest, sorting_room

FEW = KEYS  # Up to this k, one vector holds the least keys that `preview` has seen.
MOST_OFFERED = 128  # rows between two chances to tighten: the largest leaf
NO_ROW = 2**31 - 1
UNDERFLOW = 1e-150  # float64 lengths below this have lost digits in squaring
KEY_UNDERFLOW = 1e-18  # the most length that a float32 square loses by underflow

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
        ("is_exact", np.bool_),  # whether its keys come from `exact_keys`
        ("limit", np.float32),
    ],
    align=True,
)


class Workspace(NamedTuple):
    """One thread's memory: some shortlists, and room to sort one of them."""

    scale: float  # of the keys
    unit: float  # 1 / scale
    stretch: float  # 1 + drift
    capacity: int
    is_cold: bool  # whether the rows to measure are unlikely to be in the cache
    shortlists: Any
    keys: Any  # for each shortlist, a vector of the least keys so far, and then its keys
    rows: Any
    sorting: Any
    settled_distances: Any
    settled_rows: Any


def capacity_for(k: int) -> int:
    """Room for what `tighten` leaves, what comes before the next, and a last vector's spill."""
    # An odd number of cache lines spreads the shortlists over the whole cache.
    return ((3 * k + 2 * MOST_OFFERED) // KEYS | 1) * KEYS


def workspace(job: Job, shortlists: int, scale: float, *, is_cold: bool = False) -> Workspace:
    # Twice the relative error of a float32 sum of `width` terms, each a few roundings old.
    drift = (job.width + 8) * 2.0**-23
    size = capacity_for(job.k)
    return Workspace(
        scale,
        1 / scale,
        1 + drift,
        size,
        is_cold,
        np.empty(shortlists, SHORTLIST),
        aligned_empty(shortlists * size, np.float32),
        aligned_empty(shortlists * size, np.int32),
        sorting_room(size),
        np.empty(job.k + DOUBLES),
        np.empty(job.k + DOUBLES, np.int64),
    )


@inline
def begin(job: Job, space: Workspace, slot: int, query: int, slack: float) -> None:
    shortlist = record_at(space.shortlists, slot)
    shortlist.start = slot * space.capacity + KEYS
    shortlist.query, shortlist.count, shortlist.measured = query, 0, 0
    shortlist.due = job.k if job.k > FEW else 2 * (job.k + KEYS)
    shortlist.slack = slack + UNDERFLOW * space.scale
    shortlist.reach = shortlist.limit = shortlist.last_distance = np.inf
    shortlist.last_row, shortlist.is_exact = NO_ROW, False
    store(space.keys, shortlist.start - KEYS, splat(np.float32(np.inf), KEYS))
    if job.radius < np.inf:
        _narrow_to_distance(job, space, shortlist, job.radius)


@inline
def preview(job: Job, space: Workspace, shortlist: Shortlist, keys: Any) -> None:
    """For a small k, lower the limit by some keys before they are offered, each only once.

    It keeps only the least key of each lane, which makes the limit a little looser.
    """
    if job.k <= FEW:
        leasts, least = space.keys + (shortlist.start - KEYS), lane_minima(keys, KEYS)
        if job.k == 1:
            narrow_to_key(job, space, shortlist, smallest(least))
            return
        least = exchanged(least, SORT)
        if shortlist.count:
            # Of a rising and a falling vector, the lesser lanes are the least half of both.
            least = exchanged(minimum(load(leasts, 0, KEYS), swapped(least, 15)), MERGE)
        store(leasts, 0, least)
        narrow_to_key(job, space, shortlist, leasts[job.k - 1])


@inline
def offer(space: Workspace, shortlist: Shortlist, keys: Any, rows: Any, mask: int) -> None:
    """Add those of the lanes set in `mask` that are within the limit."""
    end = shortlist.start + shortlist.count
    mask &= keys <= shortlist.limit
    if mask & (mask - 1):
        append(space.keys, end, keys, mask)
        append(space.rows, end, rows, mask)
    elif mask:
        lane = lowest_bit(mask)
        space.keys[end], space.rows[end] = lane_at(keys, lane), lane_at(rows, lane)
    shortlist.count += count_bits(mask)


@routine
def offer_unkeyed(job: Job, space: Workspace, shortlist: Shortlist, rows: Any, count: int) -> None:
    """Add rows that have no keys, by measuring them. Other rows must pad their last vector."""
    shortlist.measured += count
    for first in range(0, count, DOUBLES):
        keys = exact_keys(job, space, shortlist, rows + first)
        near = (keys <= shortlist.limit) & (ramp(DOUBLES) < count - first)
        while near:
            lane, near, at = lowest_bit(near), near & (near - 1), shortlist.start + shortlist.count
            space.keys[at], space.rows[at] = lane_at(keys, lane), rows[first + lane]
            shortlist.count += 1
        if shortlist.count >= shortlist.due:
            tighten(job, space, shortlist, job.k)


@inline
def exact_keys(job: Job, space: Workspace, shortlist: Shortlist, rows: Any) -> Any:
    """Keys for the next `DOUBLES` of `rows` that need no slack but for underflow."""
    return _keys_at(job, space, measure(job, job.queries + shortlist.query * job.width, rows))


@inline
def _keys_at(job: Job, space: Workspace, distances: Any) -> Any:
    lengths = (square_root(distances) if job.metric == COSINE else distances) * space.scale
    return convert(lengths * lengths if is_squared(job.metric) else lengths, np.float32)


@routine
def tighten(job: Job, space: Workspace, shortlist: Shortlist, patience: int) -> None:
    """Lower the limit and drop the rows past it. It is due again after `patience` more rows."""
    if job.k <= shortlist.count:
        keys = space.keys + shortlist.start
        store(keys, shortlist.count, splat(np.float32(np.inf), KEYS))
        spare = (patience + job.k // 4) // 4  # Only the last limit needs to be close.
        narrow_to_key(job, space, shortlist, kth_key(keys, shortlist.count, job.k, spare))
    _drop_far_rows(space, shortlist)
    if shortlist.count > 2 * (job.k + KEYS):  # The keys cannot tell so many rows apart.
        settle(job, space, shortlist)
    shortlist.due = shortlist.count + (patience if job.k > FEW else 2 * KEYS)


@routine
def settle(job: Job, space: Workspace, shortlist: Shortlist) -> None:
    """Measure the rows in float64, and keep only the k nearest."""
    keys, rows = space.keys + shortlist.start, space.rows + shortlist.start
    distances, nearest = space.settled_distances, space.settled_rows
    _rank(job, space, shortlist, distances, nearest)
    shortlist.count = minimum(shortlist.count, job.k)
    for at in range(0, shortlist.count, DOUBLES):
        store(keys, at, _keys_at(job, space, load(distances, at, DOUBLES)))
        store(rows, at, convert(load(nearest, at, DOUBLES), np.int32))
    if shortlist.count == job.k:
        shortlist.last_distance, shortlist.last_row = distances[job.k - 1], nearest[job.k - 1]
        _narrow_to_distance(job, space, shortlist, shortlist.last_distance)


@inline
def _narrow_to_distance(job: Job, space: Workspace, shortlist: Shortlist, distance: float) -> None:
    length = math.sqrt(distance) if job.metric == COSINE else distance
    length = length * (1 + 2.0**-49) + UNDERFLOW  # a few roundings longer
    _narrow(job, space, shortlist, length, length * space.scale)


@inline
def finish(job: Job, space: Workspace, shortlists: int) -> None:
    """Write the answers. Taking each step for all the queries lets their waits overlap."""
    for slot in range(shortlists):
        shortlist = record_at(space.shortlists, slot)
        if job.k <= FEW and shortlist.count > job.k:
            _drop_far_rows(space, shortlist)
        if shortlist.count > job.k + job.k // 8 + 6:  # Fewer are quicker to measure than to drop.
            tighten(job, space, shortlist, 0)
    for slot in range(shortlists):
        shortlist = record_at(space.shortlists, slot)
        first = shortlist.query * job.k
        if job.k > FEW:
            prefetch_row(job.distances, shortlist.query, job.k)
            prefetch_row(job.rows, shortlist.query, job.k)
        if shortlist.count == 1:
            row, query = space.rows[shortlist.start], job.queries + shortlist.query * job.width
            job.distances[first], job.rows[first] = measure_one(job, query, row), row
        else:
            _rank(job, space, shortlist, job.distances + first, job.rows + first)
        for at in range(first + shortlist.count, first + job.k):
            job.distances[at], job.rows[at] = np.inf, -1


@inline
def narrow_to_key(job: Job, space: Workspace, shortlist: Shortlist, key: float) -> None:
    """Take note that k rows have keys within this one."""
    scaled = length_of(key, job.metric) * space.stretch + shortlist.slack
    _narrow(job, space, shortlist, scaled * space.unit, scaled)


@inline
def _narrow(job: Job, space: Workspace, shortlist: Shortlist, length: float, scaled: float) -> None:
    """Take note that k rows lie within this float64 length, given plain and times the scale."""
    shortlist.reach = minimum(total_of(length, job.metric), shortlist.reach)
    limit = np.float32(total_of(scaled * space.stretch + shortlist.slack, job.metric))
    shortlist.limit = minimum(limit, shortlist.limit)


@inline
def _drop_far_rows(space: Workspace, shortlist: Shortlist) -> None:
    keys, rows = space.keys + shortlist.start, space.rows + shortlist.start
    shortlist.count = keep_within(keys, rows, shortlist.count, shortlist.limit, NO_ROW)


@routine
def _rank(job: Job, space: Workspace, shortlist: Shortlist, distances: Any, nearest: Any) -> None:
    """Write the float64 distances and the rows of the k nearest, in order."""
    rows, count = space.rows + shortlist.start, shortlist.count
    query = job.queries + shortlist.query * job.width
    shortlist.measured += count
    store(rows, count, splat(rows[0], DOUBLES))
    # Fetching three vectors of rows ahead hides the wait for memory, but slows down cached rows.
    fetched = 0 if space.is_cold else count
    for at in range(0, count, DOUBLES):
        while fetched < minimum(at + 3 * DOUBLES, count):
            prefetch_row(job.points, rows[fetched], job.width)
            fetched += 1
        store(space.sorting.distances, at, measure(job, query, rows + at))
    if shortlist.last_distance < np.inf:
        last, last_row = shortlist.last_distance, shortlist.last_row
        shortlist.count = count = keep_within(space.sorting.distances, rows, count, last, last_row)
    sort_nearest(space.sorting, rows, count, job.k, distances, nearest)
