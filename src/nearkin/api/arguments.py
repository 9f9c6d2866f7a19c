"""The types of the public functions' arguments."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import polars as pl

from nearkin.core.job_options import Filling, Pairing, Shortlist
from nearkin.core.reading import Reading
from nearkin.core.settings import (
    ColumnOptions,
    Explaining,
    Listing,
    ModelOptions,
    Settings,
    Testing,
)


class PandasFrame(Protocol):
    """Stands for a pandas frame, so that pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


class ArrowStream(Protocol):
    """Anything that hands over its rows as Arrow does, such as a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Pandas = TypeVar("Pandas", bound=PandasFrame)
FilePath: TypeAlias = str | os.PathLike[str]
NotPandas: TypeAlias = (
    FilePath | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]
)
Data: TypeAlias = NotPandas | PandasFrame | ArrowStream


class FitOptions(ModelOptions, Reading, total=False):
    """The keywords of `fit`."""


class PredictOptions(Listing, Reading, total=False):
    """The keywords of `Model.predict` and `Model.plot`."""


class ExplainOptions(Explaining, PredictOptions, total=False):
    """The keywords of `Model.explain` and `Model.report`."""


class EvaluateOptions(Testing, Settings, Reading, total=False):
    """The keywords of `evaluate`."""


class SimilarOptions(Pairing, ColumnOptions, Reading, total=False):
    """The keywords of `similar`."""


class ShortlistOptions(Shortlist, ColumnOptions, Reading, total=False):
    """The keywords of `unusual` and `lookalikes`."""


class FillOptions(Filling, ColumnOptions, Reading, total=False):
    """The keywords of `fill`."""


def is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def beside_pandas(rows: Any, row_numbers: Any, added: pl.DataFrame) -> Any:
    """Some rows of a pandas frame, with their own index, followed by the added columns."""
    chosen = rows.iloc[row_numbers - 1]
    return sys.modules["pandas"].concat([chosen, as_pandas(added, chosen.index)], axis=1)


def as_pandas(frame: pl.DataFrame, index: Any = None) -> Any:
    """Polars' own conversion needs PyArrow."""
    pandas, columns = sys.modules["pandas"], {}
    for column in frame:
        columns[column.name] = column.to_numpy()
        if zone := getattr(column.dtype, "time_zone", None):  # NumPy's times have none
            columns[column.name] = pandas.to_datetime(column.to_numpy(), utc=True).tz_convert(zone)
    return pandas.DataFrame(columns, index=index)
