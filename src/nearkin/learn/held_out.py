"""The one scorer of votes on held-out rows, for every space. One search serves all its trials."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS
from nearkin.data.tallies import Predictions
from nearkin.data.target import Target
from nearkin.learn.metric import Metric
from nearkin.neighbours.interval import Interval
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.placement import Placement
from nearkin.neighbours.ties import Neighbours
from nearkin.neighbours.vote import Vote
from nearkin.space.base import Placed
from nearkin.space.grids import Gridded
from nearkin.space.learned import feature_coordinates

# More held-out rows seldom change the choice. Folds take more, since they tune a width too.
ASKED_ROWS, ASKED_ROWS_OF_FOLDS = 3000, 4000
MOST_VOTING_ROWS = 200_000  # of a fold; placing more would take longer than learning did


@dataclass
class Trial:
    """Rows that get no vote on themselves from this model, and their true values."""

    model: NeighbourModel
    rows: Dataset
    truths: Target
    placed: Placed | None = None  # the rows, unless the model's space is to place them
    searched: int = 0
    blocks: list[Neighbours] = field(default_factory=list)

    def search(self, k: int) -> None:
        if k > self.searched:
            self.searched, self.blocks = (
                k,
                list(self.model.index.nearest(self.rows, k, placed=self.placed)),
            )

    def predictions(self, vote: Vote) -> Iterator[tuple[Integers, Predictions]]:
        self.search(vote.k)
        for block in self.blocks:
            yield block.rows, self.model.count(block.narrowed(vote.k), vote).predictions

    def outcomes(self, vote: Vote) -> Floats:
        """Each row's squared error, its answer, and the spread of its voters."""
        outcomes = np.empty((3, len(self.rows)))
        for rows, found in self.predictions(vote):
            errors = self.truths.take(rows).squared_errors(found.estimates)
            outcomes[:, rows] = errors, found.answers, found.spreads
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
    def by_folds(cls, index: NeighbourIndex, target: Target, metric: Metric) -> "HeldOut":
        """For a learned space: each fold's rows are placed by what was learned without them."""
        rows, target, trials = index.rows, target.without_outliers(), []
        (points, baselines), space = metric.placed, metric.space
        for fold, tables in enumerate(metric.fold_tables):
            asked = _some(metric.fold_of_row == fold, ASKED_ROWS_OF_FOLDS // FOLDS)
            voting = _some(metric.fold_of_row != fold, MOST_VOTING_ROWS)

            def placed(some: Integers, tables: tuple[Floats, ...] = tables) -> Placed:
                own = feature_coordinates(tables, Gridded.of(rows.take(some), space.grids))
                score = points[some, -space.widths[-1] :].T
                return Placed(
                    np.vstack([*own, score]).T.copy(),
                    None if baselines is None else baselines[some],
                )

            placement = Placement.of(placed(voting))
            others = NeighbourIndex(
                rows.take(voting), replace(space, tables=tables), placement, index.threads
            )
            model = NeighbourModel(others, target.take(voting), Vote(1, "equal"))
            trials.append(Trial(model, rows.take(asked), target.take(asked), placed(asked)))
        return cls(trials)

    def search(self, k: int) -> None:
        """Find enough neighbours at once for any vote of up to k."""
        for trial in self.trials:
            trial.search(k)

    def errors(self, vote: Vote) -> Floats:
        """Each held-out row's squared error."""
        return np.hstack([trial.outcomes(vote)[0] for trial in self.trials])

    def true_chances(self, vote: Vote) -> tuple[Floats, Floats]:
        """The chance that each held-out row's class gets from the vote, and from the class's size."""
        chances, usual = [], []
        for trial in self.trials:
            sizes = np.bincount(trial.model.target.values, minlength=len(trial.truths.classes)) + 1
            for rows, found in trial.predictions(vote):
                truths = trial.truths.values[rows]
                chances.append(found.probabilities[np.arange(len(rows)), truths])
                usual.append(sizes[truths] / sizes.sum())
        return np.hstack(chances), np.hstack(usual)

    def interval(self, vote: Vote) -> Interval:
        _, answers, spreads = np.hstack([trial.outcomes(vote) for trial in self.trials])
        truths = np.hstack([trial.truths.values for trial in self.trials])
        return Interval.calibrate(truths - answers, spreads)


def _some(eligible: np.ndarray, most: int) -> Integers:
    indices = np.flatnonzero(eligible)
    return indices[sample_rows(len(indices), most)]
