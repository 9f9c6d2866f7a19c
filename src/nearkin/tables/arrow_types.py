"""Columns of Arrow types that Polars carries but cannot work with, as plain ones."""

import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from nearkin.core.notices import note
from nearkin.core.text import quote

# Without these, Polars will not load a zone such as +05:30, or a database's interval.
_SWITCHES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")
_SWITCHING = threading.RLock()
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_INTERVAL_FIELDS = ["months", "days", "nanoseconds"]
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


@contextmanager
def any_arrow_type() -> Iterator[None]:
    """Let Polars load such columns. The caller's own use of Polars stays as strict as it was."""
    with _SWITCHING:
        added = [name for name in _SWITCHES if name not in os.environ]
        os.environ.update(dict.fromkeys(added, "1"))
        pl.Config.reload_env_vars()
        try:
            yield
        finally:
            for name in added:
                del os.environ[name]
            pl.Config.reload_env_vars()


def with_plain_types(cells: pl.DataFrame, name: str, index: Sequence[str] = ()) -> pl.DataFrame:
    """Also puts pandas' `index` first, as in a CSV file. It is stored last, like a target."""
    unnamed = list(filter(_UNNAMED_INDEX.fullmatch, cells.columns))
    if not (unnamed or index or any(map(_is_odd, cells.dtypes))):
        return cells
    positions = [header for header in unnamed if cells[header].dtype.is_integer()]
    for header in positions:
        note("index", f"{name}: left out {quote(header)}, the row numbers of pandas.", name)
    headers = sorted(cells.columns, key=lambda header: header not in (*index, *unnamed))
    return pl.DataFrame({h: _plain(cells[h].alias("cell")) for h in headers if h not in positions})


def _is_odd(dtype: Any) -> bool:
    return (
        isinstance(dtype, pl.BaseExtension | pl.Binary) or _has_offset(dtype) or is_interval(dtype)
    )


def _has_offset(dtype: Any) -> bool:
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))


def is_interval(dtype: Any) -> bool:
    return isinstance(dtype, pl.Struct) and [f.name for f in dtype.fields] == _INTERVAL_FIELDS


def _plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if _has_offset(dtype):
        return column.dt.convert_time_zone("UTC")
    if is_interval(dtype):
        months, days, rest = column.struct.unnest()
        days = months.cast(pl.Int64) * 30 + days  # as databases count a month
        return (days * 86_400_000).cast(pl.Duration("ms")) + rest.cast(pl.Duration("ms"))
    if dtype == pl.Binary:  # DuckDB's JSON arrives so, as does all text from some older programs
        with suppress(pl.exceptions.PolarsError):
            return column.cast(pl.String)
    if not isinstance(dtype, pl.BaseExtension):
        return column
    stored = column.ext.storage()
    if dtype.ext_name() == "pandas.period":
        return _starts(stored, json.loads(dtype.ext_metadata() or "{}").get("freq", ""))
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "{}").get("closed")
        left, right = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
        low, high = (_plain(end).cast(pl.String) for end in stored.struct.unnest())
        return left + low + ", " + high + right
    return _plain(stored)


def _starts(periods: pl.Series, frequency: str) -> pl.Series:
    """When each of pandas' periods begins. They count from 1970, and are named for their end."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    counts = periods.fill_null(0).to_numpy()
    if unit in ("Y", "A", "Q"):
        months_early = 11 - _MONTHS.index(end or "DEC")
        unit, counts = "M", counts * (3 if unit == "Q" else 12) - months_early
    elif unit == "W":  # week 0 of those that end on a Sunday began 10 days before 1970
        unit, counts = "D", counts * 7 - 10 + _DAYS.index(end or "SUN")
    unit = {"H": "h", "min": "m", "T": "m", "S": "s"}.get(unit, unit)
    if unit not in ("M", "D", "h", "m", "s", "ms", "us", "ns"):
        return periods
    starts = counts.astype(f"M8[{unit}]").astype("M8[D]" if unit in ("M", "D") else "M8[us]")
    return pl.Series(starts).scatter(periods.is_null().arg_true(), None)
