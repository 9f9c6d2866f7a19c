"""The scaling that keeps only a column's order."""

from dataclasses import dataclass

import numpy as np

from nearkin.rows import Floats
from nearkin.space.space import EPSILON


@dataclass(frozen=True)
class Rank:
    """The share of known values below x, counting equal ones as half; interpolated between."""

    knots: Floats
    shares: Floats
    span_error: float = 0.0

    def scaled(self, numbers: Floats) -> Floats:
        order = np.argsort(numbers)  # interpolation is several times faster in ascending order
        shares = np.empty(len(numbers))
        shares[order] = np.interp(numbers[order], self.knots, self.shares)
        return shares

    placed = scaled

    def error(self, numbers: Floats) -> Floats:
        step = 2 * EPSILON * np.abs(numbers)
        return self.scaled(numbers + step) - self.scaled(numbers - step) + 2 * EPSILON


def fit_rank(ordered: Floats) -> Rank:
    knots, below, equal = np.unique(ordered, return_index=True, return_counts=True)
    return Rank(knots, (below + equal / 2) / len(ordered))
