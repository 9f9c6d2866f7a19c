"""What a learned space promises: nothing else matters, options apply, and its parts add up."""

import numpy as np
import pytest
from learning import TASKS, fit, mixed, target_of
from threadpoolctl import threadpool_limits

VALUES, LEVELS, SIGNAL = mixed(900)
KNOWN, NEW = VALUES[:700], VALUES[700:]


def fit_task(task, values=KNOWN, **options):
    return fit(values, target_of(SIGNAL[:700], task), LEVELS, **options)


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def usual(task):
    return fit_task(task)


def test_the_order_of_rows_and_the_threads_change_no_bit(task, usual):
    with threadpool_limits(1):
        other = fit(KNOWN[::-1], target_of(SIGNAL[:700], task)[::-1], LEVELS, threads=1)
    assert np.array_equal(other.predict(NEW).estimates, usual.predict(NEW).estimates)


def test_units_change_nothing_beyond_rounding(task, usual):
    units, origins = np.array([1.8, 0.001, 1, 2.54e6, 1 / 3, 1]), [32, -273.15, 0, 0, 1e4, 0]
    converted = fit_task(task, KNOWN * units + origins).predict(NEW * units + origins)
    assert converted.estimates == pytest.approx(usual.predict(NEW).estimates, abs=1e-8)


def test_the_targets_unit_changes_nothing_beyond_rounding():
    celsius = np.exp(target_of(SIGNAL[:700], "number") / 2)
    one, other = (fit(KNOWN, each, LEVELS).predict(NEW) for each in (celsius, 1.8 * celsius + 32))
    for name in ("answers", "low", "high"):
        assert getattr(other, name) == pytest.approx(1.8 * getattr(one, name) + 32, abs=1e-8)


def test_a_rows_point_does_not_depend_on_its_batch(usual):
    assert len(usual.space.score.members) > 1
    together = usual.points(np.tile(NEW, (50, 1)))[-len(NEW) :]
    alone = np.vstack([usual.points(row[None]) for row in NEW[:20]])
    assert np.array_equal(alone, together[:20])


def test_terms_add_up_to_the_squared_distance(usual):
    schema, points = usual.core.schema, usual.points(NEW)
    terms = usual.space.terms(schema, points[0], points)
    assert terms.shape == (len(NEW), len(LEVELS) + 1)
    assert terms.sum(axis=1) == pytest.approx(((points - points[0]) ** 2).sum(axis=1))
    changed = NEW[:1].copy()
    changed[0, 0] += 1
    terms = usual.space.terms(schema, points[0], usual.points(changed))
    assert np.flatnonzero(terms).tolist() == [schema.order.index("0"), 6]


def test_noise_columns_count_least(usual):
    importance = usual.in_given_order(usual.space.importance(usual.core.schema))
    assert importance.sum() == pytest.approx(1)
    assert importance[4:].max() < importance[:3].min()


def test_effects_add_up_to_the_score_and_point_the_right_way(task, usual):
    space, rows, highest = usual.space, usual.rows(NEW), max(len(usual.core.target.classes) - 1, 0)
    effects = usual.in_given_order(space.effects(rows, highest))
    score = space.towards[highest] @ space.score.totals(space.inputs(rows))
    assert np.ptp(score - effects.sum(axis=1)) < 1e-3
    assert effects[NEW[:, 2] == 1, 2].mean() > 0 > effects[NEW[:, 2] == 2, 2].mean()


def test_a_weight_multiplies_a_columns_differences_and_its_part_of_the_score():
    spreads, effects = [], []
    for weight in 1, 3:
        model = fit_task("two classes", weights=[weight, 1, 1, 1, 1, 1])
        coordinates = model.space.scaled_columns(model.rows(NEW))
        spreads.append(coordinates["0"].var(axis=0).sum())
        effects.append(model.in_given_order(model.space.effects(model.rows(NEW), 1)))
        agreement = np.corrcoef(coordinates[None][:, 0], effects[-1].sum(axis=1))[0, 1]
        assert abs(agreement) == pytest.approx(1)
    assert spreads[1] == pytest.approx(9 * spreads[0], rel=0.05)  # fewer directions are dropped
    assert effects[1][:, 0] == pytest.approx(3 * effects[0][:, 0])


def test_a_weight_of_zero_hides_a_column(task):
    model = fit_task(task, weights=[0, 1, 1, 1, 1, 1])
    hidden = NEW * [-1, 1, 1, 1, 1, 1]
    assert np.array_equal(model.predict(hidden).estimates, model.predict(NEW).estimates)


def test_a_given_k_and_vote_apply():
    model = fit_task("two classes", k=5, vote="equal")
    points, known = model.points(NEW), model.core.index.placement.points
    nearest = ((points[:, None] - known) ** 2).sum(axis=2).argsort(axis=1)[:, :5]
    by_hand = model.core.target.values[nearest].mean(axis=1)
    assert model.predict(NEW).probabilities[:, 1] == pytest.approx(by_hand)


@pytest.mark.parametrize(("rows", "scale"), [(19, "min-max scaling"), (20, "a learned scaling")])
def test_learning_is_the_default_from_twenty_rows(rows, scale):
    assert fit(KNOWN[:rows], SIGNAL[:rows], LEVELS).space.description == scale
