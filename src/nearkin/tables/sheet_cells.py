"""A column as a sheet's cells. Whatever a spreadsheet's number would change stays text."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from nearkin.tables.table import as_text

DATE_FORMAT, TIME_FORMAT = "yyyy-mm-dd", "hh:mm:ss"
DURATION_FORMAT = "[h]:mm:ss"
DAYS_BEFORE_1970 = 25_569
DAY_RANGE = (61, 2_958_465)  # March 1900, after the leap day that never was, to the end of 9999
LONGEST_EXACT = 1e15  # a spreadsheet keeps 15 digits
_DAY = 86_400e6
_WHOLE = r"-?(?:0|[1-9][0-9]{0,8})"
_PLAIN_NUMBERS = {rf"^{_WHOLE}(?:\.[0-9]*[1-9]|\.0)?$": "", rf"^{_WHOLE}\.[0-9]{{2}}$": "0.00"}
_LIKE_TELEPHONES = r"^[0-9]{7,}$"
_LIKE_THOUSANDS = r"^-?(?:[0-9]{1,3}|[1-9][0-9]{0,2}\.[0-9]{3})$"


class Numbers(NamedTuple):
    values: pl.Series  # null where the cell stays as typed
    format: str = ""


@dataclass(frozen=True)
class SheetCells:
    numbers: pl.Series  # or truth values
    texts: pl.Series  # for the cells that have no number
    format: str

    def values(self, start: int, count: int) -> list[Any]:
        numbers, texts = self.numbers.slice(start, count), self.texts.slice(start, count)
        if texts.null_count() == len(texts):
            return numbers.to_list()
        pairs = zip(numbers.to_list(), texts.to_list(), strict=True)
        return [text if number is None else number for number, text in pairs]

    def width(self, rows: int) -> int:
        """About how many characters the first rows need. Too few would show a number as ####."""
        widths = [
            len(line) for text in self.texts.head(rows).drop_nulls() for line in text.split("\n")
        ]
        if self.format.startswith((DATE_FORMAT, TIME_FORMAT)):
            return max([len(self.format), *widths])
        largest: Any = self.numbers.cast(pl.Float64).abs().max() or 0
        if self.format == DURATION_FORMAT:
            return max([len(f"{largest * 24:.0f}:00:00"), *widths])
        around = len(re.sub(r'^[#,]*0|[#"\\]', "", self.format)) if self.format else 4
        return max([len(f"{largest:,.0f}"[:24]) + around, *widths])


def sheet_cells(column: pl.Series, parsed: Numbers | None) -> SheetCells:
    numbers, format = parsed or _numbers_in(column)
    numbers = numbers if numbers.dtype == pl.Boolean else numbers.cast(pl.Float64)
    if numbers.dtype == pl.Float64:
        column = column.fill_nan(None) if column.dtype.is_float() else column
        numbers = _where(numbers.is_finite(), numbers)
    if numbers.null_count() == column.null_count():
        return SheetCells(numbers, pl.Series(dtype=pl.String).clear(len(column)), format)
    return SheetCells(numbers, _where(numbers.is_null(), as_text(column)), format)


def dates(days: pl.Series) -> Numbers:
    """From days since 1970."""
    serials = days + DAYS_BEFORE_1970
    whole = (days == days.round()).all()
    format = DATE_FORMAT if whole else f"{DATE_FORMAT} {TIME_FORMAT}"
    return Numbers(_where(serials.is_between(*DAY_RANGE), serials), format)


def durations(seconds: pl.Series) -> Numbers:
    """Those below zero stay text, since Excel would show them as ####."""
    days = seconds * 1e6 / _DAY
    return Numbers(_where(days.is_between(0, DAY_RANGE[1]), days), DURATION_FORMAT)


def _numbers_in(column: pl.Series) -> Numbers:
    dtype = column.dtype
    if dtype == pl.Boolean or dtype == pl.Float64:
        return Numbers(column)
    if dtype.is_float():  # 0.1 in few bits must not become 0.100000001
        return Numbers(column.cast(pl.String).cast(pl.Float64))
    if dtype.is_numeric():
        numbers = column.cast(pl.Float64)
        exact = numbers.abs() < LONGEST_EXACT
        if isinstance(dtype, pl.Decimal):
            exact &= _digits(column.cast(pl.String).str.strip_chars_end("0")) <= 15
        return Numbers(_where(exact, numbers), "0" if dtype.is_integer() else "")
    if dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
        return dates(column.dt.epoch("us") / _DAY)
    if dtype == pl.Time:
        return Numbers(column.cast(pl.Int64) / 1000 / _DAY, TIME_FORMAT)
    if dtype == pl.Duration:
        return durations(column.dt.total_microseconds() / 1e6)
    return (dtype == pl.String and _plain_numbers(column)) or no_numbers(len(column))


def no_numbers(count: int) -> Numbers:
    return Numbers(pl.Series(dtype=pl.Float64).clear(count))


def _plain_numbers(texts: pl.Series) -> Numbers | None:
    """Text that nothing has parsed becomes numbers only if all of it reads the same that way."""
    filled = texts.filter(texts != "")

    def all_match(pattern: str) -> bool:
        return all(part.str.contains(pattern).all() for part in (filled.head(10), filled))

    format = next((found for pattern, found in _PLAIN_NUMBERS.items() if all_match(pattern)), None)
    if format is None or all_match(_LIKE_TELEPHONES) or (_digits(filled) > 17).any():
        return None
    if all_match(_LIKE_THOUSANDS) and filled.str.contains(".", literal=True).any():
        return None
    return Numbers(texts.cast(pl.Float64, strict=False), format)


def _digits(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars_start("-0.").str.count_matches("[0-9]")


def _where(kept: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(kept).then(values)).to_series()
