"""The public index."""

import numpy as np
from numpy.typing import ArrayLike

from nearkin.errors import InputError
from nearkin.search import plain
from nearkin.search.threads import usable_threads
from nearkin.settings import METRICS


class Index:
    """Exact nearest neighbours among the rows of a 2-D array."""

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
        usable_threads(threads)
        self.metric = metric
        self._points = self._checked(points, "points")
        width = self._points.shape[1]
        self._caps = np.full(width, np.inf) if caps is None else np.array(caps, float)

    def query(self, queries: ArrayLike, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows of each query's k nearest points, nearest first."""
        asked = self._checked(queries, "queries")
        if asked.shape[1] != self._points.shape[1]:
            raise InputError("The queries and the points differ in their number of columns.")
        if not 1 <= k <= len(self._points):
            raise InputError(f"k is {k}, but there are {len(self._points)} points.")
        return plain.nearest(self._points, asked, k, self.metric, self._caps)

    def _checked(self, values: ArrayLike, name: str) -> np.ndarray:
        array = np.array(values, np.float64, order="C")
        if array.ndim != 2 or not np.isfinite(array).all():
            raise InputError(f"The {name} must be a 2-D array of finite numbers.")
        if self.metric == "cosine":
            lengths = np.linalg.norm(array, axis=1, keepdims=True)
            array /= np.where(lengths > 0, lengths, 1)
        return array
