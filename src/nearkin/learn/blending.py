"""Learn each member of the score on folds, and blend them on the rows that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Float32s, Floats
from nearkin.core.threads import share
from nearkin.data.dataset import Dataset
from nearkin.learn.additive import Additive
from nearkin.learn.bases import Basis
from nearkin.learn.boosting import learn_trees
from nearkin.learn.network import learn_networks
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput, Learned, Problem
from nearkin.learn.ratios import telling_ratios
from nearkin.learn.statistics import target_statistics
from nearkin.space.score import Score
import os, time
E = lambda n, d: type(d)(os.environ.get(n, d))
DEBUG = {}

FEWEST_ROWS = 300  # with fewer, only the additive model helps, and nobody waits for a compiler
DERIVERS = (target_statistics, telling_ratios)
LEARNERS: tuple[Callable[[Problem], Learned | None], ...] = (learn_trees, learn_networks)


@dataclass(frozen=True)
class Blend:
    by_fold: list[Score]
    whole: Score
    held_out: Float32s  # outputs × rows


def learn_blend(rows: Dataset, bases: list[Basis], additive: Additive, threads: int) -> Blend:
    objective = additive.objective
    folds = range(objective.folds)
    terms = Learned([[additive.member(i)] for i in folds], [additive.member(-1)], objective.held_out(additive.scores))
    derived, found = [], [terms]
    if len(rows) >= FEWEST_ROWS:
        t = time.process_time()
        derived = derived_inputs(rows, bases, additive)
        DEBUG["n"] = len(derived); DEBUG["t_der"] = time.process_time() - t
        problem = Problem(rows, bases, derived, additive)
        for learner in LEARNERS:
            t = time.process_time()
            found.append(learner(problem))
            DEBUG["t_" + learner.__name__[6:]] = time.process_time() - t
    weights = blend_weights([one.held_out for one in found], objective)
    DEBUG.update(found=found, weights=weights, derived=derived, objective=objective)
    kept = [(one, weight) for one, weight in zip(found, weights, strict=True) if weight]

    def score(members: list[list], inputs: list) -> Score:
        each = [(m, weight) for own, (_, weight) in zip(members, kept, strict=True) for m in own]
        return Score(tuple(m for m, _ in each), np.array([w for _, w in each]), tuple(inputs))

    return Blend(
        [score([one.by_fold[i] for one, _ in kept], [d.by_fold[i] for d in derived]) for i in folds],
        score([one.whole for one, _ in kept], [d.whole for d in derived]),
        sum(np.float32(weight) * one.held_out for one, weight in kept),
    )


def derived_inputs(rows: Dataset, bases: list[Basis], additive: Additive) -> list[DerivedInput]:
    """Those that tell something of what the additive model missed."""
    objective = additive.objective
    residuals = (objective.truth - objective.expected(objective.held_out(additive.scores))).astype(float)
    return [one for find in DERIVERS for one in find(rows, bases, objective, residuals)]


def blend_weights(scores: list[Float32s], objective: Objective) -> Floats:
    """Greedy selection, with replacement, of members whose mean has the least held-out loss."""
    counts, total = np.zeros(len(scores)), np.zeros_like(scores[0])
    for picks in range(1, 21):
        losses = [objective.deviance((total + one) / picks) for one in scores]
        best = int(np.argmin(losses))
        counts[best] += 1
        total += scores[best]
    return counts / counts.sum()
