"""X as scikit-learn passes it, turned into known rows and into values to predict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.validation import assert_all_finite, check_array, validate_data

from nearkin.columns import Column, Known, encode, understand
from nearkin.rows import Floats
from nearkin.settings import Settings
from nearkin.tables import Table, read_table
from nearkin.words import name_key


def read_features(estimator: BaseEstimator, X: Any, *, fitting: bool) -> Table | Floats:
    """A table, or just its numbers if X has no column names and holds nothing else."""
    if isinstance(X, pl.LazyFrame):
        X = X.collect()
    is_frame = isinstance(X, pl.DataFrame) or (hasattr(X, "iloc") and X.ndim == 2)
    named = is_frame and all(isinstance(name, str) for name in X.columns)
    if named and fitting:
        # Set here, since scikit-learn 1.6 does not find the names of a Polars frame.
        estimator.feature_names_in_ = np.array(X.columns, dtype=object)
        estimator.n_features_in_ = len(X.columns)
    if named and hasattr(estimator, "feature_names_in_"):
        return read_table(X)  # columns are matched by name, in any order
    cells = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, X if is_frame else cells, reset=fitting, skip_check_array=True)
    if cells.dtype.kind in "biuf":
        assert_all_finite(cells, allow_nan=True, input_name="X")
        return np.asfortranarray(cells, np.float64)
    names = names_of(estimator)
    return read_table({name: column.tolist() for name, column in zip(names, cells.T, strict=True)})


def names_of(estimator: BaseEstimator) -> list[str]:
    """The columns' names. Those of an array are its positions."""
    positions = range(estimator.n_features_in_)
    return [str(name) for name in getattr(estimator, "feature_names_in_", positions)]


def know(features: Table | Floats, names: Sequence[str], settings: Settings) -> Known:
    """The features as known rows, whose target is still to be put in."""
    if isinstance(features, np.ndarray):
        if not (settings.weight or settings.ignore or settings.kind or settings.id):
            return _known_numbers(features, names)
        spoken_for = {settings.id, *settings.ignore}
        numbers = {name: "number" for name in names if name not in spoken_for}
        settings = replace(settings, kind={**numbers, **settings.kind})
        features = _table(features, names)
    for name in (*settings.weight, *settings.ignore, *settings.kind):
        features.find(name)  # refused now, before there is a target that it could match
    # Row numbers stand in for y, so that no class is merged with another or read as a gap.
    target = "y"
    while name_key(target) in map(name_key, names):
        target += "y"
    table = replace(features, cells=features.cells.with_row_index(target))
    return understand(table, replace(settings, target=target, task="number"))


def values_of(features: Table | Floats, names: Sequence[str], compared: Sequence[Column]) -> Floats:
    if isinstance(features, Table):
        return encode(compared, features)
    if [(column.name, column.kind) for column in compared] == [(name, "number") for name in names]:
        return features
    return encode(compared, _table(features, names))


def _known_numbers(values: Floats, names: Sequence[str]) -> Known:
    columns, rows = tuple(Column(name, "number") for name in names), np.arange(len(values))
    return Known(
        columns=columns,
        compared=columns,
        weights=np.ones(len(columns)),
        values=values,
        target=Column("y", "number"),
        targets=rows,
        class_values=None,
        identifier=None,
        labels=None,
        row_numbers=rows + 1,
        known_indices=rows,
        unknown_indices=rows[:0],
    )


def _table(values: Floats, names: Sequence[str]) -> Table:
    return read_table(pl.DataFrame(values, schema=list(names), orient="row", nan_to_null=True))
