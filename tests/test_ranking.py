"""The call list: its order, its reasons, and the checks on the rows to predict."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import customers, prospects, spenders

import nearkin
from nearkin.tasks import prediction


@pytest.fixture(scope="module", params=["learned", "minmax"])
def model(request):
    return nearkin.fit(customers(2000), "bought", scale=request.param)


def test_the_best_rows_come_first(model):
    rows = prospects(300)
    ranked = model.predict(rows, positive="yes", top=40)
    assert ranked["rank"].to_list() == list(range(1, 41))
    chances = model.predict(rows)["probability_Yes"].sort(descending=True)
    assert ranked["probability_Yes"].to_list() == pytest.approx(chances[:40].to_list())


@pytest.mark.parametrize("top", [None, 25])
def test_the_list_is_the_same_in_any_order_and_any_batches(model, top, monkeypatch):
    copies = [prospects(20).with_columns(pl.col("customer") + f"/{copy}") for copy in range(10)]
    rows = pl.concat(copies)
    expected = model.predict(rows, positive="Yes", top=top)
    monkeypatch.setattr(prediction, "BATCH_CELLS", 200)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=2)
    assert_frame_equal(model.predict(shuffled, positive="Yes", top=top), expected, check_exact=True)


def test_a_note_says_when_the_cut_splits_a_tie(caplog):
    model = nearkin.fit(pl.DataFrame({"x": [0.5, 9.5], "y": ["a", "b"]}), "y")
    rows = pl.DataFrame({"x": [3.0, 1.0, 8.0, 2.0]})
    assert model.predict(rows, positive="a", top=3)["x"].to_list() == [1, 2, 3]
    assert "tie" not in caplog.text
    assert model.predict(rows, positive="a", top=2)["x"].to_list() == [1, 2]
    assert "splits a tie" in caplog.text


def test_numbers_are_ranked_from_the_highest():
    model, rows = nearkin.fit(spenders(300), "spend"), prospects(50)
    best = model.predict(rows)["prediction"].sort(descending=True)[:5]
    assert model.predict(rows, top=5)["prediction"].to_list() == best.to_list()


def test_changing_the_named_column_moves_the_chance_as_the_reason_says(model):
    ranked, ordinary = model.predict(prospects(150), positive="Yes"), prospects(30, seed=5)
    claims = [
        (row, word, column)
        for row in ranked.iter_rows(named=True)
        for word, causes in re.findall(
            r"([Rr]aised|[Ll]owered) by ([^;]*?)(?:;|\. )", row["reason"]
        )
        for column in re.findall(r"(\w+) = ", causes)
    ]
    changed = pl.concat(
        ordinary.with_columns(**{name: pl.lit(row[name], ordinary[name].dtype) for name in others})
        for row, _, column in claims
        for others in [set(ordinary.columns) - {column}]
    )
    after = (
        model.predict(changed)["probability_Yes"].to_numpy().reshape(len(claims), -1).mean(axis=1)
    )
    agrees = [
        (row["probability_Yes"] > chance) == (word.lower() == "raised")
        for (row, word, _), chance in zip(claims, after, strict=True)
    ]
    assert len(claims) > 150
    assert np.mean(agrees) > 0.85


def test_the_reason_counts_the_voters_and_names_the_nearest(model):
    rows = prospects(4)
    ranked = model.predict(rows, positive="Yes")
    for row, account in zip(
        ranked.iter_rows(named=True), model.explain(rows, positive="Yes", show=2000), strict=True
    ):
        shares = [voter.share for voter in account.voters]
        if np.allclose(shares, 1 / len(shares)):
            buyers = sum(voter.target == "Yes" for voter in account.voters)
            assert f"rows: {buyers} of {len(shares)} have bought = Yes" in row["reason"]
        else:
            chance, few = re.search(
                r"is ([\d.]+)% .* nearest (\d+) rows hold", row["reason"]
            ).groups()
            assert float(chance) == pytest.approx(100 * row["probability_Yes"], abs=0.05)
            assert sum(shares[: int(few) - 1]) <= 0.5 < sum(shares[: int(few)])
        assert row["similar_rows"].split(", ") == [voter.name for voter in account.voters[:3]]


def test_a_rare_class_points_to_ranking(caplog):
    model = nearkin.fit(customers(1500, rarity=5), "bought", scale="minmax", k=60)
    assert set(model.predict(prospects(400))["prediction"]) == {"No"}
    assert 'positive="Yes"' in caplog.text


def test_a_far_row_is_unusual_and_few_others_are(model):
    rows = prospects(400).with_columns(
        prospects(400)["income"].scatter(7, prospects(400)["income"].max() * 2)
    )
    unusual = model.predict(rows)["unusual"]
    assert unusual[7]
    assert unusual.mean() < 0.04
    assert "unusual" in str(model.explain(rows[7]))


def test_the_long_tail_of_the_known_rows_is_not_another_unit_but_a_typo_excuses_nothing():
    rng = np.random.default_rng(0)
    known = customers(4000).with_columns(balance=rng.lognormal(5, 2.5, 4000))
    known = known.with_columns(known["income"].scatter(0, 12))
    model = nearkin.fit(known, "bought", scale="minmax", k=5)
    for end in (known.top_k(30, by="balance"), known.bottom_k(30, by="balance")):
        assert len(model.predict(end)) == 30
    with pytest.raises(nearkin.InputError, match="another unit"):
        model.predict(known[1:99].with_columns(pl.col("income") / 1000))


def test_a_shifted_column_is_named(model, caplog):
    model.predict(prospects(300))
    assert "shifted" not in caplog.text
    model.predict(prospects(900).filter(pl.col("age") > 62))
    assert 'values of "age" have shifted' in caplog.text


def test_new_values_among_many_rare_ones_are_no_shift(caplog):
    jobs = [f"job {code}" for code in np.random.default_rng(0).zipf(1.15, 3000)]
    table = customers(3000).with_columns(job=pl.Series(jobs))
    nearkin.fit(table[:1500], "bought", scale="minmax", k=5).predict(table[1500:])
    assert "no known row has" in caplog.text
    assert "shifted" not in caplog.text


@pytest.mark.parametrize("factor", [1 / 1000, 1 / 12, 100])
def test_a_column_in_another_unit_is_refused_from_thirty_rows(model, factor):
    rows = prospects(30).with_columns(pl.col("income") * factor)
    with pytest.raises(nearkin.InputError, match='allow_shift="income"'):
        model.predict(rows)
    assert_frame_equal(
        model.predict(rows, allow_shift="Income").head(29), model.predict(rows.head(29))
    )


@pytest.mark.parametrize("factor", [1 / 1000, 1000])
def test_values_in_another_unit_are_marked_in_a_list_of_any_length(model, factor, caplog):
    for rows, wrong in ((1, 1), (29, 29), (300, 4)):
        caplog.clear()
        factors = np.where(np.arange(rows) < wrong, factor, 1)
        new = prospects(rows).with_columns(pl.col("income") * factors, wrong=factors != 1)
        result = model.predict(new, positive="Yes")
        assert result.filter("wrong")["unusual"].all()
        assert (result["reason"].str.starts_with("Check income") == result["wrong"]).all()
        assert f'"income" has {wrong} unusual value' in caplog.text


def test_a_small_number_among_both_signs_is_ordinary(caplog):
    known = customers(100).with_columns(balance=pl.int_range(100) * 10 - 495)
    model = nearkin.fit(known, "bought", scale="minmax")
    model.predict(prospects(5).with_columns(balance=0.01))
    assert "unusual value" not in caplog.text


def test_customers_alone_cannot_be_ranked(caplog):
    model = nearkin.fit(customers(200).filter(bought="Yes"), "bought")
    for options in ({"positive": "Yes"}, {"top": 5}):
        with pytest.raises(nearkin.InputError, match="lookalikes"):
            model.predict(prospects(50), **options)
    model.predict(prospects(50))
    assert "lookalikes" in caplog.text


def test_a_list_is_ranked_by_what_it_is_expected_to_earn(model, monkeypatch, caplog):
    worth = np.random.default_rng(0).integers(1, 500, 200)
    rows = prospects(200).with_columns(worth=pl.Series([None, *(f"${w}" for w in worth[1:])]))
    earned = model.predict(rows)["probability_Yes"].to_numpy()[1:] * worth[1:] - 40
    options = {"positive": "Yes", "value": "Worth", "cost": 40}
    result = model.predict(rows, **options)
    assert result["expected"][:-1].to_list() == pytest.approx(sorted(earned, reverse=True))
    assert result["expected"][-1] is None
    rate = (customers(2000)["bought"] == "Yes").mean()
    assert f"{(earned > 0).sum()} of 200. This assumes that {rate:.0%}" in caplog.text
    monkeypatch.setattr(prediction, "BATCH_CELLS", 200)
    assert_frame_equal(model.predict(rows, top=9, **options), result.head(9))
    flat = model.predict(rows, positive="Yes", value=10, cost=4)
    assert flat["expected"].to_list() == pytest.approx((flat["probability_Yes"] * 10 - 4).to_list())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"value": 5, "cost": 1}, "positive"),
        ({"positive": "Yes", "cost": 1}, "pass both"),
        ({"positive": "Yes", "value": -5, "cost": 1}, "from 0 up"),
        ({"positive": "Yes", "value": "wroth", "cost": 1}, "no column"),
        ({"positive": "Yes", "value": "plan", "cost": 1}, "not a number"),
    ],
)
def test_wrong_earnings_are_refused(model, options, said):
    with pytest.raises(nearkin.InputError, match=said):
        model.predict(prospects(200), **options)
