"""What a compiled search is asked, and how each metric adds up a distance."""

import math
from typing import Any, NamedTuple

from numba.extending import register_jitable

from nearkin.jit.compiling import inline, routine
from nearkin.jit.memory import load, load_column, load_columns, store
from nearkin.jit.vectors import DOUBLES, absolute, lane_at, maximum, minimum, splat, square_root

# Cosine arrives as rows of length 1, and its distance here is the plain sum of squares.
EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV = range(4)
METRIC_CODES = {
    "euclidean": EUCLIDEAN,
    "cosine": COSINE,
    "manhattan": MANHATTAN,
    "chebyshev": CHEBYSHEV,
}


class Job(NamedTuple):
    """One call's arguments and results. Kernels see each array as a pointer."""

    points: Any
    width: int
    metric: int
    caps: Any
    capped: bool
    k: int
    radius: float  # rows further than this may be left out
    queries: Any
    order: Any  # in which to take the queries
    distances: Any  # padded with infinity, where fewer than k rows are found
    rows: Any  # padded with -1


def is_sum_of_squares(job: Job) -> bool:
    return job.metric <= COSINE and not job.capped


@register_jitable
def cycles_to_measure(width: int) -> int:
    """Roughly what it costs to measure one row and sort it among the others."""
    return 40 + width


@inline
def is_squared(metric: int) -> bool:
    return metric <= COSINE


@inline
def add_gaps(totals: Any, gaps: Any, metric: int, capped: bool, cap: Any) -> Any:
    """Add one column's differences to running totals, rounding exactly as `plain` does."""
    if capped:
        gaps = minimum(absolute(gaps), cap)
    if is_squared(metric):
        return totals + gaps * gaps
    if metric == MANHATTAN:
        return totals + absolute(gaps)
    return maximum(totals, absolute(gaps))


@inline
def length_of(total: float, metric: int) -> float:
    """The form of a distance that obeys the triangle inequality, and so carries error bounds."""
    return math.sqrt(total) if is_squared(metric) else total


@inline
def total_of(length: float, metric: int) -> float:
    return length * length if is_squared(metric) else length


@routine
def measure(job: Job, query: Any, rows: Any, count: int, distances: Any) -> None:
    """The float64 distances to some rows. It writes a vector past the end of both lists."""
    store(rows, count, splat(rows[0], DOUBLES))
    for at in range(0, count, DOUBLES):
        # Spelt out, the commonest case gets a loop without branches.
        if is_squared(job.metric) and not job.capped:
            totals = _totals(job, query, rows + at, EUCLIDEAN, False)
        else:
            totals = _totals(job, query, rows + at, job.metric, job.capped)
        store(distances, at, square_root(totals) if job.metric == EUCLIDEAN else totals)


@inline
def _totals(job: Job, query: Any, rows: Any, metric: int, capped: bool) -> Any:
    totals, whole = splat(0.0, DOUBLES), job.width & -DOUBLES
    for first in range(0, whole, DOUBLES):
        columns = load_columns(job.points + first, rows, job.width)
        for at in range(DOUBLES):
            gaps = columns[at] - query[first + at]
            totals = add_gaps(totals, gaps, metric, capped, job.caps[first + at])
    for column in range(whole, job.width):
        gaps = load_column(job.points + column, rows, job.width) - query[column]
        totals = add_gaps(totals, gaps, metric, capped, job.caps[column])
    return totals


@inline
def measure_one(job: Job, query: Any, row: int) -> float:
    total = splat(0.0, 1)
    for column in range(job.width):
        gap = load(job.points, row * job.width + column, 1) - query[column]
        total = add_gaps(total, gap, job.metric, job.capped, job.caps[column])
    return lane_at(square_root(total) if job.metric == EUCLIDEAN else total, 0)
