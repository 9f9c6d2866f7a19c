"""Gradient boosting of oblivious trees, starting from the additive model."""

import numpy as np

from nearkin.core.numeric import Bytes, Floats
from nearkin.learn.bases import Basis
from nearkin.learn.problem import Learned, Problem
from nearkin.space.members.trees import Trees, bin_rows

DEPTH = 6
RATE = 0.1
LEAF_PENALTY = 1.5
MOST_TREES = 600
MOST_LEAF_UPDATES = 20_000_000  # trees × outputs × rows
PATIENCE = 20  # trees without a gain
WORTHWHILE = 0.9995
# Trees start from this share of the additive model: in full, they spend themselves undoing it.
KEPT_SHARE = 0.4
ROW_SHARE, COLUMN_SHARE = 0.7, 0.4  # what each tree may choose its questions from
LUCK = 0.3
ROWS_FOR_A_BIN = 16
MOST_OFFERED = 32  # inputs


def learn_trees(problem: Problem) -> Learned:
    from nearkin.learn.tree_growth import choose_splits, fit_leaves  # Numba is slow to import

    objective, additive = problem.objective, problem.additive
    folds, (outputs, rows) = objective.folds, objective.truth.shape
    pairs = list(zip(problem.bases, additive.terms, strict=True))
    derived = tuple(_bins(one.basis, None, rows) for one in problem.derived)
    bin_of_place = [
        (*(_bins(b, term[i], rows) for b, term in pairs), *derived) for i in range(folds)
    ]
    bins = [bin_rows(each, problem.located(fold)) for fold, each in enumerate(bin_of_place)]
    bin_counts = [each.max(axis=1).astype(np.int64) + 1 for each in bins]
    usable = np.flatnonzero(np.max(bin_counts, axis=0) > 1)

    most = min(MOST_TREES, MOST_LEAF_UPDATES // (outputs * rows))
    most, rate = (most // 12, 2.5 * RATE) if problem.is_quick else (most, RATE)
    columns = np.zeros((folds, most, DEPTH), np.int64)
    thresholds = np.zeros((folds, most, DEPTH), np.uint8)
    leaves = np.zeros((folds, most, outputs, 2**DEPTH))
    leaf_rows = np.zeros((folds, most, 2**DEPTH))
    prior = objective.prior()[:, None]
    scores = prior + KEPT_SHARE * (additive.scores[:-1] - prior)
    random, penalty = np.random.default_rng(0), np.float32(LEAF_PENALTY)
    offer = int(np.clip(round(COLUMN_SHARE * len(usable)), 4, MOST_OFFERED))
    room = np.empty((offer, 2 ** (DEPTH - 1), 2, max(map(max, bin_counts))), np.float32)
    draws = random.random(2 * rows, np.float32) < ROW_SHARE
    kept, kept_scores, kept_loss = 0, objective.held_out(scores), np.inf
    for tree in range(most):
        residuals, curvature = objective.gradients(scores)
        output = tree % outputs  # classes take turns to choose the questions, and all use them
        for i, start in enumerate(random.integers(0, rows, folds)):
            offered = random.permutation(usable)[:offer]
            leaf_of_row = choose_splits(
                bins[i],
                bin_counts[i],
                offered,
                np.exp(LUCK * random.normal(size=(DEPTH, len(offered)))),
                draws[start : start + rows],
                residuals[i, output],
                curvature[i, output],
                penalty,
                columns[i, tree],
                thresholds[i, tree],
                room,
            )
            fit_leaves(
                leaf_of_row,
                residuals[i],
                curvature[i],
                penalty,
                rate,
                leaves[i, tree],
                scores[i],
                leaf_rows[i, tree],
            )
        held_out = objective.held_out(scores)
        loss = objective.deviance(held_out)
        if loss < WORTHWHILE * kept_loss:
            kept, kept_scores, kept_loss = tree + 1, held_out, loss
        elif tree + 1 - kept >= max(PATIENCE, kept // 5):
            break
    by_fold = []
    for i in range(folds):
        arrays = (array[i, :kept].copy() for array in (columns, thresholds, leaves, leaf_rows))
        by_fold.append([additive.member(i, KEPT_SHARE), Trees(bin_of_place[i], *arrays)])
    whole = [additive.member(-1, KEPT_SHARE), *(own[1].scaled(1 / folds) for own in by_fold)]
    return Learned(by_fold, whole, kept_scores)


def _bins(basis: Basis, term: Floats | None, rows: int) -> Bytes:
    """Each place's bin. A category's values are put in the order of their additive term."""
    ranks = np.arange(basis.grid.size)
    if basis.grid.levels and term is not None:
        main_direction = np.linalg.eigh(basis.covariance(term))[1][:, -1]
        ranks = np.unique(main_direction @ term, return_inverse=True)[1]
    count = ranks.max() + 1
    return (ranks * min(count, np.clip(rows // ROWS_FOR_A_BIN, 32, 128)) // count).astype(np.uint8)
