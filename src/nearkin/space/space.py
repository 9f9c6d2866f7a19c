"""What every space offers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.rows import Floats, Integers

EPSILON = float(np.finfo(np.float64).eps)


class Rounding(NamedTuple):
    """Bounds on the float64 error in a coordinate's difference between a row and a known row."""

    absolute: Floats  # rows × coordinates: from the cells themselves
    relative: Floats  # for each coordinate, a share of the difference: from the fitted scale


@dataclass(frozen=True)
class Space:
    """Turns rows of values into points, in which similar rows lie close together."""

    scale: str
    metric: str
    owners: Integers  # each coordinate's column; one past the last column is the overall score
    caps: Floats | None  # the most that each coordinate can differ by; finite for a category
    importance: Floats  # how much each column counts; the shares add up to 1

    def points(self, values: Floats) -> Floats:
        raise NotImplementedError

    def rounding(self, values: Floats) -> Rounding:
        raise NotImplementedError

    def baseline(self, values: Floats) -> Floats | None:
        """A number for each row. A voter's target is moved by the difference between the two."""
        return None

    def differences(self, points: Floats, others: Floats) -> Floats:
        """How far apart pairs of points are in each coordinate."""
        apart = np.abs(points - others)
        return apart if self.caps is None else np.minimum(apart, self.caps)

    def terms(self, point: Floats, others: Floats) -> Floats:
        """What each column, and last the overall score, adds to the distance to each other point.

        The terms add up to the distance, or for Euclidean to its square. For Chebyshev the largest
        is the distance.
        """
        if self.metric == "cosine":
            parts = _cosine_parts(point, others)
        else:
            parts = self.differences(point, others) ** (2 if self.metric == "euclidean" else 1)
        terms = np.zeros((len(self.importance) + 1, len(others)))
        combine = np.maximum if self.metric == "chebyshev" else np.add
        combine.at(terms, self.owners, parts.T)
        return terms.T


def _cosine_parts(point: Floats, others: Floats) -> Floats:
    """1 − cosine is half the squared distance between the two directions."""
    both = np.vstack([point, others])
    lengths = np.hypot.reduce(both, axis=1, keepdims=True, initial=0.0)
    directions = both / np.where(lengths > 0, lengths, 1)
    parts = (directions[1:] - directions[0]) ** 2 / 2
    # An all-zero row is at 1 from every row; its own half is spread evenly.
    zero_rows = (lengths[1:] == 0).astype(float) + (lengths[0] == 0)
    return parts + zero_rows / (2 * both.shape[1])
