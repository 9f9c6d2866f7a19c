import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import flowed, refusal, run, run_json, saved
from openpyxl import load_workbook
from people import changed, people, shuffled

import nearkin


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ({"Income": 4_000_000}, "Income = 4000000 (nearest rows: "),
        ({"Height": 186, "Weight": 60}, "eight = "),  # neither is unusual alone
        ({"Region": "Nroth"}, "Region = Nroth (nearest rows: "),
    ],
)
def test_a_planted_row_comes_first_and_its_cell_is_named(cells, named):
    first = nearkin.unusual(changed(people(), 17, **cells), top=3).row(0, named=True)
    assert (first["Customer ID"], first["rank"]) == ("C0018", 1)
    assert named in first["reason"].split(";")[0]
    assert "C0018" not in first["similar_rows"]


@pytest.mark.parametrize("copies", [2, 3, 5, 12])
@pytest.mark.parametrize("spread", [0, 900_000])
def test_rows_with_one_mistake_do_not_hide_each_other(copies, spread):
    table = people()
    for row in range(copies):
        table = changed(table, row, Income=3_000_000 + row * spread)
    found = nearkin.unusual(table, top=copies)
    assert found["Income"].min() == 3_000_000
    assert found["reason"].str.starts_with("Income = ").all()


def test_one_wild_value_does_not_hide_a_lesser_one():
    table = changed(changed(people(), 0, Income=1e250), 1, Income=150_000)
    assert nearkin.unusual(table, top=2)["Customer ID"].to_list() == ["C0001", "C0002"]


def test_a_gap_does_not_break_a_correlation():
    table = changed(people(), 0, Height=190, Weight=None)
    table = changed(table, 1, Height=190, Weight=70)
    scores = nearkin.unusual(table).sort("Customer ID")["score"]
    assert scores[0] < scores[1] / 2


def test_many_cells_that_are_each_a_little_odd_add_up():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(2000, 1)) + 0.3 * random.normal(size=(2000, 30))
    numbers[0] = 3.2  # along the direction that whitening shrinks
    assert nearkin.unusual(pd.DataFrame(numbers).add_prefix("x"))["rank"][0] <= 20


def test_a_long_table_is_judged_by_a_sample(monkeypatch):
    for name, rows in {"LONG_TABLE": 1000, "LONG_PEER_SAMPLE": 500}.items():
        monkeypatch.setattr(f"nearkin.tasks.unusual_score.{name}", rows)
    table = changed(people(3000), 17, Height=186, Weight=60)
    table = pl.concat(
        [table, table[100:].with_columns(pl.col("Customer ID").str.pad_start(6, "D"))]
    )
    found = nearkin.unusual(table)
    assert found["Customer ID"][0] == "C0018"
    assert found[:9].equals(nearkin.unusual(table, top=9))
    assert found["Customer ID"].equals(nearkin.unusual(shuffled(table))["Customer ID"])
    by_person = found.group_by(pl.col("Customer ID").str.tail(5)).agg(pl.col("score").n_unique())
    assert by_person["score"].max() == 1
    for label, similar in found.select("Customer ID", "similar_rows").rows():
        assert label not in similar.split(", ")


def test_long_batches_and_threads_change_no_line(monkeypatch):
    table = changed(changed(people(300), 5, Region=" " + "x" * 60), 6, Age=None)
    short = [job(table, threads=1) for job in (nearkin.unusual, nearkin.similar)]
    monkeypatch.setattr("nearkin.tasks.answers.LONG_BATCH", 1)
    for name in "unusual_score", "similar":
        monkeypatch.setattr(f"nearkin.tasks.{name}.BATCH_CELLS", 500)
    assert short[0].equals(nearkin.unusual(table, threads=2))
    assert short[1].equals(nearkin.similar(table, threads=2))


def test_order_names_units_and_other_new_rows_do_not_matter():
    table, new = people(1500), people(40, seed=1, prefix="P")
    found = nearkin.unusual(table)
    other = nearkin.unusual(shuffled(table).with_columns(pl.col("Income") / 7).rename({"Age": "Z"}))
    assert found["Customer ID"].to_list() == other["Customer ID"].to_list()
    assert np.allclose(found["score"], other["score"])
    assert found["score"].median() == pytest.approx(1, abs=0.02)
    together = nearkin.unusual(table, new).filter(pl.col("Customer ID") == "P0001")
    assert together["score"][0] == nearkin.unusual(table, new[:1])["score"][0]


@pytest.mark.parametrize("count", [4, 30, 1500])
def test_top_is_the_head_of_the_whole_list(count):
    table = people(count)
    for top in (1, 3, 25):
        assert nearkin.unusual(table, top=top).equals(nearkin.unusual(table)[:top])


@pytest.mark.parametrize("cells", [{"Country": "France"}, {"Fee": 50}])
def test_a_new_row_can_differ_where_all_known_rows_agree(cells):
    same = {"Country": pl.lit("UK"), "Fee": 5}
    new = changed(people(30, seed=1).with_columns(**same), 9, **cells)
    first = nearkin.unusual(people().with_columns(**same), new).row(0, named=True)
    assert first["reason"].startswith("{} = {}".format(*next(iter(cells.items()))))


def test_a_weight_is_not_whitened_away():
    table = changed(changed(people(), 0, Income=200_000), 1, Height=260)
    for column, first in (("Income", "C0001"), ("Height", "C0002")):
        assert nearkin.unusual(table, weight={column: 10}, top=1)["Customer ID"][0] == first


def test_pandas_keeps_its_index_and_a_clash_gets_the_prefix():
    frame = pd.DataFrame(changed(people(50), 4, Age=400).to_dict(as_series=False))
    found = nearkin.unusual(frame.rename(columns={"Income": "score"}).set_axis(range(100, 150)))
    assert found.index[0] == 104
    assert list(found.columns[-4:-2]) == ["nearkin_rank", "nearkin_score"]


def test_each_output_of_the_command():
    changed(people(60), 4, Age=400, Region="\x1b[2J").write_csv("people.csv")
    [first] = run_json("unusual", "people.csv", "--top", 1)
    assert list(first) == ["row", "id", "rank", "score", "reason", "similar_rows"]
    text = run("unusual", "people.csv", "--format", "text").stdout
    assert flowed(text).startswith("rank row score 1 C0005")
    assert "\x1b" not in text
    run("unusual", "people.csv", "-o", "out.xlsx")
    assert [cell.value for cell in load_workbook("out.xlsx").active[2][:2]] == ["C0005", 400]


def test_contact_details_name_no_row():
    table = people(60).with_columns(pl.format("{}@example.com", "Customer ID"))
    found = nearkin.unusual(table.rename({"Customer ID": "Email"}))
    assert not found.select(pl.col("reason", "similar_rows").str.contains("@").any()).row(0)[0]
    assert found["similar_rows"].str.contains(r"^row \d+, row \d+, row \d+$").all()


@pytest.mark.parametrize("verb", ["similar", "unusual", "lookalikes", "fill"])
def test_bad_input_gets_one_message(verb):
    saved("one.csv", "a,b", "1,2")
    saved("two.csv", "a,b", "1,2", "3,5")
    saved("other.csv", "c,d", "1,2", "3,5")
    second = ["two.csv"] * (verb == "lookalikes")
    assert "one.csv has only one row" in refusal(verb, "one.csv", *second)
    assert 'no column "z"' in refusal(verb, "two.csv", *second, "--ignore", "z")
    assert "one of the inputs" in refusal(verb, "two.csv", *second, "-o", "two.csv")
    if verb != "fill":
        assert "no column in common" in refusal(verb, "two.csv", "other.csv")
    if verb != "similar":
        run("fit", "two.csv", "-o", "model.nearkin")
        assert "a table is needed" in refusal(verb, "model.nearkin", *second)
