"""Tables that are already in memory: polars, pandas, arrays, dicts and lists of dicts."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.table import GIVEN_ROW, Table

_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def read_frame(source: Any) -> Table:
    """No row is dropped, so that a result lines up with the frame."""
    name, categorical = "the frame", frozenset[str]()
    if isinstance(source, pl.LazyFrame):
        cells = source.collect()
    elif isinstance(source, pl.DataFrame):
        cells = source
    elif hasattr(source, "iloc") and source.ndim == 2:
        cells = _frame([_from_pandas(str(key), column) for key, column in source.items()], name)
        categorical = frozenset(str(k) for k, dtype in source.dtypes.items() if dtype == "category")
    elif isinstance(source, Mapping) or hasattr(source, "iloc"):
        columns = {str(key): _listed(cells) for key, cells in source.items()}
        height = max(map(len, columns.values()), default=0)
        name = GIVEN_ROW if height == 1 else name
        spread = {
            key: cells * height if len(cells) == 1 else cells for key, cells in columns.items()
        }
        cells = _frame([_from_values(key, cells) for key, cells in spread.items()], name)
    elif isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        cells = from_records(source, name)
    else:
        raise InputError(
            "A table is a path, a polars or pandas frame, a dict or a list of dicts, "
            f"not a {type(source).__name__}."
        )
    if not cells.width:
        raise InputError(f"{name} is empty: it has no columns.")
    limits.check_columns(cells.width, name)
    return Table(name, cells, np.arange(1, cells.height + 1), categorical=categorical)


def from_records(records: Sequence[Mapping[Any, Any]], name: str) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_columns(len(keys), name)
    limits.check_cell_count(len(records), len(keys), limits.MOST_PACKED_CELLS, name)
    return _frame([_from_values(str(key), [row.get(key) for row in records]) for key in keys], name)


def is_one_cell(cells: Any) -> bool:
    return isinstance(cells, str | bytes) or not hasattr(cells, "__len__")


def _listed(cells: Any) -> list[Any]:
    return [cells] if is_one_cell(cells) else list(cells)


def _frame(columns: list[pl.Series], name: str) -> pl.DataFrame:
    for header, count in Counter(column.name for column in columns).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns named {quote(header)}. Rename them.")
    if len(lengths := {len(column) for column in columns}) > 1:
        raise InputError(f"The columns of {name} differ in length: {sorted(lengths)}.")
    return pl.DataFrame({column.name: column for column in columns})


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM":
        return pl.Series(name, column.dt.as_unit("us").to_numpy())
    return _from_values(name, column.astype(object).where(column.notna(), None).tolist())


def _from_values(name: str, values: list[Any]) -> pl.Series:
    """A column of the values' own type if they share one, and otherwise of their text."""
    types = set(map(type, values)) - {type(None)}
    if types - {str}:
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        values = [None if isinstance(v, float) and np.isnan(v) else v for v in values]
        types = set(map(type, values)) - {type(None)}
    if types == {int, float} or (len(types) == 1 and not types & {list, dict, tuple}):
        try:
            column = pl.Series(name, values, dtype=pl.Float64 if float in types else None)
            if column.dtype != pl.Object:
                return column
        except (OverflowError, TypeError, ValueError, pl.exceptions.PolarsError):
            pass  # Such as a whole number too long for any integer type.
    return pl.Series(name, [None if value is None else _text(value) for value in values], pl.String)


def _text(value: Any) -> str:
    is_nested = isinstance(value, list | dict)
    text = json.dumps(value, default=str, ensure_ascii=False) if is_nested else str(value)
    if isinstance(value, float) and _LIKE_THOUSANDS.fullmatch(text):
        return text + "0"  # Or else the number 1.125 might be read as the text 1.125 is.
    return text.encode(errors="replace").decode()
