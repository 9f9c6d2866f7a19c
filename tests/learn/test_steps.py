"""The numerical steps of learning, each against an independent reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learning import dataset, mixed, target, target_of
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from nearkin.learn import additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.objective import objective_of
from nearkin.learn.tree_growth import Room, choose_splits
from nearkin.learn.weights import SoftVote


@pytest.mark.parametrize(
    ("task", "classes"), [("number", 0), ("two classes", 2), ("many classes", 4)]
)
def test_each_folds_additive_model_is_scikit_learns(task, classes, monkeypatch):
    monkeypatch.setattr(additive, "PENALTIES", (10, 10, 10))
    monkeypatch.setattr(additive, "CONVERGED", 1e-8)
    values, levels, signal = mixed(300)
    targets, folds = target_of(signal, task), np.arange(300) % 3
    rows = dataset(values, levels)
    design, objective = (
        additive._Design(feature_bases(rows)),
        objective_of(rows, target(targets), folds),
    )
    found = objective.expected(additive._walk_penalties(design, objective, np.ones((4, 6))).scores)
    basis = design.matrix[1:].T.astype(float)
    for model, taught in zip(found, [folds != 0, folds != 1, folds != 2, folds >= 0], strict=True):
        if classes:
            labels = objective.truth.argmax(axis=0) if classes > 2 else objective.truth[0]
            reference = LogisticRegression(C=0.1, tol=1e-8).fit(basis[taught], labels[taught])
            expected = reference.predict_proba(basis).T[-len(model) :]
        else:
            expected = Ridge(10).fit(basis[taught], objective.truth[0, taught]).predict(basis)[None]
        assert model == pytest.approx(expected, abs=0.005)


def test_the_soft_votes_slopes_are_its_finite_differences():
    rng = np.random.default_rng(0)
    asking, voting, truth, ballots = (
        rng.normal(size=s) for s in [(9, 4), (30, 4), (9, 2), (30, 2)]
    )

    def loss(logs):
        distances = cdist(asking * np.exp(logs), voting * np.exp(logs))
        shares = softmax(np.log(weights) - distances, axis=1)
        return ((shares @ ballots - truth) ** 2).sum()

    weights = np.linspace(0.5, 3, len(voting))
    vote = SoftVote(asking, voting, weights)
    errors = vote.means(ballots) - truth
    slopes = vote.slopes(2 * errors, vote.means(ballots), ballots)
    assert (errors**2).sum() == pytest.approx(loss(np.zeros(4)))
    assert slopes == pytest.approx(approx_fprime(np.zeros(4), loss), abs=1e-4)


@given(seed=st.integers(0, 1000), rows=st.integers(1, 200))
def test_each_level_of_a_tree_asks_the_best_question(seed, rows):
    rng = np.random.default_rng(seed)
    counts = np.array([1, 2, 7, 20])
    bins = rng.integers(0, counts[:, None], (4, rows)).astype(np.uint8)
    residuals, curvature = rng.normal(size=rows), rng.uniform(0.1, 1, rows)
    sampled, offered = rng.random(rows) < 0.8, rng.permutation(4)[:3]
    columns, thresholds = np.zeros(4, np.int64), np.zeros(4, np.uint8)
    slopes = residuals.astype(np.float32), curvature.astype(np.float32)
    room = Room.of(rows, candidates=3, depth=4, bins=20)
    room.sums.fill(np.nan)
    choose_splits(
        bins,
        counts,
        offered,
        np.ones((4, 3)),
        sampled,
        *slopes,
        np.float32(2),
        columns,
        thresholds,
        room,
    )

    def gain(leaves):
        pulls, masses = (np.bincount(leaves, each * sampled) for each in slopes)
        return (pulls**2 / (masses + 2)).sum()

    leaves = np.zeros(rows, int)
    for column, threshold in zip(columns, thresholds, strict=True):
        best = max(gain(2 * leaves + (bins[c] > t)) for c in offered for t in range(counts[c]))
        leaves = 2 * leaves + (bins[column] > threshold)
        assert gain(leaves) == pytest.approx(best, rel=1e-4, abs=1e-5)
    assert np.array_equal(room.leaf_of_row, leaves)
