"""X as scikit-learn passes it, turned into known rows and into rows to predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.validation import assert_all_finite, check_array, validate_data

from nearkin.columns.encoder import Column
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.schema import Schema
from nearkin.core.numeric import Floats
from nearkin.core.reading import AS_DETECTED
from nearkin.core.settings import Kind, Settings
from nearkin.data.dataset import Dataset
from nearkin.tables import Table, read_table

_PLAIN_NUMBERS = NumberEncoder()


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


def known_rows(
    features: Table | Floats, names: Sequence[str], settings: Settings, learns: bool = False
) -> Dataset:
    if isinstance(features, Table):
        return Dataset.infer(features, settings, AS_DETECTED, learns=learns)
    if not (settings["weight"] or settings["ignore"] or settings["kind"] or settings["id"]):
        columns = tuple(Column(name, "number", encoder=_PLAIN_NUMBERS) for name in names)
        return Dataset.of_values(Schema(columns, tuple(names)), features)
    spoken_for = {settings["id"], *settings["ignore"]}
    numbers: dict[str, Kind] = {name: "number" for name in names if name not in spoken_for}
    settings = settings | {"kind": {**numbers, **settings["kind"]}}
    return Dataset.infer(_table(features, names), settings, AS_DETECTED)


def new_rows(features: Table | Floats, names: Sequence[str], schema: Schema) -> Dataset:
    if isinstance(features, Table):
        return Dataset.encode(features, schema)
    if all(column.encoder == _PLAIN_NUMBERS for column in schema.columns):
        in_place = Dataset.of_values(Schema(schema.columns, tuple(names)), features)
        return in_place if tuple(names) == schema.order else in_place.select(schema.order)
    return Dataset.encode(_table(features, names), schema)


def _table(values: Floats, names: Sequence[str]) -> Table:
    return read_table(pl.DataFrame(values, schema=list(names), orient="row", nan_to_null=True))
