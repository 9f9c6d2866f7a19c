"""A column that gives the target away must not ruin the predictions of rows that lack it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import flowed, refusal, run
from samples import customers, prospects, spenders

import nearkin
from nearkin.tasks import leaks

QUICK = {"scale": "minmax", "k": 9}
FLAGS = "--target", "bought", "--scale", "minmax", "-k", 9


def _with_reason(filled=1.0, number=False):
    """Only buyers have a reason, and only that share of them."""
    rng, known = np.random.default_rng(0), customers(600)
    reasons = rng.normal(size=600) if number else rng.choice(["advert", "friend", "price"], 600)
    has = (pl.col("bought") == "Yes") & pl.Series(rng.random(600) < filled)
    return known.with_columns(reason=pl.when(has).then(pl.Series(reasons)))


@pytest.mark.parametrize(("filled", "number"), [(1, False), (0.4, False), (0.6, True)])
def test_a_leak_that_the_new_rows_lack_is_left_out(filled, number):
    _with_reason(filled, number).write_csv("known.csv")
    prospects(50).write_csv("lacking.csv")
    prospects(50).with_columns(reason=None).write_csv("blank.csv")
    for new in ("lacking.csv", "blank.csv"):
        result = run("predict", "known.csv", new, *FLAGS, "--positive", "Yes")
        clean = run("predict", "known.csv", new, *FLAGS, "--positive", "Yes", "--ignore", "reason")
        assert result.stdout == clean.stdout
        assert 'Predicting without "reason"' in flowed(result.stderr)


@pytest.mark.parametrize(("placeholder", "filled"), [("N/A", "price"), ("None", "price"), (0, 80)])
def test_so_is_one_that_a_whole_list_fills_with_a_placeholder(placeholder, filled):
    reason = pl.when(pl.col("bought") == "Yes").then(pl.lit(filled)).otherwise(pl.lit(placeholder))
    customers(600).with_columns(reason=reason).write_csv("known.csv")
    prospects(50).with_columns(reason=pl.lit(placeholder)).write_csv("new.csv")
    clean = run("predict", "known.csv", "new.csv", *FLAGS, "--ignore", "reason")
    assert run("predict", "known.csv", "new.csv", *FLAGS).stdout == clean.stdout


def test_so_it_is_for_the_rows_of_the_same_table():
    pl.concat([_with_reason(), prospects(9)], how="diagonal").write_csv("all.csv")
    clean = run("predict", "all.csv", *FLAGS, "--ignore", "reason")
    assert run("predict", "all.csv", *FLAGS).stdout == clean.stdout


def test_fit_warns_and_the_saved_model_refuses_by_name():
    _with_reason(0.5).write_csv("known.csv")
    warned = run("fit", "known.csv", "-o", "model.nearkin", *FLAGS).stderr
    assert '"reason" gives the target away' in flowed(warned)
    assert '"reason" gives the target away' in flowed(run("evaluate", "known.csv", *FLAGS).stdout)
    for rows in (prospects(50), prospects(1), prospects(1).with_columns(reason=None)):
        rows.write_csv("new.csv")
        assert "--ignore reason" in flowed(refusal("predict", "model.nearkin", "new.csv"))


def test_a_later_part_that_leaves_the_leak_blank_is_refused():
    _with_reason().write_csv("known.csv")
    Path("parts").mkdir()
    _with_reason().drop("bought").write_csv("parts/1.csv")
    prospects(50).with_columns(reason=None).write_csv("parts/2.csv")
    assert '2.csv lacks or leaves blank "reason"' in flowed(
        refusal("predict", "known.csv", "parts", *FLAGS)
    )


def test_a_column_filled_only_where_there_was_a_claim_leaks(caplog):
    known = spenders(400).with_columns(pl.col("spend").clip(150) - 150)
    known = known.with_columns(settled=pl.when(pl.col("spend") > 0).then(pl.int_range(400) % 7))
    nearkin.fit(known, "spend", **QUICK)
    assert '"settled" gives the target away' in caplog.text


def test_honest_columns_are_cleared_without_a_search(monkeypatch, caplog):
    monkeypatch.delattr(leaks, "NeighbourIndex")
    rng = np.random.default_rng(0)
    sparse = np.where(
        rng.random((600, 60)) < np.linspace(0.02, 1, 60), rng.random((600, 60)), np.nan
    )
    for rarity in (0, 4):
        model = nearkin.fit(
            customers(600, rarity=rarity).hstack(pl.DataFrame(sparse)), "bought", **QUICK
        )
        model.predict(prospects(40).hstack(pl.DataFrame(sparse[:40] * np.nan)))
    assert "away" not in caplog.text
