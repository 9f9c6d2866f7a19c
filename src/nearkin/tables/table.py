"""A table's cells as typed, and where each came from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.text import fold, name_key, quote, quote_some
from nearkin.tables.clock import clock_text
from nearkin.tables.value_labels import Labels, as_codes

GIVEN_ROW = "the given row"
_WIDE_INTEGERS = (pl.UInt64, pl.Int128, pl.UInt128)
LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
_SURE_COMMA = r"[0-9],(?:[0-9]{1,2}|[0-9]{4,})(?:$|[^0-9,.])"  # not one between thousands


def column_of(frame: pl.DataFrame, header: str) -> pl.Series:
    """Renamed, because most methods of a series take a name such as `^a.*$` for a pattern."""
    return frame.get_column(header).alias("cell")


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration:
        return clock_text(column)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def unmistakable(number: str) -> str:
    """A stored number's text, with a zero more if its point might be taken to mark thousands."""
    return number + "0" if re.match(LIKE_THOUSANDS, number) else number


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames with the same headers, one below another. No cell changes to suit another's type."""
    schema = common_schema([frame.schema for frame in frames])
    return pl.concat([in_schema(frame, schema) for frame in frames])


def common_schema(schemas: Sequence[pl.Schema]) -> dict[str, Any]:
    return {name: common_type({schema[name] for schema in schemas}) for name in schemas[0]}


def common_type(given: set[Any]) -> Any:
    """The type that all parts have, or else text, which can hold any cell."""
    dtypes = given - {pl.Null()} or {pl.Null()}
    are_whole = all(dtype.is_integer() and dtype not in _WIDE_INTEGERS for dtype in dtypes)
    return dtypes.pop() if len(dtypes) == 1 else pl.Int64 if are_whole else pl.String


def in_schema(frame: pl.DataFrame, schema: Mapping[str, Any]) -> pl.DataFrame:
    if frame.schema == schema:
        return frame
    columns = {name: column_of(frame, name) for name in schema}
    return pl.DataFrame(
        {
            name: as_text(column) if schema[name] == pl.String else column.cast(schema[name])
            for name, column in columns.items()
        }
    )


def with_headers(cells: pl.DataFrame, headers: list[str], name: str) -> pl.DataFrame:
    """A part's cells under the first part's headers, which it may order or spell otherwise."""
    if cells.columns == headers:
        return cells
    if set(cells.columns) == set(headers):
        return pl.DataFrame([cells[header] for header in headers])
    own = {name_key(header): header for header in cells.columns}
    wanted = {name_key(header): header for header in headers}
    if own.keys() != wanted.keys() or not len(own) == cells.width == len(headers):
        odd = [(own | wanted)[key] for key in sorted(own.keys() ^ wanted.keys())]
        raise InputError(
            f"{name} and the first part differ in their columns: {quote_some(odd or headers)}. "
            "Give every part the same ones, or pick the parts with a pattern such as 'weeks/*.csv'."
        )
    return pl.DataFrame([cells[own[key]].alias(header) for key, header in wanted.items()])


def _no_parts(key: Any, find: "Callable[[Table], Any]") -> list[Any]:
    return []


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of a file or frame: all of them, a batch, or a selection made with `take`."""

    name: str
    cells: pl.DataFrame
    row_numbers: np.ndarray
    # Each row's line in a text file or row in a sheet, and each header's letters in a sheet.
    lines: np.ndarray | None = None
    letters: Mapping[str, str] | None = None
    # Columns of numbers that a frame declares to be categories.
    categorical: frozenset[str] = frozenset()
    # The names of a column's codes. Its cells are these names if it is text, and else the codes.
    value_labels: Mapping[str, Labels] = field(default_factory=dict)
    # How numbers and dates are spelled is settled by the whole source, whichever rows are in
    # hand. So a table keeps the source's first batch, a way to stream it again if there are
    # more, and a memo, shared by all its batches, of what has been settled.
    origin: "Table | None" = None
    stream: "Callable[[], Iterator[Table]] | None" = None
    settled: dict[Any, Any] = field(default_factory=dict)
    # What a part of a list leaves open, the other parts may settle. `survey(key, find)` gives what
    # `find` says of the first batch of each part, and works that out once for each key.
    survey: "Callable[[Any, Callable[[Table], Any]], list[Any]]" = _no_parts
    # If several parts were joined into this table: the rows before each, and its places.
    pieces: "tuple[tuple[int, Table], ...]" = ()

    def __len__(self) -> int:
        return self.cells.height

    def column(self, header: str) -> pl.Series:
        return column_of(self.cells, header)

    @property
    def first_batch(self) -> "Table":
        return self if self.origin is None else self.origin

    def all_batches(self) -> Iterator["Table"]:
        """Every row of the source that these rows came from."""
        return iter([self.first_batch]) if self.stream is None else self.stream()

    def take(self, indices: npt.ArrayLike) -> "Table":
        """These rows, which keep their numbers and places."""
        rows = np.asarray(indices, dtype=np.int64)
        is_run = len(rows) > 0 and rows[0] >= 0 and bool((np.diff(rows) == 1).all())
        return replace(
            self,
            cells=self.cells.slice(int(rows[0]), len(rows)) if is_run else self.cells[rows],
            row_numbers=self.row_numbers[rows],
            lines=None if self.lines is None else self.lines[rows],
            origin=self.first_batch,
        )

    def place(self, row: int, column: str | None = None) -> str:
        """Where the row at this position is, as an editor counts."""
        if self.pieces:
            position = int(self.row_numbers[row]) - 1
            found = bisect_right(self.pieces, position, key=lambda piece: piece[0])
            before, piece = self.pieces[found - 1]
            return piece.place(position - before, column and piece.match(column))
        parts = [self.name]
        if self.lines is None:
            parts += [] if self.name == GIVEN_ROW else [f"row {self.row_numbers[row]}"]
        elif self.letters is None:
            parts.append(f"line {self.lines[row]}")
        elif column is not None and column in self.letters:
            parts.append(f"cell {self.letters[column]}{self.lines[row]}")
        else:
            parts.append(f"row {self.lines[row]}")
        return ", ".join(parts if column is None else [*parts, f"column {quote(column)}"])

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.cells.columns:
            headers.setdefault(name_key(header), []).append(header)
        return headers

    def match(self, name: str, others: Container[str] = ()) -> str | None:
        """The header that is `name` apart from case and spacing, and is none of the `others`."""
        alike = self._headers.get(name_key(name), [])
        return min(
            (header for header in alike if header == name or header not in others),
            key=lambda header: (header != name, fold(header) != fold(name), header),
            default=None,
        )

    def find(self, name: str) -> str:
        """As `match`, but a missing column is refused."""
        header = self.match(name)
        if header is not None:
            return header
        from difflib import get_close_matches

        near = get_close_matches(name_key(name), self._headers, n=3)
        hint = " or ".join(quote(self._headers[key][0]) for key in near)
        raise InputError(
            f"{self.name} has no column {quote(name)}. "
            + (f"Did you mean {hint}? " if near else "")
            + f"Its columns are {quote_some(self.cells.columns, 20)}."
        )


def joined(tables: Sequence[Table], name: str, decimal: str | None = None) -> Table:
    """One table of several, with its rows numbered from 1. Each row keeps its place."""
    tables = [table for table in tables if len(table)] or tables[:1]
    frames = [with_headers(table.cells, tables[0].cells.columns, table.name) for table in tables]
    columns, labels = {}, dict[str, Labels]()
    for header in frames[0].columns:
        own = [t.value_labels.get(t.find(header), {}) if t.value_labels else {} for t in tables]
        parts = [column_of(frame, header) for frame in frames]
        if any(own):
            labels[header] = {code: label for part in own for code, label in part.items()}
            parts = _coded_alike(parts, own)
        columns[header] = _one_column(parts, decimal)
    cells = pl.DataFrame(columns)
    starts = accumulate(map(len, tables), initial=0)
    places = (replace(table, cells=table.cells.clear()) for table in tables)
    pieces = tuple(zip(starts, places, strict=False))
    return Table(name, cells, np.arange(1, cells.height + 1), value_labels=labels, pieces=pieces)


def _coded_alike(parts: list[pl.Series], labels: list[Labels]) -> list[pl.Series]:
    """Where one part has shown a column to be a scale, the others give their codes too."""
    if not any(part.dtype.is_numeric() and part.count() for part in parts):
        return parts
    pairs = zip(parts, labels, strict=True)
    return [as_codes(part, own) if own and part.dtype == pl.String else part for part, own in pairs]


def _one_column(parts: list[pl.Series], decimal: str | None) -> pl.Series:
    """Stored fractions that have to join text are spelt as that text is, and unmistakably."""
    dtype = common_type({part.dtype for part in parts})
    if dtype != pl.String:
        return pl.concat([part.cast(dtype) for part in parts])
    are_stored = [part.dtype.is_float() or part.dtype.is_decimal() for part in parts]
    texts = (part for part in parts if part.dtype == pl.String and any(are_stored))
    mark = decimal or ("," if any(text.str.contains(_SURE_COMMA).any() for text in texts) else ".")
    spelt = list(map(as_text, parts))
    for at in np.flatnonzero(are_stored):
        padded = spelt[at].str.replace(LIKE_THOUSANDS, "${0}0")
        spelt[at] = padded.str.replace(".", mark, literal=True)
    return pl.concat(spelt)
