"""The Python interface, and that explanations are true."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import EXAMPLE, flowed
from polars.testing import assert_frame_equal
from samples import customers, prospects, spenders

import nearkin


def test_without_rows_the_unknown_ones_are_predicted():
    model = nearkin.fit(EXAMPLE)
    assert model.predict()["prediction"].to_list() == ["Owner"]
    assert "1 of 1 votes" in str(model.explain())
    assert model.predict({"Age": 21, "Annual income in USD": 5e4})["prediction"][0] == "Non-owner"


def test_pandas_comes_back_with_its_index_and_its_classes_type():
    known = pd.DataFrame({"x": [1.0, 2.0, 8.0, 9.0], "y": [True, True, False, False]})
    rows = pd.DataFrame({"x": [8.5, 0.0], "note": [object(), None]}, index=["twin", "twin"])
    result = nearkin.fit(known, "y").predict(rows)
    assert result["prediction"].tolist() == [False, True]
    assert result["probability_True"].tolist() == [0, 1]
    pd.testing.assert_frame_equal(result[rows.columns], rows)
    ranked = nearkin.fit(known, "y").predict(rows.set_axis([5, 6]), positive=True)
    assert ranked.index.tolist() == [6, 5]


def test_the_unknown_rows_of_a_pandas_frame_come_back_as_pandas():
    known = pd.DataFrame({"x": [1.0, 2.0, 8.0], "y": ["a", None, "b"]}, index=list("pqr"))
    assert nearkin.fit(known, "y").predict()["prediction"].to_dict() == {"q": "a"}


def test_no_rows_give_an_empty_result():
    model = nearkin.fit(customers(50), "bought")
    assert model.predict(prospects(3).clear()).columns == model.predict(prospects(3)).columns


def test_refusals_are_value_errors():
    assert issubclass(nearkin.InputError, ValueError)
    with pytest.raises(nearkin.InputError, match="neighbours"):
        nearkin.fit(EXAMPLE, neighbours=3)


def test_a_model_survives_pickling():
    model = nearkin.fit(customers(100), "bought")
    copy = pickle.loads(pickle.dumps(model))
    assert_frame_equal(copy.predict(prospects(9)), model.predict(prospects(9)), check_exact=True)


SPACES = [
    {},
    {"vote": "equal", "k": 7, "weight": {"age": 2}},
    {"scale": "standard", "vote": "distance", "weight": {"plan": 0.5}},
    {"scale": "rank", "metric": "manhattan", "vote": "kernel"},
    {"metric": "chebyshev"},
    {"metric": "cosine"},
]


@pytest.mark.parametrize("options", SPACES)
def test_shares_add_up_to_the_probability_and_terms_to_the_distance(options):
    known, rows = customers(300), prospects(6)
    model = nearkin.fit(known, "bought", **options)
    combine = {"chebyshev": max, "manhattan": sum, "cosine": sum}.get(
        options.get("metric"), lambda terms: sum(terms) ** 0.5
    )
    accounts = model.explain(rows, show=300)
    for account, result in zip(accounts, model.predict(rows).iter_rows(named=True), strict=True):
        buyers = [voter.share for voter in account.voters if voter.target == "Yes"]
        assert sum(buyers) + account.rest_share / 2 == pytest.approx(result["probability_Yes"])
        assert sum(voter.share for voter in account.voters) + account.rest_share == pytest.approx(1)
        assert account.voters[0].distance == result["distance"]
        for voter in account.voters:
            assert combine(voter.terms.values()) == pytest.approx(voter.distance, abs=1e-9)
            own = known.row(voter.row - 1, named=True)
            assert (voter.name, voter.target) == (own["customer"], own["bought"])
            assert (voter.cells["plan"], voter.cells["age"]) == (own["plan"], str(own["age"]))


@pytest.mark.parametrize("options", SPACES[:3])
def test_a_number_is_the_voters_weighted_mean(options):
    model, rows = nearkin.fit(spenders(300), "spend", **options), prospects(5)
    for account, number in zip(
        model.explain(rows, show=300), model.predict(rows)["prediction"], strict=True
    ):
        parts = [voter.share * (voter.target + voter.adjustment) for voter in account.voters]
        assert sum(parts) == pytest.approx(number)


def test_numbers_and_intervals_stay_within_what_is_possible():
    known = spenders(400).with_columns(pl.col("spend").clip(0, 300))
    model, rows = nearkin.fit(known, "spend"), prospects(200)
    result = model.predict(rows)
    assert (result["low"].min(), result["high"].max()) == (0, 300)
    assert result["prediction"].is_between(result["low"], result["high"]).all()
    ends = result.sort("prediction")[[0, -1]].select(rows.columns)
    for account in model.explain(ends, show=400):
        parts = [voter.share * (voter.target + voter.adjustment) for voter in account.voters]
        assert sum(parts) == pytest.approx(account.prediction, abs=1e-9)


def test_voters_that_are_not_shown_are_totalled():
    explanation = nearkin.fit(customers(300), "bought", k=10, scale="minmax").explain(
        prospects(1), show=3
    )
    assert re.search(r"7 other voters \S+ No 7 of 10", flowed(str(explanation)))


@pytest.mark.parametrize("seed", range(3))
def test_one_telling_column_is_found_among_more_columns_than_rows(seed):
    numbers = np.random.default_rng(seed).normal(size=(330, 80))
    table = pl.DataFrame(numbers).with_columns(y=numbers[:, 7] > 0)
    result = nearkin.fit(table[:30], "y").predict(table[30:])
    assert (result["prediction"] == result["y"]).mean() > 0.8


def test_k_is_chosen_by_leaving_each_row_out():
    rng = np.random.default_rng(3)
    x = rng.random((150, 2))
    y = np.sin(4 * x[:, 0]) + rng.normal(0, 0.4, 150)
    distances = np.linalg.norm(x[:, None] - x, axis=2) + np.diag(np.full(150, np.inf))
    running = np.cumsum(y[np.argsort(distances, axis=1)], axis=1) / np.arange(1, 151)
    errors = ((running - y[:, None]) ** 2).mean(axis=0)
    model = nearkin.fit(pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}), "y", scale="none")
    assert errors[model.core.vote.k - 1] < 1.03 * errors.min()
