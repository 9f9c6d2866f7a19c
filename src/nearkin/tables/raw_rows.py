"""From the cells below a header, in a text file or a sheet, to a table's rows and columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearkin.core.reading import Reading
from nearkin.core.text import name_key
from nearkin.tables.header import Header
from nearkin.tables.left_out import LeftOut
from nearkin.tables.row_fit import RowFit, Verdict
from nearkin.tables.suspect_rows import END_ROWS, Screen, is_blank, rows_with_few_cells
from nearkin.tables.totals import Totals

# What the columns hold is learned from the first rows. The limit on cells keeps that to about a
# millisecond, and the fewest rows still outnumber the slips among them.
_MOST_PROFILE_ROWS, _LEAST_PROFILE_ROWS, _PROFILE_CELLS = 200, 8, 2000
_EDGE_COLUMNS = 32  # at each side of a wide table, where labels and slides show


@dataclass(frozen=True)
class RawRows:
    """Text cells by position, with each row's line and the number of cells that it had."""

    cells: pl.DataFrame
    lines: np.ndarray
    widths: np.ndarray
    # By line, the text of each row with too many or too few cells, and what parts them.
    ragged: Mapping[int, str] = field(default_factory=dict)
    delimiter: str = " "

    @classmethod
    def joined(cls, grids: Sequence["RawRows"]) -> "RawRows":
        if len(grids) == 1:
            return grids[0]
        return cls(
            pl.concat([grid.cells for grid in grids], rechunk=False),
            np.concatenate([grid.lines for grid in grids]),
            np.concatenate([grid.widths for grid in grids]),
            {line: text for grid in grids for line, text in grid.ragged.items()},
            grids[0].delimiter,
        )

    def where(self, keep: np.ndarray) -> "RawRows":
        if keep.all():
            return self
        cells = self.cells.filter(keep)
        return replace(self, cells=cells, lines=self.lines[keep], widths=self.widths[keep])

    def without_empty_rows(self) -> "RawRows":
        keep = np.ones(len(self.lines), dtype=bool)
        # A row that lost cells to the parser is kept, to be refused.
        whole = np.flatnonzero(self.widths <= self.cells.width)
        keep[rows_with_few_cells(self.cells, whole, 0)] = False
        return self.where(keep)

    def fitting(self, header: Header, place: str, reading: Reading) -> "RawRows":
        """As `fitting_rows`, for a table that is held whole."""
        [grid] = fitting_rows(lambda: iter([self]), header, place, reading)
        return grid

    def row(self, index: int) -> list[str]:
        return [cell.strip() if cell else "" for cell in self.cells.row(index)]

    def is_ragged(self, header: Header) -> np.ndarray:
        is_odd = header.is_ragged(self.widths)
        for spare in range(len(header.names), self.cells.width):
            is_odd |= ~is_blank(self.cells.to_series(spare))
        return is_odd


def fitting_rows(
    grids: Callable[[], Iterator[RawRows]],
    header: Header,
    place: str,
    reading: Reading,
    *,
    streamed: bool = False,
) -> Iterator[RawRows]:
    """The grids without what is no row of the table. That is noted, or else refused, at the end.

    `grids` gives them from the start each time. It is called again only if a total is suspected.
    """
    left_out = LeftOut(header, place, reading["skip_bad_rows"])
    judge, total_lines = None, None
    for grid, is_last in _regrouped(grids()):
        judge = judge or _Judge(grid, header, reading)
        verdicts = judge.verdicts(grid, is_last)
        if total_lines is None and (
            judge.totals.bare or judge.totals.suspects(grid.cells, is_last)
        ):
            again = ((one.cells, one.lines, last) for one, last in _regrouped(grids()))
            total_lines = np.array(list(judge.totals.lines(again)), dtype=np.int64)
        if total_lines is not None:
            totals = np.flatnonzero(np.isin(grid.lines, total_lines))
            verdicts |= dict.fromkeys(totals.tolist(), "total")
        keep = np.ones(len(grid.lines), dtype=bool)
        # Rows to predict are streamed or marked, and each of them must get its answer.
        may_drop = not streamed and judge.is_large
        for index, verdict in sorted(verdicts.items()):
            keep[index], line, row = False, int(grid.lines[index]), grid.row(index)
            text = grid.ragged.get(line) or grid.delimiter.join(row).strip(grid.delimiter)
            left_out.add(verdict, line, text, int(grid.widths[index]), may_drop and "?" not in row)
        if is_last or left_out.is_full:
            left_out.tell(grid.delimiter, judge.rows)
        if not left_out.is_refused:
            yield grid.where(keep)


def _regrouped(grids: Iterator[RawRows]) -> Iterator[tuple[RawRows, bool]]:
    """Each grid and whether it is the last. None is too short to hold the first or last rows."""
    waiting = next(grids)
    for grid in grids:
        if len(waiting.lines) >= _MOST_PROFILE_ROWS and len(grid.lines) > END_ROWS:
            yield waiting, False
            waiting = grid
        else:
            waiting = RawRows.joined([waiting, grid])
    yield waiting, True


class _Judge:
    """Takes the grids of one table in order."""

    def __init__(self, first: RawRows, header: Header, reading: Reading) -> None:
        width = header.width
        count = min(max(_PROFILE_CELLS // width, _LEAST_PROFILE_ROWS), _MOST_PROFILE_ROWS)
        top = np.flatnonzero(~first.is_ragged(header))[:count]
        rows = list(map(first.row, top.tolist()))
        self._header, self._fit = header, RowFit(header, rows, reading["missing"])
        edges = [at for at in range(width) if min(at, width - 1 - at) < _EDGE_COLUMNS]
        self._screen = Screen(self._fit, edges)
        self.totals = Totals(self._fit, [] if header.is_declared else edges, first.cells)
        # An empty line sets a row apart only if the rows are not all spaced so.
        self._is_spaced = 2 * (np.diff(first.lines[top]) > 1).sum() > len(rows)
        self.is_large = len(first.lines) >= LeftOut.LARGE_TABLE
        self.rows = 0

    def verdicts(self, grid: RawRows, is_last: bool) -> dict[int, Verdict]:
        """By index, for the rows that do not fit."""
        count, is_ragged = len(grid.lines), grid.is_ragged(self._header)
        suspects = self._screen.suspects(grid.cells, is_last)
        suspects.update(np.flatnonzero(is_ragged).tolist())
        found: dict[int, Verdict] = {} if self.rows else {-1: "header"}  # above the first row
        if found and count and self._screen.may_be_units(grid.cells):
            suspects.add(0)
        waiting = sorted(suspects, reverse=True)
        while waiting:
            index = waiting.pop()
            verdict = self._verdict(grid, index, is_ragged[index], found.get(index - 1))
            if verdict != "row":
                found[index] = verdict
            if verdict in ("header", "units") and index + 1 < count and index + 1 not in suspects:
                waiting.append(index + 1)
        # A title above a repeated header, or the first lines of a remark, would pass alone.
        for start in [index for index, kind in found.items() if kind in ("header", "remark")]:
            for index in range(start - 1, -1, -1):
                is_open = found.get(index, "ragged") == "ragged"
                if not (is_open and self._fit.may_head(grid.row(index), found[start])):
                    break
                found[index] = "remark"
        found.pop(-1, None)
        if is_last:  # Most of a table is never its summary.
            upwards = range(count - 1, max(count - END_ROWS, count // 2), -1)
            last = [index for index in upwards if found.get(index, "total") == "total"]
            found |= dict.fromkeys(last[: self._fit.count_statistics(map(grid.row, last))], "total")
        self.rows += count
        return found

    def _verdict(
        self, grid: RawRows, index: int, is_ragged: bool, above: Verdict | None
    ) -> Verdict:
        fit, header = self._fit, self._header
        row, line, width = grid.row(index), int(grid.lines[index]), int(grid.widths[index])
        if width > header.width:
            extra = grid.ragged[line].split(grid.delimiter)[header.width - width :]
            is_spare = not "".join([*extra, *row[len(header.names) :]]).strip(' "')
            is_ragged = not (is_spare and fit.only_ends_in_delimiters(row))
        if not width:
            return "ragged"
        follows_gap = index > 0 and line > grid.lines[index - 1] + 1 and not self._is_spaced
        under_header, apart = above in ("header", "units"), bool(follows_gap or above == "remark")
        verdict = fit.verdict(row, is_ragged, under_header=under_header, apart=apart)
        return "remark" if verdict == "row" and fit.is_sentence(grid.cells.row(index)) else verdict


def name_columns(header: Header, grids: Iterable[RawRows]) -> dict[int, str]:
    """The name for each position that has a name or any content. Grids are read only if needed."""
    if all(header.names):
        return dict(enumerate(header.names))
    empty = {position for position, name in enumerate(header.names) if not name}
    for grid in grids:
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
