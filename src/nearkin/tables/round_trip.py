"""What lets a CSV file of ours open safely in a spreadsheet, and still read back whole.

A cell that a spreadsheet would run gets an apostrophe before it, which reading takes off again.
"""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import polars as pl

from nearkin.core.notices import note
from nearkin.core.text import count_of, quote
from nearkin.tables.table import Table

# A spreadsheet runs a cell that starts with = + - or @. After a sign, though, numbers, amounts and
# telephone numbers have no letters to name a function or a cell with, and must stay as typed.
# A cell that only looks guarded gets one more apostrophe, so that it keeps its own.
_FORMULA_START = r"^'*[\s\x00-\x1f]*[=+\-@＝＋－＠]"
_HARMLESS = (
    r"^'*\s*"
    r"(?:[+\-][\d\s.,'()/%\p{Sc}\-]*(?:\d[eE][+\-]?\d+|\d ?[A-Za-z°]{1,3}| (?:x|ext\.?) ?\d+)?"
    r"|@|=)\s*$"
)
_marks_read: ContextVar[set[bytes] | None] = ContextVar("marks_read", default=None)


def _are_formulas(text: pl.Series) -> pl.Series:
    starts = text.str.contains(_FORMULA_START)
    return (starts & ~text.str.contains(_HARMLESS) if starts.any() else starts).fill_null(False)


class Guard:
    """Guards the cells of one output, and counts them."""

    def __init__(self) -> None:
        self.count = 0
        self.first_header: str | None = None

    def apply(self, text: pl.Series, header: str | None) -> pl.Series:
        # Comparing is several times faster than the pattern, and clears most words and figures.
        figures = text.is_between(pl.lit("0"), pl.lit(":"))
        others = text.filter(~(figures | text.is_between(pl.lit("A"), pl.lit("~"))))
        if len(others):  # most of them are numbers below zero
            others = others.filter(
                ~others.cast(pl.Float64, strict=False).is_finite().fill_null(False)
            )
        if not (len(others) and _are_formulas(others).any()):
            return text
        formulas = _are_formulas(text)
        self.count += int(formulas.sum())
        self.first_header = self.first_header or header
        return ("'" + text).zip_with(formulas, text)

    def tell(self) -> None:
        if self.count:
            headers = [self.first_header] if self.first_header else []
            where = f"column {quote(headers[0])}" if headers else "the header"
            note(
                "guarded",
                f"Put an apostrophe before {count_of(self.count, 'cell')} that a spreadsheet would "
                f"run as a formula, starting in {where}. nearkin takes it off when it reads the "
                "file. A workbook, Parquet and JSON need none.",
                columns=headers,
            )


def unguarded(table: Table) -> Table:
    """The cells and headers of delimited text as they were before `Guard`."""
    cells = table.cells
    looks = cells.select(pl.col(pl.String).str.starts_with("'").any())
    suspects = [column.name for column in looks if column[0]]
    plain = {header: _without_guard(table.column(header)) for header in suspects}
    headers = _without_guard(pl.Series(cells.columns)).to_list()
    headers = headers if len(set(headers)) == len(headers) else cells.columns
    if headers == cells.columns and all(plain[h].equals(table.column(h)) for h in suspects):
        return table
    note(
        "unguarded",
        f"{table.name}: left out the apostrophes that guard cells from being run as formulas.",
        table.name,
    )
    columns = {new: plain.get(old.name, old) for new, old in zip(headers, cells, strict=True)}
    return replace(table, cells=pl.DataFrame(columns))


def _without_guard(text: pl.Series) -> pl.Series:
    return text.str.strip_prefix("'").zip_with(_are_formulas(text), text)


@contextmanager
def carrying_marks() -> Iterator[None]:
    """Within this block, an input's byte order mark passes to the output. Excel needs it."""
    before = _marks_read.set(set())
    try:
        yield
    finally:
        _marks_read.reset(before)


def record_mark() -> None:
    if (marks := _marks_read.get()) is not None:
        marks.add(codecs.BOM_UTF8)


def mark_for_output() -> bytes:
    return b"".join(_marks_read.get() or ())
