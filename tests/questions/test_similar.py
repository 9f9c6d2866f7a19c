import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import flowed, refusal, run, saved
from hypothesis import given
from hypothesis import strategies as st
from people import changed, people, shuffled

import nearkin

COLUMNS = ["row", "id", "rank", "similar_row", "similar_id", "distance", "differs_in"]
numbers = st.lists(st.integers(0, 12), min_size=2, max_size=25).filter(lambda x: len(set(x)) > 1)


def gaps_between(values):
    return np.abs(np.subtract.outer(values, values))


@given(numbers, st.integers(1, 30))
def test_each_row_gets_its_nearest_and_never_itself(values, show):
    found, apart = nearkin.similar({"x": values}, show=show), gaps_between(values)
    for row, lines in enumerate(found.partition_by("row")):
        others = lines["similar_row"].to_numpy() - 1
        assert row not in others
        assert len(set(others)) == len(others)
        assert apart[row, others].tolist() == sorted(np.delete(apart[row], row))[:show]
        assert lines["rank"].to_list() == list(range(1, len(lines) + 1))
    assert found["row"].n_unique() == len(values)


@given(numbers, st.integers(1, 400))
def test_top_lists_the_closest_pairs_once(values, top):
    found, apart = nearkin.similar({"x": values}, top=top), gaps_between(values)
    pairs = found.select("row", "similar_row").to_numpy() - 1
    assert len(set(map(frozenset, pairs))) == len(pairs)
    assert apart[*pairs.T].tolist() == sorted(apart[np.triu_indices(len(values), 1)])[:top]


def test_of_equally_near_rows_the_first_comes_first():
    for values in ([0.2, 0.3, 0.4], [0.4, 0.3, 0.2]):
        assert nearkin.similar({"x": values}, row=2)["similar_row"].to_list() == [1, 3]


def test_copies_are_neighbours_even_under_one_label():
    table = people(150)
    table = pl.concat([table, table[3], changed(table[8], 0, Income=table[8, "Income"] + 50)])
    found = nearkin.similar(table, top=2)
    assert found.columns == [*COLUMNS, *table.columns]
    assert found.select("row", "similar_row").rows() == [(4, 151), (9, 152)]
    incomes = "Income: {:.0f} vs {:.0f}".format(*table["Income"][[8, 151]])
    assert found["differs_in"].to_list() == ["nothing that counts", incomes]


def nearest(table, **options):
    found = nearkin.similar(table, show=1, **options).sort("id")
    return found["similar_id"]


def test_a_column_said_twice_counts_once():
    table = people()
    again = table.with_columns(
        Months=pl.col("Age") * 12, Days=pl.col("Age") * 365, Area="Area " + pl.col("Region")
    )
    assert (nearest(table) == nearest(again)).mean() > 0.97


def test_order_units_and_one_wild_value_do_not_matter():
    table = people()
    assert nearest(table).equals(nearest(shuffled(table).with_columns(pl.col("Height") / 2.54)))
    assert (nearest(table) == nearest(changed(table, 0, Income=1e12))).mean() > 0.95


def test_two_lists_are_linked_by_their_names():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefghiklmnoprstu"), 12)) for _ in range(80)]
    ours = pl.DataFrame({"Name": names, "Price": rng.normal(size=80), "Shelf": range(80)})
    theirs = pl.DataFrame({"name": [n[:5] + n[6:] for n in names], "Price": rng.normal(size=80)})
    found = nearkin.similar(ours, theirs, show=1, kind={"Name": "text"})
    assert found["similar_row"].to_list() == list(range(1, 81))
    assert (nearkin.similar(ours, theirs, show=1)["similar_row"] == found["row"]).mean() < 0.2


def test_a_target_or_a_saved_model_gives_the_neighbours_of_its_vote():
    table, new = people(120), people(3, seed=1, prefix="P").drop("Weight")
    model = nearkin.fit(table, "Weight")
    model.save("model.nearkin")
    voters = [one.voters[0].name for one in model.explain(new)]
    for found in (
        nearkin.similar(table, new, target="Weight", show=1),
        nearkin.similar("model.nearkin", new, show=1),
    ):
        assert found["similar_id"].to_list() == voters
    own = nearkin.similar(model, row="C0007")
    assert own["similar_id"].equals(nearkin.similar(table, target="Weight", row=7)["similar_id"])
    assert "C0007" not in own["similar_id"]
    assert own["similar_id"].equals(own["Customer ID"])


def test_a_row_goes_by_its_label_before_its_number():
    saved("t.csv", "Order no,x", *(f"{n},{n * n}" for n in (3, 40, 1, 50, 60, 70, 80, 90, 99)))
    text = run("similar", "t.csv", "--row", 1, "--row", 2, "--show", 1, "--format", "text").stdout
    assert "Differs in x: 1 vs 9." in text
    assert "Differs in x: 1600 vs 2500." in flowed(text)
    assert "--row 77 names no row of t.csv" in refusal("similar", "t.csv", "--row", 77)


def test_another_unit_is_refused():
    new = people(40, seed=1).with_columns(pl.col("Income") / 1000)
    with pytest.raises(nearkin.InputError, match="another unit"):
        nearkin.similar(people(), new)


def test_pandas_for_pandas():
    frame = pd.DataFrame({"x": [1, 2, 9], "Town": pd.Categorical(list("aab"))}, index=[7, 8, 9])
    found = nearkin.similar(frame, show=1)
    assert found.index.tolist() == [0, 1, 2]
    assert found["x"].tolist() == [2, 1, 2]
    assert found["Town"].dtype == "category"
    assert found["id"].isna().all()
    assert isinstance(nearkin.similar({"x": [1, 2, 9]}, frame), pd.DataFrame)


def test_in_a_learned_space_equal_rows_lie_together():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(80, 2)), ["a", "b"]).with_columns(
        y=pl.col("a") + rng.normal(0, 0.3, 80)
    )
    found = nearkin.similar(pl.concat([table, table[:1]]), target="y", row=["1"], show=1)
    assert found.select("similar_row", "distance").row(0) == (81, 0)


def test_each_line_of_a_tally_stands_once():
    tally = {"x": [0, 0, 1, 1, 2, 2], "count": [9, 2, 5, 5, 1, 8], "y": ["a", "b"] * 3}
    found = nearkin.similar(nearkin.fit(tally, "y", row_weight="count"), row=["3"], show=9)
    assert sorted(found["similar_row"]) == [1, 2, 4, 5, 6]
