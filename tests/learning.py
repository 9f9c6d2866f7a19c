"""Fit and score on plain arrays, as the tests of the learned distance do."""

import numpy as np

from nearkin.learn import learn
from nearkin.predictor import Predictor
from nearkin.rows import KnownRows, content_order, find_records
from nearkin.settings import Settings


def fit(values, targets, levels=None, weights=None, **options):
    """Whole-number or boolean targets are classes."""
    levels = np.zeros(values.shape[1], int) if levels is None else np.array(levels)
    weights = np.ones(values.shape[1]) if weights is None else np.array(weights, float)
    is_number = targets.dtype.kind == "f"
    targets = targets if is_number else targets.astype(np.int64)
    classes = 0 if is_number else int(targets.max()) + 1
    order = content_order(values, targets)
    values, targets = values[order], targets[order]
    rows = KnownRows(
        values, levels, weights, targets, classes, find_records(values, levels, targets)
    )
    settings = Settings(**options)
    return Predictor(rows, learn(rows, settings), settings.threads)


def skill(estimates, targets):
    truth = np.eye(estimates.shape[1])[targets.astype(int)] if estimates.ndim == 2 else targets
    return 1 - ((estimates - truth) ** 2).sum() / ((truth - truth.mean(axis=0)) ** 2).sum()


def held_out_skill(values, targets, known, **options):
    predictor = fit(values[:known], targets[:known], **options)
    return skill(predictor.predict(values[known:]).estimates, targets[known:])


def mixed(rows, seed=0):
    """Values, their levels, and a signal in which the first two columns act together.

    The columns: a number, whole numbers, a category, a number with gaps, and two of noise.
    """
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=rows), rng.integers(0, 30, rows), rng.integers(0, 5, rows)
    d = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows).round(2))
    signal = a + 3 * ((a > 0) ^ (b > 14)) + np.array([0, 1, -1, 1, 0])[c] + np.isnan(d) - 1.8
    values = np.column_stack([a, b, c, d, rng.normal(size=rows), rng.integers(0, 4, rows)])
    return values, [0, 0, 5, 0, 0, 4], signal


def target_of(signal, task, seed=1):
    rng = np.random.default_rng(seed)
    if task == "number":
        return signal + 0.5 * rng.normal(size=len(signal))
    cuts = {"two classes": [0], "many classes": [-2, 0, 2]}[task]
    return np.digitize(signal + rng.logistic(size=len(signal)), cuts)


TASKS = ("two classes", "many classes", "number")
