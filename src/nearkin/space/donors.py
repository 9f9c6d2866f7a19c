"""Predictive mean matching: a row's unknown cells are completed several times, from known rows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Integers, Mask, sample_rows, slices
from nearkin.data.dataset import Dataset
from nearkin.space.base import Placed
from nearkin.space.grids import NumberGrid

if TYPE_CHECKING:
    from nearkin.space.learned import LearnedSpace

DONORS, POOL = 8, 64  # spread evenly over the pool, a few donors stand for all of it
MOST_CANDIDATES = 2000  # known rows; each pattern of blanks sorts them once
MOST_FEATURES, MOST_VALUES = 100, 30  # that help to choose donors, and of each category
PENALTY = 5.0  # of the ridge regression, in rows
FEWEST_GAPS = 10  # in the known rows, from which what a gap means has been learned
ROWS_AT_ONCE = 2048  # their completions take a few megabytes


class Donors:
    def __init__(self, rows: Dataset, space: "LearnedSpace") -> None:
        self.rows, self.space = rows, space
        self._is_code = rows.schema.levels > 0
        self._can_lend = np.array([not feature.is_text for feature in rows.schema.features])

    def unknown(self, rows: Dataset) -> Mask:
        """Rows × features: the cells of which the known rows can say nothing."""
        gaps = np.where(self._is_code, rows.values < 0, np.isnan(rows.values))
        return gaps & self.lacks_meaning if np.count_nonzero(gaps) else gaps

    def place(self, rows: Dataset) -> Placed:
        """Each row lies amid its completions, and has their scatter as its doubt."""
        unknown, space = self.unknown(rows) & self._can_lend, self.space
        if not np.count_nonzero(unknown):
            return space.place(rows)
        is_lacking, (baselines, doubts) = unknown.any(axis=1), np.zeros((2, len(rows)))
        points, lacking = np.empty((len(rows), sum(space.widths))), np.flatnonzero(is_lacking)
        placed = Placed(points, baselines if space.adjustment else None, doubts)
        placed.put(~is_lacking, space.place(rows.take(~is_lacking)))
        for some in (lacking[part] for part in slices(len(lacking), ROWS_AT_ONCE)):
            donated = self._matcher.donations(rows.take(some), unknown[some])
            copies = rows.take(some.repeat(DONORS))
            values = np.where(unknown[some].repeat(DONORS, axis=0), donated, copies.values)
            placed.put(some, amid := space.amid(replace(copies, values=values), DONORS))
            doubts[some] = 0 if amid.doubts is None else amid.doubts
        return placed

    @cached_property
    def lacks_meaning(self) -> Mask:
        """For each feature. A category's rarest values show what to make of a new one."""
        pairs = zip(self.space.grids, self.rows.values.T, strict=True)
        gaps = [np.sum(grid.locate(own).places == grid.size - 1) for grid, own in pairs]
        return np.less(gaps, min(FEWEST_GAPS, len(self.rows) / 20))

    @cached_property
    def _matcher(self) -> "_Matcher":
        return _Matcher(self.rows.take(sample_rows(len(self.rows), MOST_CANDIDATES)), self.space)


class _Matcher:
    """It foretells the unknown cells' part of the score from the other cells, by ridge regression.

    Donors are known rows for which the same is foretold.
    """

    def __init__(self, rows: Dataset, space: "LearnedSpace") -> None:
        self.rows, self.space = rows, space
        self.parts = space.score.parts(space.inputs(rows), space.directions[0])
        self.features = np.sort(np.argsort(-self.parts.var(axis=1), kind="stable")[:MOST_FEATURES])
        blocks = self._blocks(rows)
        self.owners = self.features.repeat([len(block) for block in blocks])
        self.design = np.vstack(blocks)
        centred = self.design - self.design.mean(axis=1, keepdims=True)
        self.precision = np.linalg.inv(centred @ centred.T + PENALTY * np.eye(len(centred)))
        self.slopes = self.parts @ centred.T @ self.precision

    def donations(self, rows: Dataset, unknown: Mask) -> Floats:
        """The values of `DONORS` known rows for each row."""
        design, donors = np.vstack(self._blocks(rows)).T.copy(), np.empty((len(rows), DONORS), int)
        patterns, pattern_of_row = np.unique(unknown, axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            own = pattern_of_row.ravel() == number
            donors[own] = self._match(design[own], pattern)
        return self.rows.values[donors.ravel()]

    def _match(self, design: Floats, pattern: Mask) -> Integers:
        # The regression without the unknown features follows from the one with all.
        slopes, lost = self.slopes[pattern].sum(axis=0), np.flatnonzero(pattern[self.owners])
        precision = self.precision[lost]
        slopes -= np.linalg.solve(precision[:, lost], slopes[lost]) @ precision
        slopes[lost] = 0
        foretold, count = slopes @ self.design, len(self.rows)
        order, pool = np.argsort(foretold, kind="stable"), min(POOL, max(count // 3, 1))
        if not slopes.any():
            pool = count
        # Not a matrix product, whose rounding depends on how many rows there are.
        middles = np.searchsorted(foretold[order], (design * slopes).sum(axis=1))
        pools = order[np.clip(middles - pool // 2, 0, count - pool)[:, None] + np.arange(pool)]
        ranked = np.argsort(self.parts[pattern].sum(axis=0)[pools], axis=1, kind="stable")
        spread = (2 * np.arange(DONORS) + 1) * pool // (2 * DONORS)
        return np.take_along_axis(pools, ranked[:, spread], axis=1)

    def _blocks(self, rows: Dataset) -> list[Floats]:
        """For each chosen feature, functions × rows: a category's values, or curves of a number."""
        blocks = []
        for feature in self.features:
            grid = self.space.grids[feature]
            if isinstance(grid, NumberGrid):
                ranks, knots = np.linspace(-1, 1, len(grid.knots)), grid.knots
                sizes = 4 * (knots - knots[0]) / (np.ptp(knots) or 1)
                curves = np.array([ranks, ranks**2, ranks**3, sizes])
                table = np.c_[curves, np.median(curves, axis=1)]
            else:
                table = np.eye(min(grid.size, MOST_VALUES), grid.size)
            blocks.append(grid.locate(rows.values[:, feature]).read(table))
        return blocks
