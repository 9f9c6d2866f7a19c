"""The classifier and the regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from nearkin.columns.encoder import Column
from nearkin.columns.inference import learns_space
from nearkin.columns.kinds.category import CodeEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices
from nearkin.core.numeric import Floats, Integers
from nearkin.core.options import checked
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.data.lone_values import without_lone_values
from nearkin.data.row_weights import checked_weights
from nearkin.data.tallies import Predictions
from nearkin.data.target import ClassTarget, NumberTarget, Target
from nearkin.estimators.features import known_rows, names_of, new_rows, read_features
from nearkin.estimators.queries import NeighbourQueries
from nearkin.learn.fitting import fit_model
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.search import Index

MOST_REPEATED_ROWS = 1000  # past this, weights give nearly the same model in less time


class _RowSearch:
    """A search with a point for each row of X, in order. The model's own merges equal rows."""

    def __init__(self, index: NeighbourIndex, rows: Dataset) -> None:
        self.index, self.rows = index, rows

    @cached_property
    def points(self) -> Floats:
        return self.index.place(self.rows).points

    @cached_property
    def search(self) -> Index:
        space = self.index.space
        return Index(self.points, space.metric, self.index.threads, caps=space.caps)

    def __getstate__(self) -> dict[str, Any]:
        return {"index": self.index, "rows": self.rows}


class Estimator(NeighbourQueries, BaseEstimator):
    def __init__(
        self,
        k: int | None = None,
        *,
        scale: str = "auto",
        metric: str = "euclidean",
        vote: str = "auto",
        weight: Mapping[Any, float] | None = None,
        id: Any = None,
        ignore: Sequence[Any] | None = None,
        kind: Mapping[Any, str] | None = None,
        threads: int | None = None,
    ) -> None:
        self.k = k
        self.scale = scale
        self.metric = metric
        self.vote = vote
        self.weight = weight
        self.id = id
        self.ignore = ignore
        self.kind = kind
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """X is an array, or a pandas or polars frame, which may hold text, dates and gaps.

        `sample_weight` says how many rows each one stands for.
        """
        settings = checked(Settings, self.get_params(deep=False))
        self.__dict__.pop("_model", None)  # a fit that fails must not leave half of two models
        target = self._read_target(y)
        with collect_notices(silent=True):
            features = read_features(self, X, fitting=True)
            check_consistent_length(range(len(features)), target.values)
            learns = learns_space(len(features), settings)
            rows = known_rows(features, names_of(self), settings, learns)
            voters = _weighted(rows, target, sample_weight)
            voters = without_lone_values(*voters) if learns else voters
            self._model = fit_model(*voters, settings, calibrated=False)
        self._rows = _RowSearch(self._model.index, rows)
        self.n_samples_fit_, self.k_ = len(rows), self._model.vote.k
        return self

    @property
    def feature_importances_(self) -> Floats:
        """How much each column of X counts in the distance. The shares add up to 1."""
        check_is_fitted(self)
        return np.array([self._model.importance.get(name, 0.0) for name in names_of(self)])

    def _read_target(self, y: Any) -> Target:
        raise NotImplementedError

    def _new_rows(self, X: Any) -> Dataset:
        check_is_fitted(self)
        with collect_notices(silent=True):
            features = read_features(self, X, fitting=False)
            return new_rows(features, names_of(self), self._model.schema)

    def _predictions(self, X: Any) -> Predictions:
        rows = self._new_rows(X)
        return self._model.predict(rows)

    def _usual_count(self) -> int:
        return self.k_

    def _nearest(self, X: Any, count: int) -> tuple[Floats, Integers]:
        place = self._model.index.place
        queries = self._rows.points if X is None else place(self._new_rows(X)).points
        return self._rows.search.query(queries, count)


class Classifier(ClassifierMixin, Estimator):
    """Predicts a class by a vote of the most similar training rows.

    The parameters are the options of `nearkin.fit`. By default the distance is learned and k is
    chosen on held-out rows; `k_` and `feature_importances_` show the outcome.
    """

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest share of the vote."""
        answers = self._predictions(X).answers
        return self.classes_[answers]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        return self._predictions(X).probabilities

    def _read_target(self, y: Any) -> Target:
        self.classes_, targets = _find_classes(validate_data(self, y=y))
        if self.classes_.dtype.kind == "f" and (self.classes_ % 1).any():
            raise InputError("Unknown label type: continuous. To predict a number, use Regressor.")
        names = tuple(map(str, self.classes_))
        return ClassTarget(
            Column("y", "code", encoder=CodeEncoder(names)), targets, pl.Series(names)
        )


class Regressor(RegressorMixin, Estimator):
    """Predicts a number from those of the most similar training rows.

    The parameters are the options of `nearkin.fit`. By default the distance is learned and k is
    chosen on held-out rows; `k_` and `feature_importances_` show the outcome.
    """

    def predict(self, X: Any) -> Floats:
        """The mean of the voters' numbers, weighed by their shares of the vote."""
        return self._predictions(X).answers

    def _read_target(self, y: Any) -> Target:
        numbers = validate_data(self, y=y).astype(np.float64)
        assert_all_finite(numbers, input_name="y")  # None has only now become NaN
        return NumberTarget(Column("y", "number", encoder=NumberEncoder()), numbers)


def _weighted(rows: Dataset, target: Target, sample_weight: Any) -> tuple[Dataset, Target]:
    """scikit-learn expects whole weights to act exactly as repeated rows do."""
    if sample_weight is None:
        return rows, target
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (len(rows),) or (weights < 0).any():
        raise InputError("sample_weight needs one number from 0 up for each row of X.")
    checked_weights(weights, "sample_weight")
    if not (weights % 1).any() and weights.sum() <= MOST_REPEATED_ROWS:
        kept = np.arange(len(rows)).repeat(weights.astype(np.int64))
    else:
        rows, kept = replace(rows, weights=weights), np.flatnonzero(weights)
    return rows.take(kept), target.take(kept)


def _find_classes(y: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The classes in order, and each row's. Objects are hashed, since sorting them is slow."""
    if y.dtype != object:
        return np.unique(y, return_inverse=True)
    cells = y.tolist()
    distinct = set(cells)
    if not all(isinstance(cell, str) for cell in distinct):
        raise InputError("Unknown label type: y has a gap, or holds objects that are not text.")
    places = {name: place for place, name in enumerate(sorted(distinct))}
    targets = np.fromiter(map(places.get, cells), np.int64, len(cells))
    return np.array(list(places), object), targets
