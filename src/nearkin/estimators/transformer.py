"""The graph of nearest neighbours, for t-SNE, Isomap, spectral clustering and the like."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.core.errors import InputError
from nearkin.core.numeric import Floats, Integers
from nearkin.core.settings import METRICS
from nearkin.core.threads import usable_threads
from nearkin.estimators.queries import NeighbourQueries, check_mode
from nearkin.search import Index

SYNONYMS = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean", "infinity": "chebyshev"}
MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class NeighboursTransformer(
    ClassNamePrefixFeaturesOutMixin, NeighbourQueries, TransformerMixin, BaseEstimator
):
    """A stand-in for `KNeighborsTransformer`, with its parameters, on `nearkin.Index`.

    `algorithm` and `leaf_size` are accepted and have no effect, since the index chooses its own
    method. `n_jobs=None` uses every core.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the rows of X, which are dense, finite numbers."""
        check_mode(self.mode)
        self.effective_metric_ = self._metric()
        self._points = validate_data(self, X, dtype=[np.float64, np.float32], copy=True)
        self._index = Index(self._points, self.effective_metric_, self._threads())
        self.n_samples_fit_ = self._n_features_out = len(self._points)
        return self

    def transform(self, X: Any) -> Any:
        """The graph. With distances it has one neighbour more, since a row is its own nearest."""
        check_is_fitted(self)
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)

    def _usual_count(self) -> int:
        return self.n_neighbors

    def _nearest(self, X: Any, count: int) -> tuple[Floats, Integers]:
        queries = self._points if X is None else validate_data(self, X, reset=False)
        return self._index.query(queries, count)

    def _metric(self) -> str:
        parameters = {"p": self.p, **(self.metric_params or {})}
        p = parameters.pop("p")
        name = MINKOWSKI.get(p) if self.metric == "minkowski" else self.metric
        name = SYNONYMS.get(str(name), name)
        if name not in METRICS or parameters:
            raise InputError(
                f"metric must be one of {', '.join(METRICS)}, or minkowski with a p of 1, 2 or "
                f"inf, and no other parameter; not {self.metric!r} with {parameters | {'p': p}}."
            )
        return str(name)

    def _threads(self) -> int | None:
        if self.n_jobs is not None and self.n_jobs < 0:  # -1 is every core, -2 all but one
            return max(usable_threads(None) + 1 + self.n_jobs, 1)
        return self.n_jobs
