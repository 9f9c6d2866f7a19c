"""The learned space: a few coordinates for each column that counts, and the overall score."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearkin.rows import Floats
from nearkin.space.grid import CategoryGrid, Located, NumberGrid
from nearkin.space.score import Score
from nearkin.space.space import EPSILON, Rounding, Space

BLOCK_ROWS = 8192  # their places stay in the cache


@dataclass(frozen=True)
class Link:
    """From a score to the number that it stands for, within the range of the known ones."""

    lowest: float  # of the score
    highest: float
    growth: float  # 0 if columns add to the number; else they multiply it, by exp(growth × score)
    unit: float
    origin: float

    def numbers(self, scores: Floats) -> Floats:
        scores = np.clip(scores, self.lowest, self.highest)
        return self.origin + self.unit * (np.exp(self.growth * scores) if self.growth else scores)


@dataclass(frozen=True)
class LearnedSpace(Space):
    grids: tuple[NumberGrid | CategoryGrid, ...]
    tables: tuple[Floats, ...]  # for each column, its coordinates × places
    score_coordinates: Score
    score: Score  # as it was fitted: an output for each class, or one for two classes or a number
    towards: Floats  # classes × outputs: the direction in which that class, or the number, rises
    weights: Floats  # the user's
    adjustment: Link | None  # from the score to a baseline

    def points(self, values: Floats) -> Floats:
        points = np.empty((len(values), len(self.owners)))
        for rows, located in self._blocks(values):
            pairs = zip(self.tables, located, strict=True)
            own = [column.read(table) for table, column in pairs if len(table)]
            points[rows] = np.vstack([*own, self.score_coordinates.totals(located)]).T
        return points

    def rounding(self, values: Floats) -> Rounding:
        own, of_score = [], 0.0
        for grid, table, term in zip(
            self.grids, self.tables, self.score_coordinates.terms, strict=True
        ):
            error = 4 * EPSILON * (1 + grid.cancellation())
            own.append(error * np.abs(table).max(axis=1))
            of_score += error * np.abs(term).max(axis=1)
        absolute = np.broadcast_to(np.hstack([*own, of_score]), (len(values), len(self.owners)))
        return Rounding(absolute, np.full(len(self.owners), 4 * EPSILON))

    def baseline(self, values: Floats) -> Floats | None:
        if self.adjustment is None:
            return None
        scores = np.empty(len(values))
        for rows, located in self._blocks(values):
            scores[rows] = self.score.totals(located)[0]
        return self.adjustment.numbers(scores)

    def effects(self, values: Floats, class_index: int) -> Floats:
        """Rows × columns: each column's part of the score, towards that class or a high number."""
        effects = np.empty(values.shape)
        for rows, located in self._blocks(values):
            effects[rows] = self.score.parts(located, self.towards[class_index]).T * self.weights
        return effects

    def _blocks(self, values: Floats) -> Iterator[tuple[slice, list[Located]]]:
        for start in range(0, len(values), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            pairs = zip(self.grids, values[rows].T, strict=True)
            yield rows, [grid.locate(column) for grid, column in pairs]
