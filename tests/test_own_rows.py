"""A row to predict that is a known row gets no vote on itself."""

import numpy as np
import polars as pl
import pytest
from commands import EXAMPLE, run
from polars.testing import assert_frame_equal
from samples import customers, prospects
from sklearn.neighbors import NearestNeighbors

import nearkin
from nearkin.tasks import prediction


def _noise(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(rng.normal(size=(rows, 3)).round(4), list("abc"))
    return table.with_columns(y=rng.normal(size=rows))


def test_known_rows_get_what_leaving_each_out_gives(caplog):
    table = _noise(200)
    result = nearkin.fit(table, "y", scale="none", k=3).predict(table.drop("y"))
    _, others = NearestNeighbors(n_neighbors=3).fit(table.drop("y").to_numpy()).kneighbors()
    assert result["prediction"].to_numpy() == pytest.approx(table["y"].to_numpy()[others].mean(1))
    assert "Known rows among the rows to predict: 200 of 200" in caplog.text


def test_known_stayers_look_as_risky_as_fresh_ones():
    known, fresh = customers(1500), customers(1500, seed=1)
    nearkin.fit(known, "bought").save("model.nearkin")
    model = nearkin.load("model.nearkin")
    own, other = (
        model.predict(table.filter(bought="No"))["probability_Yes"] for table in (known, fresh)
    )
    assert own.mean() == pytest.approx(other.mean(), abs=0.02)
    assert (own > 0.5).mean() == pytest.approx((other > 0.5).mean(), abs=0.03)


def test_batches_ranking_and_explanations_agree(monkeypatch, caplog):
    known = customers(150)
    model = nearkin.fit(known, "bought", scale="minmax", k=3)
    rows = pl.concat([prospects(60), known.drop("bought")[:40]])
    whole = model.predict(rows, positive="Yes")
    monkeypatch.setattr(prediction, "BATCH_CELLS", 100)
    assert_frame_equal(model.predict(rows, positive="Yes"), whole, check_exact=True)
    assert caplog.text.count("40 of 100") == 2
    explanations = model.explain(rows, positive="Yes")
    for one, row in zip(explanations, whole.iter_rows(named=True), strict=True):
        assert one.name not in [voter.name for voter in one.voters]
        assert one.name not in row["similar_rows"]
        assert one.outcome == pytest.approx(row["probability_Yes"])


def test_where_strangers_match_only_the_identifier_tells(caplog):
    rng = np.random.default_rng(0)
    known = pl.DataFrame(rng.choice(list("pqr"), (300, 2)), ["a", "b"]).with_columns(
        customer_id=pl.format("C{}", pl.int_range(300)), y=rng.normal(size=300)
    )
    model = nearkin.fit(known, "y", scale="minmax", k=1)
    mean, size = pl.col("y").mean().over("a", "b"), pl.len().over("a", "b")
    strangers = model.predict(known.with_columns(pl.col("customer_id") + "x"))
    assert strangers["prediction"].to_list() == pytest.approx(known.select(mean)["y"].to_list())
    assert "own vote" not in caplog.text
    others = known.select((mean * size - pl.col("y")) / (size - 1))["y"].to_list()
    for ignore in ([], ["customer_id"]):
        assert model.predict(known, ignore=ignore)["prediction"].to_list() == pytest.approx(others)


def test_another_identifier_is_another_person_unless_the_cells_leave_no_doubt(caplog):
    for known, count in ((customers(1000), 0), (_noise(1000), 1)):
        known = known.with_columns(customer=pl.format("C{}", pl.int_range(1000)))
        model = nearkin.fit(known, known.columns[-1 - count], id="customer", scale="minmax", k=1)
        model.predict(known.with_columns(pl.col("customer") + "x"))
        assert caplog.text.count("1,000 of 1,000") == count


def test_copies_and_gaps_are_recognised_and_texts_are_told_apart():
    table = _noise(60).with_columns(a=pl.when(pl.col("a") > 0).then("a"), words=pl.lit("red car"))
    table = table.with_columns(table["words"].scatter(range(30), "old van"))
    model = nearkin.fit(pl.concat([table] * 2), "y", scale="minmax", k=1, kind={"words": "text"})
    assert (model.predict(table)["prediction"] != table["y"]).all()
    reworded = table[:30].with_columns(words=pl.lit("old vat"))
    assert (model.predict(reworded)["prediction"] == reworded["y"]).all()


def test_a_textbook_row_still_finds_its_twin_and_all_rows_may_vote():
    model = nearkin.fit(EXAMPLE)
    assert model.predict({"Age": 23, "Annual income in USD": 50000})["distance"][0] == 0
    table = _noise(20)
    result = nearkin.fit(table, "y", scale="minmax", k=20).predict(table)
    assert result["prediction"].to_list() == pytest.approx(
        list((table["y"].sum() - table["y"]) / 19)
    )


def test_a_cluster_leaves_known_rows_out_too():
    pytest.importorskip("distributed")
    _noise(100).write_csv("known.csv")
    arguments = "predict", "known.csv", "known.csv", "--target", "y", "--scale", "minmax", "-k", 1
    spread = run(*arguments, "--scheduler", "local", "--threads", 1)
    assert spread.stdout == run(*arguments).stdout
    assert "100 of 100" in spread.stderr


@pytest.mark.parametrize("own", "ab")
def test_a_known_row_does_not_break_its_own_level_vote(own):
    known = {"id": ["K1", "K2", "K3"], "x": [0, -1, 1], "y": [own, "a", "b"]}
    model = nearkin.fit(known, "y", id="id", k=2, scale="none")
    assert model.predict({"id": "K1", "x": 0})["prediction"].item() == "a"
