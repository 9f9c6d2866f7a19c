"""What a compiled search is asked, and how each metric adds up a distance."""

import math
from typing import Any, NamedTuple

from nearkin.search.compiling import inline
from nearkin.search.vectors import absolute, maximum, minimum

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
    queries: Any
    order: Any  # in which to take the queries
    distances: Any
    rows: Any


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
