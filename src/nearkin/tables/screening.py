"""The few rows of a block that may not fit the columns, found without a loop over its rows."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from nearkin.tables.row_fit import FIGURE_START, RowFit, is_amount

END_ROWS = 30  # as many as footnotes take
_END_COLUMNS = 20  # enough to show that a row is mostly blank


def is_blank(cells: pl.Series) -> np.ndarray:
    return ~cells.str.contains(r"^\s*\S").fill_null(False).to_numpy()


def rows_with_few_cells(columns: Iterable[pl.Series], rows: np.ndarray, most: int) -> np.ndarray:
    """Those of these rows that fill at most `most` columns. Most drop out at the first few."""
    filled = np.zeros(len(rows), dtype=np.int8)
    for column in columns:
        if not len(rows):
            break
        cells = column if len(rows) == len(column) else column.gather(rows)
        # A blank cell sorts before any that begins with a visible character.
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

    def suspects(self, cells: pl.DataFrame, is_last: bool) -> set[int]:
        fit, last = self._fit, self._fit.header.least - 1
        tests = [cells.to_series(0).str.contains(r"^\s*(?:#|---|```|(?i:source|note)s? ?:)")]
        if fit.last_name and all(is_amount(fit.header.names[at] or "0") for at in self._probes):
            names = "|".join(map(pl.escape_regex, filter(None, fit.header.names)))
            tests.append(cells.to_series(last).str.contains(rf"(?i)^\s*(?:{names})\s*$"))
        if last and fit[last].repeats and fit[last - 1].holds_words:
            theirs = [cell for cell in fit[last].values if fit[last - 1].values[cell] < 3]
            tests.append(cells.to_series(last - 1).is_in(theirs))
        rows = {row for test in tests if test.any() for row in test.arg_true()}
        for at in self._probes:
            rows.update(self._words_in(cells.to_series(at), at))
        if not fit.are_sparse:
            rows.update(rows_with_few_cells(cells, np.arange(cells.height), 1).tolist())
        if is_last:
            end = np.arange(max(0, cells.height - END_ROWS), cells.height)
            tail = zip(end.tolist(), cells[-END_ROWS:, :_END_COLUMNS].rows(), strict=True)
            rows.update(n for n, row in tail if 2 * sum(map(bool, row)) <= len(row) + 1)
        return rows

    def _words_in(self, column: pl.Series, at: int) -> list[int]:
        is_word = column.str.contains(FIGURE_START).not_()
        if not is_word.any():
            return []
        words = column.filter(is_word).str.strip_chars().str.to_lowercase()
        usual = [cell.lower() for cell, count in self._fit[at].values.items() if count > 2]
        return is_word.arg_true().filter(~words.is_in([*self._fit.gap_words, *usual])).to_list()
