"""The classifier and the regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from nearkin.columns import Column, Known
from nearkin.errors import InputError
from nearkin.estimators.features import know, names_of, read_features, values_of
from nearkin.estimators.queries import NeighbourQueries
from nearkin.fitted import arrange, rows_of
from nearkin.learn import learn, learns_space, plain_rule
from nearkin.notices import collect_notes
from nearkin.predictor import Predictions, Predictor
from nearkin.rows import Floats, Integers, hash_rows, take_rows
from nearkin.search import Index
from nearkin.settings import Settings


@dataclass(frozen=True)
class Trained:
    compared: tuple[Column, ...]
    predictor: Predictor
    positions: Integers  # where each of the predictor's rows was in X

    @cached_property
    def points(self) -> Floats:
        """A point for each row of X, in its order, where the predictor has one for equal rows."""
        values = take_rows(self.predictor.rows.values, np.argsort(self.positions))
        return self.predictor.rule.space.points(values)

    @cached_property
    def index(self) -> Index:
        space = self.predictor.rule.space
        return Index(self.points, space.metric, self.predictor.threads, caps=space.caps)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """An index suits the CPU that built it, so a pickle leaves it to be built again."""
        return Trained, (self.compared, replace(self.predictor), self.positions)


def _train(known: Known, settings: Settings) -> Trained:
    if settings.k is None or learns_space(len(known.targets), settings):
        known, records = arrange(known)
        rows, positions = rows_of(known, records), known.known_indices
        rule = learn(rows, settings)
    else:
        # No row is held out, so the order only settles how sums round, and a cheaper one will do.
        hashes = hash_rows(known.values) + hash_rows(known.targets.astype(float)[:, None])
        positions = np.argsort(hashes)
        rows = rows_of(known, known.known_indices).take(positions)
        rule = plain_rule(rows, settings)
    return Trained(known.compared, Predictor(rows, rule, settings.threads), positions)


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
        return hasattr(self, "_trained")

    def fit(self, X: Any, y: Any) -> Self:
        """X is an array, or a pandas or polars frame, which may hold text, dates and gaps."""
        settings = Settings(**{name: getattr(self, name) for name in Estimator._get_param_names()})
        self.__dict__.pop("_trained", None)  # a fit that fails must not leave half of two models
        target, targets = self._read_target(y)
        with collect_notes(silent=True):
            features = read_features(self, X, fitting=True)
            check_consistent_length(range(len(features)), targets)
            known = know(features, names_of(self), settings)
            self._trained = _train(replace(known, target=target, targets=targets), settings)
        self.n_samples_fit_ = len(targets)
        self.k_ = self._trained.predictor.rule.voting.k
        return self

    @property
    def feature_importances_(self) -> Floats:
        """How much each column of X counts in the distance. The shares add up to 1."""
        check_is_fitted(self)
        shares = zip(
            self._trained.compared, self._trained.predictor.rule.space.importance, strict=True
        )
        by_name = {column.name: share for column, share in shares}
        return np.array([by_name.get(name, 0.0) for name in names_of(self)])

    def _read_target(self, y: Any) -> tuple[Column, np.ndarray]:
        raise NotImplementedError

    def _values(self, X: Any) -> Floats:
        check_is_fitted(self)
        with collect_notes(silent=True):
            features = read_features(self, X, fitting=False)
            return values_of(features, names_of(self), self._trained.compared)

    def _predictions(self, X: Any) -> Predictions:
        values = self._values(X)
        return self._trained.predictor.predict(values)

    def _usual_count(self) -> int:
        return self.k_

    def _nearest(self, X: Any, count: int) -> tuple[Floats, Integers]:
        space = self._trained.predictor.rule.space
        queries = self._trained.points if X is None else space.points(self._values(X))
        return self._trained.index.query(queries, count)


class Classifier(ClassifierMixin, Estimator):
    """Predicts a class by a vote of the most similar training rows.

    The parameters are the options of `nearkin.fit`. By default the distance is learned and k is
    chosen on held-out rows; `k_` and `feature_importances_` show the outcome.
    """

    def predict(self, X: Any) -> np.ndarray:
        answers = self._predictions(X).answers
        return self.classes_[answers]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        return self._predictions(X).probabilities

    def _read_target(self, y: Any) -> tuple[Column, np.ndarray]:
        self.classes_, targets = _find_classes(validate_data(self, y=y))
        if self.classes_.dtype.kind == "f" and (self.classes_ % 1).any():
            raise InputError("Unknown label type: continuous. To predict a number, use Regressor.")
        return Column("y", "code", levels=tuple(map(str, self.classes_))), targets


class Regressor(RegressorMixin, Estimator):
    """Predicts a number from those of the most similar training rows.

    The parameters are the options of `nearkin.fit`. By default the distance is learned and k is
    chosen on held-out rows; `k_` and `feature_importances_` show the outcome.
    """

    def predict(self, X: Any) -> Floats:
        return self._predictions(X).answers

    def _read_target(self, y: Any) -> tuple[Column, np.ndarray]:
        numbers = validate_data(self, y=y).astype(np.float64)
        assert_all_finite(numbers, input_name="y")  # None has only now become NaN
        return Column("y", "number"), numbers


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
