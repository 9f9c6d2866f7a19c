"""From the cells below a header, in a text file or a sheet, to a table's rows and columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.text import count_of, name_key, quote, quote_some
from nearkin.tables.footer import MOST_FOOTER_ROWS, find_footer
from nearkin.tables.header import Header


def is_blank(cells: pl.Series) -> np.ndarray:
    return ~cells.str.contains(r"^\s*\S").fill_null(False).to_numpy()


@dataclass(frozen=True)
class RawRows:
    """Text cells by position, with each row's line and the number of cells that it had."""

    cells: pl.DataFrame
    lines: np.ndarray
    widths: np.ndarray

    @classmethod
    def joined(cls, grids: Sequence["RawRows"]) -> "RawRows":
        return cls(
            pl.concat([grid.cells for grid in grids], rechunk=False),
            np.concatenate([grid.lines for grid in grids]),
            np.concatenate([grid.widths for grid in grids]),
        )

    def where(self, keep: np.ndarray) -> "RawRows":
        if keep.all():
            return self
        return RawRows(self.cells.filter(keep), self.lines[keep], self.widths[keep])

    def without_empty_rows(self) -> "RawRows":
        # A row that lost cells to the parser is kept, to be refused.
        empty = self.widths <= self.cells.width
        for column in self.cells:
            if not empty.any():
                break
            empty[empty] = is_blank(column if empty.all() else column.filter(empty))
        return self.where(~empty)

    def without_footer(self, header: Header, place: str) -> "RawRows":
        widths, lines = (part[-MOST_FOOTER_ROWS:].tolist() for part in (self.widths, self.lines))
        footer = find_footer(self.cells, widths, lines, _least_width(header))
        end = len(self.lines) - len(footer)
        if remarks := [text for text in footer if text.strip("`+-=| ")]:
            left_out = f"{count_of(len(remarks), 'row')} below the table ({quote_some(remarks, 2)})"
            note("footer", f"{place} {self.lines[end]}: left out {left_out}.", place, (), remarks)
        return RawRows(self.cells.head(end), self.lines[:end], self.widths[:end])

    def check_widths(self, header: Header, place: str, delimiter: str) -> None:
        is_odd = has_odd_width(self.widths, header)
        for spare in self.cells.get_columns()[len(header.names) :]:
            is_odd |= ~is_blank(spare)
        if not is_odd.any():
            return
        row = int(is_odd.argmax())
        width, expected = int(self.widths[row]), len(header.names)
        start = delimiter.join(cell or "" for cell in self.cells.row(row)[:width])
        fix = (
            f"Put quotes around any cell that holds {quote(delimiter)}"
            if width > expected
            else f"Add a {quote(delimiter)} for each empty cell"
        )
        raise InputError(
            f"{place} {self.lines[row]} has {count_of(width, 'cell')} where the table has "
            f"{count_of(expected, 'column')}: {quote(start)}. {fix}, or pass "
            f"{Option('delimiter')} if another character separates the cells."
        )


def _least_width(header: Header) -> int:
    """A row need not have the empty cells that follow the last name."""
    named = [position for position, name in enumerate(header.names, start=1) if name]
    return named[-1] if named else header.width


def has_odd_width(widths: np.ndarray, header: Header) -> np.ndarray:
    return (widths < _least_width(header)) | (widths > header.width)


def name_columns(header: Header, grids: Iterable[RawRows]) -> dict[int, str]:
    """The name for each position that has a name or any content. Grids are read only if needed."""
    empty = {position for position, name in enumerate(header.names) if not name}
    for grid in grids if empty else ():
        empty = {position for position in empty if is_blank(grid.cells.to_series(position)).all()}
        if not empty:
            break
    stem = "unnamed" if any(header.names) else "column"
    taken = set(map(name_key, header.names))
    names: dict[int, str] = {}
    for position, name in enumerate(header.names):
        if position not in empty:
            made_up = f"{stem}_{len(names) + 1}"
            while name_key(made_up) in taken:
                made_up += "b"
            names[position] = name or made_up
    return names
