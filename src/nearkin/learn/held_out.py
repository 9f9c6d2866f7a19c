"""The one scorer of votes on held-out rows, for every space. One search serves all its trials."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS
from nearkin.data.tallies import Predictions
from nearkin.data.target import Target
from nearkin.neighbours.interval import Interval
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.ties import Neighbours
from nearkin.neighbours.vote import Vote

if TYPE_CHECKING:
    from nearkin.learn.metric import Metric

# More held-out rows seldom change the choice. Folds take more, since they tune a width too.
ASKED_ROWS, ASKED_ROWS_OF_FOLDS = 3000, 4000
MOST_VOTING_ROWS = 200_000  # of a fold; placing more would take longer than learning did


@dataclass
class Trial:
    """Rows that get no vote on themselves from this model, and their true values."""

    model: NeighbourModel
    rows: Dataset
    truths: Target
    _by_k: dict[int, list[Neighbours]] = field(default_factory=dict)  # views of one search

    def predictions(self, vote: Vote) -> Predictions:
        """Try the highest k first: each lower one is then cut from the one before."""
        found = Predictions.empty(len(self.rows), len(self.truths.classes))
        for block in self._neighbours(vote.k):
            found.put(block.rows, self.model.count(block, vote, self.rows).predictions)
        return found

    def _neighbours(self, k: int) -> list[Neighbours]:
        wider = min((own for own in self._by_k if own >= k), default=None)
        if wider is None:
            self._by_k = {k: list(self.model.index.nearest(self.rows, k))}
        elif wider > k:
            self._by_k[k] = [block.narrowed(k) for block in self._by_k[wider]]
        return self._by_k[k]


@dataclass(frozen=True)
class HeldOut:
    trials: list[Trial]
    _estimates: dict[Vote, Floats] = field(default_factory=dict)  # of the last few votes

    @classmethod
    def row_by_row(cls, index: NeighbourIndex, target: Target) -> "HeldOut":
        """For a space that has not seen the target: each row is left out with its group."""
        asked = _asked(index.rows, np.ones(len(index.rows), bool), ASKED_ROWS)
        rows = replace(index.rows.take(asked), known_as=asked)
        return cls(
            [Trial(NeighbourModel(index, target, Vote(1, "equal")), rows, target.take(asked))]
        )

    @classmethod
    def by_folds(cls, index: NeighbourIndex, target: Target, metric: "Metric") -> "HeldOut":
        """For a learned space: each fold's rows are placed by what was learned without them."""
        rows, target, trials = index.rows, target.without_outliers(), []
        # In a long table, fewer folds hold enough rows to ask about.
        spaces = metric.fold_spaces[: -(-ASKED_ROWS_OF_FOLDS * FOLDS // len(rows))]
        for fold, space in enumerate(spaces):
            asked = _asked(rows, metric.fold_of_row == fold, ASKED_ROWS_OF_FOLDS // len(spaces))
            voting = _some(metric.fold_of_row != fold, MOST_VOTING_ROWS)
            voters = rows.take(voting)
            others = NeighbourIndex(
                voters, space, metric.voters(fold, voters, voting), index.threads
            )
            model = NeighbourModel(others, target.take(voting), Vote(1, "equal"))
            trials.append(Trial(model, rows.take(asked), target.take(asked)))
        return cls(trials)

    @cached_property
    def truths(self) -> Target:
        values = np.hstack([trial.truths.values for trial in self.trials])
        return replace(self.trials[0].truths, values=values)

    @property
    def classes(self) -> int:
        return len(self.truths.classes)

    def estimates(self, vote: Vote) -> Floats:
        if vote not in self._estimates:
            found = [trial.predictions(vote).estimates for trial in self.trials]
            self._estimates[vote] = np.concatenate(found)
            if len(self._estimates) > 3:  # with thousands of classes, each is large
                del self._estimates[next(iter(self._estimates))]
        return self._estimates[vote]

    def squared_errors(self, vote: Vote) -> Floats:
        return self.truths.squared_errors(self.estimates(vote))

    def true_chances(self, vote: Vote) -> Floats:
        return np.take_along_axis(self.estimates(vote), self.truths.values[:, None], axis=1)[:, 0]

    def losses(self, vote: Vote) -> Floats:
        """Log loss for classes, which needs a vote that rules none out, or else squared error."""
        return -np.log(self.true_chances(vote)) if self.classes else self.squared_errors(vote)

    def loss_of_guessing(self) -> float:
        """The mean loss of predicting the average for every row."""
        if not self.classes:
            return self.truths.variance()
        shares = self.truths.average(1).probabilities[0]
        return float(-np.log(shares[self.truths.values]).mean())

    def divergence(self, estimates: Floats, others: Floats) -> float:
        """How much the mean loss of the `others` would be higher, if the `estimates` were true."""
        if self.classes:
            return float((estimates * np.log(estimates / others)).sum(axis=1).mean())
        return float(((estimates - others) ** 2).mean())

    def interval(self, vote: Vote, learns_noise: bool) -> Interval:
        found = [trial.predictions(vote) for trial in self.trials]
        answers, spreads = np.hstack([(one.answers, one.spreads) for one in found])
        residuals = self.truths.values - answers
        if not (learns_noise and (floor := Interval.floor_of(residuals))):
            return Interval.calibrate(residuals, spreads)
        rows = replace(Dataset.joined([trial.rows for trial in self.trials]), weights=None)
        from nearkin.learn.noise_learning import learn_noise

        noise, factors = learn_noise(rows, self.truths, residuals / (spreads + floor))
        return replace(Interval.calibrate(residuals, spreads, factors), noise=noise)


def _asked(rows: Dataset, eligible: np.ndarray, most: int) -> Integers:
    """Weighted rows are drawn by their weights, some more than once, and then count alike."""
    if rows.weights is None:
        return _some(eligible, most)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(eligible))
    reached, count = np.cumsum(rows.weights[shuffled]), min(most, 2 * len(shuffled))
    return shuffled[np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])]


def _some(eligible: np.ndarray, most: int) -> Integers:
    indices = np.flatnonzero(eligible)
    return indices[sample_rows(len(indices), most)]
