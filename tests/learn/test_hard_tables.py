"""Tables that break learners still get a sensible answer, with no warning from NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learning import fit, held_out_skill, mixed, skill, target_of
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("value", [0, 7.5])
def test_a_target_that_never_varies(value):
    values, levels, _ = mixed(50)
    assert np.all(fit(values, np.full(50, value), levels).predict(values).answers == value)


def test_a_class_with_a_single_row():
    values, levels, signal = mixed(800)
    targets = target_of(signal, "two classes")
    targets[0] = 2
    assert held_out_skill(values, targets, 400, levels=levels) > 0.2


def test_five_hundred_classes():
    rng = np.random.default_rng(0)
    targets = np.r_[np.arange(2000) % 500, np.arange(500)]
    telling = rng.normal(size=(500, 4))[targets] + 0.05 * rng.normal(size=(2500, 4))
    values = np.column_stack([telling, rng.normal(size=(2500, 3))])
    answers = fit(values[:2000], targets[:2000]).predict(values[2000:]).answers
    assert np.mean(answers == targets[2000:]) > 0.9


def test_one_positive_in_a_hundred():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(8000, 6))
    targets = 1.5 * values[:, 0] + rng.logistic(size=8000) > 5.6
    chances = fit(values[:3000], targets[:3000]).predict(values[3000:]).probabilities[:, 1]
    assert roc_auc_score(targets[3000:], chances) > 0.78
    assert 0.005 < chances.mean() < 0.02


def test_more_columns_than_rows():
    values = np.random.default_rng(0).normal(size=(400, 1000))
    assert held_out_skill(values, values[:, 7] + values[:, 8] > 0, 120) > 0.6


def test_a_column_that_separates_the_classes():
    values, levels, _ = mixed(600)
    assert held_out_skill(values, values[:, 2] > 2, 400, levels=levels) > 0.999


@pytest.mark.parametrize("known", [60, 500])
def test_an_income_typed_a_thousand_times_too_large(known):
    rng = np.random.default_rng(0)
    values = rng.lognormal(10.8, 0.4, (1500, 3))
    targets = values[:, 0] / 1000 + 3 * rng.normal(size=1500)
    clean = held_out_skill(values, targets, known)
    values[np.argsort(targets[:known])[known // 2], 0] *= 1000
    assert held_out_skill(values, targets, known) > clean - 0.1


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_cells_of_extreme_size(unit):
    values = np.random.default_rng(0).uniform(-1, 1, size=(300, 2))
    estimates = fit(unit * values[:200], values[:200, 0]).predict(unit * values[200:]).estimates
    assert skill(estimates, values[200:, 0]) > 0.95


def test_cells_whose_range_overflows():
    values = np.random.default_rng(0).choice([-1.7e308, 0, 1.7e308], (100, 2))
    assert held_out_skill(values, values[:, 0] > 0, 70) > 0.99


def test_a_category_of_many_values_that_names_the_class():
    rng = np.random.default_rng(0)
    targets = rng.permutation(2000) % 120
    values = np.column_stack([targets, rng.normal(size=(2000, 2))])
    assert held_out_skill(values, targets, 1600, levels=[120, 0, 0]) > 0.95


@given(
    rows=st.sampled_from([2, 3, 6, 19, 20, 45, 310]),
    kinds=st.lists(
        st.sampled_from(["constant", "gaps", "sparse", "tick", "names"]), min_size=1, max_size=3
    ),
    outcomes=st.sampled_from([2, 3, 1000]),
    number=st.booleans(),
)
def test_columns_with_next_to_nothing_in_them(rows, kinds, outcomes, number):
    rng = np.random.default_rng(rows)
    columns = {
        "constant": (np.full(rows, 3.0), 0),
        "gaps": (np.full(rows, np.nan), 0),
        "sparse": (np.eye(1, rows)[0], 0),
        "tick": (rng.integers(0, 2, rows), 4),
        "names": (np.arange(rows), rows),
    }
    values, levels = zip(*(columns[kind] for kind in kinds), strict=True)
    values = np.column_stack(values).astype(float)
    targets = np.minimum(np.arange(rows), outcomes - 1).astype(float if number else int)
    predictor = fit(values, targets, levels, scale="learned")
    strange = np.where(np.array(levels) > 0, -1, [[np.nan], [1e300]])
    found = predictor.predict(np.vstack([values[:5], strange]))
    assert np.isfinite(found.estimates).all()
    assert np.isfinite(found.distances).all()
    assert sum(predictor.core.importance.values()) == pytest.approx(1)
    assert number or np.allclose(found.probabilities.sum(axis=1), 1)
