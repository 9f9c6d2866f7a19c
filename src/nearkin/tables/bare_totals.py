"""Rows that may be totals though they have no label and no blank: only their figures show it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

EXACT = 1e-7  # a sum's share that a spreadsheet's own rounding can lose
LONG_FIGURE = 100  # with three digits or more, chance gives an exact sum under one time in 100
# Where to look for signs of them: enough for two runs of hundreds, in under a millisecond.
TOP_ROWS, TOP_COLUMNS = 1000, 3


class BareTotals:
    """It is true if the first rows show signs of such totals, as few tables do."""

    def __init__(self, tops: Mapping[int, np.ndarray]) -> None:
        """`tops` has the first figures of some columns."""
        self.begins_table = any(map(_begins_with_total, tops.values()))
        below = {at: top[self.begins_table :] for at, top in tops.items()}
        self._summed = next((at for at, top in below.items() if _has_subtotals(top)), None)
        self._runs = _Runs()

    def __bool__(self) -> bool:
        return self.begins_table or self._summed is not None

    def suspects(self, figures: Mapping[int, np.ndarray], is_first: bool) -> list[int]:
        """Those of a block's rows. It takes each block once, in order."""
        start = int(is_first and self.begins_table)
        ends = [] if self._summed is None else self._runs.ends(figures[self._summed][start:])
        return [*range(start), *(start + row for row in ends)]


@dataclass
class _Runs:
    """Follows a column in which each run of rows may end in its sum, and a sum of sums follow."""

    total: float = 0
    rows: int = 0
    subtotals: float = 0

    def ends(self, figures: np.ndarray) -> list[int]:
        found = []
        for row, figure in enumerate(figures.tolist()):
            if self.rows and math.isclose(figure, self.total, rel_tol=EXACT):
                self.total, self.rows, self.subtotals = 0, 0, self.subtotals + figure
                found.append(row)
            elif not self.rows and figure and math.isclose(figure, self.subtotals, rel_tol=EXACT):
                self.subtotals = 0
                found.append(row)
            elif math.isfinite(figure):
                self.total, self.rows = self.total + figure, self.rows + 1
        return found


@np.errstate(all="ignore")
def _begins_with_total(top: np.ndarray) -> bool:
    """With subtotals among them, the rows below add up to twice their total."""
    return len(top) > 4 and bool(top[0] >= (1 - EXACT) * np.nansum(top[1:]) / 2 > LONG_FIGURE)


def _has_subtotals(top: np.ndarray) -> bool:
    """Chance may end one run in its sum, and equal figures end many, but not two long runs."""
    ends = np.array(_Runs().ends(top), int)
    is_telling = (np.diff(ends, prepend=-1) > 2) & (np.abs(top[ends]) >= LONG_FIGURE)
    return is_telling.sum() > max(1, len(ends) / 3)
