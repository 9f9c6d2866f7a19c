"""A table's cells as typed, and where each came from."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import numpy.typing as npt
import polars as pl

from nearkin.errors import InputError


def fold(text: str) -> str:
    """One form for texts that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """One form for the headers that are the same column."""
    return fold(name).replace(" ", "").replace("_", "")


def quote(text: object) -> str:
    """A user's text for a message: short, and with no character that a terminal would obey."""
    shown = str(text)
    if len(shown) > 60:
        shown = shown[:57] + "..."
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def quote_some(texts: Iterable[object], most: int = 8) -> str:
    listed = list(texts)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quote, listed[:most])) + more


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    cells: pl.DataFrame
    row_numbers: np.ndarray
    lines: np.ndarray | None = None

    def __len__(self) -> int:
        return self.cells.height

    def take(self, indices: npt.ArrayLike) -> "Table":
        """These rows, which keep their numbers and places."""
        rows = np.asarray(indices, dtype=np.int64)
        lines = None if self.lines is None else self.lines[rows]
        return replace(
            self, cells=self.cells[rows], row_numbers=self.row_numbers[rows], lines=lines
        )

    def place(self, row: int, column: str | None = None) -> str:
        """Where the row at this position is, as an editor counts."""
        where = f"row {self.row_numbers[row]}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {where}" + ("" if column is None else f", column {quote(column)}")

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.cells.columns:
            headers.setdefault(name_key(header), []).append(header)
        return headers

    def match(self, name: str) -> str | None:
        """The header that is `name` apart from case and spacing, if there is one."""
        headers = self._headers.get(name_key(name), [])
        return name if name in headers else next(iter(headers), None)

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
