"""Weigh the coordinates by gradient descent on the loss of a soft vote of held-out rows."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Float32s, Floats, sample_rows
from nearkin.learn.coordinates import Coordinates
from nearkin.learn.objective import Objective

FEWEST_STEPS, MOST_STEPS, ROWS_FOR_A_STEP = 30, 90, 50  # more steps overfit a short table
ASKING_ROWS, VOTING_ROWS = 256, 3000  # in each step, which then takes a few milliseconds
VOTING_ROWS_OF_NUMBER = 8000  # with fewer, what only the very nearest rows share goes unseen
MOST_ROWS = 20_000  # the steps together ask about fewer
RATE = 0.3  # of Adam, on the weights' logarithms: enough to move one a hundredfold
FEATURE_START = 1.1  # times a feature's first weight; a noisy target wants less, a sharp one more
MARGIN = 0.01  # added to a chance in the log loss, so that one miss cannot rule a step
PULL = 0.016  # towards the starting weights, at 1,000 rows; without it small tables overfit
ADJUSTMENT_START, ADJUSTMENT_PACE = 0.5, 0.3  # it can then reach 0 or 1 within ten steps


@dataclass(frozen=True)
class Weighing:
    weights: Floats  # of each group of coordinates
    adjustment: float  # the share of the baselines' difference that moves a voter's number
    voter_distance: float  # the mean square, by share of the vote


def fit_weights(
    coordinates: Coordinates, objective: Objective, baselines: Float32s, is_quick: bool
) -> Weighing:
    """A step takes its asking rows from one fold and its voters from the others, placed by the
    model that never saw that fold, so that no row informs its own coordinates."""
    rows = sample_rows(objective.truth.shape[1], MOST_ROWS)
    truth, groups = objective.truth.T[rows], coordinates.group_of_coordinate
    folds = [
        (coordinates.unweighted(model, rows), baselines[model].T[rows], training[0, rows] > 0)
        for model, training in enumerate(objective.training[:-1])
    ]
    row_weights = objective.weights[rows]
    pull = PULL * (1000 / objective.truth.shape[1]) ** 1.5
    steps = int(np.clip(len(rows) // ROWS_FOR_A_STEP, FEWEST_STEPS, MOST_STEPS))
    steps //= 2 if is_quick else 1
    voters = VOTING_ROWS_OF_NUMBER if objective.link and not is_quick else VOTING_ROWS
    random = np.random.default_rng(0)
    # The logarithms of the groups' weights and of one overall scale, then the adjustment.
    moves = _Adam(len(coordinates.starts) + 2)
    starts = np.r_[FEATURE_START * coordinates.starts[:-1], coordinates.starts[-1]]
    usual_loss = voter_distance = 0.0

    def current() -> tuple[Floats, float]:
        weights = starts * np.exp(moves.position[:-2] + moves.position[-2])
        return weights, float(
            np.clip(ADJUSTMENT_START + ADJUSTMENT_PACE * moves.position[-1], 0, 1)
        )

    for step in range(steps):
        points, baseline, training = folds[step % len(folds)]
        asking = random.permutation(np.flatnonzero(~training))[:ASKING_ROWS]
        voting = random.permutation(np.flatnonzero(training))[:voters]
        weights, adjustment = current()
        scales, ballots = weights[groups].astype(np.float32), truth - adjustment * baseline
        vote = SoftVote(points[asking] * scales, points[voting] * scales, row_weights[voting])
        outcomes = vote.means(ballots[voting])
        losses, errors = _losses_and_slopes(outcomes, ballots[asking], objective)
        loss, errors = float(row_weights[asking] @ losses[:, 0]), row_weights[asking, None] * errors
        by_coordinate = vote.slopes(errors, outcomes, ballots[voting])
        by_adjustment = (errors * (baseline[asking] - vote.means(baseline[voting]))).sum()
        gradient = np.r_[
            np.bincount(groups, by_coordinate), by_coordinate.sum(), ADJUSTMENT_PACE * by_adjustment
        ]
        # Dividing by the loss gives the gradient of its logarithm, whatever the target's noise.
        usual_loss += (loss - usual_loss) / min(step + 1, 5)
        gradient /= usual_loss + 1e-6
        gradient[:-2] += pull * moves.position[:-2]
        moves.step(gradient, RATE * (1 - step / steps))
        if step >= steps - len(folds):
            voter_distance += vote.mean_square_distance() / len(folds)
    return Weighing(*current(), voter_distance)


def _losses_and_slopes(
    outcomes: Float32s, truth: Float32s, objective: Objective
) -> tuple[Float32s, Float32s]:
    """Squared error for a number. Log loss for classes."""
    if objective.link:
        return (outcomes - truth) ** 2, 2 * (outcomes - truth)
    if truth.shape[1] == 1:
        right = np.abs(1 - truth - outcomes) + MARGIN
        return -np.log(right / (1 + MARGIN)), (1 - 2 * truth) / right
    right = (truth * outcomes).sum(axis=1, keepdims=True) + MARGIN
    return -np.log(right / (1 + MARGIN)), -truth / right


class SoftVote:
    """Every voter has a share in proportion to exp(−distance), which makes the error smooth.

    Tables of asking × voting rows take nearly all the time, so it makes few passes over them.
    """

    def __init__(self, asking: Float32s, voting: Float32s, weights: Float32s) -> None:
        self.asking, self.voting, self.weights = asking, voting, weights[:, None]
        own, theirs = (np.einsum("ij,ij->i", a, a) for a in (asking, voting))
        squares = (
            np.c_[-2 * asking, own, np.ones_like(own)]
            @ np.c_[voting, np.ones_like(theirs), theirs].T
        )
        # Against one number, `clip` is three times as fast as `maximum`.
        self.distances = np.sqrt(squares.clip(1e-4, np.inf, out=squares), out=squares)
        says = self.distances.min(axis=1, keepdims=True) - self.distances
        self.says = np.exp(says.clip(-30, 0, out=says), out=says)  # subnormal numbers are slow
        self.totals = self.says @ self.weights

    def means(self, ballots: Float32s) -> Float32s:
        return self.says @ (self.weights * ballots) / self.totals

    def slopes(self, by_outcome: Float32s, outcomes: Float32s, ballots: Float32s) -> Float32s:
        """A loss's slope by each coordinate's log weight, given its slope by each outcome."""
        by_row = np.c_[-by_outcome, (by_outcome * outcomes).sum(axis=1)] / self.totals
        by_pair = by_row @ np.c_[self.weights * ballots, self.weights].T
        by_pair *= self.says
        by_pair /= self.distances
        # The sum over pairs of by_pair × (asking − voting)², without forming the differences.
        sums = by_pair @ np.c_[self.voting, np.ones_like(self.weights)]
        slopes = sums[:, -1] @ self.asking**2 + by_pair.sum(axis=0) @ self.voting**2
        return slopes - 2 * (sums[:, :-1] * self.asking).sum(axis=0)

    def mean_square_distance(self) -> float:
        return float(((self.says * self.distances**2) @ self.weights / self.totals).mean())


class _Adam:
    def __init__(self, size: int) -> None:
        self.position, self.mean, self.square = np.zeros((3, size))
        self.steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        self.steps += 1
        self.mean += 0.2 * (gradient - self.mean)
        self.square += 0.05 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.95**self.steps))
        self.position -= rate * self.mean / (1 - 0.8**self.steps) / (size + 1e-6)
