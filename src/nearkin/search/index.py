"""The public index: it checks what it is given, and picks the plain or the compiled search."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nearkin.core.errors import InputError
from nearkin.core.settings import METRICS
from nearkin.core.threads import usable_threads
from nearkin.search import plain
from nearkin.search.arrays import as_float64, as_matrix, greatest

if TYPE_CHECKING:
    from nearkin.search.compiled import Searcher

MOST_ROWS = 2**31 - 2**10  # Kernels number rows in int32.
# Squares overflow float64 past 2**512, and lose digits under 2**-511.
TINY, RESCALE = 2.0**-400, 2.0**600

Answer = tuple[np.ndarray, np.ndarray]


class Index:
    """Exact nearest neighbours among the rows of a 2-D array.

    `metric` is euclidean, manhattan, chebyshev or cosine (1 − cosine; a row of zeros is at 1 from
    every row). `threads` defaults to every usable core. With `caps`, the difference in column j
    counts as at most `caps[j]`: so a category is its code, with a cap of 1.

    The index keeps its own copy of the points. Threads may share it.
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: str = "euclidean",
        threads: int | None = None,
        *,
        caps: ArrayLike | None = None,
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
        self._points, self._peak = self._prepared(array, "points", copy=True)
        self._searcher: Searcher | None = None
        self._plain_calls = 0
        self._blank_rows = self._other_rows = np.empty(0, np.int64)
        if metric == "cosine" and (blank := _is_blank(self._points)).any():
            self._blank_rows, self._other_rows = np.flatnonzero(blank), np.flatnonzero(~blank)
            self._points = self._points[~blank]

    def query(self, queries: ArrayLike, k: int = 1) -> Answer:
        """The distances and rows of each query's k nearest points, each of shape (queries, k).

        The nearest comes first, and of exactly equal distances the lower row.
        """
        array, (count, width) = as_matrix(queries, "queries"), self.shape
        if array.shape[1] != width:
            raise InputError(
                f"The queries have {array.shape[1]:,} columns, but the points have {width:,}."
            )
        if isinstance(k, bool) or not isinstance(k, (int, np.integer)) or not 1 <= k <= count:
            raise InputError(
                f"k must be a whole number from 1 to the number of points, {count:,}, not {k!r}."
            )
        asked, _ = self._prepared(array, "queries", copy=False)
        if self.metric == "cosine":
            return self._by_cosine(asked, int(k))
        answer = self._nearest(asked, int(k))
        if self.metric == "euclidean" and len(asked):
            if 0 < self._peak < TINY:
                tiny = np.abs(asked).max(axis=1, keepdims=True) < TINY * 2**60
                self._redo(asked, *answer, np.repeat(tiny, k, axis=1), RESCALE)
            if greatest(answer[0][:, -1]) == np.inf:
                self._redo(asked, *answer, answer[0] == np.inf, 1 / RESCALE)
        return answer

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Index({self.shape[0]:,} points × {self.shape[1]:,} columns, {self.metric})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_searcher": None, "_plain_calls": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # This may be another machine, and the arrays may have been mapped read-only.
        self._threads = usable_threads(self.threads)
        self._points = np.require(self._points, requirements=["C", "A", "W", "E"])
        self._caps = np.array(self._caps)

    def _prepared(self, array: np.ndarray, name: str, *, copy: bool) -> tuple[np.ndarray, float]:
        return as_float64(array, name, self._threads, copy=copy, unit_rows=self.metric == "cosine")

    def _nearest(self, queries: np.ndarray, k: int) -> Answer:
        if len(queries) == 0 or k == 0:
            return np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        if self._searcher is None:
            self._plain_calls += 1
            if plain.is_worth_it(self._points, queries, k, self._plain_calls):
                return plain.nearest(self._points, queries, k, self.metric, self._caps)
            from nearkin.search.compiled import Searcher

            self._searcher = Searcher(self._points, self.metric, self._caps, self._threads)
        return self._searcher.nearest(queries, k)

    def _by_cosine(self, queries: np.ndarray, k: int) -> Answer:
        """Between rows of length 1, 1 − cosine is half the sum of squares, to every digit."""
        blank = _is_blank(queries)
        if blank.any():
            distances, rows = np.ones((len(queries), k)), np.tile(np.arange(k), (len(queries), 1))
            distances[~blank], rows[~blank] = self._by_cosine(queries[~blank], k)
            return distances, rows
        distances, rows = self._nearest(queries, min(k, len(self._points)))
        distances *= 0.5
        if len(self._blank_rows):
            blank_rows = np.tile(self._blank_rows[:k], (len(queries), 1))
            distances = np.hstack([distances, np.ones(blank_rows.shape)])
            rows = np.hstack([self._other_rows[rows], blank_rows])
            order = np.lexsort((rows, distances))[:, :k]
            return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)
        return distances, rows

    @np.errstate(all="ignore")
    def _redo(
        self,
        queries: np.ndarray,
        distances: np.ndarray,
        rows: np.ndarray,
        lost: np.ndarray,
        factor: float,
    ) -> None:
        """Where squares left float64's range, search again in units that keep them within it."""
        some = lost.any(axis=1)
        index = Index(self._points * factor, threads=self.threads, caps=self._caps * factor)
        scaled, their_rows = index._nearest(queries[some] * factor, rows.shape[1])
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
