"""What a score is fitted to, and on which rows.

Several models are fitted side by side: one without each held-out fold, and last one on all rows.
So scores are arrays of models × outputs × rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.numeric import Float32s, Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.learn.bases import snapped, standardised
from nearkin.space.learned import Link

MOST_OUTPUTS = 32  # rarer classes share the last output; in the vote they stay apart
MOST_OUTPUTS_OF_TEXT = 200  # words can tell far more classes apart, and cheaply


@dataclass(frozen=True)
class Objective:
    truth: Float32s  # outputs × rows: 0 or 1 for a class, a standard score for a number
    training: Float32s  # models × 1 × rows: the row's weight where the model may see it, else 0
    fold_of_row: Integers
    groups: Integers  # numbered from 0; a group's rows are one piece of evidence
    towards: Floats  # classes × outputs
    link: Link | None  # for a number: from a score to the target's own standard score
    weights: Float32s  # of the rows, with a mean of 1
    unit: float = 1.0  # of that standard score

    def expected(self, scores: Float32s) -> Float32s:
        """The chances of the classes, or the scores themselves."""
        if self.link:
            return scores
        if len(self.truth) == 1:
            return (1 + np.tanh(scores / 2)) / 2
        odds = np.exp(np.maximum(scores - scores.max(axis=-2, keepdims=True), -30))
        return odds / odds.sum(axis=-2, keepdims=True)

    @property
    def folds(self) -> int:
        return len(self.training) - 1

    @property
    def is_wide(self) -> bool:
        """Whether it has so many outputs that only the words are fitted in earnest."""
        return len(self.truth) > MOST_OUTPUTS

    def gradients(self, scores: Float32s) -> tuple[Float32s, Float32s]:
        """Each training row's residual, and the curvature of its loss, for the first models."""
        expected, training = self.expected(scores), self.training[: len(scores)]
        curvature = training if self.link else expected * (1 - expected) * training
        return (self.truth - expected) * training, curvature

    def held_out(self, scores: Float32s) -> Float32s:
        """Outputs × rows: each row's score by the model that did not see it."""
        return np.take_along_axis(scores, self.fold_of_row[None, None], axis=0)[0]

    def errors(self, held_out: Float32s) -> Float32s:
        """Each row's squared error, times its weight."""
        misses = self.expected(held_out) - self.truth
        return np.einsum("ij,ij->j", misses, misses) * self.weights

    def loss(self, scores: Float32s) -> float:
        """The squared error of several models' held-out rows."""
        return float(self.errors(self.held_out(scores)).sum())

    def deviance(self, held_out: Float32s) -> float:
        """What the learners minimise: log loss for classes, and squared error for a number."""
        if self.link:
            return float(self.errors(held_out).sum())
        chances = self.expected(held_out)
        right = (
            np.abs(1 - self.truth - chances)
            if len(chances) == 1
            else (chances * self.truth).sum(axis=0)
        )
        return float(-(np.log(right + 1e-6) * self.weights).sum())

    def is_gain(self, before: Float32s, after: Float32s, margin: float) -> bool:
        """Whether the error of held-out scores falls by more than `margin` standard errors."""
        gains = np.bincount(self.groups, self.errors(before) - self.errors(after))
        return bool(gains.sum() > margin * np.sqrt(gains @ gains))

    def prior(self) -> Float32s:
        """Each output's score when nothing is known of a row."""
        mean = (self.truth * self.weights).mean(axis=1)
        if self.link:
            return mean
        mean = np.clip(mean, 1e-6, 1 - 1e-6)
        return np.log(mean / (1 - mean) if len(mean) == 1 else mean)


def count_outputs(rows: Dataset, target: Target) -> int:
    most = MOST_OUTPUTS_OF_TEXT if rows.schema.has_text else MOST_OUTPUTS
    present = int(np.count_nonzero(np.bincount(target.values))) if target.classes else 1
    return min(present, most) if present > 2 else 1


def objective_of(rows: Dataset, target: Target, folds: Integers) -> Objective:
    """The objective of a model for each fold, and of one for all rows."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights / rows.weights.mean()
    weights = weights.astype(np.float32)
    training = weights * (folds != np.r_[np.arange(folds.max() + 1), -1][:, None, None])
    groups = np.unique(rows.group_of_row, return_inverse=True)[1]
    if not target.classes:
        truth, _, unit = standardised(target.without_outliers().values)
        link = Link(float(truth.min()), float(truth.max()), growth=0.0, unit=1.0, origin=0.0)
        return Objective(
            truth[None].astype(np.float32),
            training,
            folds,
            groups,
            np.ones((1, 1)),
            link,
            weights,
            unit,
        )

    sizes = np.bincount(target.values, minlength=len(target.classes))
    outputs = max(count_outputs(rows, target), 2)
    output_of_class = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), outputs - 1)
    members = np.eye(outputs)[output_of_class]
    towards = members - sizes @ members / len(rows)
    if outputs == 2:  # one output says it all
        members, towards = members[:, 1:], 2 * members[:, 1:] - 1
    return Objective(
        members.T.astype(np.float32).take(target.values, axis=1),
        training,
        folds,
        groups,
        towards,
        None,
        weights,
    )


def logarithmic_objectives(objective: Objective) -> list[Objective]:
    """For a number with a long upper tail, such as a price: objectives in which columns multiply.

    The logarithm's zero is set by the numbers' own range, so their unit and origin do not matter.
    """
    numbers = objective.truth[0].astype(float)
    lowest, median = numbers.min(), np.median(numbers)
    if objective.link is None or median >= 0:
        return []
    objectives = []
    for margin in (1, 0.25):
        zero = float(lowest - margin * (median - lowest or 1))
        truth, mean, deviation = standardised(snapped(np.log(numbers - zero)))
        link = Link(float(truth.min()), float(truth.max()), deviation, float(np.exp(mean)), zero)
        objectives.append(replace(objective, truth=truth[None].astype(np.float32), link=link))
    return objectives
