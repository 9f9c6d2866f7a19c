"""Metric learning: a score, the coordinates that a space may have, and their weights."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.notices import Advance
from nearkin.core.numeric import Integers, sample_rows, slices
from nearkin.core.threads import share
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.blending import LEARNERS, QUICK_LEARNERS, learn_blend
from nearkin.learn.coordinates import SCORE_DIRECTIONS, Coordinates
from nearkin.learn.head_start import ROWS_FOR_ALL_LEARNERS, compile_search_ahead
from nearkin.learn.importance import skill_shares
from nearkin.learn.objective import MOST_OUTPUTS, Objective, count_outputs, objective_of
from nearkin.learn.problem import Effort
from nearkin.learn.weights import fit_weights
from nearkin.neighbours.placement import Placement
from nearkin.space.base import Placed
from nearkin.space.grids import Grids
from nearkin.space.learned import LearnedSpace

# The sample of a long table. Past it, the score gains little, and all rows still vote.
FEWEST_ROWS, MOST_ROWS = 5000, 60_000
MOST_CELLS, MOST_SCORES = 2_400_000, 500_000  # rows × features and rows × outputs: a few seconds
NEGLIGIBLE = 0.03  # of a voter's squared distance, which dropped coordinates may add up to
LEAST_ADJUSTMENT = 0.02  # too little to matter, but doubts and trends go by the baselines
PLACED_AT_ONCE = 4096  # rows; enough for a thread's turn


@dataclass(frozen=True)
class Metric:
    space: LearnedSpace
    placement: Placement
    fold_of_row: Integers
    fold_spaces: list[LearnedSpace]  # each learned without that fold

    def voters(self, fold: int, rows: Dataset, indices: Integers) -> Placement:
        """Where some of the known rows would vote from, had that fold not been known."""
        space, placement = self.fold_spaces[fold], self.placement
        if placement.held_out is not None:
            return Placement.of(space.place(rows))
        own = space.feature_coordinates.read(Grids(space.grids).locate(rows, rows.values.T))
        score = placement.points[placement.point_of_row[indices], -space.widths[-1] :]
        return Placement.of(Placed(np.ascontiguousarray(np.hstack([own.T, score]))))


def learn_metric(rows: Dataset, target: Target, effort: Effort, advance: Advance) -> Metric:
    compile_search_ahead(len(rows), effort.threads)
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
        space, fold_spaces = _fit(sample, objective, effort, advance)
        unseeing = [replace(space, score=own.score) for own in fold_spaces]
        placed = Placed(
            np.empty((len(rows), sum(space.widths))),
            np.empty(len(rows)) if space.adjustment else None,
        )
        folds = [np.flatnonzero(fold_of_row == fold) for fold in range(len(unseeing))]
        _place(rows, zip(unseeing, folds, strict=True), placed, effort.threads)
        held_out = None
        # Voters of a class keep their held-out scores, or the vote would be too sure. Those of a
        # number must show what the score has left unexplained, or it would count twice. And in a
        # short table, the folds' scores differ by more than the one plain model overfits.
        if space.adjustment or len(rows) < ROWS_FOR_ALL_LEARNERS:
            baselines = np.zeros(len(rows)) if placed.baselines is None else placed.baselines
            held_out = np.c_[placed.points[:, -space.widths[-1] :], baselines]
            _place(rows, [(space, picked)], placed, effort.threads)
    placement = replace(Placement.of(placed), held_out=held_out)
    return Metric(space, placement, fold_of_row, fold_spaces)


def _place(
    rows: Dataset, parts: Iterable[tuple[LearnedSpace, Integers]], into: Placed, threads: int
) -> None:
    blocks = [
        (space, own[some]) for space, own in parts for some in slices(len(own), PLACED_AT_ONCE)
    ]

    def place(block: int, stop: int) -> None:
        space, some = blocks[block]
        into.put(some, space.place(rows.take(some)))

    share(place, range(len(blocks)), threads)


def _fit(
    rows: Dataset, objective: Objective, effort: Effort, advance: Advance
) -> tuple[LearnedSpace, list[LearnedSpace]]:
    bases = feature_bases(rows)
    additive = fit_additive(bases, objective)
    advance(0.15)
    learners = QUICK_LEARNERS if effort.is_quick or objective.is_wide else LEARNERS
    blend = learn_blend(rows, bases, additive, learners, effort.threads)
    advance(0.5)
    link = additive.objective.link
    grids = tuple(basis.grid for basis in bases)
    scores = np.broadcast_to(blend.held_out, (objective.folds, *blend.held_out.shape))
    if link:
        scores = np.array(
            [own.totals(own.inputs(rows, own.grids(grids))) for own in blend.by_fold], np.float32
        )
    # A number's score already acts through the adjustment, so it starts lighter.
    coordinates = Coordinates(
        bases, additive.terms, scores, blend.held_out, 1.0 if link else 2.0, rows.schema.has_text
    )
    baselines = link.numbers(scores) if link else np.zeros_like(scores[:, :1])
    weighing = fit_weights(coordinates, objective, baselines, effort.is_quick)
    advance(0.1)

    adjustment = None
    if link:
        part = max(weighing.adjustment, LEAST_ADJUSTMENT)
        unit = part * objective.unit
        adjustment = replace(link, unit=unit * link.unit, origin=unit * link.origin, share=part)
    negligible = NEGLIGIBLE * weighing.voter_distance
    *fold_tables, tables = (
        coordinates.tables(model, weighing.weights, rows.schema.weights, negligible)
        for model in range(objective.folds + 1)
    )
    directions = weighing.weights[-1] * coordinates.directions
    space = LearnedSpace(
        metric="euclidean",
        grids=grids,
        tables=tables,
        score=blend.whole,
        directions=directions,
        origin=directions @ blend.held_out.mean(axis=1),
        towards=objective.towards,
        shares=skill_shares(
            rows, grids, blend, objective, coordinates.directions[:SCORE_DIRECTIONS]
        ),
        adjustment=adjustment,
    )
    pairs = zip(blend.by_fold, fold_tables, strict=True)
    return space, [replace(space, score=score, tables=own) for score, own in pairs]
