"""A table's cells as typed, and where each came from."""

import difflib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.text import fold, name_key, quote, quote_some

GIVEN_ROW = "the given row"
_WIDE_INTEGERS = (pl.UInt64, pl.Int128, pl.UInt128)


def column_of(frame: pl.DataFrame, header: str) -> pl.Series:
    """Renamed, because most methods of a series take a name such as `^a.*$` for a pattern."""
    return frame.get_column(header).alias("cell")


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames with the same headers, one below another. No cell changes to suit another's type."""
    schema = common_schema([frame.schema for frame in frames])
    return pl.concat([in_schema(frame, schema) for frame in frames])


def common_schema(schemas: Sequence[pl.Schema]) -> dict[str, Any]:
    """For each column, the type that all parts have, or else text, which can hold any cell."""
    common: dict[str, Any] = {}
    for name in schemas[0]:
        dtypes = {schema[name] for schema in schemas} - {pl.Null()} or {pl.Null()}
        are_whole = all(dtype.is_integer() and dtype not in _WIDE_INTEGERS for dtype in dtypes)
        common[name] = dtypes.pop() if len(dtypes) == 1 else pl.Int64 if are_whole else pl.String
    return common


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
    # How numbers and dates are spelled is settled by the whole source, whichever rows are in
    # hand. So a table keeps the source's first batch, a way to stream it again if there are
    # more, and a memo, shared by all its batches, of what has been settled.
    origin: "Table | None" = None
    stream: "Callable[[], Iterator[Table]] | None" = None
    settled: dict[Any, Any] = field(default_factory=dict)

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
        parts = [self.name]
        if self.lines is None:
            parts += [] if self.name == GIVEN_ROW else [f"row {self.row_numbers[row]}"]
        elif self.letters is None:
            parts.append(f"line {self.lines[row]}")
        elif column is not None:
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
        near = difflib.get_close_matches(name_key(name), self._headers, n=3)
        hint = " or ".join(quote(self._headers[key][0]) for key in near)
        raise InputError(
            f"{self.name} has no column {quote(name)}. "
            + (f"Did you mean {hint}? " if near else "")
            + f"Its columns are {quote_some(self.cells.columns, 20)}."
        )
