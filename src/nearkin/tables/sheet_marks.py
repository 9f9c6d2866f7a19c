"""What a sheet says of its cells that fastexcel does not pass on, in one form for every format.

Columns count from 0 and lines from 1. xlsx_marks.py, xls_marks.py and ods_marks.py find the marks.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.clock import clock_text
from nearkin.tables.number_formats import meaning_of, spell_code

# fastexcel allots every cell up to the farthest, filled or not, and aborts if memory runs out.
# A sheet at both of these limits can be read in 3 GB.
MOST_SHEET_CELLS = 10_000_000
MOST_TEXT_BYTES = 100_000_000
SHORT_TEXT = 20  # bytes; the limit on cells leaves room for this much in each
# A time's format can hide the date of a whole moment. No sum of times comes near so many days.
_MOST_DAYS_IN_A_TIME = 1000
_MOST_DAYS = 3_000_000  # past the year 9999, where a spreadsheet's own durations end


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def locked(name: str) -> InputError:
    return InputError(f"{name} is locked with a password. Save a copy without one.")


class Size:
    """Refuses a sheet as soon as it is known to be too large.

    Of an xls or ods file fastexcel holds all sheets at once, so there they share the limits.
    """

    def __init__(self, book: str) -> None:
        self.book = self.place = book
        self.earlier_cells = self.lines = self.columns = self.text_bytes = 0

    def begin_sheet(self, sheet: str) -> None:
        self.place = f"{self.book}, sheet {quote(sheet)}"
        self.earlier_cells += self.lines * self.columns
        self.lines = self.columns = 0

    def reach(self, lines: int, columns: int) -> None:
        self.lines, self.columns = max(self.lines, lines), max(self.columns, columns)
        if (cells := self.earlier_cells + self.lines * self.columns) > MOST_SHEET_CELLS:
            others = f" With the sheets before it, that is {cells:,} cells."
            corner = f"{letters_of(self.columns - 1)}{self.lines}"
            raise InputError(
                f"{self.place} spans {self.lines:,} rows and {self.columns:,} columns, from A1 to "
                f"{corner}.{others if self.earlier_cells else ''} "
                f"The limit is {MOST_SHEET_CELLS:,} cells. Delete any stray cell far from the "
                "table, or save the table as CSV or Parquet."
            )

    def add_text(self, size: int) -> None:
        self.text_bytes += size
        if self.text_bytes > MOST_TEXT_BYTES:
            raise InputError(
                f"{self.place} has more than the limit of {MOST_TEXT_BYTES / 1e6:g} MB of text. "
                "Save the table as CSV or Parquet."
            )


def whole_rows(stream: IO[bytes], row_end: bytes, size: int = 1 << 20) -> Iterator[bytes]:
    """XML in pieces that never part a row."""
    held: list[bytes] = []
    for chunk in limits.chunks_of(stream, size):
        rows, end, rest = chunk.rpartition(row_end)
        if end:
            yield b"".join([*held, rows, end])
            held = []
        held.append(rest)
    yield b"".join(held)


@dataclass
class Marks:
    merges: list[tuple[int, int, int]] = field(default_factory=list)  # column, top and bottom line
    failed: set[bytes] = field(default_factory=set)  # addresses of errors and unsaved results
    # Frames with the column, line, meaning and text of cells that fastexcel would misread.
    shown: list[pl.DataFrame] = field(default_factory=list)

    def add_numbers(self, cells: pl.DataFrame, formats: Mapping[int, str]) -> None:
        """Cells with a column, line, style and number. `formats` has each style's format."""
        for (style,), group in cells.drop_nulls().group_by("style"):
            format = formats[style]
            if (meaning := meaning_of(format)) == "code":
                codes = {one: spell_code(one, format) for one in group["number"].unique()}
                text = pl.Series([codes.get(one) for one in group["number"]], dtype=pl.String)
            else:
                most = _MOST_DAYS_IN_A_TIME if meaning == "time" else _MOST_DAYS
                group = group.filter(pl.col("number").abs() < most)
                text = days_as_text(group["number"])
            self.add_shown(group.with_columns(meaning=pl.lit(meaning), text=text))

    def add_shown(self, cells: pl.DataFrame) -> None:
        places = pl.col("column", "line").cast(pl.Int32)
        self.shown.append(cells.select(places, "meaning", "text").drop_nulls())

    def with_shown(self, text: pl.DataFrame, first: int) -> tuple[pl.DataFrame, list[set[str]]]:
        """The sheet, which starts at the column `first`, and the meanings in each column."""
        columns = text.get_columns()
        meanings: list[set[str]] = [set() for _ in columns]
        for (column,), cells in pl.concat(self.shown).group_by("column") if self.shown else ():
            if 0 <= (position := column - first) < text.width:
                cells = cells.filter(pl.col("line").is_between(1, text.height))
                columns[position] = columns[position].scatter(cells["line"] - 1, cells["text"])
                meanings[position] = set(cells["meaning"].unique())
        return pl.DataFrame(columns), meanings

    def rows_of(self, cells: pl.DataFrame, lines: np.ndarray, first: int) -> pl.DataFrame:
        """These lines of the sheet, with each merged cell's value in every line that it covers."""
        sources: dict[int, np.ndarray] = {}
        for column, top, bottom in self.merges:
            if 0 <= (position := column - first) < cells.width and 0 < top < bottom:
                if position not in sources:
                    sources[position] = lines - 1
                start, end = np.searchsorted(lines, (top, bottom + 1))
                sources[position][start:end] = top - 1
        rows = cells if len(lines) == cells.height else cells[lines - 1]
        return rows.with_columns(cells.to_series(at).gather(one) for at, one in sources.items())


def days_as_text(days: pl.Series) -> pl.Series:
    """To the millisecond, as a spreadsheet keeps time."""
    return clock_text((days * 86_400_000).round().cast(pl.Int64).cast(pl.Duration("ms")))
