"""Add trees to the additive model, where held-out rows show that columns act together."""

from collections.abc import Sequence

import numpy as np

from nearkin.core.numeric import Bytes, Float32s, Floats
from nearkin.learn.additive import Additive
from nearkin.learn.bases import Basis
from nearkin.space.grids import CategoryGrid
from nearkin.space.members.terms import Terms
from nearkin.space.members.trees import Trees, bin_rows
from nearkin.space.score import Score

FEWEST_ROWS = 300  # with fewer, trees seldom help, and nobody should wait for them to compile
DEPTH = 6
RATE = 0.12
LEAF_PENALTY = 4.0
MOST_TREES = 400
MOST_LEAF_UPDATES = 40_000_000  # trees × outputs × rows
PATIENCE = 20  # trees without a gain
WORTHWHILE = 0.9995
# Trees start from this share of the additive model: in full, they spend themselves undoing it.
KEPT_SHARE = 0.4
ROW_SHARE, COLUMN_SHARE = 0.8, 0.5  # what each tree may choose its questions from
MOST_OFFERED = 64  # columns


def fit_scores(bases: list[Basis], additive: Additive) -> tuple[list[Score], Float32s]:
    """Each model's score, and its value at each row."""
    objective, models = additive.objective, range(len(additive.scores))
    share, scores = 1.0, additive.scores
    forests: Sequence[Trees | None] = [None] * len(models)
    if scores.shape[2] >= FEWEST_ROWS:
        grown, boosted = _boost(bases, additive)
        if objective.is_gain(scores, boosted, margin=1):
            share, forests, scores = KEPT_SHARE, grown, boosted
    intercepts = objective.prior() + share * (additive.intercepts - objective.prior())
    found = []
    for model, trees in enumerate(forests):
        terms = Terms(intercepts[model], tuple(share * term[model] for term in additive.terms))
        found.append(Score((terms, trees) if trees else (terms,), np.ones(2 if trees else 1)))
    return found, scores


def _boost(bases: list[Basis], additive: Additive) -> tuple[list[Trees], Float32s]:
    from nearkin.learn.tree_growth import choose_splits, fit_leaves  # Numba is slow to import

    objective, (models, outputs, rows) = additive.objective, additive.scores.shape
    pairs = list(zip(bases, additive.terms, strict=True))
    bin_of_place = [tuple(_bins(f, term[i], rows) for f, term in pairs) for i in range(models)]
    bins = [bin_rows(each, [basis.located for basis in bases]) for each in bin_of_place]
    bin_counts = [each.max(axis=1).astype(np.int64) + 1 for each in bins]

    most = min(MOST_TREES, MOST_LEAF_UPDATES // (outputs * rows))
    columns = np.zeros((models, most, DEPTH), np.int64)
    thresholds = np.zeros((models, most, DEPTH), np.uint8)
    leaves = np.zeros((models, most, outputs, 2**DEPTH))
    leaf_rows = np.zeros((models, most, 2**DEPTH))
    prior = objective.prior()[:, None]
    scores = prior + KEPT_SHARE * (additive.scores - prior)
    random, penalty = np.random.default_rng(0), np.float32(LEAF_PENALTY)
    offer = int(np.clip(round(COLUMN_SHARE * len(bases)), 4, MOST_OFFERED))
    room = np.empty((offer, 2 ** (DEPTH - 1), 2, max(map(max, bin_counts))), np.float32)
    kept, kept_scores, kept_loss = 0, scores, np.inf
    for tree in range(most):
        residuals, curvature = objective.gradients(scores)
        offered = random.permutation(len(bases))[: len(room)]
        sampled = random.random(rows, np.float32) < ROW_SHARE
        output = tree % outputs  # classes take turns to choose the questions, and all use them
        for i in range(models):
            leaf_of_row = choose_splits(
                bins[i],
                bin_counts[i],
                offered,
                sampled,
                residuals[i, output],
                curvature[i, output],
                penalty,
                columns[i, tree],
                thresholds[i, tree],
                room,
            )
            fit_leaves(
                leaf_of_row, residuals[i], curvature[i], penalty, RATE, leaves[i, tree], scores[i]
            )
            leaf_rows[i, tree] = np.bincount(leaf_of_row, minlength=2**DEPTH)
        loss = objective.loss(scores)
        if loss < WORTHWHILE * kept_loss:
            kept, kept_scores, kept_loss = tree + 1, scores.copy(), loss
        elif tree + 1 - kept >= PATIENCE:
            break
    arrays = (columns, thresholds, leaves, leaf_rows)
    forests = [Trees(bin_of_place[i], *(a[i, :kept].copy() for a in arrays)) for i in range(models)]
    return forests, kept_scores


def _bins(basis: Basis, term: Floats, rows: int) -> Bytes:
    """Each place's bin. A category's values are put in the order of their additive term."""
    ranks = np.arange(basis.grid.size)
    if isinstance(basis.grid, CategoryGrid):
        main_direction = np.linalg.eigh(basis.covariance(term))[1][:, -1]
        ranks = np.unique(main_direction @ term, return_inverse=True)[1]
    count = ranks.max() + 1
    return (ranks * min(count, np.clip(rows // 16, 32, 128)) // count).astype(np.uint8)
