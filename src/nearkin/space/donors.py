"""A row with unknown cells is completed many times, by the known rows most like it in the rest."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from nearkin.core.numeric import Floats, Integers, Mask, sample_rows, slices
from nearkin.data.dataset import Dataset
from nearkin.space.base import Placed
from nearkin.space.grids import Gridded
from nearkin.space.learned import LearnedSpace, feature_coordinates

DONORS = 16  # their mean then adds a sixteenth to the squared error that the blanks cause
MOST_CANDIDATES = 3000
FEWEST_GAPS = 10  # in the known rows, from which what a gap means has been learned
ROWS_AT_ONCE = 512
STEPS = 10_000  # coordinates are whole numbers up to this, so that matrix products are exact


class Donors:
    def __init__(self, rows: Dataset, space: LearnedSpace) -> None:
        self.rows, self.space = rows, space

    @cached_property
    def _lacks_meaning(self) -> Mask:
        """For each feature. A category's rarest values show what to make of a new one."""
        pairs = zip(self.space.grids, self.rows.values.T, strict=True)
        gaps = [np.sum(grid.locate(own).places == grid.size - 1) for grid, own in pairs]
        is_text = np.array([feature.is_text for feature in self.rows.schema.features])
        return np.less(gaps, min(FEWEST_GAPS, len(self.rows) / 20)) & ~is_text

    @cached_property
    def _candidates(self) -> tuple[Dataset, Floats]:
        """Some known rows, and their coordinates less the score's."""
        rows = self.rows.take(sample_rows(len(self.rows), MOST_CANDIDATES))
        own = feature_coordinates(self.space.tables, Gridded.of(rows, self.space.grids))
        return rows, np.vstack([np.empty((0, len(rows))), *own]).T

    def unknown(self, rows: Dataset) -> Mask:
        """Rows × features: the cells of which the known rows can say nothing."""
        gaps = np.where(rows.schema.levels > 0, rows.values < 0, np.isnan(rows.values))
        return gaps & self._lacks_meaning if gaps.any() else gaps

    def place(self, rows: Dataset) -> Placed:
        """Each row lies amid its completions, and has their scatter as its doubt."""
        placed, unknown = self.space.place(rows), self.unknown(rows)
        lacking = np.flatnonzero(unknown.any(axis=1))
        if not len(lacking):
            return placed
        (candidates, points), doubts = self._candidates, np.zeros(len(rows))
        features = np.repeat(np.arange(unknown.shape[1]), self.space.widths[:-1])
        step = (np.abs(points).max(initial=0) or 1) / STEPS
        points = np.round(points / step)
        for some in (lacking[part] for part in slices(len(lacking), ROWS_AT_ONCE)):
            own = np.round(placed.points[some, : len(features)] / step)
            donors = _nearest(own, ~unknown[some][:, features], points)
            copies = some.repeat(donors.shape[1])
            values = np.where(
                unknown[copies], candidates.values[donors.ravel()], rows.values[copies]
            )
            amid = self.space.amid(replace(rows.take(copies), values=values), donors.shape[1])
            placed.put(some, amid)
            doubts[some] = 0 if amid.doubts is None else amid.doubts
        return placed._replace(doubts=doubts)


def _nearest(queries: Floats, counted: Mask, points: Floats) -> Integers:
    """Each query counts coordinates of its own, which rules out an index."""
    squares = np.c_[counted, -2 * queries * counted] @ np.c_[points**2, points].T
    # Ties go by an order that is unrelated to the rows' cells.
    squares = squares * len(points) + np.random.default_rng(0).permutation(len(points))
    count = min(DONORS, (len(points) + 1) // 2)
    return np.sort(np.argpartition(squares, count - 1, axis=1)[:, :count], axis=1)
