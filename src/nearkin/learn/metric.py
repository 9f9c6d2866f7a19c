"""Metric learning: a score, the coordinates that a space may have, and their weights."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.notices import Advance
from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import Basis, feature_bases
from nearkin.learn.boosting import fit_scores
from nearkin.learn.coordinates import Coordinates
from nearkin.learn.objective import Objective, count_outputs, objective_of
from nearkin.learn.weights import fit_weights
from nearkin.space.grids import Gridded
from nearkin.space.learned import LearnedSpace

ENOUGH_HELD_OUT = 6000  # rows; a long table reaches that with fewer folds
# The sample of a long table. Past it, the score gains little, and all rows still vote.
FEWEST_ROWS, MOST_ROWS = 5000, 60_000
MOST_CELLS, MOST_SCORES = 2_400_000, 500_000  # rows × features and rows × outputs: a few seconds
NEGLIGIBLE = 0.03  # of a voter's squared distance, which dropped coordinates may add up to


def learn_spaces(
    rows: Dataset, target: Target, advance: Advance
) -> tuple[Integers, list[LearnedSpace]]:
    """Each row's fold; and a space without each of the first folds, then the one for all rows."""
    few_groups = len(np.unique(rows.group_of_row)) < FOLDS
    fold_of_row = split_folds(np.arange(len(rows)) if few_groups else rows.group_of_row, FOLDS)
    affordable = min(MOST_CELLS // rows.values.shape[1], MOST_SCORES // count_outputs(target))
    picked = sample_rows(len(rows), min(max(affordable, FEWEST_ROWS), MOST_ROWS))
    held_out = min(int(fold_of_row.max()) + 1, math.ceil(ENOUGH_HELD_OUT * FOLDS / len(picked)))
    sample = rows.take(picked)
    objective = objective_of(sample, target.take(picked), fold_of_row[picked], held_out)
    # BLAS adds up in another order on more threads, and the answer must not depend on them.
    with threadpool_limits(1, "blas"):
        return fold_of_row, _fit(sample, objective, advance)


def _fit(rows: Dataset, objective: Objective, advance: Advance) -> list[LearnedSpace]:
    bases = feature_bases(rows)
    additive = fit_additive(bases, objective)
    advance(0.25)
    scores, scored = fit_scores(bases, additive)
    advance(0.3)
    link = additive.objective.link
    # A number's score already acts through the adjustment, so it starts lighter.
    coordinates = Coordinates(bases, additive.terms, scored, 1.0 if link else 2.0)
    baselines = link.numbers(scored) if link else np.zeros_like(scored[:, :1])
    weighing = fit_weights(coordinates, objective, baselines)
    advance(0.2)

    adjustment = None
    if link and weighing.adjustment:
        unit = weighing.adjustment * objective.unit
        adjustment = replace(link, unit=unit * link.unit, origin=unit * link.origin)
    negligible = NEGLIGIBLE * weighing.voter_distance
    directions = weighing.weights[-1] * coordinates.directions
    spaces = [
        LearnedSpace(
            metric="euclidean",
            grids=tuple(basis.grid for basis in bases),
            tables=coordinates.tables(model, weighing.weights, rows.schema.weights, negligible),
            score=score,
            directions=directions,
            origin=directions @ scored[model].mean(axis=1),
            towards=objective.towards,
            shares=np.zeros(len(bases)),  # worked out below for the one space that is kept
            adjustment=adjustment,
        )
        for model, score in enumerate(scores)
    ]
    shares = _shares(spaces[-1], bases, rows, weighing.adjustment if link else 0)
    return [*spaces[:-1], replace(spaces[-1], shares=shares)]


def _shares(space: LearnedSpace, bases: list[Basis], rows: Dataset, adjustment: float) -> Floats:
    """Each feature's share of the spread of the points, its part of the score's spread included."""
    own = np.array([basis.deviation(t) for basis, t in zip(bases, space.tables, strict=True)])
    sample = Gridded.of(rows.take(sample_rows(len(rows), 2000)), space.grids)
    variances = sum(space.score.parts(sample, way).var(axis=1) for way in space.directions)
    parts = np.sqrt(variances) * rows.schema.weights
    if not parts.any():
        return own / own.sum() if own.any() else np.full(len(own), 1 / len(own))
    # Where the score adjusts the voters' numbers, it counts even if it weighs little in distances.
    score_share = max(parts.sum() / (parts.sum() + own.sum()), adjustment)
    return score_share * parts / parts.sum() + (1 - score_share) * own / (own.sum() or 1)
