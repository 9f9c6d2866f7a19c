"""Ordinary cases in which a plain vote is confidently wrong."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.estimators import Classifier


def houses(count, seed):
    random = np.random.default_rng(seed)
    grade = random.normal(size=count)
    columns = {
        name: grade + random.normal(size=count) for name in ("area", "rooms", "plot", "view")
    }
    price = 100 + 10 * columns["area"] + 4 * (columns["rooms"] + columns["plot"] + columns["view"])
    return pl.DataFrame({**columns, "price": price + random.normal(size=count)})


def coverage(found, truths):
    return np.mean((found["low"] <= truths).to_numpy() & (truths <= found["high"]).to_numpy())


def error(found, truths):
    return float(((found["prediction"] - truths) ** 2).mean() ** 0.5)


def blank(frame, *names):
    return frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in names)


@pytest.fixture(scope="module")
def house_model():
    return nearkin.fit(houses(1500, 0), "price")


@pytest.mark.parametrize("blanked", [("area",), ("area", "rooms", "plot")])
def test_a_row_with_blanks_does_as_well_as_a_model_without_those_columns(house_model, blanked):
    new = houses(600, 1)
    asked = pl.concat([blank(new, *blanked), new.head(1)]).drop("price")
    found = house_model.predict(asked).head(-1)
    refit = nearkin.fit(houses(1500, 0).drop(blanked), "price").predict(new.drop("price"))
    assert 0.85 <= coverage(found, new["price"]) <= 0.97
    assert error(found, new["price"]) <= 1.1 * error(refit, new["price"])


def test_a_column_that_a_whole_list_leaves_blank_is_learned_without(house_model, caplog):
    house_model.save("houses.nearkin")
    saved, asked = nearkin.load("houses.nearkin"), blank(houses(60, 1).drop("price"), "area")
    asked.write_csv("asked.csv")
    expected = nearkin.fit(houses(1500, 0).drop("area"), "price").predict(asked)["prediction"]
    for rows in (asked, "asked.csv", asked.with_columns(area=pl.lit("n/a"))):
        caplog.clear()
        assert saved.predict(rows)["prediction"].to_list() == expected.to_list()
        assert 'leaves "area" blank' in caplog.text
    assert "area" not in saved.explain(asked)[0].voters[0].cells
    few = saved.predict(asked.head(29))["prediction"]
    assert few[0] == saved.predict_one(asked.row(0, named=True))["prediction"] != expected[0]


def test_scattered_blanks_give_the_same_answer_alone_in_a_list_and_saved(house_model, tmp_path):
    new = houses(300, 2)
    gaps = np.random.default_rng(0).random((len(new), 4)) < 0.3
    cells = np.where(gaps, np.nan, new.drop("price").to_numpy())
    asked = pl.DataFrame(cells, new.columns[:-1], nan_to_null=True)
    found = house_model.predict(asked)
    assert coverage(found, new["price"]) >= 0.85
    house_model.save(tmp_path / "houses.nearkin")
    saved = nearkin.load(tmp_path / "houses.nearkin")
    for row in range(5):
        alone = saved.predict(asked[row])
        assert alone["prediction", "low"].row(0) == found["prediction", "low"].row(row)


def test_a_typed_row_may_have_any_of_the_columns(house_model, caplog, tmp_path):
    found = house_model.predict({"area": 1.5})
    [note] = caplog.messages
    assert all(name in note for name in ("rooms", "plot", "view"))
    blanked = house_model.predict(
        blank(houses(2, 0), "rooms", "plot", "view").with_columns(area=1.5)
    )
    assert found["prediction"][0] == blanked["prediction"][0]
    for voter in house_model.explain({"area": 1.5})[0].voters:
        assert sum(voter.adjustments.values()) == pytest.approx(voter.adjustment)
    house_model.report({"area": 1.5}).save(tmp_path / "page.html")
    assert "blank" in (tmp_path / "page.html").read_text()
    with pytest.raises(nearkin.InputError, match=r'"romos".*"rooms"'):
        house_model.predict({"area": 1.5, "romos": 2})


def test_a_blank_category_makes_no_row_unusual():
    known = houses(400, 0).with_columns(
        town=pl.when(pl.col("area") > 0).then(pl.lit("Ely")).otherwise(pl.lit("Rye"))
    )
    model = nearkin.fit(
        known.with_columns(pl.col("price") + 30 * (pl.col("town") == "Ely")), "price"
    )
    assert (
        model.predict(houses(100, 1).drop("price").with_columns(town=pl.lit("")))["unusual"].mean()
        < 0.05
    )


def test_a_blank_leaves_a_class_as_open_as_it_is():
    known = houses(1500, 0).with_columns(price=pl.col("price") > 100)
    new = houses(1000, 1).with_columns(price=pl.col("price") > 100)
    found = nearkin.fit(known, "price").predict(blank(new.drop("price"), "area", "rooms"))
    right = (found["prediction"] == new["price"]).mean()
    assert found["probability"].mean() == pytest.approx(right, abs=0.04)


@pytest.mark.parametrize(
    "is_noisy",
    [
        pl.col("region") == "rural",
        pl.col("age") < 0.1,
        pl.col("area") > 1.8,
        (pl.col("age") < 0.3) & (pl.col("slope") < 0.3),
    ],
)
def test_the_interval_covers_a_noisy_subgroup(is_noisy):
    def table(count, seed):
        random = np.random.default_rng(seed)
        region = np.where(random.random(count) < 0.15, "rural", "town")
        age, slope = random.random((2, count))
        rows = houses(count, seed + 10).with_columns(region=region, age=age, slope=slope)
        noise = pl.when(is_noisy).then(15).otherwise(3) * random.normal(size=count)
        return rows.with_columns(pl.col("price") + noise)

    new = table(4000, 1)
    found = nearkin.fit(table(2000, 0), "price").predict(new.rename({"price": "sold for"}))
    for own in (found.filter(is_noisy), found.filter(~is_noisy)):
        assert 0.85 <= coverage(own, own["sold for"]) <= 0.97


def sales(count, seed, days, growth):
    sold = np.random.default_rng(seed + 10).integers(*days, count)
    dates = pl.Series([date(2020, 1, 1) + timedelta(int(day)) for day in sold])
    return houses(count, seed).with_columns(pl.col("price") * growth(sold / 365), sold=dates)


@pytest.mark.parametrize("years", [1.5, 3])
def test_a_trend_is_carried_forward_and_shown(years):
    last = int(365 * years)
    model = nearkin.fit(sales(1500, 0, (0, last), lambda t: 1.15**t), "price")
    soon, late = (sales(400, 1, (last + d, last + d + 90), lambda t: 1.15**t) for d in (90, 360))
    found, later = model.predict(soon.drop("price")), model.predict(late.drop("price"))
    assert coverage(found, soon["price"]) >= 0.8
    assert found["prediction"].mean() == pytest.approx(soon["price"].mean(), rel=0.01)
    assert (later["high"] - later["low"]).mean() > 1.3 * (found["high"] - found["low"]).mean()
    for voter in model.explain(late.drop("price")[0])[0].voters:
        assert voter.adjustments["sold"] > 10
        assert sum(voter.adjustments.values()) == pytest.approx(voter.adjustment)


def test_a_rise_that_has_ended_is_not_carried_forward():
    def growth(years):
        return 1.15 ** np.minimum(years, 1.8)

    new = sales(400, 1, (1300, 1400), growth)
    found = nearkin.fit(sales(1500, 0, (0, 1095), growth), "price").predict(new.drop("price"))
    assert found["prediction"].mean() == pytest.approx(new["price"].mean(), rel=0.01)


@pytest.mark.parametrize("count", [21, 300])
def test_a_mistyped_number_is_held_back_and_named(count):
    known = houses(count, 0)
    known[11, "price"] *= 1000
    model = nearkin.fit(known, "price")
    assert model.predict(known.drop("price")[11])["high"][0] < 200
    assert any(note.startswith("Row 12 is held back") for note in model.notes)


@pytest.mark.parametrize("seed", range(5))
def test_a_true_heavy_tail_keeps_every_row(seed):
    random = np.random.default_rng(seed)
    claims = random.pareto(1.3, 250) * 1000 * (random.random(250) < 0.4)
    assert len(nearkin.fit(houses(250, seed).with_columns(price=claims), "price").core.rows) == 250


def buyers(count, seed):
    table = houses(count, seed)
    chances = 1 / (1 + np.exp(3.5 - 0.06 * (table["price"].to_numpy() - 100)))
    buys = np.random.default_rng(seed + 10).random(count) < chances
    return table.drop("price").with_columns(buys=np.where(buys, "Yes", "No")), chances


@pytest.mark.parametrize("way", ["row_weight", "base_rate", "sample_weight"])
def test_sampled_rows_give_the_chances_of_the_whole_table(way):
    (whole, _), (new, chances) = buyers(6000, 0), buyers(1000, 1)
    sampled = whole.filter((pl.col("buys") == "Yes") | (pl.int_range(pl.len()) % 10 == 0))
    weights = np.where(sampled["buys"] == "Yes", 1.0, 10.0)
    if way == "sample_weight":
        fitted = Classifier().fit(sampled.drop("buys"), sampled["buys"], weights)
        found = fitted.predict_proba(new.drop("buys"))[:, 1]
    else:
        if way == "row_weight":
            model = nearkin.fit(sampled.with_columns(w=weights), "buys", row_weight="w")
        else:
            model = nearkin.fit(sampled, "buys", base_rate={"Yes": (whole["buys"] == "Yes").mean()})
        found = model.predict(new.drop("buys"))["probability_Yes"].to_numpy()
    assert found.mean() == pytest.approx(chances.mean(), rel=0.2)
    assert np.abs(found - chances).mean() < 0.02


def test_a_tally_is_as_good_as_the_cases_that_it_counts():
    random = np.random.default_rng(0)
    age, region = random.integers(0, 5, 4000), random.choice(list("NSW"), 4000)
    buys = random.random(4000) < 0.02 + 0.1 * age * (region == "N")
    cases = pl.DataFrame({"age": 20 + 10 * age, "region": region, "buys": buys})
    tally, asked = cases.group_by(cases.columns).len(), {"age": [60, 60], "region": ["N", "S"]}
    counted = nearkin.fit(tally, "buys", row_weight="len").predict(asked)["probability"]
    assert counted.to_list() == pytest.approx([0.58, 0.98], abs=0.05)
    tested = nearkin.evaluate(tally, target="buys", row_weight="len", by="region")
    assert tested.skill == pytest.approx(nearkin.evaluate(cases, target="buys").skill, abs=0.01)


def test_a_weight_of_zero_is_no_row():
    known = houses(60, 0).with_columns(w=np.arange(60) % 3.0)
    asked = houses(5, 1).drop("price")
    with_zeros, without = (
        nearkin.fit(t, "price", row_weight="w") for t in (known, known.filter(pl.col("w") > 0))
    )
    assert with_zeros.predict(asked)["prediction"].equals(without.predict(asked)["prediction"])
    assert with_zeros.unknown is None


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, -1, 1], "row 2.*negative"), ([1, 1, None], "row 3.*missing"), ([0, 0, 0], "zero")],
)
def test_wrong_weights_are_refused(weights, cause):
    with pytest.raises(nearkin.InputError, match=cause):
        nearkin.fit(houses(3, 0).with_columns(w=pl.Series(weights)), "price", row_weight="w")


@pytest.mark.parametrize(
    ("rates", "cause"),
    [({"Maybe": 0.1}, "not a class"), ({"Yes": 0.1, "No": 0.5}, "add up to 0.6")],
)
def test_wrong_rates_are_refused(rates, cause):
    with pytest.raises(nearkin.InputError, match=cause):
        nearkin.fit(buyers(200, 0)[0], "buys", base_rate=rates)


def test_a_row_that_outweighs_all_others_is_named(caplog):
    nearkin.fit(houses(60, 0).with_columns(w=np.r_[1, 1e6, np.ones(58)]), "price", row_weight="w")
    assert 'row 2, column "w": this row outweighs' in caplog.text
