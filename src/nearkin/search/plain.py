"""Search by measuring every pair in NumPy. It defines the distances, and serves small jobs.

A total is added up column by column, left to right, in float64. The compiled searches round in
the same way, so they agree with this one to the last bit.
"""

from collections.abc import Callable

import numpy as np

from nearkin.jit.patience import is_worth_loading

PAIRS = 2**15  # measured at a time: few enough to stay in the cache


def is_worth_it(points: np.ndarray, queries: np.ndarray, k: int, calls: int) -> bool:
    """Whether to search plainly, without loading the compiled search.

    That ends once the process's jobs add up to a noticeable wait, or once the `calls` to one
    sizeable index suggest that they will.
    """
    if calls > 4 and len(points) >= 1000:
        return False
    pairs, width = len(points) * len(queries), points.shape[1]
    # Fitted to timings: measuring the pairs, ranking the answers, and calling NumPy.
    seconds = 1.5e-9 * pairs * (width + 4) + 2e-7 * len(queries) * k + 5e-6 * (width + 10)
    return not is_worth_loading(seconds, "nearkin.search.compiled")


def nearest(
    points: np.ndarray,
    queries: np.ndarray,
    k: int,
    metric: str,
    caps: np.ndarray,
    radius: float = np.inf,
    eligible: Callable[[slice], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k least distances and their rows. For cosine, it is the sum of squares.

    Only rows within `radius` count, and only those that `eligible` marks for a slice of the
    queries. Short answers are padded with infinity and -1.
    """
    distances, rows = np.full((len(queries), k), np.inf), np.full((len(queries), k), -1, np.int64)
    batch = max(1, PAIRS // len(points))
    block = len(points) if batch > 1 else 1 + 4 * PAIRS // points.shape[1]
    for start in range(0, len(queries), batch):
        some = queries[start : start + batch]
        blocks = [points[first : first + block] for first in range(0, len(points), block)]
        measured = np.hstack([_measure(known, some, metric, caps) for known in blocks])
        if eligible:
            measured[~eligible(slice(start, start + batch))] = np.nan  # which sorts last
        last = np.fmin(np.partition(measured, k - 1)[:, k - 1 : k], radius)
        asked, near = np.nonzero(measured <= last)
        near = near[np.lexsort((measured[asked, near], asked))]
        place = np.arange(len(asked)) - np.searchsorted(asked, asked)
        asked, near, place = (each[place < k] for each in (asked, near, place))
        distances[start + asked, place], rows[start + asked, place] = measured[asked, near], near
    return distances, rows


@np.errstate(over="ignore", under="ignore")
def _measure(points: np.ndarray, queries: np.ndarray, metric: str, caps: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(queries), len(points)))
    gaps = np.empty_like(totals)
    combine = np.maximum if metric == "chebyshev" else np.add
    for known, asked, cap in zip(points.T, queries.T, caps, strict=True):
        np.abs(np.subtract(known, asked[:, None], out=gaps), out=gaps)
        if cap < np.inf:
            np.minimum(gaps, cap, out=gaps)
        if metric in ("euclidean", "cosine"):
            gaps *= gaps
        combine(totals, gaps, out=totals)
    return np.sqrt(totals) if metric == "euclidean" else totals
