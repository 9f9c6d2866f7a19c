"""The one vote, which predicting, tuning and explaining all call."""

from dataclasses import dataclass

import numpy as np

from nearkin.neighbours import KnownPoints, Neighbours, kth_distance, ranges
from nearkin.rows import Floats, Integers, KnownRows

LEVEL = 1e-7  # probabilities this close differ only by the rounding in their distances


@dataclass(frozen=True)
class Voting:
    k: int
    weighing: str  # equal, distance or kernel
    # The kernel's width is `width` plus this share of the span from the nearest to the k-th.
    width: float = 0.0
    span_share: float = 1 / 3


def shares(neighbours: Neighbours, voting: Voting) -> Floats:
    """The share of the whole vote that each single row at a point holds."""
    distances, counts = neighbours.distances, neighbours.counts
    # One vote for each row closer than the k-th distance; those at it share the rest.
    kth = kth_distance(neighbours, voting.k)[:, None]
    closer, tied = distances < kth, distances == kth
    remaining = voting.k - np.einsum("ij,ij->i", counts, closer)
    weights = np.where(tied, (remaining / np.einsum("ij,ij->i", counts, tied))[:, None], closer)
    if voting.weighing != "equal":
        nearest = kth_distance(neighbours, 1)[:, None]
        if voting.weighing == "distance":
            # Relative to the nearest: at distance 0, that leaves nothing for the others.
            farther = distances > nearest
            weights *= np.divide(nearest, distances, out=np.ones_like(weights), where=farther)
        else:
            width = voting.width + voting.span_share * (kth - nearest)
            exponents = np.minimum(nearest - distances, 0)
            exponents /= np.where(width > 0, width, 1)
            weights *= np.exp(exponents, out=exponents)
    weights /= np.einsum("ij,ij->i", weights, counts)[:, None]
    return weights


class ClassBallots:
    """How many rows of each class lie at each point."""

    def __init__(self, known: KnownPoints, rows: KnownRows) -> None:
        self.classes = rows.classes
        self.class_sizes = np.bincount(rows.targets, minlength=rows.classes)
        pairs = known.point_of_row * rows.classes + rows.targets
        pairs, sizes = np.unique(pairs, return_counts=True)
        point, choices = np.divmod(pairs, rows.classes)
        # A ballot is a class and its number of rows. Most points hold just one, so the first
        # ballot of each stands at the point's own index, and the further ones follow those.
        order = np.argsort(np.diff(point, prepend=-1) == 0, kind="stable")
        self.points, self.choices, self.sizes = point[order], choices[order], sizes[order]
        self.further = np.bincount(point) - 1
        self.further_starts = len(self.further) + np.cumsum(self.further) - self.further
        self.mixed = self.further > 0

    def tally(self, points: Integers, per_row: Floats) -> Floats:
        """Add up a quantity, such as the share of the vote, over the rows of each class."""
        count, width = points.shape
        cells = self.choices.take(points)
        cells += np.arange(count)[:, None] * self.classes
        amounts = per_row * self.sizes.take(points)
        totals = np.bincount(cells.ravel(), amounts.ravel(), count * self.classes).astype(float)
        if len(self.choices) > len(self.further):
            entries = np.flatnonzero(self.mixed.take(points))
            lengths = self.further[points.take(entries)]
            ballots = ranges(self.further_starts[points.take(entries)], lengths)
            entries = np.repeat(entries, lengths)
            cells = entries // width * self.classes + self.choices[ballots]
            totals += np.bincount(cells, per_row.take(entries) * self.sizes[ballots], len(totals))
        return totals.reshape(count, self.classes)

    def rows_of_class(self, choice: int) -> Integers:
        """How many rows of that class lie at each point."""
        rows, chosen = np.zeros_like(self.further), self.choices == choice
        rows[self.points[chosen]] = self.sizes[chosen]
        return rows

    def elect(self, neighbours: Neighbours, row_shares: Floats) -> tuple[Integers, Floats]:
        """Each row's class, and the probabilities of all classes."""
        probabilities = self.tally(neighbours.points, row_shares)
        winners, rows = probabilities.argmax(axis=1), np.arange(len(probabilities))
        probabilities[rows, winners] = most = np.minimum(probabilities[rows, winners], 1)
        close = np.flatnonzero(most <= 0.5 + LEVEL)  # a majority has no equal
        top = probabilities[close] >= most[close, None] - LEVEL
        shared = top.sum(axis=1) > 1
        top, level = top[shared], close[shared]
        if len(level):
            points, voters = neighbours.points[level], row_shares[level] > 0
            common = probabilities[level].mean(axis=1, where=top, keepdims=True)
            probabilities[level] = np.where(top, common, probabilities[level])
            total = self.tally(points, voters * neighbours.distances[level])
            mean = np.where(
                top, total / np.maximum(self.tally(points, voters.astype(float)), 1), np.inf
            )
            closest = mean <= mean.min(axis=1, keepdims=True) + 2 * neighbours.slack[level, None]
            # Classes are in alphabetical order, and argmax takes the first of equals.
            winners[level] = np.where(closest, self.class_sizes, -1).argmax(axis=1)
        return winners, probabilities


class NumberBallots:
    """The mean and the variance of the numbers at each point."""

    def __init__(self, known: KnownPoints, rows: KnownRows) -> None:
        baseline = known.space.baseline(rows.values)
        self.numbers = rows.targets if baseline is None else rows.targets - baseline
        self.means = np.bincount(known.point_of_row, self.numbers) / known.counts
        deviations = self.numbers - self.means[known.point_of_row]
        self.variances = np.bincount(known.point_of_row, deviations**2) / known.counts

    def tally(
        self, points: Integers, point_shares: Floats, left_out: tuple[Floats, Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """The voters' weighted mean and deviation, before any baseline is added back.

        `left_out` holds, for each row, the share and the number of a voter to take out again.
        """
        share, number = left_out or (np.zeros(len(points)), np.zeros(len(points)))
        means = self.means[points]
        # Measured from the nearest, so that voters who agree give exactly their number.
        nearest = means[:, 0].copy()
        means -= nearest[:, None]
        mean = np.einsum("ij,ij->i", point_shares, means) - share * (number - nearest)
        square = np.einsum("ij,ij->i", point_shares, means**2 + self.variances[points])
        square -= share * (number - nearest) ** 2
        return nearest + mean, np.sqrt(np.maximum(square - mean**2, 0))
