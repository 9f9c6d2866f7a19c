"""Learn a space from the known rows: a score, coordinates, their weights, and then the vote."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.learn.additive import fit_additive
from nearkin.learn.boosting import fit_scores
from nearkin.learn.coordinates import Coordinates
from nearkin.learn.features import Feature, describe_columns
from nearkin.learn.goal import Goal, count_outputs, set_goal
from nearkin.learn.weights import fit_weights
from nearkin.notices import Advance
from nearkin.rows import Floats, Integers, KnownRows, sample_rows, split_folds
from nearkin.space.learned import LearnedSpace
from nearkin.space.score import Score

FOLDS = 5
ENOUGH_HELD_OUT = 6000  # rows; a long table reaches that with fewer folds
FEWEST_ROWS, MOST_ROWS = 5000, 60_000  # in the sample of a long table
MOST_CELLS, MOST_SCORES = 2_400_000, 500_000  # rows × columns, and rows × outputs
NEGLIGIBLE = 0.03  # of a voter's squared distance, which dropped coordinates may add up to


def learn_spaces(rows: KnownRows, advance: Advance) -> tuple[Integers, list[LearnedSpace]]:
    """Each row's fold; and a space without each of the first folds, then the one for all rows."""
    few_records = len(np.unique(rows.records)) < FOLDS
    fold_of_row = split_folds(np.arange(len(rows)) if few_records else rows.records, FOLDS)
    affordable = min(MOST_CELLS // len(rows.levels), MOST_SCORES // count_outputs(rows))
    picked = sample_rows(len(rows), min(max(affordable, FEWEST_ROWS), MOST_ROWS))
    held_out = min(int(fold_of_row.max()) + 1, math.ceil(ENOUGH_HELD_OUT * FOLDS / len(picked)))
    sample = rows.take(picked)
    # BLAS adds up in another order on more threads, and the answer must not depend on them.
    with threadpool_limits(1, "blas"):
        return fold_of_row, _fit(sample, set_goal(sample, fold_of_row[picked], held_out), advance)


def _fit(rows: KnownRows, goal: Goal, advance: Advance) -> list[LearnedSpace]:
    features = describe_columns(rows)
    additive = fit_additive(features, goal)
    advance(0.25)
    scores, scored = fit_scores(features, additive)
    advance(0.3)
    link = additive.goal.link
    # A number's score already acts through the adjustment, so it starts lighter.
    coordinates = Coordinates(features, additive.terms, scored, 1.0 if link else 2.0)
    baselines = link.numbers(scored) if link else np.zeros_like(scored[:, :1])
    weighing = fit_weights(coordinates, goal, baselines)
    advance(0.2)

    adjustment = None
    if link and weighing.adjustment:
        unit = weighing.adjustment * goal.unit
        adjustment = replace(link, unit=unit * link.unit, origin=unit * link.origin)
    negligible = NEGLIGIBLE * weighing.voter_distance
    spaces = []
    for model, score in enumerate(scores):
        tables, overall = coordinates.weighted(
            model, score, weighing.weights, rows.weights, negligible
        )
        widths = [*map(len, tables), len(overall.intercept)]
        space = LearnedSpace(
            scale="learned",
            metric="euclidean",
            owners=np.repeat(np.arange(len(widths)), widths),
            caps=None,
            importance=np.zeros(len(features)),  # worked out below for the one space that is kept
            grids=tuple(feature.grid for feature in features),
            tables=tuple(tables),
            score_coordinates=overall,
            score=score,
            towards=goal.towards,
            weights=rows.weights,
            adjustment=adjustment,
        )
        spaces.append(space)
    importance = _importance(features, tables, overall, weighing.adjustment if link else 0)
    return [*spaces[:-1], replace(space, importance=importance)]


def _importance(
    features: list[Feature], tables: list[Floats], score: Score, adjustment: float
) -> Floats:
    """Each column's share of the spread of the points, its part of the score's spread included."""
    own = np.array([f.deviation(table) for f, table in zip(features, tables, strict=True)])
    rows = sample_rows(len(features[0].located.places), 2000)
    located = [feature.located.take(rows) for feature in features]
    outputs = np.eye(len(score.intercept))
    parts = np.sqrt(sum(score.parts(located, output).var(axis=1) for output in outputs))
    if not parts.any():
        return own / own.sum() if own.any() else np.full(len(own), 1 / len(own))
    # Where the score adjusts the voters' numbers, it counts even if it weighs little in distances.
    score_share = max(parts.sum() / (parts.sum() + own.sum()), adjustment)
    return score_share * parts / parts.sum() + (1 - score_share) * own / (own.sum() or 1)
