"""How good predictions are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.rows import Floats, Integers, split_folds

Mask = NDArray[np.bool_]
JACKKNIFE_PARTS = 40


def squared_errors(predicted: Floats, targets: NDArray[Any]) -> Floats:
    """For each row: of a number, or of all the classes' probabilities (the Brier score)."""
    if predicted.ndim == 1:
        return (predicted - targets) ** 2
    right = predicted[np.arange(len(targets)), targets]
    return np.einsum("ij,ij->i", predicted, predicted) - 2 * right + 1


class Score(NamedTuple):
    value: float
    margin: float  # of 95% confidence, either way


class Jackknife:
    """Margins from how much a measure moves as each part of the records is left out in turn."""

    def __init__(self, records: Integers) -> None:
        self.parts = split_folds(records, JACKKNIFE_PARTS)
        self.count = int(self.parts.max()) + 1

    def spread(self, measure: Callable[[Mask], Any]) -> tuple[Any, Any]:
        """The measure of all rows, and its margin. It is given a mask, and may return an array."""
        whole = measure(np.ones(len(self.parts), bool))
        if self.count < 2:
            return whole, np.abs(whole)
        without = [measure(self.parts != part) for part in range(self.count)]
        student = 1.96 + 2.4 / (self.count - 1) + 3 / (self.count - 1) ** 2
        return whole, student * np.sqrt(self.count - 1) * np.std(without, axis=0)

    def score(self, measure: Callable[[Mask], Any]) -> Score:
        return Score(*map(float, self.spread(measure)))


def skill(errors: Floats, truths: NDArray[Any]) -> float:
    """1 − squared error ÷ that of predicting the average; 0 if there is nothing to tell apart."""
    if truths.min() == truths.max():
        return 0.0
    if truths.dtype.kind == "f":
        return float(1 - errors.mean() / variance) if (variance := truths.var()) else 0.0
    return float(1 - errors.mean() / (1 - ((np.bincount(truths) / len(truths)) ** 2).sum()))


class Ladder:
    """Rows from the highest chance down. Equal chances share a rung, so their order is nothing."""

    def __init__(self, chances: Floats, hits: Mask) -> None:
        falling, self.rungs = np.unique(-chances.round(12), return_inverse=True)
        self.chances, self.hits = -falling, hits

    def climb(self, rows: Mask) -> tuple[Floats, Floats]:
        """From zero, how many rows and how many hits lie at or above each rung."""
        listed, found = (
            np.r_[0, np.cumsum(np.bincount(self.rungs, counted, minlength=len(self.chances)))]
            for counted in (rows, rows & self.hits)
        )
        return listed, found

    def auc(self, rows: Mask) -> float:
        listed, found = self.climb(rows)
        pairs = found[-1] * (listed[-1] - found[-1])
        return float(np.trapezoid(found, listed - found) / pairs) if pairs else 0.5

    def gains(self, rows: Mask) -> Floats:
        """The share of all hits that the best tenth holds, then the best two, and so on."""
        listed, found = self.climb(rows)
        tenths = np.arange(1, 11) / 10
        return np.interp(tenths * listed[-1], listed, found) / found[-1] if found[-1] else tenths
