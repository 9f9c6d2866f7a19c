"""Totals and subtotals. A word only makes a row a suspect; its figures must prove it."""

import itertools
import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.core.patterns import regex
from nearkin.core.text import fold
from nearkin.tables.bare_totals import EXACT, LONG_FIGURE, TOP_COLUMNS, TOP_ROWS, BareTotals
from nearkin.tables.cell_shapes import word_count
from nearkin.tables.row_fit import LABEL_STEMS, MEAN_WORDS, TOTAL_LABEL, RowFit

_MOST_COLUMNS = 24  # of figures; more would add time and no proof
_MOST_GROUPS = 200  # that a subtotal of subtotals can span
_MOST_FAILURES = 100  # A label that fails so often, and never adds up, is an ordinary value.
_ROUNDING = 0.005  # A labelled total may be off by this share, as the sum of rounded figures is.
_FEW_CELLS = 256  # Python searches so many sooner than Polars can be called.
_PROOF = 8  # No real row is, by chance, the sum of so many cells.
_MOST_LABEL_WORDS = 6  # a longer cell is a sentence that happens to have such a word
_STALE = 0.2  # a typed total's share by which rows added since may have left it behind
_TRIAL_ROWS = 16  # enough to tell whether rows that lack a cell are large
_NUMBER = regex(r"\s*[-−(]?[^\d\s.,]{0,3}\s?([\d.,'’\s]{0,40}\d)\D{0,9}")


@dataclass(frozen=True)
class _Suspect:
    line: int
    label: str  # after its column's position; empty if it has none
    # By column: the figures, their sizes, whether each is there and whether it is not zero.
    own: np.ndarray
    above: np.ndarray  # the same, summed over all the rows above


class Totals:
    def __init__(self, fit: RowFit, columns: list[int], first: pl.DataFrame) -> None:
        """`columns` are the positions to look at, and `first` is the first block's cells."""
        # The third row's number is the sum of those above it, which proves nothing.
        figures = (at for at in columns if fit[at].holds_figures and not fit[at].counts_rows)
        self._marks = {
            at: _decimal_mark(fit[at].values) for at in itertools.islice(figures, _MOST_COLUMNS)
        }
        texts = [at for at in columns if fit[at].values and not fit[at].holds_figures]
        # A label stands in the first column, among the first text, or just before the figures.
        beside = [at for at in texts if at + 1 in self._marks]
        groups = [at for at in columns[:1] if fit[at].repeats]
        self._labels = sorted({*groups, *texts[:3], *beside[:1]})
        self._blanks = [at for at in {*columns[:1], *self._labels} if fit.share_filled(at) > 0.5]
        self._repeats = {at for at in self._labels if fit[at].repeats}
        longest = sorted(self._marks, key=lambda at: -max(map(len, fit[at].values)))[:TOP_COLUMNS]
        tops = {at: _parsed(first.to_series(at).head(TOP_ROWS), self._marks[at]) for at in longest}
        self.bare = BareTotals(tops)

    def suspects(self, cells: pl.DataFrame, is_last: bool) -> dict[int, str]:
        """The rows to check, each with its label. Quick, since most tables have none."""
        if not self._marks or not cells.height:
            return {}
        bare = [np.array([cells.height - 1])] if is_last else []
        for column in map(cells.to_series, self._blanks):
            bare += [column.is_null().arg_true().to_numpy()] if column.has_nulls() else []
        # Where most rows that lack a cell are no larger than their neighbours, it is just a gap.
        found = {int(row): "" for rows in bare if self._are_large(cells, rows) for row in rows}
        for at in reversed(self._labels):
            column = cells.to_series(at)
            if _may_have_label(column, at in self._repeats):
                is_labelled = column.str.contains(TOTAL_LABEL)
                labels = map(fold, column.filter(is_labelled))
                for row, label in zip(is_labelled.arg_true(), labels, strict=True):
                    if word_count(label) <= _MOST_LABEL_WORDS:
                        found[row] = f"{at} {label}"  # Average may be a grade in another column.
        return found

    @np.errstate(over="ignore", invalid="ignore")  # a sum that overflows proves no total
    def lines(self, blocks: Iterable[tuple[pl.DataFrame, np.ndarray, bool]]) -> set[int]:
        """The lines of all totals, given each block's cells, its lines and whether it is last."""
        suspects: list[_Suspect] = []
        above, top_line = np.zeros((4, len(self._marks))), None
        for number, (cells, lines, is_last) in enumerate(blocks):
            columns = {at: _parsed(cells.to_series(at), mark) for at, mark in self._marks.items()}
            figures = np.column_stack(list(columns.values()))
            values = np.nan_to_num(figures, posinf=0, neginf=0)
            own = np.stack([values, np.abs(values), np.isfinite(figures), values != 0], axis=1)
            bare, done = self.bare.suspects(columns, is_first=not number), 0
            if self.bare.begins_table and not number:
                top_line = int(lines[0])
            labels = dict.fromkeys(bare, "") | self.suspects(cells, is_last)
            for row, label in sorted(labels.items()):
                above, done = above + own[done:row].sum(axis=0), row
                if "?" not in (cell.strip() for cell in cells.row(row) if cell):
                    suspects.append(_Suspect(int(lines[row]), label, own[row].copy(), above))
            above = above + own[done:].sum(axis=0)
        found = _proven(suspects, set())
        # A total may also stand above its rows.
        below = [
            _Suspect(one.line, one.label, one.own, above - one.above - one.own)
            for one in reversed(suspects)
            if one.label or one.line in found or one.line == top_line
        ]
        return found | _proven(below, found)

    def _are_large(self, cells: pl.DataFrame, rows: np.ndarray) -> bool:
        """Whether in most of these rows most figures reach the sum of the two rows above."""
        large = []
        for row in rows[:_TRIAL_ROWS].tolist():
            near = [cells.row(max(row - back, 0)) for back in range(3)]
            sizes = np.abs(
                [[_number(one[at] or "", mark) for one in near] for at, mark in self._marks.items()]
            )
            own, above = sizes[:, 0], np.nansum(sizes[:, 1:], axis=1) * (1 - _ROUNDING)
            large.append(2 * ((own >= above) & (own > 0)).sum() > (own > 0).sum())
        return 2 * sum(large) >= len(large)


def _may_have_label(column: pl.Series, repeats: bool) -> bool:
    """Plain words are looked for first, which is twice as quick as the pattern."""
    if len(column) > _FEW_CELLS and not repeats:
        return column.str.contains_any(LABEL_STEMS, ascii_case_insensitive=True).any()
    cells = column.unique() if len(column) > _FEW_CELLS else column
    text = "\n".join(filter(None, cells.to_list())).lower()
    return any(stem in text for stem in LABEL_STEMS)


def _parsed(column: pl.Series, mark: str) -> np.ndarray:
    if mark == ".":
        values = column.cast(pl.Float64, strict=False).to_numpy(writable=True)
    else:
        values = np.full(len(column), np.nan)
    left = np.flatnonzero(np.isnan(values) & column.is_not_null().to_numpy())
    values[left] = [_number(cell, mark) for cell in column.gather(left)]
    return values


def _decimal_mark(cells: Iterable[str]) -> str:
    text = " ".join(cells)
    if "," in text:
        return "," if re.search(r",(?!\d{3}\b|\d\d,)\d", text) else "."
    return "," if "." in text and not re.search(r"\.(?!\d{3}\b)\d|\b0\.", text) else "."


def _number(cell: str, mark: str) -> float:
    """A figure's value: rough, but alike for a total and its rows. NaN if it is no figure."""
    if not (number := _NUMBER.fullmatch(cell)):
        return math.nan
    whole, _, decimals = number[1].rpartition(mark) if mark in number[1] else (number[1], "", "")
    value = float(re.sub(r"\D", "", whole) + "." + re.sub(r"\D", "", decimals))
    return -value if re.search(r"^\D*[-−(]|-\s*$", cell) else value


def _proven(suspects: list[_Suspect], known: set[int]) -> set[int]:
    """The lines of those that sum the rows since an earlier suspect, or since the start."""
    tried: Counter[str] = Counter()
    proofs: dict[str, dict[int, float]] = defaultdict(dict)
    starts: deque[np.ndarray] = deque(maxlen=_MOST_GROUPS)
    removed: np.ndarray | float = 0.0
    for one in suspects:
        tried[one.label] += 1
        if tried[one.label] > _MOST_FAILURES and not proofs[one.label] and one is not suspects[-1]:
            continue
        here = one.above - removed
        # A careless grand total counts the subtotals too.
        runs = np.concatenate([[one.above], here - np.array([0 * here, *starts])])
        proof = 0 if one.line in known else _proof(one, runs)
        if proof:
            proofs[one.label][one.line] = proof
        if proof or one.line in known:
            removed = removed + one.own
        starts.append(one.above + one.own - removed)
    found = set()
    has_groups = any(max(lines.values(), default=0) > 1 for label, lines in proofs.items() if label)
    for label, lines in proofs.items():
        # Small figures add up by chance, but not for most of the rows that bear one label.
        is_usual = 2 * len(lines) > tried[label]
        is_shown = has_groups if label else sum(lines.values()) >= _PROOF
        found |= {n for n, proof in lines.items() if proof >= _PROOF or (is_usual and is_shown)}
    return found


def _proof(one: _Suspect, runs: np.ndarray) -> float:
    """How many cells the suspect sums in the run that suits it best.

    A copy of one row gives 1, and a mean or a stale total 2, so that neither is proof alone.
    """
    stated, _, _, is_stated = one.own
    sums, sizes, counts, nonzero = (runs[:, part][:, is_stated > 0] for part in range(4))
    if not (stated := stated[is_stated > 0]).size:
        return 0
    with np.errstate(all="ignore"):
        miss = np.abs(sums / stated - 1)
        means = sums / counts
        # Figures that cancel out prove little, so the sum is counted in cells of the usual size.
        worth = np.nan_to_num(np.minimum(np.abs(stated) * nonzero / sizes, nonzero)).round(1)
        is_mean = (counts > 1) & np.any([means.round(d) == stated for d in range(7)], axis=0)
    is_exact, rows = miss < EXACT, counts.max(axis=1)
    is_sum = miss < _ROUNDING if one.label else is_exact
    is_most = 2 * (is_sum | is_mean | (counts == stated)).sum(axis=1) > len(stated)
    cells = (worth * is_sum).sum(axis=1)
    if not one.label:
        # In 1, 2, 3 the third row is the sum of the others, so a short run is half a proof at most.
        return float(np.max(np.where(rows > 3, cells, cells.clip(max=_PROOF / 2)) * is_most))
    if re.search(MEAN_WORDS, one.label):
        # Below Good and Poor, Average is one more grade, and a round figure is easily the mean.
        is_precise = (stated % 1 != 0).any() or len(stated) > 1
        return float(2 * np.any(is_precise & is_mean.all(axis=1) & (counts.sum(axis=1) > 3)))
    # One long figure is proof enough, and so is a total that has gone a little out of date.
    is_most |= (is_exact & (np.abs(stated) >= LONG_FIGURE) & (worth > 1)).any(axis=1)
    is_stale = ((miss < _STALE) & (worth >= _PROOF * (1 - _STALE))).all(axis=1)
    proof = np.where(rows > 1, cells * is_most, is_exact.all(axis=1))
    return float(max(proof.max(), 2 * is_stale.any()))
