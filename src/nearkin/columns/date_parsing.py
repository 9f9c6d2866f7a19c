"""A column's cells as dates and times, in days since 1970."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Parsed, Spellings, text_of
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.patterns import regex
from nearkin.core.text import fold, name_key
from nearkin.tables.table import Table

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# Each piece of a date: the pattern that finds it, and its directive. `first` and `second`
# are day and month, in an order that is yet to be settled.
_PIECES = {
    "year": ("[0-9]{4}", "%Y"),
    "short_year": ("[0-9]{2}", "%y"),
    "month": ("[0-9]{1,2}", "%m"),
    "two_digit_month": ("(?:0[1-9]|1[0-2])", "%m"),
    "month_name": (f"(?i:{_MONTH})", "%B"),
    "day": ("[0-9]{1,2}", "%d"),
    "first": ("[0-9]{1,2}", "{first}"),
    "second": ("[0-9]{1,2}", "{second}"),
    "hour": ("[0-9]{1,2}", "%H"),
    "minute": ("[0-9]{2}", "%M"),
    "seconds": (r"[0-9]{2}(?:\.[0-9]{1,9})?", "%S%.f"),
    "half": ("(?i:am|pm)", "%p"),
    "zone": ("[-+][0-9]{2}(?::?[0-9]{2})?", "%#z"),
}
_TIME = "<hour>:<minute>(?::<seconds>)?(?: ?<half>)?(?: ?(?:Z|UTC|GMT|<zone>))?"
_THEN_TIME = f"(?:(?:T|,? +| at ){_TIME})?"
_ANY_YEAR = "(?:<year>|<short_year>)"
_LAYOUTS = [
    f"<year>[-/.]<month>[-/.]<day>{_THEN_TIME}",
    f"<first>[-/]<second>[-/]{_ANY_YEAR}{_THEN_TIME}",
    rf"<first>\. ?<second>\. ?{_ANY_YEAR}{_THEN_TIME}",
    rf"<day>\.?[-/ ]?<month_name>\.?,?[-/ ]?{_ANY_YEAR}{_THEN_TIME}",
    rf"<month_name>\.?[- ]<day>(?:, ?|[- ]){_ANY_YEAR}{_THEN_TIME}",
    f"<year>[-/ ]<month_name>[-/ ]<day>{_THEN_TIME}",
    "<year><two_digit_month><day>T<hour><minute>(?:<seconds>)?(?:Z|<zone>)?",
    "<year>[-/]<two_digit_month>",
    "<two_digit_month>[-/]<year>",
    r"<month_name>\.?,?[- ]<year>",
    "<month_name>-<short_year>",
    _TIME,
]
_NAMED = [
    regex(r"\s*" + re.sub(r"<(\w+)>", lambda m: f"(?P<{m[1]}>{_PIECES[m[1]][0]})", layout) + r"\s*")
    for layout in _LAYOUTS
]
# Weekdays, ordinals and the like, which Polars' formats have no directive for.
_TIDYING = [
    (r"[\u00a0\u202f]", " "),
    (r"(?i)^\s*(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"(?i)([0-9])(?:st|nd|rd|th)(?: of)?\b", "${1}"),
    (r"(?i)\b(sep)t\b", "${1}"),
]
_ANY_DATE = "|".join(re.sub(r"<(\w+)>", lambda m: _PIECES[m[1]][0], layout) for layout in _LAYOUTS)
# Every date matches this, tidy or not.
MAY_BE_DATE = (
    r"^[^0-9A-Za-z]*(?:[0-9]{1,4}[-/.:] ?|[0-9]{8}T)[0-9]"
    rf"|(?i:{_MONTH})t?[^A-Za-z]*[-/ .0-9][0-9]"
)
_OFFSET = r"(?i)(?::[0-9]{2}|T[0-9]{4})[0-9.]* ?(?:[ap]m ?)?([-+])([0-9]{2}):?([0-9]{2})?\s*$"
_ORDERED = r"^\s*([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?[0-9]{2}"
_VERSION = regex(r"\s*(?:[0-9]\.[0-9]+|[0-9]+\.[0-9])\.[0-9]{2}\s*")
_MAY_BE_YEAR_FIRST = r"^\s*[0-9]{2}-[0-9]{2}-(?:[0-2][0-9]|3[01])(?:$|[^0-9])"
# The formats that Polars reads as Python does, and fifty times as fast: a date, a time or both.
_QUICK_FORMAT = regex(
    r"(?=.*%-?[mbBFDs]|[^%]*%-?[HITR])(?:[^%]*%-?[YymbBdeFDs])*"
    r"(?:[^%]*(?:%-?H[^%]*%M|%-?I[^%]*%M(?=.*%p)|%[TR])(?:[^%]*%S)?(?:%\.f)?(?:[^%]*%p)?"
    r"(?:[^%]*%:?z)?)?[^%]*"
)
_ISO = r"(?a)\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_SHAPES = 64  # bounds the passes over a column that only looks like dates
_YEAR_2040, _CENTURY = 25_567, 36_525  # days
_DAY = 86_400e6  # microseconds


@dataclass(frozen=True)
class _Shape:
    """One way to write dates: a pattern for the cells written so, and their format."""

    pattern: str
    format: str

    @classmethod
    def of(cls, cell: str) -> "_Shape | None":
        match = next(filter(None, (layout.fullmatch(cell) for layout in _NAMED)), None)
        if match is None:
            return None
        pattern, format, end = "^", "", 0
        for piece in (piece for piece, text in match.groupdict().items() if text):
            between, end = cell[end : match.start(piece)], match.end(piece)
            pattern += pl.escape_regex(between) + _PIECES[piece][0]
            format += between + _PIECES[piece][1]
        format = format.replace("%H", "%I") if "%p" in format else format
        return cls(pattern + pl.escape_regex(cell[end:]) + "$", format + cell[end:])

    def days(self, text: pl.Series, day_first: bool) -> np.ndarray:
        first, second = ("%d", "%m") if day_first else ("%m", "%d")
        return _days_by_format(text, self.format.format(first=first, second=second))


def _completed(text: pl.Series, format: str) -> tuple[pl.Series, str]:
    """With a leap year for a date that has no year, and day 0 for a time that has no date."""
    if re.search("%-?[YyFDsGcx]", format):
        return text, format
    if re.search("%-?[dmbBejUW]", format):
        return "2000 " + text, "%Y " + format
    return "1970-01-01 " + text, "%Y-%m-%d " + format


def _days_by_format(text: pl.Series, format: str) -> np.ndarray:
    text, format = _completed(text, format)
    if not re.search("%-?[deFDs]", format):
        text, format = "01 " + text, "%d " + format
    days = _days(text.str.to_datetime(format, time_unit="us", strict=False, cache=False))
    # Polars takes 65 for 2065, but in a table of people it is a year of birth.
    return np.where(days >= _YEAR_2040, days - _CENTURY, days) if "%y" in format else days


def _days(moments: pl.Series) -> np.ndarray:
    if moments.dtype == pl.Date:
        return moments.to_physical().cast(pl.Float64).to_numpy()
    if moments.dtype == pl.Time:
        return (moments.to_physical() // 1000).cast(pl.Float64).to_numpy() / _DAY
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / _DAY


def _tidied(text: pl.Series) -> pl.Series:
    for pattern, replacement in _TIDYING:
        text = text.str.replace_all(pattern, replacement)
    return text


def parse_dates(cells: Cells, *, certain: bool = False) -> Parsed:
    """If it is `certain` that the column holds dates, 20240301 is one too."""
    require_polars()
    if cells.typed.dtype in (pl.Date, pl.Datetime, pl.Time):
        parsed = Parsed(cells, "date", _days(cells.typed))
        _tell_words_from_gaps(parsed)
        return parsed
    # Days repeat, so each is parsed only once.
    spellings = None if cells.seldom_repeats else cells.spellings
    text = pl.Series(spellings.texts, dtype=pl.String) if spellings else cells.text.fill_null("")
    parsed = Parsed(cells, "date", np.full(len(text), np.nan))
    parsed.fixes = (f"give its spelling with {Option('date_format')}",)
    if format := cells.reading["date_format"]:
        parsed.values = _by_given_format(text, format).copy()
    if certain:
        rows = np.flatnonzero(np.isnan(parsed.values) & text.str.contains("^[0-9]{8}$").to_numpy())
        parsed.values[rows] = _days_by_format(text.gather(rows), "%Y%m%d")
    rows = _parse_shapes(text, np.flatnonzero(np.isnan(parsed.values)), parsed)
    if len(rows):
        tidy = text.clone().scatter(rows, _tidied(text.gather(rows)))
        is_date = tidy.gather(rows).str.contains(rf"^\s*(?:{_ANY_DATE})\s*$").to_numpy()
        _parse_shapes(tidy, rows[is_date], parsed)
    if spellings is not None:
        parsed.values = parsed.values.take(spellings.codes)
    _tell_words_from_gaps(parsed)
    return parsed


def parse_one_date(cell: Any) -> tuple[float, float] | None:
    """The days and the zone's offset of a gap, a Python date or ISO 8601 text; else None."""
    if cell is None or cell == "" or cell != cell:
        return np.nan, 0.0
    try:
        is_iso = type(cell) is date or (type(cell) is str and re.fullmatch(_ISO, cell))
        moment = datetime.fromisoformat(str(cell)) if is_iso else cell
    except ValueError:
        return None
    if not isinstance(moment, datetime):
        return None
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return since // timedelta.resolution / _DAY, (moment.utcoffset() or timedelta()) / timedelta(1)


def _by_given_format(text: pl.Series, format: str) -> np.ndarray:
    text = text.str.strip_chars()
    quick = format.replace(".%f", "%.f")  # Polars' directive includes the point
    try:
        if _QUICK_FORMAT.fullmatch(quick):
            days = _days_by_format(text, quick)
        else:
            days = _days_by_strptime(text, format)
    except (pl.exceptions.PolarsError, ValueError, re.error):
        raise InputError(
            f"{Option('date_format', format)} is not a format. Write it as in %d/%m/%Y or %m/%d/%y."
        ) from None
    # %Y takes 24 for the year 24. Such cells are left to the usual shapes.
    return np.where(days < -400_000, np.nan, days)


def _days_by_strptime(text: pl.Series, format: str) -> np.ndarray:
    """Raises ValueError if `format` is not one."""
    if "%" not in format.replace("%%", ""):
        raise ValueError(format)
    text, format = _completed(text, re.sub("%-(?=[a-zA-Z])", "%", format))
    datetime.strptime(_EPOCH.strftime(format), format)

    def days(cell: str) -> float:
        try:
            moment = datetime.strptime(cell, format)
        except ValueError:
            return np.nan
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)

    return np.array(list(map(days, text.to_list())), float)


def zone_offsets(cells: Cells) -> np.ndarray:
    """How far each cell's own clock is ahead of UTC, in days."""
    typed = cells.typed
    if typed.dtype == pl.Datetime:
        return _days(typed.dt.replace_time_zone(None)) - _days(typed)
    offsets = np.zeros(len(typed))
    if not typed.dtype.is_temporal():
        zoned = cells.text.str.contains(_OFFSET).fill_null(False)
        sign, hours, minutes = cells.text.filter(zoned).str.extract_groups(_OFFSET).struct.unnest()
        size = hours.cast(float) / 24 + minutes.cast(float).fill_null(0) / 1440
        offsets[zoned.to_numpy()] = np.where(sign == "-", -size, size)
    return offsets


def _parse_shapes(text: pl.Series, rows: np.ndarray, parsed: Parsed) -> np.ndarray:
    """Parse the cells shaped like the first that is left, and so on. Returns the rows left."""
    for _ in range(_MOST_SHAPES):
        left = text if len(rows) == len(text) else text.gather(rows)
        top = (cell for cell in left.head(20).to_list() if not _VERSION.fullmatch(cell))
        shape = next(filter(None, map(_Shape.of, top)), None)
        if shape is None:
            break
        fits = left.str.contains(shape.pattern)
        chosen, is_done = left.filter(fits), fits.to_numpy()
        order = _day_first(parsed.cells) if "{first}" in shape.format else True
        days = shape.days(chosen, order is not False)
        if order is None:
            days = _doubt_order(parsed, chosen, days, shape.days(chosen, False))
        parsed.values[rows[is_done]] = days
        rows = rows[~is_done]
    return rows


def _day_first(cells: Cells) -> bool | None:
    """By the given format, or else by the source's first cell that allows only one order."""
    format = cells.reading["date_format"] or ""
    if order := re.search(r"%-?([dm]).*%-?[dm]", format):
        return order[1] == "d"
    if (own := _order_of(cells.table, cells.header)) is not None:
        return own
    # The other parts of a list settle it only if they agree.
    key = ("day first", name_key(cells.header))
    orders = set(cells.table.survey(key, lambda part: _order_of(part, cells.header))) - {None}
    return orders.pop() if len(orders) == 1 else None


def _order_of(table: Table, name: str) -> bool | None:
    key, header = ("day first", name), table.match(name)
    if header is not None and key not in table.settled:
        batches = chain([table.first_batch], table.stream() if table.stream else ())
        orders = (_order_in(batch.column(header)) for batch in batches)
        table.settled[key] = next((order for order in orders if order is not None), None)
    return table.settled.get(key)


def _order_in(cells: pl.Series) -> bool | None:
    for text in (cells.head(1000), cells) if len(cells) > 1000 else (cells,):
        text = _tidied(text.cast(pl.String).unique(maintain_order=True))
        parts = text.filter(~text.str.contains(_MAY_BE_YEAR_FIRST)).str.extract_groups(_ORDERED)
        first, second = parts.struct.unnest().cast(pl.Int8).to_numpy().T
        is_day_first = (first > 12) & (first <= 31) & (second <= 12)
        proofs = np.flatnonzero(is_day_first | ((second > 12) & (second <= 31) & (first <= 12)))
        if len(proofs):
            return bool(is_day_first[proofs[0]])
    return None


def _doubt_order(
    parsed: Parsed, text: pl.Series, day_first: np.ndarray, month_first: np.ndarray
) -> np.ndarray:
    days = np.fmax(day_first, month_first)
    differs = (day_first != month_first) & ~np.isnan(days)
    if differs.any() and not parsed.doubt:
        cells, cell = parsed.cells, text[int(differs.argmax())]
        row = int((_tidied(cells.text) == _tidied(pl.Series([cell]))[0]).arg_max() or 0)
        shape = _Shape.of(cell)
        assert shape is not None
        formats = [shape.format.format(first=a, second=b) for a, b in (("%d", "%m"), ("%m", "%d"))]
        first, second = (Option("date_format", one.strip().replace("%.f", "")) for one in formats)
        parsed.doubt = (
            f"{cells.describe(row)} can be read in more than one order, and no cell of the column "
            f"settles it. Pass {first} for day first, or {second} for month first."
        )
    return days


def _tell_words_from_gaps(parsed: Parsed) -> None:
    cells = parsed.cells
    if cells.missing:
        is_missing = cells.text.str.strip_chars().str.to_lowercase().is_in(cells.missing)
        parsed.values = np.where(is_missing.fill_null(False).to_numpy(), np.nan, parsed.values)
    rows = np.flatnonzero(np.isnan(parsed.values))
    spellings = Spellings.of(text_of(cells.typed.gather(rows)))
    is_word = (fold(text) not in cells.gap_words | {"nat"} for text in spellings.texts)
    parsed.words = rows[spellings.spread(is_word, bool)]
