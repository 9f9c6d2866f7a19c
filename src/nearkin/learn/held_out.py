"""The one scorer of votes on held-out rows, for every space. One search serves all its trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.neighbours.interval import Interval
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.ties import Neighbours
from nearkin.neighbours.vote import Vote
from nearkin.space.base import Space

# More held-out rows seldom change the choice. Folds take more, since they tune a width too.
ASKED_ROWS, ASKED_ROWS_OF_FOLDS = 3000, 4000
MOST_VOTING_ROWS = 200_000  # of a fold; placing more would take longer than learning did


@dataclass
class Trial:
    """Rows that get no vote on themselves from this model, and their true values."""

    model: NeighbourModel
    rows: Dataset
    truths: Target
    searched: int = 0
    blocks: list[Neighbours] = field(default_factory=list)

    def search(self, k: int) -> None:
        if k > self.searched:
            self.searched, self.blocks = k, list(self.model.index.nearest(self.rows, k))

    def outcomes(self, vote: Vote) -> Floats:
        """Each row's squared error, its answer, and the spread of its voters."""
        self.search(vote.k)
        outcomes = np.empty((3, len(self.rows)))
        for block in self.blocks:
            found = self.model.count(block.narrowed(vote.k), vote).predictions
            errors = self.truths.take(block.rows).squared_errors(found.estimates)
            outcomes[:, block.rows] = errors, found.answers, found.spreads
        return outcomes


@dataclass(frozen=True)
class HeldOut:
    trials: list[Trial]

    @classmethod
    def row_by_row(cls, index: NeighbourIndex, target: Target) -> "HeldOut":
        """For a space that has not seen the target: each row is left out with its group."""
        asked = sample_rows(len(index.rows), ASKED_ROWS)
        rows = replace(index.rows.take(asked), known_as=asked)
        return cls(
            [Trial(NeighbourModel(index, target, Vote(1, "equal")), rows, target.take(asked))]
        )

    @classmethod
    def by_folds(
        cls, index: NeighbourIndex, target: Target, spaces: Sequence[Space], fold_of_row: Integers
    ) -> "HeldOut":
        """`spaces[i]` was learned without fold i."""
        rows, target, trials = index.rows, target.without_outliers(), []
        for fold, space in enumerate(spaces):
            asked = _some(fold_of_row == fold, ASKED_ROWS_OF_FOLDS // len(spaces))
            voting = _some(fold_of_row != fold, MOST_VOTING_ROWS)
            others = NeighbourIndex(rows.take(voting), space, threads=index.threads)
            model = NeighbourModel(others, target.take(voting), Vote(1, "equal"))
            trials.append(Trial(model, rows.take(asked), target.take(asked)))
        return cls(trials)

    def search(self, k: int) -> None:
        """Find enough neighbours at once for any vote of up to k."""
        for trial in self.trials:
            trial.search(k)

    def errors(self, vote: Vote) -> Floats:
        """Each held-out row's squared error."""
        return np.hstack([trial.outcomes(vote)[0] for trial in self.trials])

    def interval(self, vote: Vote) -> Interval:
        _, answers, spreads = np.hstack([trial.outcomes(vote) for trial in self.trials])
        truths = np.hstack([trial.truths.values for trial in self.trials])
        return Interval.calibrate(truths - answers, spreads)


def _some(eligible: np.ndarray, most: int) -> Integers:
    indices = np.flatnonzero(eligible)
    return indices[sample_rows(len(indices), most)]
