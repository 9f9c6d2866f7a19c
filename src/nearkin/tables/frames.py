"""Tables that are already in memory: polars, pandas, Arrow streams, dicts and lists of dicts."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.arrow_types import any_arrow_type, with_plain_types
from nearkin.tables.table import GIVEN_ROW, Table, unmistakable

_EXACT_IN_FLOAT = 2**53  # past this, a float cannot hold every whole number


def read_frame(source: Any) -> Table:
    """No row is dropped, so that a result lines up with the frame."""
    if not (isinstance(source, Mapping) and all(map(_is_one_cell, source.values()))):
        require_polars()  # one row is read in plain Python
    name, categorical = "the frame", frozenset[str]()
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
        cells = with_plain_types(frame, name)
    elif hasattr(source, "iloc") and source.ndim == 2:
        cells = _frame([_from_pandas(str(key), column) for key, column in source.items()], name)
        categorical = frozenset(str(k) for k, dtype in source.dtypes.items() if dtype == "category")
    elif isinstance(source, Mapping) or hasattr(source, "iloc"):
        cells = from_mapping(dict(source.items()), name)
        name = GIVEN_ROW if cells.height == 1 else name
    elif hasattr(source, "__arrow_c_stream__"):
        cells = _from_arrow(source, name)
    elif isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        cells = from_records(source, name)
    else:
        raise InputError(
            "A table is a path, a polars or pandas frame, an Arrow stream, a dict or a list of "
            f"dicts, not a {type(source).__name__}."
        )
    if not cells.width:
        raise InputError(f"{name} is empty: it has no columns.")
    limits.check_columns(cells.width, name)
    return Table(name, cells, np.arange(1, cells.height + 1), categorical=categorical)


def from_records(records: Sequence[Mapping[Any, Any]], name: str) -> pl.DataFrame:
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_columns(len(keys), name)
    limits.check_memory(len(records), len(keys), 0, name)
    return _frame([_from_values(str(key), [row.get(key) for row in records]) for key in keys], name)


def from_rows(headers: Sequence[Any], rows: Sequence[Sequence[Any]], name: str) -> pl.DataFrame:
    limits.check_columns(len(headers), name)
    if any(len(row) != len(headers) for row in rows):
        raise InputError(f"The rows of {name} do not all have one cell for each column.")
    columns = (_from_values(str(key), [row[n] for row in rows]) for n, key in enumerate(headers))
    return _frame(list(columns), name)


def from_mapping(source: Mapping[Any, Any], name: str) -> pl.DataFrame:
    """Columns by their names, or any other layout of pandas' `to_dict` and `to_json`."""
    match source:
        case {"columns": list(headers), "data": [list(), *_] as rows} if all(
            isinstance(row, list) for row in rows
        ):
            return from_rows(headers, rows, name)
        case {"schema": {"fields": _}, "data": [*rows]} if all(isinstance(r, dict) for r in rows):
            return from_records(rows, name)
    indexed = [cells for cells in source.values() if isinstance(cells, Mapping)]
    index = dict.fromkeys(key for cells in indexed for key in cells)
    if len(indexed) == len(source) and _are_row_numbers(source) and not _are_row_numbers(index):
        return from_records(indexed, name)
    limits.check_columns(len(source), name)
    limits.check_memory(len(index), len(source), 0, name)
    columns = {key: _listed(cells, index) for key, cells in source.items()}
    height = max(map(len, columns.values()), default=0)
    spread = {key: cells * height if len(cells) == 1 else cells for key, cells in columns.items()}
    return _frame([_from_values(str(key), cells) for key, cells in spread.items()], name)


def _are_row_numbers(keys: Mapping[Any, Any]) -> bool:
    return all(str(key).isdigit() for key in keys)


def _is_one_cell(cells: Any) -> bool:
    return isinstance(cells, str | bytes) or not hasattr(cells, "__len__")


def _listed(cells: Any, index: Mapping[Any, None]) -> list[Any]:
    if isinstance(cells, Mapping):
        return [cells.get(key) for key in index]
    return [cells] if _is_one_cell(cells) else list(cells)


def _from_arrow(source: Any, name: str) -> pl.DataFrame:
    try:
        with any_arrow_type():
            return with_plain_types(pl.DataFrame(source), name)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The {type(source).__name__} is not a table to read: {cause}.") from None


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
    if (
        isinstance(column.dtype, sys.modules["pandas"].StringDtype)
        and column.dtype.storage == "pyarrow"
    ):
        return pl.Series(name, column.array.__arrow_array__(), pl.String)
    return _from_values(name, column.astype(object).where(column.notna(), None).tolist())


def _from_values(name: str, values: list[Any]) -> pl.Series:
    """A column of the values' own type if they share one, and otherwise of their text."""
    types = set(map(type, values)) - {type(None)}
    if types == {float}:
        return pl.Series(name, np.array(values, float), nan_to_null=True)
    if types - {str, int, bool}:
        values = list(map(plain_value, values))
        types = set(map(type, values)) - {type(None)}
    are_floats = types == {int, float} and all(
        abs(value) <= _EXACT_IN_FLOAT for value in values if type(value) is int
    )
    # Polars fails on some values, such as a whole number too long for any integer type.
    with suppress(OverflowError, TypeError, ValueError, RuntimeError, pl.exceptions.PolarsError):
        if types <= {list, tuple} and (item_type := _type_in_vectors(values)):
            return pl.Series(name, values, pl.List(item_type), strict=item_type == pl.Int64)
        if are_floats or (len(types) == 1 and not types & {list, dict, tuple}):
            column = pl.Series(name, values, dtype=pl.Float64 if float in types else None)
            if column.dtype != pl.Object:
                return column
    return pl.Series(name, [None if value is None else _text(value) for value in values], pl.String)


def _type_in_vectors(lists: list[Any]) -> Any:
    """The type of the items, if these are equally long lists of several numbers."""
    types = {type(item) for items in lists for item in items or ()} - {type(None)}
    lengths = set(map(len, filter(None, lists)))
    if types and types <= {float, int} and len(lengths) == 1 and lengths != {1}:
        return pl.Float64 if float in types else pl.Int64
    return None


def plain_value(value: Any) -> Any:
    """Python's own form of a value, and None for each library's mark of a gap."""
    if isinstance(value, np.datetime64 | np.timedelta64) and "[ns]" in value.dtype.str:
        value = value.astype(value.dtype.str.replace("ns", "us"))  # or `item` gives a number
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if value == value else None
    if isinstance(value, Decimal) and not value.is_finite():
        return None if value.is_nan() else float(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Period):
            return value.start_time
    return value


def _text(value: Any) -> str:
    is_nested = isinstance(value, list | dict)
    text = json.dumps(value, default=str, ensure_ascii=False) if is_nested else str(value)
    text = unmistakable(text) if isinstance(value, float | Decimal) else text
    return text.encode(errors="replace").decode()
