"""Gradient boosting of oblivious trees. Two unlike forests blend better than one tuned forest."""

from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Bytes, Floats
from nearkin.learn.bases import Basis
from nearkin.learn.problem import Learned, Problem
from nearkin.space.members.trees import Trees


class Forest(NamedTuple):
    depth: int
    rate: float
    # The share of the additive model that the trees start from. From all of it, they would spend
    # themselves undoing its curves where columns act together.
    head_start: float
    luck: float  # the deviation of a random factor on each question's gain, as a logarithm
    most_trees: int


SHALLOW = Forest(depth=5, rate=0.08, head_start=0.5, luck=0.7, most_trees=800)
DEEP = Forest(depth=8, rate=0.1, head_start=0.0, luck=0.4, most_trees=400)
QUICK = Forest(depth=6, rate=0.25, head_start=0.5, luck=0.0, most_trees=50)
LEAF_PENALTY = 1.5  # in rows' worth of curvature; more would blunt a class that is nearly certain
MOST_LEAF_UPDATES = 12_000_000  # trees × outputs × rows: a second or two
PATIENCE, WORTHWHILE = 25, 0.9995  # trees in which the loss must fall to this share of its least
ROW_SHARE, INPUT_SHARE = 0.6, 0.4  # what a tree chooses its questions from; less is noisier
MOST_OFFERED = 32  # inputs for one tree, which bounds its time in a wide table
ROWS_FOR_A_BIN = 16  # finer bins fit noise, and take longer to scan


def learn_trees(problem: Problem, forest: Forest) -> Learned:
    from nearkin.learn.tree_growth import Room, choose_splits, fit_leaves  # Numba is slow to load

    objective, additive, depth = problem.objective, problem.additive, forest.depth
    folds, (outputs, rows) = objective.folds, objective.truth.shape
    pairs = list(zip(problem.bases, additive.terms, strict=True))
    derived = tuple(_bins(one.basis, None, rows) for one in problem.derived)
    bin_of_place = [
        (*(_bins(b, term[i], rows) for b, term in pairs), *derived) for i in range(folds)
    ]
    bins = [
        np.array([own.take(at.places) for own, at in zip(each, problem.located(fold), strict=True)])
        for fold, each in enumerate(bin_of_place)
    ]
    bin_counts = [each.max(axis=1).astype(np.int64) + 1 for each in bins]
    usable = np.flatnonzero(np.max(bin_counts, axis=0) > 1)
    usable = usable if len(usable) else np.zeros(1, np.int64)

    most = min(forest.most_trees, MOST_LEAF_UPDATES // (outputs * rows))
    rate = forest.rate * (forest.most_trees / most) ** 0.5  # fewer trees must go farther
    columns = np.zeros((folds, most, depth), np.int64)
    thresholds = np.zeros((folds, most, depth), np.uint8)
    leaves = np.zeros((folds, most, outputs, 2**depth))
    leaf_rows = np.zeros((folds, most, 2**depth))
    prior = objective.prior()[:, None]
    scores = prior + forest.head_start * (additive.scores[:-1] - prior)
    random, penalty = np.random.default_rng(0), np.float32(LEAF_PENALTY)
    offer = min(int(np.clip(round(INPUT_SHARE * len(usable)), 4, MOST_OFFERED)), len(usable))
    room = Room.of(rows, offer, depth, max(map(max, bin_counts)))
    draws = random.random(2 * rows, np.float32) < ROW_SHARE  # each tree takes a run of these
    kept, kept_scores, kept_loss = 0, objective.held_out(scores), np.inf
    for tree in range(most):
        residuals, curvature = objective.gradients(scores)
        output = tree % outputs  # classes take turns to choose the questions, and all use them
        offers = random.permuted(np.tile(usable, (folds, 1)), axis=1)[:, :offer]
        lucks = np.exp(forest.luck * random.normal(size=(folds, depth, offer)))
        for i, start in enumerate(random.integers(0, rows, folds)):
            choices = offers[i], lucks[i], draws[start : start + rows]
            gradients = residuals[i, output], curvature[i, output], penalty
            asked = columns[i, tree], thresholds[i, tree]
            choose_splits(bins[i], bin_counts[i], *choices, *gradients, *asked, room)
            filled = leaves[i, tree], scores[i], leaf_rows[i, tree], room.masses
            fit_leaves(room.leaf_of_row, residuals[i], curvature[i], penalty, rate, *filled)
        loss = objective.deviance(held_out := objective.held_out(scores))
        if loss < WORTHWHILE * kept_loss:
            kept, kept_scores, kept_loss = tree + 1, held_out, loss
        elif tree + 1 - kept >= max(PATIENCE, kept // 5):
            break
    arrays = (columns, thresholds, leaves, leaf_rows)
    forests = [Trees(bin_of_place[i], *(a[i, :kept].copy() for a in arrays)) for i in range(folds)]
    return Learned(
        [[additive.member(i, forest.head_start), trees] for i, trees in enumerate(forests)],
        [additive.member(-1, forest.head_start), *(trees.scaled(1 / folds) for trees in forests)],
        kept_scores,
    )


def _bins(basis: Basis, term: Floats | None, rows: int) -> Bytes:
    """1 × places: each one's bin. A category's values are ordered by their additive term."""
    ranks = np.arange(basis.grid.size)
    if basis.grid.levels and term is not None:
        main_direction = np.linalg.eigh(basis.covariance(term))[1][:, -1]
        ranks = np.unique(main_direction @ term, return_inverse=True)[1]
    count = ranks.max() + 1
    return (ranks * min(count, np.clip(rows // ROWS_FOR_A_BIN, 32, 128)) // count).astype(np.uint8)[
        None
    ]
