"""A target's statistics at each point, and the counting of votes with them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Floats, Integers, Mask, ranges

LEVEL = 1e-7  # probabilities this close differ only by the rounding in their distances
FEW_CLASSES = 4  # up to here, a pass for each class is quicker than sorting votes into classes


@dataclass(frozen=True)
class Predictions:
    answers: np.ndarray  # classes' places, or numbers
    probabilities: Floats  # rows × classes; no columns for a number
    spreads: Floats  # the deviation of the voters' numbers
    low: Floats  # NaN where there is no interval
    high: Floats
    distances: Floats  # to the nearest known row; infinite if none is eligible

    @classmethod
    def empty(cls, count: int, classes: int) -> "Predictions":
        answers = np.zeros(count, np.int64 if classes else np.float64)
        (gaps := np.empty((4, count))).fill(np.nan)
        return cls(answers, np.zeros((count, classes)), gaps[0], gaps[1], gaps[2], gaps[3])

    def take(self, rows: np.ndarray | slice) -> "Predictions":
        return Predictions(*(array[rows] for array in vars(self).values()))

    def put(self, rows: np.ndarray | slice, part: "Predictions") -> None:
        for name, array in vars(self).items():
            array[rows] = getattr(part, name)

    def clear(self, rows: Mask) -> None:
        """Leave these rows with no answer."""
        self.put(rows, Predictions.empty(1, self.probabilities.shape[1]))
        self.distances[rows] = np.inf

    @property
    def is_empty(self) -> Mask:
        """The rows that had no eligible neighbour. Their answers and probabilities are zero."""
        return np.isinf(self.distances)

    @property
    def estimates(self) -> Floats:
        """What is scored: the probabilities, or the numbers."""
        return self.probabilities if self.probabilities.shape[1] else self.answers


class Voters(NamedTuple):
    """The points that vote on some rows. The first three arrays are rows × points."""

    points: Integers
    says: Floats  # of each unit of weight at the point, in any unit
    distances: Floats
    slack: Floats  # each row's bound on the rounding in its distances
    # A known row that lies at one of the points but must not vote, and the say that it would get.
    left_out: tuple[Integers, Floats] | None
    rest_share: float  # of the vote, that the rows beyond keep, each class alike


class _FewClasses:
    """The weight of every class at every point."""

    def __init__(self, points: Integers, choices: Integers, sizes: Floats, classes: int) -> None:
        self.table = np.zeros((classes, points[-1] + 1))
        self.table[choices, points] = sizes

    def add_up(self, points: Integers, amounts: Floats) -> Floats:
        """Rows × classes: each point's amount times the class's weight there."""
        return np.einsum("cij,ij->ic", self.table.take(points, axis=1, mode="wrap"), amounts)


class _ManyClasses:
    """As `_FewClasses`, but with an entry only for the classes that a point has."""

    def __init__(self, points: Integers, choices: Integers, sizes: Floats, classes: int) -> None:
        # Most points have just one entry, so the first of each stands at the point's own index,
        # and the further ones follow those.
        order = np.argsort(np.diff(points, prepend=-1) == 0, kind="stable")
        self.classes, self.choices, self.sizes = classes, choices[order], sizes[order]
        self.further = np.bincount(points) - 1
        self.further_starts = len(self.further) + np.cumsum(self.further) - self.further
        self.mixed = self.further > 0

    def add_up(self, points: Integers, amounts: Floats) -> Floats:
        count, width = points.shape
        cells = self.choices.take(points)
        cells += np.arange(count)[:, None] * self.classes
        weighted = amounts * self.sizes.take(points)
        totals = np.bincount(cells.ravel(), weighted.ravel(), count * self.classes).astype(float)
        if len(self.choices) > len(self.further):
            places = np.flatnonzero(self.mixed.take(points))
            lengths = self.further[points.take(places)]
            entries = ranges(self.further_starts[points.take(places)], lengths)
            places = np.repeat(places, lengths)
            cells = places // width * self.classes + self.choices[entries]
            totals += np.bincount(cells, amounts.take(places) * self.sizes[entries], len(totals))
        return totals.reshape(count, self.classes)


class ClassTally:
    """The weight of each class at each point."""

    def __init__(
        self, values: Integers, classes: int, point_of_row: Integers, weights: Floats | None
    ) -> None:
        self.values, self.classes, self.weights = values, classes, weights
        self.class_sizes = np.bincount(values, weights, classes)
        pairs, pair_of_row = np.unique(point_of_row * classes + values, return_inverse=True)
        sizes, layout = (
            np.bincount(pair_of_row, weights),
            _FewClasses if classes <= FEW_CLASSES else _ManyClasses,
        )
        self._add_up = layout(
            pairs // classes, pairs % classes, sizes.astype(float), classes
        ).add_up

    def count(self, voters: Voters, into: Predictions) -> Floats:
        """Give the say of all of each row's voters together."""
        probabilities = into.probabilities
        probabilities[:] = self._add_up(voters.points, voters.says)
        if voters.left_out is not None:
            (own, say), rows = voters.left_out, np.arange(len(probabilities))
            remaining = probabilities[rows, self.values[own]] - say
            probabilities[rows, self.values[own]] = np.maximum(remaining, 0)
        wholes = _never_zero(probabilities.sum(axis=1))
        probabilities /= (wholes / (1 - voters.rest_share))[:, None]
        probabilities += voters.rest_share / self.classes
        np.minimum(probabilities, 1, out=probabilities)
        into.answers[:] = probabilities.argmax(axis=1)
        top = probabilities >= probabilities.max(axis=1, keepdims=True) - LEVEL
        if np.count_nonzero(top) > len(top):
            level = np.flatnonzero(top.sum(axis=1) > 1)
            self._break_ties(voters, into, level, top[level])
        return wholes

    def _break_ties(
        self, voters: Voters, into: Predictions, rows: Integers, top: np.ndarray
    ) -> None:
        """The nearer voters win, then the commoner class, then the first in alphabetical order."""
        points, voted = voters.points[rows], (voters.says[rows] > 0).astype(float)
        common = into.probabilities[rows].mean(axis=1, where=top, keepdims=True)
        into.probabilities[rows] = np.where(top, common, into.probabilities[rows])
        total = self._add_up(points, voted * voters.distances[rows])
        mean = np.where(top, total / _never_zero(self._add_up(points, voted)), np.inf)
        closest = mean <= mean.min(axis=1, keepdims=True) + 2 * voters.slack[rows, None]
        sizes = np.tile(self.class_sizes.astype(float), (len(rows), 1))
        if voters.left_out is not None:
            own = voters.left_out[0][rows]
            weights = 1 if self.weights is None else self.weights[own]
            sizes[np.arange(len(rows)), self.values[own]] -= weights
        into.answers[rows] = np.where(closest, sizes, -1).argmax(axis=1)


class NumberTally:
    """The mean and the variance of the numbers at each point, less their rows' baselines."""

    def __init__(
        self,
        values: Floats,
        baselines: Floats | None,
        point_of_row: Integers,
        weights: Floats | None,
    ) -> None:
        self.numbers = values if baselines is None else values - baselines
        self.sizes = np.bincount(point_of_row, weights)
        each = 1 if weights is None else weights
        self.means = np.bincount(point_of_row, each * self.numbers) / self.sizes
        deviations = self.numbers - self.means[point_of_row]
        self.variances = np.bincount(point_of_row, each * deviations**2) / self.sizes
        self._are_single = weights is None and len(self.sizes) == len(values)

    def count(self, voters: Voters, into: Predictions) -> Floats:
        """Give the say of all of each row's voters together."""
        points, says = voters.points, voters.says
        if not self._are_single:
            says = says * self.sizes.take(points, mode="wrap")
        # Measured from the chief voter, so that voters who agree give exactly their number.
        means = self.means.take(points, mode="wrap")
        chief = means[np.arange(len(points)), says.argmax(axis=1)]
        means -= chief[:, None]
        weighted = says * means
        whole, total, square = (
            np.einsum("ij->i", says),
            np.einsum("ij->i", weighted),
            _dots(weighted, means),
        )
        if not self._are_single:
            square += _dots(says, self.variances.take(points, mode="wrap"))
        if voters.left_out is not None:
            own, say = voters.left_out
            whole -= say
            total -= say * (self.numbers[own] - chief)
            square -= say * (self.numbers[own] - chief) ** 2
        mean = total / (whole := _never_zero(whole))
        into.answers[:] = chief + mean
        into.spreads[:] = np.sqrt(np.maximum(square / whole - mean**2, 0))
        return whole


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)


def _never_zero(wholes: Floats) -> Floats:
    """A class may have no voter, and under a restriction so may a row."""
    return np.maximum(wholes, 1e-300)


Tally = ClassTally | NumberTally
