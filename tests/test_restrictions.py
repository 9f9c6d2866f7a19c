"""--same, --before and --within, against a brute force over the rows that are eligible."""

import io
import math
import pickle
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from commands import flowed, refusal, run, run_json, saved
from hypothesis import given
from hypothesis import strategies as st

import nearkin

RULES = st.fixed_dictionaries(
    {},
    optional={
        "same": st.sampled_from([["Town"], ["Town", "Rooms"], ["Sold"]]),
        "before": st.sampled_from(["Sold", ["Sold", "Rooms"]]),
        "within": st.sampled_from([{"Sold": 3}, {"Lat": 150}, {"Lon": 250, "Rooms": 1}]),
    },
).filter(bool)
APART = ["Town", "Sold", "Lat", "Lon"]


def sales(seed, count):
    """Few different values, so many ties; a blank now and then; places around the date line."""
    rng = np.random.default_rng(seed)

    def gaps(cells):
        return [None if rng.random() < 0.08 else cell for cell in cells]

    return pl.DataFrame(
        {
            "Town": gaps(rng.choice(["Ash", "Elm", "Oak"], count).tolist()),
            "Sold": gaps(date(2024, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 9, count)),
            "Lat": gaps(rng.uniform(-18, -16, count).tolist()),
            "Lon": (rng.uniform(178, 182, count) + 180) % 360 - 180,
            "Rooms": rng.integers(1, 5, count),
            "Size": rng.integers(0, 4, count) * 2,
            "Price": rng.normal(100, 20, count),
        }
    )


def km(a, b):
    north, other, east = map(math.radians, (a["Lat"], b["Lat"], a["Lon"] - b["Lon"]))
    half = math.sin((north - other) / 2) ** 2
    half += math.cos(north) * math.cos(other) * math.sin(east / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(half))


def is_eligible(row, known, same=(), before=(), within=None):
    before, within = [before] if isinstance(before, str) else before, within or {}
    needed = [*same, *before, *("Lat" if name == "Lon" else name for name in within)]
    if any(one[name] is None for name in needed for one in (row, known)):
        return False

    def gap(name):
        if name in ("Lat", "Lon"):
            return km(row, known)
        return abs((row[name] - known[name]).days if name == "Sold" else row[name] - known[name])

    return (
        all(known[name] == row[name] for name in same)
        and all(known[name] < row[name] for name in before)
        and all(gap(name) <= amount for name, amount in within.items())
    )


def by_hand(row, known, k, rules):
    """The mean of the k nearest eligible rows; those tied for the last place share it."""
    voters = sorted(
        ((row["Rooms"] - one["Rooms"]) ** 2 + (row["Size"] - one["Size"]) ** 2, one["Price"])
        for one in known
        if is_eligible(row, one, **rules)
    )
    if not voters:
        return None
    k = min(k, len(voters))
    nearer = [price for square, price in voters if square < voters[k - 1][0]]
    tied = [price for square, price in voters if square == voters[k - 1][0]]
    return (sum(nearer) + (k - len(nearer)) * np.mean(tied)) / k


@given(st.integers(0, 1000), st.sampled_from([1, 3, 10]), RULES)
def test_predictions_are_those_of_the_eligible_rows(seed, k, rules):
    known, new = sales(seed, 120), sales(seed + 1, 25).drop("Price")
    model = nearkin.fit(known, "Price", ignore=APART, scale="none", k=k)
    expected = [by_hand(row, known.to_dicts(), k, rules) for row in new.to_dicts()]
    assert model.predict(new, **rules)["prediction"].to_list() == pytest.approx(expected)


@given(st.integers(0, 1000), st.booleans(), st.booleans(), RULES)
def test_similar_rows_are_the_first_eligible_ones_of_all(seed, compared, linked, rules):
    known = sales(seed, 40).drop("Price")
    new = sales(seed + 1, 10).drop("Price") if linked else None
    options = {"ignore": [] if compared else APART}
    rows, others = (known if new is None else new).to_dicts(), known.to_dicts()
    everything = nearkin.similar(known, new, show=40, **options)
    pairs = everything.select("row", "similar_row").iter_rows()
    allowed = everything.filter(
        [is_eligible(rows[a - 1], others[b - 1], **rules) for a, b in pairs]
    )
    expected = allowed.filter(pl.int_range(pl.len()).over("row") < 3)
    found = nearkin.similar(known, new, show=3, **options, **rules)
    assert found["row"].to_list() == expected["row"].to_list()
    assert found["distance"].to_list() == pytest.approx(expected["distance"].to_list())
    assert set(found["row", "similar_row"].rows()) <= set(allowed["row", "similar_row"].rows())


@pytest.fixture(scope="module")
def learned():
    known = sales(0, 400).with_columns(pl.col("Price") / 4 + 30 * pl.col("Rooms"))
    return known, nearkin.fit(known, "Price")


def test_a_saved_model_lets_only_eligible_rows_vote(learned):
    known, model = learned
    model.save("m.nearkin")
    new, rules = sales(1, 20).drop("Price"), {"same": ["Town"], "within": {"Lon": 60}}
    assert nearkin.load("m.nearkin").predict(new, **rules).equals(model.predict(new, **rules))
    for row, one in zip(new.to_dicts(), model.explain(new, show=400, **rules), strict=True):
        eligible = {i + 1 for i, o in enumerate(known.to_dicts()) if is_eligible(row, o, **rules)}
        assert {voter.row for voter in one.voters + one.next_nearest} == eligible
        assert sum(voter.share for voter in one.voters) == pytest.approx(min(len(eligible), 1))


def test_a_restriction_that_every_row_meets_changes_nothing(learned):
    new, model = sales(1, 20).drop("Price"), learned[1]
    assert model.predict(new, within={"Rooms": 9}).equals(model.predict(new))


def test_few_neighbours_widen_the_interval_enough():
    price = pl.col("Price") / 4 + 30 * pl.col("Rooms")
    known, new = (sales(seed, 1500).with_columns(price) for seed in (0, 1))
    model = nearkin.fit(known, ignore=APART, scale="standard")
    free, few = (
        model.predict(new.drop("Price"), **rules)
        for rules in ({}, {"same": ["Town", "Sold"], "within": {"Lat": 50}})
    )
    assert ((few["high"] - few["low"]) > (free["high"] - free["low"])).mean() > 0.95
    assert 0.86 < new["Price"].is_between(few["low"], few["high"]).mean() < 0.96


def test_evaluate_scores_only_the_rows_that_have_a_neighbour():
    known, test, rules = sales(0, 80), sales(1, 60), {"same": ["Town"], "before": "Sold"}
    options = {"ignore": APART, "scale": "none", "k": 3, **rules}
    pairs = [(by_hand(row, known.to_dicts(), 3, rules), row["Price"]) for row in test.to_dicts()]
    misses = [abs(answer - truth) for answer, truth in pairs if answer is not None]
    found = nearkin.evaluate(known, test, **options)
    assert (found.rows, found.to_dict()["unscored"]) == (len(misses), 60 - len(misses))
    assert found.mae == pytest.approx(np.mean(misses))
    assert f"eligible neighbour: {60 - len(misses)}." in flowed(str(found))

    # In folds, each row's only eligible neighbour is its twin, which has its price.
    twins = sales(0, 100).with_columns(Town=pl.int_range(100) // 2, Price=pl.int_range(100) // 2)
    found = nearkin.evaluate(twins, same="Town", kind={"Town": "category"}, scale="minmax")
    assert (found.mae, found.rows + found.unscored) == (0, 100)
    with pytest.raises(nearkin.InputError, match="nothing to score"):
        nearkin.evaluate(twins, same="Town", before="Town", scale="minmax")


def test_no_class_is_impossible_for_want_of_eligible_rows():
    known = sales(0, 200).with_columns(Price=pl.col("Rooms") > 2)
    found = nearkin.fit(known).predict(sales(1, 30).drop("Price"), same=["Town", "Rooms"])
    chances = found.select("^probability_.*$").drop_nulls().to_numpy()
    assert chances.min() > 0
    assert chances.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("header", "cells", "amount", "asked"),
    [("X", ["0.8", "0.81"], 0.1, "0.7"), ("Rate", ["12%", "13%"], 2, "10%")],
)
def test_an_amount_is_in_the_unit_as_written_and_includes_its_end(header, cells, amount, asked):
    known = pl.DataFrame({header: cells, "Y": ["in", "out"]})
    found = nearkin.fit(known, k=2).predict({header: asked}, within={header: amount})
    assert found["probability_in"].to_list() == [1]


def test_each_place_goes_with_its_own_longitude():
    names = ["pickupLat", "pickupLng", "drop_latitude", "drop_longitude", "Y"]
    lines = [[0.0, 179.99, 5.0, 5.0, "same start"], [1.0, 0.0, 0.0, 0.0, "same end"]]
    model = nearkin.fit(pl.DataFrame(lines, names, orient="row"), k=2)
    row = dict(zip(names, [0.0, -179.99, 0.0, 0.0], strict=False))
    asked = [{"pickupLat": 2.3}, {"pickupLng": 2.2}, {"drop_longitude": 0}]
    answers = [model.predict(row, within=within)["prediction"][0] for within in asked]
    assert answers == ["same start", None, "same end"]


@pytest.mark.parametrize(
    ("north", "east", "is_place"),
    [("X5 latitude", "X6 longitude", True), ("Lat", "Long", True), ("Lat", "Long term", False)],
)
def test_a_place_is_told_by_its_headers(north, east, is_place, caplog):
    model = nearkin.fit(pl.DataFrame({north: [0, 1], east: [0, 1], "Y": ["a", "b"]}), k=2)
    found = model.predict({north: 0, east: 0}, within={north: 5})
    assert found["probability_a"][0] == (1 if is_place else 0.5)
    assert ("not in km" in caplog.text) != is_place


@pytest.mark.parametrize(
    ("option", "cells", "asked"),
    [
        ("same", ["9007199254740992", "9007199254740993"], "9007199254740992"),
        ("same", ["1.5", "2.5"], "1.50"),
        ("same", ["2024-03-25", "2024-03-26"], "25 March 2024"),
        ("same", ["Ash", "Elm"], " ASH"),
        ("before", ["09", "11"], "10"),
        ("before", ["900 g", "2 kg"], "1 kg"),
    ],
)
def test_a_column_that_is_not_compared_is_read_as_any_other(option, cells, asked):
    model = nearkin.fit(pl.DataFrame({"C": cells, "X": [0, 1], "Y": ["in", "out"]}), ignore="C")
    assert model.predict({"C": asked, "X": 1}, **{option: "C"})["prediction"][0] == "in"


@pytest.fixture(params=["number", "class"])
def files(request):
    """The first new row is in a town with no known row. It gives the options that rank."""
    known = sales(0, 60).with_columns(pl.col("Town").fill_null("Ash") + "secret")
    if request.param == "class":
        known = known.with_columns(Price=pl.format("is {}", pl.col("Price") > 100))
    known.write_csv("known.csv")
    towns = pl.Series(["Yewsecret", "Ashsecret", "Elmsecret"])
    sales(1, 3).drop("Price").with_columns(Town=towns).write_csv("new.csv")
    return ["--top", 3] + ["--positive", "is true"] * (request.param == "class")


ASK = ("predict", "known.csv", "new.csv", "--same", "Town")


def test_a_row_with_no_neighbour_is_empty_in_every_format(files):
    result = run(*ASK)
    assert flowed(result.stderr).count("eligible under --same for 1 of 3 rows") == 1
    table = pl.read_csv(io.StringIO(result.stdout))[:, 6:]
    assert set(table.row(0)) == {None}
    assert None not in table.row(1)
    first, second, _ = run_json(*ASK, "--explain")
    assert first["prediction"] is first["distance"] is None
    assert not first["neighbours"]
    assert second["neighbours"]
    run(*ASK, "--explain", "-o", "out.xlsx")
    assert {cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2][6:]} == {None}
    assert "Row 1: there is no answer" in run(*ASK, "--explain").stdout
    ranked = run_json(*ASK, *files)
    assert (ranked[-1]["row"], ranked[-1]["rank"], ranked[-1]["prediction"]) == (1, 3, None)
    assert "No known row is eligible" in run(*ASK, *files, "--format", "text").stdout


def test_an_ignored_column_restricts_without_being_kept_or_shown(files):
    run(*ASK, *files, "--ignore", "Town", "--report", "page.html")
    page = Path("page.html").read_text()
    assert "secret" not in page
    assert "for 1 of 3 rows" in page
    model = nearkin.fit("known.csv", ignore=["Town"])
    assert model.predict("new.csv", same="Town")["prediction"].null_count() == 1
    assert b"secret" not in pickle.dumps(model)
    model.save("m.nearkin")
    assert "the model does not hold" in flowed(refusal("predict", "m.nearkin", *ASK[2:]))


@pytest.mark.parametrize(
    ("option", "said"),
    [
        (["--before", "Town"], "needs numbers or dates"),
        (["--within", "Town=3"], "needs numbers or dates"),
        (["--within", "Size=-1"], "not a number from 0 up"),
        (["--same", "Y"], "names the column to predict"),
        (["--same", "Twon"], '"Twon"'),
        (["--within", "Lon=5"], "needs degrees from -90 to 90"),
    ],
)
def test_a_restriction_that_cannot_apply_is_refused(option, said):
    saved("k.csv", "Town,Size,Lat,Lon,Y", "a,1,95,3,p", "b,2,4,8,q", "a,4,5,1,?")
    assert said in flowed(refusal("predict", "k.csv", *option))


def test_workers_restrict_by_a_column_that_their_model_lacks(files):
    alone = run(*ASK, *files, "--ignore", "Town").stdout
    assert (
        run(*ASK, *files, "--ignore", "Town", "--scheduler", "local", "--threads", 1).stdout
        == alone
    )
