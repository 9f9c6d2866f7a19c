"""The public index: it checks what it is given, and picks the plain or the compiled search."""

from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nearkin.core.errors import InputError
from nearkin.core.settings import METRICS
from nearkin.core.threads import usable_threads
from nearkin.search import plain
from nearkin.search.arrays import Answer, as_float64, as_matrix
from nearkin.search.eligibility import Bounds, Rule, checked_attributes
from nearkin.search.within import all_within

if TYPE_CHECKING:
    from nearkin.search.compiled import Searcher
    from nearkin.search.sieve_search import SieveSearcher

MOST_ROWS = 2**31 - 2**10  # Kernels number rows in int32.
# Squares overflow float64 past 2**512, and lose digits under 2**-511.
TINY, HUGE, RESCALE = 2.0**-400, 2.0**480, 2.0**600


class Index:
    """Exact nearest neighbours among the rows of a 2-D array.

    `metric` is euclidean, manhattan, chebyshev or cosine (1 − cosine; a row of zeros is at 1 from
    every row). `threads` defaults to every usable core. With `caps`, the difference in column j
    counts as at most `caps[j]`: so a category is its code, with a cap of 1. `attributes` has a
    row of numbers for each point, by which a `Rule` can restrict a query to some of the points.

    The index keeps its own copy of the points. With `copy=False` it uses the caller's array if
    that is C-ordered, writeable float64, and the caller must not change it. Threads may share an
    index.
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: str = "euclidean",
        threads: int | None = None,
        *,
        caps: ArrayLike | None = None,
        attributes: ArrayLike | None = None,
        copy: bool = True,
    ) -> None:
        if metric not in METRICS:
            raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
        self.metric, self.threads = metric, threads
        self._threads = usable_threads(threads)
        array = as_matrix(points, "points")
        self.shape = array.shape
        if not 1 <= len(array) <= MOST_ROWS:
            raise InputError(f"An index needs 1 to {MOST_ROWS:,} points, not {len(array):,}.")
        self._caps = _checked_caps(caps, array.shape[1], metric)
        self._points, self._peak = self._prepared(array, "points", copy=copy)
        self._attributes = checked_attributes(attributes, len(array))
        self._searcher: Searcher | None = None
        self._sieve_searcher: SieveSearcher | None = None
        self._plain_calls = 0
        self._blank_rows = self._other_rows = np.empty(0, np.int64)
        if metric == "cosine" and (blank := _is_blank(self._points)).any():
            self._blank_rows, self._other_rows = np.flatnonzero(blank), np.flatnonzero(~blank)
            self._points = self._points[~blank]

    def query(self, queries: ArrayLike, k: int = 1, rule: Rule | None = None) -> Answer:
        """The distances and rows of each query's k nearest points, each of shape (queries, k).

        The nearest comes first, and of exactly equal distances the lower row. Under a `rule`,
        a query with fewer than k eligible points is padded with the distance inf and the row -1.
        """
        (asked, peak), count = self._checked_queries(queries), self.shape[0]
        if isinstance(k, bool) or not isinstance(k, (int, np.integer)) or not 1 <= k <= count:
            raise InputError(
                f"k must be a whole number from 1 to the number of points, {count:,}, not {k!r}."
            )
        bounds = None if rule is None else rule.bounds(len(asked), self._attributes.shape[1])
        return self._answer(asked, int(k), peak, np.inf, bounds)

    def within(
        self, queries: ArrayLike, radius: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points at most `radius` from each query, as `distances, rows, starts`.

        Those of query i are at `starts[i]:starts[i + 1]`, in the order that `query` gives. An
        answer that would not fit in memory is refused.
        """
        asked, peak = self._checked_queries(queries)
        if isinstance(radius, bool) or not isinstance(radius, Real) or not radius >= 0:
            raise InputError(f"radius must be one number from 0 to infinity, not {radius!r}.")
        nearest = partial(self._answer, peak=peak, radius=float(radius), bounds=None)
        return all_within(nearest, asked, float(radius), len(self))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Index({self.shape[0]:,} points × {self.shape[1]:,} columns, {self.metric})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_searcher": None, "_sieve_searcher": None, "_plain_calls": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # This may be another machine, and the arrays may have been mapped read-only.
        self._threads = usable_threads(self.threads)
        self._points = np.require(self._points, requirements=["C", "A", "W", "E"])
        self._caps, self._attributes = np.array(self._caps), np.array(self._attributes)

    def _prepared(self, array: np.ndarray, name: str, *, copy: bool) -> tuple[np.ndarray, float]:
        return as_float64(array, name, self._threads, copy=copy, unit_rows=self.metric == "cosine")

    def _checked_queries(self, queries: ArrayLike) -> tuple[np.ndarray, float]:
        array, width = as_matrix(queries, "queries"), self.shape[1]
        if array.shape[1] != width:
            raise InputError(
                f"The queries have {array.shape[1]:,} columns, but the points have {width:,}."
            )
        return self._prepared(array, "queries", copy=False)

    def _answer(
        self, queries: np.ndarray, k: int, peak: float, radius: float, bounds: Bounds | None
    ) -> Answer:
        """The k nearest eligible points. Those past the radius may be left out."""
        if self.metric == "cosine":
            return self._by_cosine(queries, k, radius, bounds)
        may_overflow = self.metric == "euclidean" and max(peak, self._peak) > HUGE
        distances, rows = answer = self._nearest(
            queries, k, np.inf if may_overflow else radius, bounds
        )
        if self.metric == "euclidean" and 0 < self._peak < TINY:
            tiny = np.abs(queries).max(axis=1, keepdims=True) < TINY * 2**60
            self._redo(queries, *answer, np.repeat(tiny, k, axis=1), RESCALE, bounds)
        if may_overflow:
            self._redo(queries, *answer, (distances == np.inf) & (rows >= 0), 1 / RESCALE, bounds)
        return answer

    def _nearest(self, queries: np.ndarray, k: int, radius: float, bounds: Bounds | None) -> Answer:
        if len(queries) == 0 or k == 0:
            return np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        if bounds is not None:
            return self._nearest_eligible(queries, k, bounds)
        if self._searcher is None:
            if self._is_small(queries, k):
                return plain.nearest(self._points, queries, k, self.metric, self._caps, radius)
            from nearkin.search.compiled import Searcher

            self._searcher = Searcher(self._points, self.metric, self._caps, self._threads)
        return self._searcher.nearest(queries, k, None, radius)

    def _nearest_eligible(self, queries: np.ndarray, k: int, bounds: Bounds) -> Answer:
        searcher = self._sieve_searcher
        if searcher is None or not searcher.suits(bounds):
            points, metric, caps = self._points, self.metric, self._caps
            attributes = self._attributes
            if len(self._blank_rows):
                attributes = attributes[self._other_rows]
            if self._is_small(queries, k):
                eligible = partial(bounds.eligible, attributes)
                return plain.nearest(points, queries, k, metric, caps, eligible=eligible)
            from nearkin.search.sieve_search import SieveSearcher

            searcher = SieveSearcher(points, metric, caps, self._threads, attributes, bounds)
            self._sieve_searcher = searcher
        return searcher.nearest_eligible(queries, k, bounds)

    def _is_small(self, queries: np.ndarray, k: int) -> bool:
        self._plain_calls += 1
        return plain.is_worth_it(self._points, queries, k, self._plain_calls)

    def _by_cosine(
        self, queries: np.ndarray, k: int, radius: float, bounds: Bounds | None
    ) -> Answer:
        """Between rows of length 1, 1 − cosine is half the sum of squares, to every digit."""
        blank = _is_blank(queries)
        if blank.any():
            distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
            distances[blank], rows[blank] = self._all_at_one(
                np.arange(len(self)), blank.sum(), k, bounds and bounds.take(blank)
            )
            distances[~blank], rows[~blank] = self._by_cosine(
                queries[~blank], k, radius, bounds and bounds.take(~blank)
            )
            return distances, rows
        # Halving the least float of all gives zero.
        reach = 2 * radius + 5e-324
        distances, rows = self._nearest(queries, min(k, len(self._points)), reach, bounds)
        distances *= 0.5
        if len(self._blank_rows):
            ones, blank_rows = self._all_at_one(self._blank_rows, len(queries), k, bounds)
            distances = np.hstack([distances, ones])
            rows = np.hstack([np.where(rows < 0, -1, self._other_rows[rows]), blank_rows])
            order = np.lexsort((rows, distances))[:, :k]
            return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)
        return distances, rows

    def _all_at_one(self, rows: np.ndarray, queries: int, k: int, bounds: Bounds | None) -> Answer:
        """The answer among rows that are all at the distance 1: the first k that are eligible."""
        k = min(k, len(rows))
        if bounds is None:
            return np.ones((queries, k)), np.tile(rows[:k], (queries, 1))
        alike = Index(
            np.ones((len(rows), 1)), threads=self.threads, attributes=self._attributes[rows]
        )
        distances, found = alike._nearest(np.zeros((queries, 1)), k, np.inf, bounds)
        return distances, np.where(found < 0, -1, rows[found])

    @np.errstate(all="ignore")
    def _redo(
        self,
        queries: np.ndarray,
        distances: np.ndarray,
        rows: np.ndarray,
        lost: np.ndarray,
        factor: float,
        bounds: Bounds | None,
    ) -> None:
        """Where squares left float64's range, search again in units that keep them within it."""
        some = np.asarray(lost.any(axis=1))
        if not some.any():
            return
        points, caps = self._points * factor, self._caps * factor
        index = Index(points, threads=self.threads, caps=caps, copy=False)
        index._attributes = self._attributes
        scaled, their_rows = index._nearest(
            queries[some] * factor, rows.shape[1], np.inf, bounds and bounds.take(some)
        )
        distances[lost], rows[lost] = scaled[lost[some]] / factor, their_rows[lost[some]]


def _is_blank(unit_rows: np.ndarray) -> np.ndarray:
    blank = unit_rows[:, 0] == 0
    blank[blank] = ~unit_rows[blank].any(axis=1)
    return blank


def _checked_caps(caps: ArrayLike | None, width: int, metric: str) -> np.ndarray:
    if caps is None:
        return np.full(width, np.inf)
    checked = as_matrix([caps], "caps")[0].astype(np.float64)  # type: ignore[arg-type]
    if len(checked) != width or not (checked >= 0).all():
        raise InputError(f"caps must be {width:,} numbers from 0 to infinity, one for each column.")
    if metric == "cosine" and np.isfinite(checked).any():
        raise InputError("caps cannot be used with the cosine metric.")
    return np.abs(checked)  # which rids it of -0.0
