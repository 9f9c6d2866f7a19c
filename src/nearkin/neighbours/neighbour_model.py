"""An index, a target and a vote: all that predicting needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nearkin.columns.schema import Schema
from nearkin.core.caching import cached_property
from nearkin.core.notices import progress
from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require
from nearkin.data.dataset import Dataset
from nearkin.data.tallies import Predictions, Tally, Voters
from nearkin.data.target import Target
from nearkin.neighbours.interval import Interval
from nearkin.neighbours.neighbour_index import BLOCK_ENTRIES, NeighbourIndex
from nearkin.neighbours.ties import Neighbours
from nearkin.neighbours.trend import Trend
from nearkin.neighbours.vote import Vote
from nearkin.space.base import Space

ERROR_PER_FLOOR = 2.5  # an interval's floor is half the mean error, which is 0.8 of the deviation
ROWS_THAT_SHOW_A_RANGE = 200  # one new number in a hundred then falls outside it


@dataclass(frozen=True)
class VoteResult:
    """The vote for a block of rows: who voted, with what share, and the outcome."""

    neighbours: Neighbours
    says: Floats  # as `Vote.weigh` gives them
    wholes: Floats  # the say of all of a row's voters together
    rest_share: float  # what the shares leave to the rows beyond the voters
    predictions: Predictions
    baselines: Floats | None  # a voter's number is moved by this less the voter's own baseline
    carried: dict[str, Floats]  # the part of those baselines that each date column's trend adds

    @cached_property
    def shares(self) -> Floats:
        """The share of the whole vote that each unit of weight at a point holds."""
        return self.says / (self.wholes / (1 - self.rest_share))[:, None]


@dataclass(frozen=True, eq=False)
class NeighbourModel(Part, tag="neighbour model"):
    index: NeighbourIndex
    target: Target
    vote: Vote
    interval: Interval | None = None
    reach: float | None = None  # a row farther than this from every known row is unusual
    trends: tuple[Trend, ...] = ()

    @property
    def rows(self) -> Dataset:
        return self.index.rows

    @property
    def schema(self) -> Schema:
        return self.index.rows.schema

    @property
    def space(self) -> Space:
        return self.index.space

    @cached_property
    def importance(self) -> dict[str, float]:
        """How much each compared column counts, those that count most first."""
        shares = dict(zip(self.schema.order, self.space.importance(self.schema), strict=True))
        in_table = [column.name for column in self.schema.columns if column.name in shares]
        return {name: float(shares[name]) for name in sorted(in_table, key=lambda n: -shares[n])}

    def contrast(self) -> "NeighbourModel | None":
        """The same vote with the columns unscaled, or scaled if they are unscaled."""
        if (space := self.space.contrast(self.rows)) is None:
            return None
        # A kernel's tuned width is in the units of its own space.
        vote = Vote(self.vote.k, self.vote.weighing)
        index = replace(self.index, space=space, given_placement=None)
        return NeighbourModel(index, self.target, vote)

    def predict(self, rows: Dataset) -> Predictions:
        parts = [(result.neighbours.rows, result.predictions) for result in self.votes(rows)]
        if len(parts) == 1:
            return parts[0][1]
        predictions = Predictions.empty(len(rows), len(self.target.classes))
        for positions, part in parts:
            predictions.put(positions, part)
        return predictions

    def votes(self, rows: Dataset) -> Iterator[VoteResult]:
        """Blocks that hold each row once, in no particular order."""
        block_rows = 4 * BLOCK_ENTRIES // max(len(self.target.classes), 1)
        with progress("Predicting", len(rows)) as advance:
            for neighbours in self.index.nearest(rows, self.vote.k, block_rows):
                yield self.count(neighbours, self.vote, rows)
                advance(len(neighbours.rows))

    def count(self, neighbours: Neighbours, vote: Vote, rows: Dataset) -> VoteResult:
        """`rows` are all those that were asked about."""
        tally, says = self.tally, np.empty(neighbours.distances.shape)
        wholes = np.empty(len(says))
        outcome = Predictions.empty(len(says), len(self.target.classes))
        outcome.distances[:] = neighbours.nearest

        def count_some(some: slice, near: Neighbours) -> None:
            vote.weigh(near, own := says[some])
            wholes[some] = tally.count(self._voters(near, own, vote), into=outcome.take(some))

        self.index.in_slices(count_some, neighbours)
        baselines = neighbours.baselines
        if baselines is not None:
            # Adjusting stops at the known range, or it could predict a price below nothing.
            adjusted = (outcome.answers + baselines).clip(*self._known_range)
            baselines, outcome.answers[:] = adjusted - outcome.answers, adjusted
        if self.interval:
            if self.index.restriction:
                _widen(outcome.spreads, self.interval.floor, neighbours, vote.k)
            if self.interval.noise or neighbours.doubts is not None:
                self.interval.widen(
                    outcome.spreads, self._block(rows, neighbours), neighbours.doubts
                )
            ends = self.interval.around(outcome.answers, outcome.spreads)
            outcome.low[:], outcome.high[:] = np.array(ends).clip(*self._likely_range)
        carried = {}
        for trend in self.trends:
            lowest = 0 if self._known_range[0] >= 0 else -np.inf
            carried[trend.column] = trend.carry(self._block(rows, neighbours), outcome, lowest)
        if carried and baselines is not None:
            baselines = baselines + sum(carried.values())
        if self.index.restriction:
            outcome.clear(neighbours.counts.sum(axis=1) == 0)
        return VoteResult(neighbours, says, wholes, vote.rest_share, outcome, baselines, carried)

    def _block(self, rows: Dataset, neighbours: Neighbours) -> Dataset:
        is_all = len(neighbours.rows) == len(rows)
        return (rows if is_all else rows.take(neighbours.rows)).conformed(self.schema)

    def _voters(self, near: Neighbours, says: Floats, vote: Vote) -> Voters:
        left_out = None
        if (own := near.left_out) is not None:
            at_home = near.points == self.index.placement.point_of_row[own, None]
            say = says.sum(axis=1, where=at_home)
            left_out = own, say if self.rows.weights is None else say * self.rows.weights[own]
        return Voters(near.points, says, near.distances, near.slack, left_out, vote.rest_share)

    @cached_property
    def tally(self) -> Tally:
        placement = self.index.placement
        return self.target.tally(placement.point_of_row, self.rows.weights, placement.baselines)

    @cached_property
    def _known_range(self) -> tuple[float, float]:
        return float(self.target.values.min()), float(self.target.values.max())

    @property
    def _likely_range(self) -> tuple[float, float]:
        """Where an interval ends. Few rows show only that numbers are never negative."""
        if len(self.rows) >= ROWS_THAT_SHOW_A_RANGE:
            return self._known_range
        return 0 if self._known_range[0] >= 0 else -np.inf, np.inf

    def check(self) -> None:
        classes = len(self.target.classes)
        require(self.vote.k <= len(self.rows) == len(self.target.values), "its rows are too few")
        require(self.target.name not in self.schema.order, "its target is compared")
        require(not (classes and self.interval), "a category has an interval")
        require(self.reach is None or self.reach >= 0, "its reach is out of range")
        self.space.check_against(self.rows, classes)
        require(
            {one.column for one in self.trends} <= {*self.schema.order}, "a trend has no column"
        )
        if noise := self.interval and self.interval.noise:
            noise.check_against(self.schema)
        if placement := self.index.given_placement:
            adjusts = self.space.place(self.rows.take(slice(0))).baselines is not None
            require(adjusts == (placement.baselines is not None), "its baselines do not fit")


def _widen(spreads: Floats, floor: float, neighbours: Neighbours, k: int) -> None:
    """With n voters in place of k, they show 1 ÷ n too little variance, and their mean adds as
    much again.
    """
    lack = 1 / np.clip(neighbours.counts.sum(axis=1), 1, k) - 1 / k
    whole = np.hypot(spreads, ERROR_PER_FLOOR * floor * np.sqrt(lack))
    np.copyto(spreads, (whole + floor) * np.sqrt(1 + lack) - floor, where=lack > 0)
