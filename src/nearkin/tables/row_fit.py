"""Whether a row fits the table's columns, judged by what the first rows hold."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from nearkin.core.patterns import regex
from nearkin.core.text import GAP_WORDS, fold
from nearkin.tables.cell_shapes import (
    REMARK_START,
    Profile,
    Row,
    is_amount,
    is_figure,
    is_footer,
    is_rule,
    is_scale,
    is_unit,
    word_count,
)
from nearkin.tables.header import Header

Verdict = Literal[
    "row", "rule", "header", "units", "remark", "total", "slid", "reordered", "ragged"
]

MEAN_WORDS = "average|avg|mean"
_SUM_WORDS = "(?:sub|grand)?totals?|sum|(?:zwischen)?summe|(?:ins)?gesamt|totale|totaal|all|overall"
TOTAL_LABEL = rf"(?i)\b(?:{_SUM_WORDS}|{MEAN_WORDS})\b"
LABEL_STEMS = ["total", "totaal", "sum", "gesamt", "all", *MEAN_WORDS.split("|")]  # one is in each
_SPREAD_WORDS = r"min|max|minimum|maximum|median|count|sd|std?\.? ?dev\.?|std|standard deviation"
_STATISTIC = regex(rf"{TOTAL_LABEL}|^(?:{_SPREAD_WORDS}):?$")
_BARE_STATISTIC = regex(rf"(?:(?P<sum>(?:grand )?(?:{_SUM_WORDS}))|{MEAN_WORDS}|{_SPREAD_WORDS}):?")
_SLIDES = (1, -1, 2, -2, 3, -3)  # A row seldom loses or gains more cells than this.


class RowFit:
    def __init__(self, header: Header, top: Iterable[Row], missing: Iterable[str]) -> None:
        """`top` holds the first rows that have the right number of cells."""
        self.header = header
        self.gap_words = GAP_WORDS.union(map(fold, missing))
        rows = [row for row in top if fold(row[header.least - 1]) != self.last_name]
        # Remarks among these rows must not pass for what the columns hold.
        self.are_sparse = 2 * sum(map(_is_lone, rows)) >= len(rows)
        rows = rows if self.are_sparse else list(itertools.filterfalse(_is_lone, rows))
        # Where most rows have two figures or more, a row with none is a heading or a footnote.
        amounts = [len(list(itertools.islice(filter(is_amount, row), 2))) for row in rows]
        if 2 * amounts.count(2) > len(rows):
            rows = list(itertools.compress(rows, amounts))
        self._rows = rows
        self._profiles: dict[int, Profile] = {}
        # Margins and spacing columns do not count.
        used = [at for at, name in enumerate(header.names) if name or any(row[at] for row in rows)]
        self._first, self._count = min(used, default=0), len(used)

    @cached_property
    def last_name(self) -> str | None:
        return fold(self.header.names[self.header.least - 1]) or None

    @cached_property
    def _names(self) -> list[str]:
        return [fold(name) for name in self.header.names if name]

    @cached_property
    def _sampled(self) -> set[tuple[str, ...]]:
        return set(map(tuple, self._rows))

    def __getitem__(self, position: int) -> Profile:
        if position not in self._profiles:
            values = Counter(row[position] for row in self._rows)
            for gap in [cell for cell in values if cell.casefold() in self.gap_words]:
                del values[gap]
            self._profiles[position] = Profile(values)
        return self._profiles[position]

    def share_filled(self, position: int) -> float:
        return self[position].values.total() / max(1, len(self._rows))

    def verdict(self, row: Row, is_ragged: bool, *, under_header: bool, apart: bool) -> Verdict:
        """`row` has a cell for each column, even if its line had more or fewer: `is_ragged`.

        It stands `apart` if it follows an empty line or a remark.
        """
        otherwise: Verdict = "ragged" if is_ragged else "row"
        if self.header.is_declared or not any(row):
            return otherwise
        if (is_rule(row) and max(map(len, row)) > 2) or row[0] == "```":
            return "rule"
        if is_footer(row) and (is_ragged or not self._has_data(row, skipped=1)):
            return "remark"
        names = [fold(cell.strip('"')) for cell in row if cell]
        if sorted(names) == sorted(self._names) and not all(map(is_figure, names)):
            return "header" if names == self._names else "reordered"
        if under_header and not is_ragged and "?" not in row and self._is_units(row):
            return "units"
        if "?" not in row and (filled := self._filled(row)):
            if self._is_remark(row, is_ragged, apart) or (
                not is_ragged and self._is_heading(row, under_header)
            ):
                return "remark"
            # A label where the first figure belongs needs no sum to prove it.
            first = row[filled[0]]
            is_label = _STATISTIC.search(first) and word_count(first) <= 2  # as in Grand Total
            if is_label and self._is_word_among_figures(row, filled[0]):
                return "total"
        return "slid" if not is_ragged and self._has_slid(row) else otherwise

    def count_statistics(self, last_rows: Iterable[Row]) -> int:
        """How many rows, given from the table's end upwards, are a block such as Mean, Min, Max.

        One such word may be a name or a grade. So it takes two, or a total with one below it.
        """
        labels: dict[str, bool] = {}  # whether each is a sum's
        for row in last_rows:
            words = [at for at in self._filled(row) if not is_amount(row[at])]
            label = len(words) == 1 and _BARE_STATISTIC.fullmatch(fold(row[words[0]]))
            if not label or label[0] in labels or "?" in row or self._is_seen(row, *words * 2):
                break
            labels[label[0]] = bool(label["sum"])
        are_sums = list(labels.values())
        is_block = are_sums.count(False) > 1 or are_sums[:2] == [False, True]
        return len(labels) if is_block and not self.header.is_declared else 0

    def may_head(self, row: Row, below: Verdict) -> bool:
        """Whether a row that would pass alone belongs with the remark or the header below it."""
        if "?" in row or self._has_data(row):
            return False
        if below == "header":
            return bool(self._misfits(row)) or (self._count > 2 and not row[-1])
        # With so many columns blank, there would be nothing to learn or to predict from.
        return _is_lone(row) and self._count > 3

    def is_sentence(self, cells: Sequence[str | None]) -> bool:
        """Whether a line is a sentence that happens to have as many commas as a row."""
        row = [(cell or "").strip() for cell in cells]
        is_spaced = len(row) > 2 and all(cell and cell[0] == " " for cell in cells[1:])
        phrases = (self[at].repeats and word_count(cell) > 1 for at, cell in enumerate(row))
        return (
            not self.header.is_declared
            and is_spaced
            and sum(phrases) > 1
            and "?" not in row
            and not self._has_data(row)
        )

    def only_ends_in_delimiters(self, row: Row) -> bool:
        """Whether a row's extra cells, which are empty, are only stray delimiters at its end.

        They are not, if an unquoted 80,000 may have been cut in two and pushed a blank out.
        """
        for position, (cell, following) in enumerate(itertools.pairwise(row)):
            if re.fullmatch(r"\D?\d{1,3},\d{3}(\.\d+)?", f"{cell},{following}"):
                digits = (re.sub(r"\D|[.]\d*$", "", value) for value in self[position].values)
                if following[0] == "0" or max(map(len, digits), default=4) > 3:
                    return False
        return not self._misfits(row)

    def _is_seen(self, row: Row, position: int, column: int) -> bool:
        """Whether another row has this cell in that column."""
        is_own = position == column and tuple(row) in self._sampled
        return self[column].values[row[position]] > is_own

    def _is_word_among_figures(self, row: Row, at: int) -> bool:
        return self[at].holds_figures and not (is_amount(row[at]) or self._is_seen(row, at, at))

    def _filled(self, row: Row) -> list[int]:
        return [at for at, cell in enumerate(row) if cell and cell.casefold() not in self.gap_words]

    def _has_data(self, row: Row, skipped: int = 0) -> bool:
        """Whether a cell fits its column, leaving aside so many filled cells at the start."""
        return any(self._fits(row, at) for at in self._filled(row)[skipped:])

    def _fits(self, row: Row, at: int) -> bool:
        return (is_amount(row[at]) and not self[at].holds_words) or self._is_seen(row, at, at)

    def _has_moved_data(self, row: Row) -> bool:
        """Whether a cell has a figure, or a value of a column nearby, as a broken row has."""
        return any(
            is_amount(row[at])
            or any(self._is_seen(row, at, at + by) for by in _SLIDES if 0 <= at + by < len(row))
            for at in self._filled(row)
        )

    def _clashes(self, cell: str, column: int) -> bool:
        profile = self[column]
        clashes = profile.holds_words if is_amount(cell) else profile.holds_figures
        return clashes and profile.values[cell] <= 2  # More often, and it is one of the values.

    def _misfits(self, row: Row) -> list[int]:
        """The positions of words among figures, figures among words, and a neighbour's values."""

        def is_neighbours(at: int, other: int) -> bool:
            if not (0 <= other < len(row) and self[at].repeats and self[other].repeats):
                return False
            shared = self[at].values.keys() & self[other].values.keys()
            return self[other].values[row[at]] > 1 and shared <= {row[at]}

        return [
            at
            for at in self._filled(row)
            if self._clashes(row[at], at)
            or (
                not (is_amount(row[at]) or self._is_seen(row, at, at))
                and (is_neighbours(at, at - 1) or is_neighbours(at, at + 1))
            )
        ]

    def _has_slid(self, row: Row) -> bool:
        """Whether the cells would all fit if, from the first that does not, they were moved."""
        misfits = self._misfits(row)
        moved = [at for at in self._filled(row) if at >= misfits[0]] if misfits else []
        for slide in _SLIDES if misfits else ():
            if not all(0 <= at + slide < len(row) for at in moved) or any(
                self._clashes(row[at], at + slide) for at in moved
            ):
                continue
            known = [at for at in misfits if self._is_seen(row, at, at + slide)]
            if len(misfits) > 1 and (known or any(is_amount(row[at]) for at in misfits)):
                return True
            # One odd cell is a slip, unless it is a word of the next column and leaves a gap.
            if known and slide == 1 and self[known[0]].holds_figures:
                return True
            # Or unless it belongs there, and a figure after it is also of that side's size.
            if (known or self[misfits[0] + slide].has_figures_like(row[misfits[0]])) and any(
                self[at + slide].has_figures_like(row[at]) > self[at].has_figures_like(row[at])
                for at in moved[1:]
            ):
                return True
        return False

    def _is_units(self, row: Row) -> bool:
        filled = self._filled(row)
        if not filled:  # Dashes over the figures alone say that they have no unit.
            are_dashes = all(
                cell == "-" and self[at].holds_figures for at, cell in enumerate(row) if cell
            )
            return are_dashes and self._count - sum(map(bool, row)) > 1
        units = [at for at in filled if is_unit(row[at])]
        if any(self[at].holds_figures for at in units):
            has_data = any(self._fits(row, at) and not is_scale(row[at]) for at in filled)
            return units == filled or not has_data
        return units == filled and len(units) > 1 and not self._has_data(row)

    def _is_remark(self, row: Row, is_ragged: bool, apart: bool) -> bool:
        """Whether a row is a comment, a footnote or a heading."""
        filled, is_lone = self._filled(row), _is_lone(row)
        at, first, column = filled[0], row[filled[0]], self[filled[0]]
        # Of one or two columns, a row to predict fills only one, so that alone is no sign.
        is_odd = is_ragged or (is_lone and self._count > 2) or self._clashes(first, at)
        if column.holds_sentences and not is_odd and not apart:
            return False
        if (mark := REMARK_START.match(fold(first))) and not column.is_marked:
            is_spelt_out = bool(mark["label"]) or first.startswith(("# ", "* "))
            if is_odd and (is_spelt_out or first[0] == "#"):
                return True
            if (is_odd or is_spelt_out) and (is_lone or not self._has_data(row)):
                return True
        if self._is_word_among_figures(row, at):
            # Unlike a remark, `about 5` may be a slip in a row to predict.
            has_digit = any(map(str.isdigit, first))
            most_words = max(column.most_words, 1 + (has_digit or self._has_data(row)))
            if (is_lone or is_ragged) and word_count(first) > most_words:
                return True
            if is_lone:
                return is_ragged or apart or (self._count > 2 and not has_digit)
        if self._has_data(row) or (is_ragged and row[-1]):  # Cells past the last are not at hand.
            return False
        if is_lone:
            return (apart and self._count > 2) or self._is_too_long(first, at, is_ragged)
        # Words scattered below the table.
        clashes = [other for other in filled if self._is_word_among_figures(row, other)]
        is_sparse = 2 * len(filled) <= self._count and (at > self._first or filled == clashes)
        return bool(clashes) and (is_ragged or is_sparse) and not self._has_moved_data(row)

    def _is_heading(self, row: Row, under_header: bool) -> bool:
        """Whether a full row has a different new word for each column, as a second header has.

        One word among figures is a slip. Away from the header, so are two with no other sign.
        """
        filled = self._filled(row)
        if len({row[at] for at in filled}) < self._count or self._has_data(row):
            return False
        clashes = sum(self[at].holds_figures for at in filled)
        novel = sum(self[at].repeats and not self[at].holds_figures for at in filled)
        return clashes > 1 and (under_header or clashes + novel > 2)

    def _is_too_long(self, cell: str, position: int, is_ragged: bool) -> bool:
        """Whether the only cell of a row is too long to be a value of its column."""
        column, words = self[position], word_count(cell)
        longest = max(map(len, column.values), default=len(cell))
        if self._count > 2 and (position > self._first or is_ragged):
            return words > column.most_words and (is_ragged or len(cell) > 2 * longest)
        least = 3 if self._count > 2 or is_ragged else 6  # of two columns, a lone cell is usual
        return len(cell) > longest and words >= max(least, column.most_words + 2)


def _is_lone(row: Row) -> bool:
    return len(row) > 1 and len(list(itertools.islice(filter(None, row), 2))) == 1
