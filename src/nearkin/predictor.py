"""A fitted rule applied to arrays: search, then vote."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.neighbours import BLOCK_ENTRIES, KnownPoints, Neighbours, Placement
from nearkin.notices import progress
from nearkin.rows import Floats, KnownRows, take_rows
from nearkin.rule import Rule
from nearkin.vote import ClassBallots, NumberBallots, Voting, shares

ROWS_THAT_SHOW_A_RANGE = 200  # one new number in a hundred then falls outside it


@dataclass(frozen=True)
class Predictions:
    answers: NDArray[Any]  # class indices, or numbers
    probabilities: Floats  # rows × classes; no columns for a number
    low: Floats  # NaN where there is no interval
    high: Floats
    distances: Floats  # to the nearest known row

    @classmethod
    def empty(cls, count: int, classes: int) -> "Predictions":
        answers = np.zeros(count, np.int64 if classes else np.float64)
        low, high, distances = np.full((3, count), np.nan)
        return cls(answers, np.zeros((count, classes)), low, high, distances)

    def put(self, rows: NDArray[Any], part: "Predictions") -> None:
        for name, array in vars(self).items():
            array[rows] = getattr(part, name)

    @property
    def estimates(self) -> Floats:
        """What is scored: the probabilities, or the numbers."""
        return self.probabilities if self.probabilities.shape[1] else self.answers


@dataclass(frozen=True)
class Election:
    """The vote for a block of rows: who voted, with what share, and the outcome."""

    neighbours: Neighbours
    shares: Floats
    predictions: Predictions
    baselines: Floats | None  # a voter's number is moved by this less the voter's own baseline


@dataclass(frozen=True)
class Predictor:
    rows: KnownRows
    rule: Rule
    threads: int | None = None
    placement: Placement | None = None  # the rows' points, if they are at hand already

    @cached_property
    def known(self) -> KnownPoints:
        return KnownPoints(self.rule.space, self.rows.values, self.threads, self.placement)

    @cached_property
    def ballots(self) -> ClassBallots | NumberBallots:
        return (ClassBallots if self.rows.classes else NumberBallots)(self.known, self.rows)

    def predict(self, values: Floats) -> Predictions:
        predictions = Predictions.empty(len(values), self.rows.classes)
        for election in self.elections(values):
            predictions.put(election.neighbours.rows, election.predictions)
        return predictions

    def elections(self, values: Floats) -> Iterator[Election]:
        """Blocks that hold each row once, in no particular order."""
        block_rows = 4 * BLOCK_ENTRIES // max(self.rows.classes, 1)
        with progress("Predicting", len(values)) as advance:
            for neighbours in self.known.nearest(values, self.rule.voting.k, block_rows):
                yield self.hold(neighbours, values, self.rule.voting)
                advance(len(neighbours.rows))

    def hold(self, neighbours: Neighbours, values: Floats, voting: Voting) -> Election:
        ballots, count = self.ballots, len(neighbours.rows)
        row_shares, spreads = np.empty_like(neighbours.distances), np.empty(count)
        outcome = Predictions.empty(count, self.rows.classes)
        outcome.distances[:] = neighbours.distances[:, 0]

        def count_votes(some: slice) -> None:
            near = neighbours.take(some)
            row_shares[some] = given = shares(near, voting)
            if isinstance(ballots, ClassBallots):
                outcome.answers[some], outcome.probabilities[some] = ballots.elect(near, given)
            else:
                outcome.answers[some], spreads[some] = ballots.tally(
                    near.points, given * near.counts
                )

        self.known.in_slices(count_votes, neighbours)
        baselines = self.rule.space.baseline(take_rows(values, neighbours.rows))
        if baselines is not None:
            # Adjusting stops at the known range, or it could predict a price below nothing.
            adjusted = np.clip(outcome.answers + baselines, *self._known_range)
            baselines, outcome.answers[:] = adjusted - outcome.answers, adjusted
        if self.rule.interval:
            ends = self.rule.interval.around(outcome.answers, spreads)
            outcome.low[:], outcome.high[:] = np.clip(ends, *self._likely_range)
        return Election(neighbours, row_shares, outcome, baselines)

    @cached_property
    def _known_range(self) -> tuple[float, float]:
        return float(self.rows.targets.min()), float(self.rows.targets.max())

    @property
    def _likely_range(self) -> tuple[float, float]:
        """Where an interval ends. Few rows show only that numbers are never negative."""
        if len(self.rows) >= ROWS_THAT_SHOW_A_RANGE:
            return self._known_range
        return 0 if self._known_range[0] >= 0 else -np.inf, np.inf
