"""What a compiled search is asked, and how each metric adds up a distance."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline
from nearkin.jit.memory import load, load_column, load_gaps
from nearkin.jit.vectors import DOUBLES, absolute, lane_at, maximum, minimum, splat, square_root

# Cosine arrives as rows of length 1, and its distance here is the plain sum of squares.
EUCLIDEAN, COSINE, MANHATTAN, CHEBYSHEV = range(4)
METRIC_CODES = {
    "euclidean": EUCLIDEAN,
    "cosine": COSINE,
    "manhattan": MANHATTAN,
    "chebyshev": CHEBYSHEV,
}
# The float64 cells that a core's own cache holds, and that its share of the last cache does.
NEAR_CACHE_CELLS, FAR_CACHE_CELLS = 2**18, 2**21


class Job(NamedTuple):
    """One call's arguments and results. Kernels see each array as a pointer."""

    points: Any
    width: int
    metric: int
    caps: Any  # None for a plain sum of squares, whose kernels are compiled without the rest
    k: int
    radius: float  # rows further than this may be left out
    queries: Any
    order: Any  # in which to take the queries
    distances: Any  # padded with infinity, where fewer than k rows are found
    rows: Any  # padded with -1


def job_caps(metric: str, caps: np.ndarray) -> np.ndarray | None:
    """Caps as a `Job` holds them. `measure` reads them a whole vector at a time."""
    if METRIC_CODES[metric] <= COSINE and np.isinf(caps).all():
        return None
    return np.concatenate([caps, np.zeros(DOUBLES)])


def cycles_to_measure(width: int) -> int:
    """Roughly what it costs to measure one row and rank it among the others."""
    return 40 + width


@inline
def is_squared(metric: int) -> bool:
    return metric <= COSINE


@inline
def add_gaps(totals: Any, gaps: Any, metric: int, caps: Any, column: int) -> Any:
    """Add one column's differences to running totals, rounding exactly as `plain` does."""
    if caps is None:
        return totals + gaps * gaps
    gaps = minimum(absolute(gaps), caps[column])
    if metric == CHEBYSHEV:
        return maximum(totals, gaps)
    return totals + (gaps if metric == MANHATTAN else gaps * gaps)


@inline
def length_of(total: float, metric: int) -> float:
    """The form of a distance that obeys the triangle inequality, and so carries error bounds."""
    return math.sqrt(total) if is_squared(metric) else total


@inline
def total_of(length: float, metric: int) -> float:
    return length * length if is_squared(metric) else length


@inline
def measure(job: Job, query: Any, rows: Any) -> Any:
    """The float64 distances to the next `DOUBLES` of `rows`."""
    # Up to two last columns are quicker to take one by one than as a block.
    totals, in_blocks = splat(0.0, DOUBLES), (job.width + DOUBLES - 3) & -DOUBLES
    for first in range(0, in_blocks, DOUBLES):
        gaps = load_gaps(job.points, rows, job.width, query, first)
        for at in range(DOUBLES):
            totals = add_gaps(totals, gaps[at], job.metric, job.caps, first + at)
    for column in range(in_blocks, job.width):
        last_gaps = load_column(job.points + column, rows, job.width) - query[column]
        totals = add_gaps(totals, last_gaps, job.metric, job.caps, column)
    return square_root(totals) if job.metric == EUCLIDEAN else totals


@inline
def measure_one(job: Job, query: Any, row: int) -> float:
    total = splat(0.0, 1)
    for column in range(job.width):
        gap = load(job.points, row * job.width + column, 1) - query[column]
        total = add_gaps(total, gap, job.metric, job.caps, column)
    return lane_at(square_root(total) if job.metric == EUCLIDEAN else total, 0)
