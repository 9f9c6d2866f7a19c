"""Learn each member of the score on folds, and blend them on the rows that they did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearkin.core.numeric import Float32s, Floats
from nearkin.core.threads import share
from nearkin.data.dataset import Dataset
from nearkin.learn.additive import Additive
from nearkin.learn.bases import Basis
from nearkin.learn.boosting import DEEP, QUICK, SHALLOW, learn_trees
from nearkin.learn.head_start import ROWS_FOR_ALL_LEARNERS
from nearkin.learn.network import learn_networks
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput, Learned, Problem
from nearkin.learn.ratios import telling_ratios
from nearkin.learn.statistics import target_statistics
from nearkin.learn.word_learning import learn_words
from nearkin.space.score import Member, Score

LEAST_FOR_WORDS = 0.02  # of the blend; too little to do harm
PICKS = 20  # of a member for the blend; one that deserves under a twentieth is not worth its time
# Standard errors by which the blend must beat the average. Else only the additive model is kept,
# since the best of several models of noise always looks a little better than it is.
SKILL_MARGIN = 2.0
DERIVERS = (target_statistics, telling_ratios)


def learn_terms(problem: Problem) -> Learned:
    additive, objective = problem.additive, problem.objective
    by_fold: list[list[Member]] = [[additive.member(fold)] for fold in range(objective.folds)]
    return Learned(by_fold, [additive.member(-1)], objective.held_out(additive.scores))


Learner = Callable[[Problem], Learned | None]
# The slowest come first, so that threads finish together.
LEARNERS: tuple[Learner, ...] = (
    learn_networks,
    partial(learn_trees, forest=DEEP),
    partial(learn_trees, forest=SHALLOW),
    learn_terms,
)
QUICK_LEARNERS: tuple[Learner, ...] = (partial(learn_trees, forest=QUICK), learn_terms)


@dataclass(frozen=True)
class Blend:
    by_fold: list[Score]
    whole: Score
    held_out: Float32s  # outputs × rows


def learn_blend(
    rows: Dataset, bases: list[Basis], additive: Additive, learners: Sequence[Learner], threads: int
) -> Blend:
    """The last of the `learners` is `learn_terms`."""
    objective, folds = additive.objective, range(additive.objective.folds)
    is_long = len(rows) >= ROWS_FOR_ALL_LEARNERS
    learners = learners if is_long else learners[-1:]
    derived = derived_inputs(rows, bases, additive) if is_long else []
    found: dict[int, Learned | None] = {}
    if words := learn_words(rows, bases, additive):
        found[-1], derived = words.model, derived + words.inputs * is_long
    problem = Problem(rows, bases, derived, additive)

    def learn(place: int, stop: int) -> None:
        found[place] = learners[place](problem)

    share(learn, range(len(learners)), threads)
    models = [model for _, model in sorted(found.items()) if model]
    weights = blend_weights([model.held_out for model in models], objective)

    def blended() -> Float32s:
        pairs = zip(models, weights, strict=True)
        return np.sum([np.float32(weight) * model.held_out for model, weight in pairs], axis=0)

    if not objective.is_gain(objective.prior()[:, None], blended(), SKILL_MARGIN):
        weights = np.eye(len(models))[-1]
    elif words:  # reasons quote them, even if they count only through the other members
        weights = (1 - LEAST_FOR_WORDS) * weights + LEAST_FOR_WORDS * np.eye(len(models))[0]
    kept = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    derived = derived if len(kept) > (weights[-1] > 0) else []  # the additive model uses none

    def score(fold: int | None) -> Score:
        weighted = [
            (member, weight)
            for model, weight in kept
            for member in (model.whole if fold is None else model.by_fold[fold])
        ]
        inputs = [one.whole if fold is None else one.by_fold[fold] for one in derived]
        return Score.of(weighted, inputs)

    return Blend(list(map(score, folds)), score(None), blended())


def derived_inputs(rows: Dataset, bases: list[Basis], additive: Additive) -> list[DerivedInput]:
    """Those that tell something of what the additive model missed."""
    objective = additive.objective
    residuals = objective.truth - objective.expected(objective.held_out(additive.scores))
    residuals = (residuals * objective.weights).astype(float)
    return [one for find in DERIVERS for one in find(rows, bases, objective, residuals)]


def blend_weights(scores: list[Float32s], objective: Objective) -> Floats:
    """Greedy selection, with replacement, of members whose mean has the least held-out loss."""
    counts, total = np.zeros(len(scores)), np.zeros_like(scores[0])
    for picks in range(1, PICKS + 1):
        losses = [objective.deviance((total + one) / picks) for one in scores]
        best = int(np.argmin(losses))
        counts[best] += 1
        total += scores[best]
    return counts / counts.sum()
