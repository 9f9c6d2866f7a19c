import csv
import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import refusal, run, saved
from openpyxl import load_workbook
from people import changed, people

import nearkin


def sales():
    """Prices, days and sizes all follow the area. Rows 10, 20 and 30 have the gaps."""
    lines = ["Ref;Area;Price;Sold;Size;Remarks"]
    for n in range(1, 61):
        day, price = date(2026, 1, 1) + timedelta(3 * n), f"{1000 + 50 * n:,}".replace(",", ".")
        cells = [f"R{n:03}", f"{n:.1f}".replace(".", ","), f"{price},50 €", f"{day:%d/%m/%Y}"]
        cells += ["small" if n < 40 else "LARGE", ["call back", "", "rude"][n % 3]]
        for column in {10: [2], 20: [0, 3], 30: [4]}.get(n, []):
            cells[column] = ""
        lines.append(";".join(cells))
    return saved("sales.csv", *lines)


def test_gaps_are_spelt_like_their_column_and_the_rest_stays_as_typed():
    done = run("fill", sales())
    with open("sales.csv", encoding="utf-8") as file:
        before = list(csv.DictReader(file, delimiter=";"))
    after = list(csv.DictReader(done.stdout.splitlines()))
    assert re.fullmatch(r"1\.(450|550),50 €", after[9]["Price"])
    assert after[19]["Sold"] in ("27/02/2026", "05/03/2026")
    assert after[29]["Size"] == "small"
    assert [row["filled"] for row in after if row["filled"]] == ["Price", "Sold", "Size"]
    for old, new in zip(before, after, strict=True):
        assert all(new[name] == cell for name, cell in old.items() if name != new["filled"])
    assert re.search(r'1 gap in "Price". The held-out error \(RMSE\) is [\d.]+ €', done.stderr)
    assert 'Not filling "Remarks"' in done.stderr


def test_a_workbook_colours_the_filled_cells():
    run("fill", sales(), "--column", "price", "-o", "out.xlsx")
    cells = [cell for row in load_workbook("out.xlsx").active[2:61] for cell in row]
    [coloured] = [cell for cell in cells if cell.fill.fill_type]
    assert coloured.coordinate == "C11"
    assert abs(coloured.value - 1500) < 60


def test_an_identifier_is_never_invented():
    assert "never invented" in refusal("fill", sales(), "--column", "Ref")


def test_noise_gets_its_average_and_says_so(caplog):
    noise = np.random.default_rng(3).normal(50, 10, 300).round(1)
    table = people().with_columns(Luck=pl.Series(noise).scatter(range(20), None))
    filled = nearkin.fill(table)["Luck"][:20]
    assert filled.n_unique() == 1
    assert abs(filled[0] - noise[20:].mean()) < 0.3
    assert '"Luck" with its average' in caplog.text


def test_the_stated_error_is_the_real_one(caplog):
    table = changed(people(600), 599, Weight=7e6)  # one mistyped number changes nothing
    filled = nearkin.fill(table.with_columns(table["Weight"].scatter(range(200), None)))
    real = np.sqrt(((filled["Weight"] - table["Weight"])[:200] ** 2).mean())
    stated = float(re.search(r"RMSE\) is ([\d.]+),", caplog.text)[1])
    assert real < 1.9
    assert 0.8 < stated / real < 1.25


def test_na_is_a_gap_only_where_the_numbers_use_it_and_a_blank_tick_is_no():
    for gap, expected in (("NA", "EU"), ("", "NA")):
        rows = [f"{n},{'EU' if n != 3 else 'NA'},{'x' * (n % 2)}" for n in range(12)]
        saved("t.csv", "Age,Zone,Member", *rows, f"{gap},AS,x")
        filled = nearkin.fill("t.csv")
        assert filled["Zone"][3] == expected
        assert not filled["Member"][0]


def test_words_among_numbers_are_not_overwritten():
    cells = ["about 40", "n/a", *range(150)]
    saved("t.csv", "Age,Rank", *(f"{cell},{n % 7}" for n, cell in enumerate(cells)))
    filled = nearkin.fill("t.csv")
    assert filled["Age"][0] == "about 40"
    assert filled["filled"][:2].to_list() == [None, "Age"]


def test_pandas_keeps_its_index_its_types_and_its_own_cells():
    frame = pd.DataFrame(
        {
            "x": [1.0, 2, 3, 10, 11, np.nan],
            "n": pd.array([1, None, 1, 7, 7, 7], "Int64"),
            "Town": pd.Categorical(["a", "a", None, "b", "b", "b"]),
        },
        index=list("aabcde"),
    )
    filled = nearkin.fill(frame)
    assert frame.isna().sum().sum() == 3
    assert not filled[frame.columns].isna().any().any()
    assert filled.index.equals(frame.index)
    assert filled.dtypes[:3].equals(frame.dtypes)
    assert filled["filled"].fillna("").tolist() == ["", "n", "Town", "", "", "x"]


def test_longitudes_are_filled_across_the_date_line():
    rng = np.random.default_rng(0)
    island = rng.integers(0, 3, 120)
    east = (np.array([177, 180, 183])[island] + rng.normal(0, 0.2, 120) + 180) % 360 - 180
    table = pl.DataFrame(
        {
            "Island": np.array(["West", "Mid", "East"])[island],
            "Lat": rng.normal(size=120),
            "Lon": east,
        }
    )
    filled = nearkin.fill(table.with_columns(pl.when(pl.int_range(120) >= 12).then("Lon")))
    assert np.abs((filled["Lon"].to_numpy() - east + 180) % 360 - 180).max() < 1


def test_a_column_beside_nothing_but_unhelpful_text_gets_its_average(caplog):
    rng = np.random.default_rng(0)
    words = rng.choice(["worn", "valve", "pump", "noisy", "seal", "leaks", "hot"], (80, 8))
    hours = [None, *rng.integers(1, 30, 79).tolist()]
    filled = nearkin.fill({"Fault": list(map(" ".join, words)), "Hours": hours})
    assert filled["Hours"][0] == pytest.approx(np.mean(hours[1:]), abs=1)
    assert "with its average" in caplog.text
