"""The types of a sheet's cells, which its reader does not give."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from nearkin.tables.clock import clock_durations
from nearkin.tables.sheet_cells import LONGEST_EXACT
from nearkin.tables.table import LIKE_THOUSANDS

_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$"
_DECIMAL_COMMA = r"^\W*[0-9][0-9. ]*,([0-9]{1,2}|[0-9]{4,})\W*$"
_COMMA = "[0-9],[0-9]"
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_DAY_OF_TIMES = "1899-12-31 "  # The reader's date for a time of day that no mark tells of.

CellType = Literal["string", "float", "datetime"]


def restore_types(
    text: pl.DataFrame, cells_as: Callable[[CellType], pl.DataFrame], meanings: list[set[str]]
) -> list[pl.Series]:
    """The reader rounds numbers that are read as text, so the sheet is read as numbers too."""
    numbers = cells_as("float")
    has_commas = any(column.str.contains(_COMMA).any() for column in text)
    has_decimal_commas = has_commas and any(c.str.contains(_DECIMAL_COMMA).any() for c in text)
    dates = None
    columns = []
    for column, number, meant in zip(text, numbers, meanings, strict=True):
        if meant - {"code"} and (clock := _as_clock(column, "duration" in meant)) is not None:
            columns.append(clock)
            continue
        is_number = column.str.contains(_PLAIN_NUMBER)
        is_doubtful = column.str.contains(LIKE_THOUSANDS)
        if is_doubtful.any() and (has_commas or (is_doubtful == _has_point(column)).all()):
            # The text 1.234 need not be the number 1.234. Only a number has a date.
            dates = cells_as("datetime") if dates is None else dates
            is_number &= ~is_doubtful | dates[column.name].is_not_null()
        columns.append(_typed(column, number, is_number, has_commas, has_decimal_commas))
    return columns


def _has_point(text: pl.Series) -> pl.Series:
    return text.str.contains(".", literal=True)


def _as_clock(text: pl.Series, are_durations: bool) -> pl.Series | None:
    """The column as times of day or as durations, unless it holds anything else."""
    durations = clock_durations(text)
    if durations.null_count() > text.null_count():
        return None
    if are_durations or (durations.dt.total_microseconds() // 86_400_000_000 != 0).any():
        return durations
    return durations.dt.total_nanoseconds().cast(pl.Time)


def _typed(
    text: pl.Series, number: pl.Series, is_number: pl.Series, has_commas: bool, are_decimal: bool
) -> pl.Series:
    """`has_commas` and `are_decimal` tell of the commas between digits in the whole sheet."""
    if text.null_count() == len(text):
        return text
    # Longer whole numbers are text, such as account numbers, which a float would round.
    is_number &= (number.abs() < LONGEST_EXACT) | text.str.ends_with("000")
    if is_number.all():
        is_whole = ((number == number.round()) & (number.abs() < LONGEST_EXACT)).all()
        return number.cast(pl.Int64) if is_whole else number
    if text.is_in(["true", "false"]).all() and number.null_count() == text.null_count():
        return number.cast(pl.Boolean)
    if text.str.contains(_MOMENT).all():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if moments.null_count() == text.null_count():
            if text.str.starts_with("1899-12-3").all():
                return moments.dt.time()
            return moments.dt.date() if text.str.ends_with(" 00:00:00").all() else moments
    text = text.str.strip_prefix(_DAY_OF_TIMES).str.strip_suffix(" 00:00:00")
    if not is_number.any():
        return text
    exact = number.cast(pl.String).str.strip_suffix(".0")
    # Numbers that share a column with text are spelled so that they agree with it.
    if has_commas:
        exact = exact.str.replace(LIKE_THOUSANDS, "${0}0")
    shows_point = (_has_point(text) & ~is_number).any()
    follows_sheet = are_decimal and text.str.contains(_COMMA).any() and not shows_point
    if follows_sheet or text.str.contains(_DECIMAL_COMMA).any():
        exact = exact.str.replace(".", ",", literal=True)
    return exact.zip_with(is_number.fill_null(False), text)
