"""Fit and score on plain arrays, as the tests of the learned distance do."""

import numpy as np
import polars as pl

from nearkin.columns.encoder import Column
from nearkin.columns.kinds import CategoryEncoder, NumberEncoder
from nearkin.columns.schema import Schema
from nearkin.core.options import checked
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.data.target import ClassTarget, NumberTarget
from nearkin.learn.fitting import fit_model


def _column(name, levels, weight=1):
    encoder = CategoryEncoder(tuple(map(str, range(levels)))) if levels else NumberEncoder()
    return Column(name, encoder.kind, encoder=encoder, weight=float(weight))


def dataset(values, levels=None, weights=None):
    """Columns are named by their positions."""
    names = tuple(map(str, range(values.shape[1])))
    columns = map(_column, names, levels or [0] * len(names), weights or [1] * len(names))
    return Dataset.of_values(Schema(tuple(columns), names), np.asfortranarray(values, float))


def target(values):
    """Whole numbers and truth values are classes."""
    if values.dtype.kind == "f":
        return NumberTarget(_column("y", 0), values)
    classes = int(values.max()) + 1
    return ClassTarget(_column("y", classes), values.astype(np.int64), pl.Series(range(classes)))


class ArrayModel:
    def __init__(self, core):
        self.core, self.space = core, core.space

    def rows(self, values):
        schema = self.core.schema
        return Dataset.of_values(schema, values[:, list(map(int, schema.order))].astype(float))

    def predict(self, values):
        return self.core.predict(self.rows(values))

    def points(self, values):
        return self.space.place(self.rows(values)).points

    def in_given_order(self, by_column):
        """Along the last axis, the model's compared columns put back in the array's order."""
        return by_column[..., np.argsort(list(map(int, self.core.schema.order)))]


def fit(values, targets, levels=None, weights=None, **options):
    rows = dataset(values, levels, weights)
    return ArrayModel(fit_model(rows, target(targets), checked(Settings, options)))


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
