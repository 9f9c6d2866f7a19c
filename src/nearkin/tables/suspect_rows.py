"""The few rows of a block that may not fit the columns, found without a loop over its rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from nearkin.tables.cell_shapes import FIGURE_START, is_amount, is_figure, is_footer
from nearkin.tables.row_fit import RowFit

END_ROWS = 30  # as many as footnotes take
_END_COLUMNS = 20  # enough to show that a row is mostly blank


def is_blank(cells: pl.Series) -> np.ndarray:
    return ~cells.str.contains(r"^\s*\S").fill_null(False).to_numpy()


def rows_with_few_cells(table: pl.DataFrame, rows: np.ndarray, most: int) -> np.ndarray:
    """Those of these rows that fill at most `most` columns. Most drop out at the first few."""
    filled = np.zeros(len(rows), dtype=np.int8)
    for column in map(table.to_series, range(table.width)):
        if not len(rows):
            break
        cells = column if len(rows) == len(column) else column.gather(rows)
        # A blank cell sorts before any that begins with a visible character.
        if not cells.has_nulls() and str(cells.min()) >= "!":
            filled += 1
        else:
            is_low = (cells < "!").fill_null(True).to_numpy(writable=True)
            if is_low.sum() > cells.null_count():
                is_low[is_low] = is_blank(cells.filter(is_low))
            filled += ~is_low
        if not (is_few := filled <= most).all():
            rows, filled = rows[is_few], filled[is_few]
    return rows


class Screen:
    def __init__(self, fit: RowFit, columns: list[int]) -> None:
        """`columns` are the positions to look at."""
        self._fit = fit
        figures = [at for at in columns if fit[at].holds_figures]
        # A slide carries a word into the last figures that have text on that side of them.
        left = [at for at in figures if at + 1 in columns and at + 1 not in figures]
        right = [at for at in figures if at - 1 in columns and at - 1 not in figures]
        self._probes = sorted({*figures[:1], *left[-1:], *right[-1:]})
        # One that has lost a cell of that text carries a figure into it.
        self._text = right[-1] - 1 if right and fit[right[-1] - 1].holds_words else None

    def suspects(self, cells: pl.DataFrame, is_last: bool) -> set[int]:
        """Text is compared before it is searched, since a comparison is ten times as quick.

        In ASCII, # and - come before the point, and figures begin between $ and the colon.
        """
        fit, last, first = self._fit, self._fit.header.least - 1, cells.to_series(0)
        rows = set(_rows_where(first, first < ".", lambda c: c.str.contains(r"^\s*(?:#|---)")))
        for at in self._probes:
            column = cells.to_series(at)
            may_be_word = (column >= ":") | (column < "$")
            rows.update(_rows_where(column, may_be_word, partial(self._are_words, at)))
        if self._text is not None and cells.to_series(last).has_nulls():
            column = cells.to_series(self._text)
            may_be_figure = cells.to_series(last).is_null() & (column < ":")
            rows.update(_rows_where(column, may_be_figure, lambda c: c.str.contains(FIGURE_START)))
        # A repeated header shows as words among figures, if any such column is named by a word.
        if fit.last_name and all(is_amount(fit.header.names[at] or "0") for at in self._probes):
            names = "|".join(map(pl.escape_regex, filter(None, fit.header.names[-_END_COLUMNS:])))
            rows.update(cells.to_series(last).str.contains(rf"(?i)^\s*(?:{names})\s*$").arg_true())
        if last and fit[last].repeats and fit[last - 1].holds_words:
            # Among columns of text, a slide shows by the last column's values in the one before.
            theirs = [cell for cell in fit[last].values if fit[last - 1].values[cell] < 3]
            is_short = cells.to_series(last).is_null()
            rows.update(_rows_where(cells.to_series(last - 1), is_short, lambda c: c.is_in(theirs)))
        # Of two columns, each row to predict fills only one.
        if cells.width > 2 and not fit.are_sparse:
            rows.update(rows_with_few_cells(cells, np.arange(cells.height), 1).tolist())
        if is_last:  # Footnotes are mostly blank, or else sentences that commas have cut up.
            tail = cells[-END_ROWS:, :_END_COLUMNS].rows()
            for index, row in enumerate(tail, start=cells.height - len(tail)):
                is_prose = ": " in (row[0] or "") or (row[-1] or "").startswith(" ")
                if 2 * sum(map(bool, row)) <= len(row) + 1 or (is_prose and not self._probes):
                    rows.add(index)
            if tail and is_footer([cell or "" for cell in tail[-1]]):
                rows.add(cells.height - 1)
        return rows

    def may_be_units(self, cells: pl.DataFrame) -> bool:
        """Whether the first row lacks figures where the others have them."""
        return not any(is_figure((cells.item(0, at) or "").strip()) for at in self._probes)

    def _are_words(self, at: int, cells: pl.Series) -> pl.Series:
        usual = [cell.lower() for cell, count in self._fit[at].values.items() if count > 2]
        cell = pl.first().str.strip_chars().str.to_lowercase()
        is_word = ~cell.str.contains(FIGURE_START) & ~cell.is_in([*self._fit.gap_words, *usual])
        return cells.to_frame().select(is_word).to_series()


def _rows_where(
    column: pl.Series, may_be: pl.Series, test: Callable[[pl.Series], pl.Series]
) -> list[int]:
    if not may_be.any():
        return []
    return may_be.arg_true().filter(test(column.filter(may_be))).to_list()
