"""Metric learning: a score, the coordinates that a space may have, and their weights."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.notices import Advance
from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.core.threads import share
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.blending import Blend, learn_blend
from nearkin.learn.coordinates import SCORE_DIRECTIONS, Coordinates
from nearkin.learn.importance import skill_shares
from nearkin.learn.objective import MOST_OUTPUTS, Objective, count_outputs, objective_of
from nearkin.learn.problem import Effort
from nearkin.learn.weights import fit_weights
from nearkin.space.base import Placed
from nearkin.space.grids import Gridded
from nearkin.space.learned import LearnedSpace

# The sample of a long table. Past it, the score gains little, and all rows still vote.
FEWEST_ROWS, MOST_ROWS = 5000, 60_000
MOST_CELLS, MOST_SCORES = 2_400_000, 500_000  # rows × features and rows × outputs: a few seconds
NEGLIGIBLE = 0.03  # of a voter's squared distance, which dropped coordinates may add up to
PLACED_AT_ONCE = 16_384  # rows; enough for a thread's turn


@dataclass(frozen=True)
class Metric:
    space: LearnedSpace
    placed: Placed  # the known rows, each with the score of the model that did not see it
    fold_of_row: Integers
    fold_tables: list[tuple[Floats, ...]]  # the features' coordinates, learned without each fold


def learn_metric(rows: Dataset, target: Target, effort: Effort, advance: Advance) -> Metric:
    groups = rows.group_of_row
    groups = (
        np.arange(len(rows))
        if len(np.unique(groups[:: len(rows) // 10_000 + 1])) < FOLDS
        else groups
    )
    fold_of_row = split_folds(groups, FOLDS, target.values if target.classes else None)
    affordable = min(
        MOST_CELLS // rows.values.shape[1],
        MOST_SCORES // min(count_outputs(rows, target), MOST_OUTPUTS),
    )
    picked = sample_rows(len(rows), min(max(affordable, FEWEST_ROWS), MOST_ROWS))
    sample = rows.take(picked)
    objective = objective_of(sample, target.take(picked), fold_of_row[picked])
    # BLAS adds up in another order on more threads, and the answer must not depend on them.
    with threadpool_limits(1, "blas"):
        space, blend, fold_tables = _fit(sample, objective, effort, advance)
        placed = _placed(
            rows, [replace(space, score=own) for own in blend.by_fold], fold_of_row, effort.threads
        )
    return Metric(space, placed, fold_of_row, fold_tables)


def _placed(
    rows: Dataset, spaces: list[LearnedSpace], fold_of_row: Integers, threads: int
) -> Placed:
    points, baselines = np.empty((len(rows), sum(spaces[0].widths))), np.empty(len(rows))
    folds = [np.flatnonzero(fold_of_row % len(spaces) == fold) for fold in range(len(spaces))]
    blocks = [
        (space, own[start : start + PLACED_AT_ONCE])
        for space, own in zip(spaces, folds, strict=True)
        for start in range(0, len(own), PLACED_AT_ONCE)
    ]

    def place(block: int, stop: int) -> None:
        space, some = blocks[block]
        points[some], own = space.place(rows.take(some))
        baselines[some] = 0 if own is None else own

    share(place, range(len(blocks)), threads)
    return Placed(points, baselines if spaces[0].adjustment else None)


def _fit(
    rows: Dataset, objective: Objective, effort: Effort, advance: Advance
) -> tuple[LearnedSpace, Blend, list[tuple[Floats, ...]]]:
    bases = feature_bases(rows)
    additive = fit_additive(bases, objective)
    advance(0.15)
    blend = learn_blend(rows, bases, additive, effort)
    advance(0.5)
    link = additive.objective.link
    # A number's score already acts through the adjustment, so it starts lighter.
    coordinates = Coordinates(
        bases, additive.terms, blend.held_out, 1.0 if link else 2.0, rows.schema.has_text
    )
    baselines = link.numbers(blend.held_out) if link else np.zeros_like(blend.held_out[:1])
    weighing = fit_weights(coordinates, objective, baselines, effort.is_quick)
    advance(0.1)

    adjustment = None
    if link and weighing.adjustment:
        unit = weighing.adjustment * objective.unit
        adjustment = replace(link, unit=unit * link.unit, origin=unit * link.origin)
    negligible = NEGLIGIBLE * weighing.voter_distance
    *fold_tables, tables = (
        coordinates.tables(model, weighing.weights, rows.schema.weights, negligible)
        for model in range(objective.folds + 1)
    )
    directions = weighing.weights[-1] * coordinates.directions
    gridded = Gridded(rows, [basis.located for basis in bases])
    space = LearnedSpace(
        metric="euclidean",
        grids=tuple(basis.grid for basis in bases),
        tables=tables,
        score=blend.whole,
        directions=directions,
        origin=directions @ blend.held_out.mean(axis=1),
        towards=objective.towards,
        shares=skill_shares(gridded, blend, objective, coordinates.directions[:SCORE_DIRECTIONS]),
        adjustment=adjustment,
    )
    return space, blend, fold_tables
