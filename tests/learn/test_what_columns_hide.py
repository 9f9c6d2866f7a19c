"""Patterns that a column's kind or name must not hide, and chances that must not be too sure."""

import numpy as np
import polars as pl
import pytest

import nearkin


def skill(table, known):
    found = nearkin.fit(table[:known], "y").predict(table[known:].drop("y"))["prediction"]
    return 1 - ((found - table["y"][known:]) ** 2).mean() / table["y"][known:].var()


@pytest.mark.parametrize("header", ["shop", "RESOURCE_ID"])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_code_of_many_values_is_found_whatever_its_header(header, as_text):
    random = np.random.default_rng(0)
    shop, size = random.integers(0, 300, 2500), random.normal(size=2500)
    codes = random.choice(90_000, 300, replace=False)[shop] + 10_000
    y = 2 * random.normal(size=300)[shop] + size + 0.5 * random.normal(size=2500)
    table = pl.DataFrame(
        {header: [f"k{c}" for c in codes] if as_text else codes, "x": size, "y": y}
    )
    assert skill(table, 2000) > 0.85  # as a quantity, the code would leave it near 0.2


def test_a_pair_of_categories_that_only_act_together():
    random = np.random.default_rng(0)
    first, second = random.integers(0, 15, (2, 2500))
    y = random.normal(size=(15, 15))[first, second] + 0.3 * random.normal(size=2500)
    table = pl.DataFrame({"a": [f"a{i}" for i in first], "b": [f"b{i}" for i in second], "y": y})
    assert skill(table, 2000) > 0.8


def noisy_classes(count, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(count, 4))
    chances = np.where(values[:, 0] * values[:, 1] > 0, 0.75, 0.25)
    table = pl.DataFrame(values, list("abcd")).with_columns(y=random.random(count) < chances)
    return table, chances


def test_names_and_order_of_columns_change_no_bit():
    known, new = noisy_classes(400, 0)[0], noisy_classes(50, 1)[0].drop("y")
    names = dict(zip("dcba", "pqrs", strict=True))
    usual = nearkin.fit(known, "y").predict(new)
    renamed = nearkin.fit(known.rename(names).select(*"qspry"), "y").predict(new.rename(names))
    assert usual["probability"].equals(renamed["probability"])


def test_columns_that_act_together_do_not_make_the_vote_too_sure():
    new, chances = noisy_classes(1000, 1)
    found = nearkin.fit(noisy_classes(2000, 0)[0], "y").predict(new.drop("y"))
    right = np.where(found["prediction"], chances, 1 - chances).mean()
    assert right > 0.7
    assert found["probability"].mean() < right + 0.02


def test_no_class_has_a_chance_of_nothing():
    x = np.r_[np.arange(100), 1000 + np.arange(100), 5000 + np.arange(100)]
    model = nearkin.fit({"x": x, "y": np.repeat(["low", "mid", "top"], 100)})
    chances = model.predict({"x": [3, 1050]}).select("^probability_.*$").to_numpy()
    assert chances.min() > 0
    assert chances.max(axis=1).min() > 0.98
    assert chances.sum(axis=1) == pytest.approx(1)
