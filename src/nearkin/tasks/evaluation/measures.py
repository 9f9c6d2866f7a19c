"""Measures of how good predictions are, with their margins."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearkin.core.numeric import Floats, Integers, Mask
from nearkin.data.folds import split_folds

JACKKNIFE_PARTS = 40  # the margin is then itself good to about a tenth


class Measure(NamedTuple):
    """A score, and how far luck in the tested rows may have moved it."""

    value: float
    margin: float  # of 95% confidence, either way


class Jackknife:
    """Margins from how much a measure moves as each part of the groups is left out in turn."""

    def __init__(self, groups: Integers) -> None:
        self.parts = split_folds(groups, JACKKNIFE_PARTS)
        self.count = int(self.parts.max()) + 1

    def spread(self, measure: Callable[[Mask], Any]) -> tuple[Any, Any]:
        """The measure of all rows, and its margin. It is given a mask, and may return an array."""
        whole = measure(np.ones(len(self.parts), bool))
        if self.count < 2:
            return whole, np.abs(whole)
        without = [measure(self.parts != part) for part in range(self.count)]
        student = 1.96 + 2.4 / (self.count - 1) + 3 / (self.count - 1) ** 2
        return whole, student * np.sqrt(self.count - 1) * np.std(without, axis=0)

    def score(self, measure: Callable[[Mask], Any]) -> Measure:
        return Measure(*map(float, self.spread(measure)))


class RankingCurve:
    """Rows from the highest chance down. Equal chances share a step, so their order is nothing."""

    def __init__(self, chances: Floats, hits: Mask, weights: Floats) -> None:
        falling, self.steps = np.unique(-chances.round(12), return_inverse=True)
        self.chances, self.hits, self.weights = -falling, hits, weights

    def totals(self, rows: Mask) -> tuple[Floats, Floats]:
        """From zero, how many rows and how many hits lie at or above each step."""
        listed, found = (
            np.r_[0, np.cumsum(np.bincount(self.steps, counted * self.weights, len(self.chances)))]
            for counted in (rows, rows & self.hits)
        )
        return listed, found

    @property
    def rate(self) -> float:
        return float(np.average(self.hits, weights=self.weights))

    def auc(self, rows: Mask) -> float:
        listed, found = self.totals(rows)
        pairs = found[-1] * (listed[-1] - found[-1])
        return float(np.trapezoid(found, listed - found) / pairs) if pairs else 0.5

    def gains(self, rows: Mask) -> Floats:
        """The share of all hits that the best tenth holds, then the best two, and so on."""
        listed, found = self.totals(rows)
        tenths = np.arange(1, 11) / 10
        return np.interp(tenths * listed[-1], listed, found) / found[-1] if found[-1] else tenths
