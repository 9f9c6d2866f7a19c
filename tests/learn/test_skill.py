"""The learned distance finds what is there, and claims no more."""

import numpy as np
import pytest
from learning import TASKS, fit, held_out_skill, mixed, skill, target_of
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits


@pytest.mark.parametrize("task", TASKS)
def test_as_good_as_gradient_boosting_and_better_than_equal_weights(task):
    values, levels, signal = mixed(4000)
    targets = target_of(signal, task)
    learned = held_out_skill(values, targets, 1500, levels=levels)
    kind = HistGradientBoostingRegressor if task == "number" else HistGradientBoostingClassifier
    with threadpool_limits(1):
        peer = kind(max_iter=40, max_leaf_nodes=8).fit(values[:1500], targets[:1500])
        estimates = (peer.predict if task == "number" else peer.predict_proba)(values[1500:])
    assert learned > skill(estimates, targets[1500:]) - 0.01
    assert learned > held_out_skill(values, targets, 1500, levels=levels, scale="minmax") + 0.03


def test_probabilities_can_be_taken_at_face_value():
    values, levels, signal = mixed(7000)
    predictor = fit(values[:3000], target_of(signal, "two classes")[:3000], levels)
    claimed = predictor.predict(values[3000:]).probabilities[:, 1]
    surplus = (claimed - 1 / (1 + np.exp(-signal[3000:])))[np.argsort(claimed)]
    assert np.abs(surplus.reshape(10, -1).mean(axis=1)).mean() < 0.03


@pytest.mark.parametrize("skewed", [False, True])
def test_intervals_cover_nine_in_ten(skewed):
    values, levels, signal = mixed(6000)
    targets = np.exp(target_of(signal, "number") / 2) if skewed else target_of(signal, "number")
    found = fit(values[:2000], targets[:2000], levels).predict(values[2000:])
    assert 0.87 < np.mean((found.low <= targets[2000:]) & (targets[2000:] <= found.high)) < 0.93


@pytest.mark.parametrize("number", [False, True])
@pytest.mark.parametrize("repeats", [1, 4])
def test_noise_gets_predictions_near_the_average(number, repeats):
    rng = np.random.default_rng(repeats)
    values = np.column_stack([rng.normal(size=(3000, 3)), rng.integers(0, 1000, 3000)])
    targets = rng.normal(size=3000) if number else rng.integers(0, 2, 3000)
    known = np.tile(np.arange(1000), repeats)
    predictor = fit(values[known], targets[known], [0, 0, 0, 1000])
    assert skill(predictor.predict(values[1000:]).estimates, targets[1000:]) > -0.03


def test_a_category_of_many_values_is_learned():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 300, 4000)
    targets = rng.normal(size=300)[shop] + 0.5 * rng.normal(size=4000)
    values = np.column_stack([shop, rng.normal(size=4000)])
    assert held_out_skill(values, targets, 3000, levels=[300, 0]) > 0.74  # at most 0.8


def test_columns_that_multiply_are_learned_from_few_rows():
    values = np.random.default_rng(0).uniform(-1, 1, size=(1200, 6))
    assert held_out_skill(values, np.exp(values.sum(axis=1) / 2), 200) > 0.97


def test_a_long_table_is_learned_from_a_sample(monkeypatch):
    monkeypatch.setattr("nearkin.learn.metric.MOST_ROWS", 1000)
    monkeypatch.setattr("nearkin.learn.held_out.MOST_VOTING_ROWS", 2000)
    values, levels, signal = mixed(6000)
    targets = target_of(signal, "number")
    best = skill(signal[5000:], targets[5000:])
    assert held_out_skill(values, targets, 5000, levels=levels) > best - 0.06
