import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import run
from people import changed, people, shuffled

import nearkin

CUSTOMERS = people(600).filter(pl.col("Age") > 55)
PROSPECTS = people(300, seed=1, prefix="P")


def test_the_prospects_like_the_customers_come_first():
    found = nearkin.lookalikes(CUSTOMERS.with_columns(Spend=pl.col("Age") * 3), PROSPECTS)
    assert found.columns == [*PROSPECTS.columns, "rank", "likeness", "reason", "similar_rows"]
    assert found["likeness"].mean() == pytest.approx(1)
    assert (found["Age"][:50] > 53).all()
    assert found["reason"][0].startswith("Raised by")
    assert found["similar_rows"].str.contains(r"^C\d+, C\d+, C\d+$").all()
    again = nearkin.lookalikes(shuffled(CUSTOMERS), shuffled(PROSPECTS), top=20)
    assert again["Customer ID"].equals(found["Customer ID"][:20])


def test_no_order_is_claimed_for_lists_that_are_alike(caplog):
    found = nearkin.lookalikes(people(200), PROSPECTS)
    assert "may be luck" in caplog.text
    assert found["likeness"].max() < 2.5


@pytest.mark.parametrize("labelled", [True, False])
def test_a_customer_among_the_prospects_is_marked_and_not_ranked(labelled):
    known = CUSTOMERS[:3].with_columns(pl.col("Age") + labelled)
    tables = CUSTOMERS, pl.concat([known, PROSPECTS])
    found = nearkin.lookalikes(*(t if labelled else t.drop("Customer ID") for t in tables))
    assert found["rank"].to_list() == [*range(1, 301), None, None, None]
    assert set(found["reason"][-3:]) == {"Already a customer."}
    assert found["similar_rows"][-1] == (known["Customer ID"][2] if labelled else "row 3")


def test_a_namesake_is_no_customer():
    own, other = (t.rename({"Customer ID": "Name"}) for t in (CUSTOMERS, PROSPECTS))
    other = pl.concat([own[:2], changed(other, 0, Name=own["Name"][5])])
    assert nearkin.lookalikes(own, other)["rank"].null_count() == 2


def test_running_numbers_and_common_rows_make_nobody_a_customer():
    for columns in (["Age", "Income"], ["Age", "Region"]):
        tables = (t.select(columns).with_row_index("ID", 1) for t in (CUSTOMERS, PROSPECTS))
        assert nearkin.lookalikes(*tables)["rank"].null_count() == 0


@pytest.mark.parametrize(
    "recorded",
    [
        pl.col("Income") / 1000,
        pl.col("Height") / 2.54,
        pl.col("Region").str.head(1),
        pl.col("Region").replace("North", "N"),
        pl.when(pl.col("Region") == "North").then("Weight"),
        pl.when(pl.col("Weight") > 70)
        .then(pl.lit("heavy"))
        .otherwise(pl.lit("light"))
        .alias("Weight"),
    ],
)
def test_a_column_that_is_recorded_differently_is_left_out(recorded, caplog):
    name = recorded.meta.output_name()
    found = nearkin.lookalikes(CUSTOMERS.with_columns(recorded), PROSPECTS, top=30)
    assert re.findall(r'"(\w+)", which the two files record differently', caplog.text) == [name]
    assert (found["Age"] > 50).all()


def test_a_value_that_only_one_list_has_is_a_real_difference(caplog):
    found = nearkin.lookalikes(people(200).filter(Region="North"), PROSPECTS, top=40)
    assert set(found["Region"]) == {"North"}
    assert "differently" not in caplog.text


def test_free_text_is_not_compared():
    story = pl.format("was seen at the age of {}, and was {} tall", "Age", "Height")
    found = nearkin.lookalikes(*(t.with_columns(Story=story) for t in (CUSTOMERS, PROSPECTS)))
    assert not found["reason"].str.contains("Story").any()


def test_tiny_lists_and_pandas():
    prospects = pd.DataFrame({"Age": [20, 61, 35, 48]}, index=list("abcd"))
    found = nearkin.lookalikes({"Age": [58, 60, 64]}, prospects)
    assert found.index.tolist() == list("bdca")
    assert np.isfinite(found["likeness"]).all()


def test_the_page_never_speaks_of_a_chance_nor_shows_an_ignored_column():
    for name, table in (("customers.csv", CUSTOMERS), ("prospects.csv", PROSPECTS)):
        table.with_columns(Secret=pl.format("hush{}", "Age")).write_csv(name)
    options = ["--top", 5, "--ignore", "Secret", "--report", "page.html"]
    run("lookalikes", "customers.csv", "prospects.csv", *options)
    page = Path("page.html").read_text(encoding="utf-8")
    words = re.sub(r"(?s)<(style|script)>.*?</\1>|<.*?>", " ", page).lower()
    assert "the 5 prospects most like the customers" in words
    assert "likeness" in words
    assert "hush" not in page
    assert not re.search("chance|probab", words)


@pytest.mark.parametrize("gappy", ["customers", "prospects"])
def test_blanks_that_only_one_list_has_count_for_nothing(gappy):
    random = np.random.default_rng(0)

    def people(name, ages):
        rooms = random.integers(1, 8, len(ages)).astype(float)
        rooms[random.random(len(ages)) < (0.25 if name == gappy else 0.02)] = np.nan
        return pl.DataFrame({"age": ages, "rooms": rooms}, nan_to_null=True)

    customers = people("customers", random.uniform(50, 70, 600))
    found = nearkin.lookalikes(customers, people("prospects", random.uniform(20, 70, 2000)))
    alike = found.filter(pl.col("age") > 53)
    means = alike.group_by(pl.col("rooms").is_null()).agg(pl.mean("likeness"))["likeness"]
    assert means.max() < 1.5 * means.min()
