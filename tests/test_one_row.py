"""`predict_one` takes short cuts, so it is held to all that `predict` gives, says and refuses."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from store.sample_models import FOLDER, LISTING_OPTIONS, OPTIONS, customers, listings

import nearkin
from nearkin.core.notices import collect_notices

SAMPLES = FOLDER / "version-2"
ODD_CELLS = [
    *(None, float("nan"), "", " ", "?", "n/a", pd.NA, True, False, "yes", "word", "\ud800"),
    *(0, -0.0, 1, 41, 41.0, 41.5, -3, 1e9, 1e-7, 1e305, float("inf"), 10**30, Decimal("41.25")),
    *(np.int64(41), np.float32(0.5), np.str_("north"), "41", "041", "41.5", "1.200", "41,5"),
    *("$41,000", "41%", "120 m2", " NORTH ", "Ile", "Mill Raod 3", "a bright and quiet flat"),
    *(date(2021, 2, 3), datetime(2021, 2, 3, 23, 30), pd.Timestamp("2021-02-03 04:05:06.789")),
    *("2021-02-03", "2021-02-30", "2021-02-03T23:30:00-05:00", "2021-02-03 04:05Z", "3 Feb 2021"),
    *("03/02/2021", datetime(2021, 2, 3, 1, tzinfo=UTC), np.datetime64("2021-02-03")),
]


def sample(name):
    """A model, and rows that are new to it."""
    rows = (listings if name in LISTING_OPTIONS else customers)(30, seed=1)
    return nearkin.load(SAMPLES / f"{name}.nearkin"), rows


def outcome(call, row):
    with collect_notices(silent=True) as notices:
        try:
            return call(row), sorted(map(str, notices))
        except nearkin.InputError as error:
            return str(error)


def as_in_a_list(model, row):
    return outcome(lambda row: model.predict(row)[:, len(row) :].row(0, named=True), row)


@pytest.mark.parametrize("name", OPTIONS | LISTING_OPTIONS)
def test_each_row_gets_the_answer_that_it_has_in_a_list(name):
    model, rows = sample(name)
    known = (listings if name in LISTING_OPTIONS else customers)(len(model.core.rows)).head(5)
    rows = pl.concat([rows, known])
    expected = model.predict(rows)[:, rows.width :].to_dicts()
    found = [model.predict_one(row) for row in rows.to_dicts()]
    assert json.dumps(found) == json.dumps(expected)


def with_marks():
    random = np.random.default_rng(0)
    moments = [datetime(2021, 1, 1) + timedelta(hours=int(h)) for h in random.integers(0, 9000, 60)]
    table = {
        "share": [f"{n}%" for n in random.integers(0, 60, 60)],
        "size": [f"{n}.{n:03}" for n in random.integers(1, 9, 60)],
        "flag": random.integers(0, 2, 60),
        "is_new": random.random(60) < 0.5,
        "shop": random.choice(["41", "1", "0", "41.5"], 60),
        "sent": moments,
        "hour": [moment.hour for moment in moments],
    }
    return table, {"kind": {"shop": "category"}}


@pytest.mark.parametrize("name", ["learned-number", "listings-learned", "marks", "stand-ins"])
def test_an_odd_cell_is_read_noted_or_refused_as_in_a_list(name):
    if name in OPTIONS | LISTING_OPTIONS:
        model, rows = sample(name)
        model = model if "photo" not in rows.columns else without_vectors()
    else:
        table, options = with_marks()
        model = nearkin.fit(table, missing=["41", "word"] if name == "stand-ins" else [], **options)
        rows = pl.DataFrame(table)
    row = {column: rows[column][0] for column in model.core.schema.order}
    for column in row:
        for cell in ODD_CELLS:
            changed = row | {column: cell}
            assert outcome(model.predict_one, changed) == as_in_a_list(model, changed), changed


def without_vectors():
    """In a dict, `predict` takes a list for a column of several rows."""
    return nearkin.fit(listings(200).drop("photo", "fee"), kind={"advert": "text"})


def test_a_zone_keeps_its_own_hour():
    table, options = with_marks()
    model, row = nearkin.fit(table, **options), pl.DataFrame(table).drop("hour").row(0, named=True)
    late = datetime(2021, 2, 3, 23, 30, tzinfo=timezone(timedelta(hours=-5)))
    found = model.predict_one(row | {"sent": late})
    assert found == model.predict_one(row | {"sent": late.isoformat()})
    assert found["prediction"] > 15


@pytest.mark.parametrize(
    "change",
    [
        lambda row: {name.upper(): cell for name, cell in row.items()},
        lambda row: {name: row[name] for name in ("age", "region")},
        lambda row: {"age": 30, "regoin": "north"},
        lambda row: {"remark": "nothing that is compared"},
        lambda row: row | {"Distance": 3},
    ],
)
def test_names_are_matched_as_in_a_list(change):
    model, rows = sample("learned")
    row = change(rows.row(0, named=True))
    assert outcome(model.predict_one, row) == as_in_a_list(model, row)


def test_a_blank_leak_is_refused():
    left = np.arange(200) % 3 == 0
    reasons = np.where(left, "price", None).tolist()
    model = nearkin.fit({"age": np.arange(200) % 50, "reason": reasons, "left": left})
    assert model.predict_one({"age": 30, "reason": "price"})["prediction"] is True
    with pytest.raises(nearkin.InputError, match='leaves blank "reason"'):
        model.predict_one({"age": 30, "reason": None})


@pytest.mark.parametrize("row", [{}, [{"age": 30}], "rows.csv"])
def test_anything_but_a_row_is_refused(row):
    with pytest.raises(nearkin.InputError, match="One row is a dict"):
        sample("plain")[0].predict_one(row)


def test_threads_may_share_a_model_from_its_first_row():
    model, rows = sample("listings-derived")
    rows = rows.to_dicts() * 5
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(model.predict_one, rows))
    assert found == list(map(sample("listings-derived")[0].predict_one, rows))


SERVER = """
import json, multiprocessing, sys, nearkin
path, rows, uses_polars = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3] == "True"
model = nearkin.load(path)
if uses_polars:
    model.predict(rows * 50)

def answer(row):
    return model.predict_one(row)

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(json.dumps(pool.map_async(answer, rows).get(60)))
"""


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="only Linux forks by default")
@pytest.mark.parametrize("uses_polars", [False, True])
def test_a_server_may_load_a_model_and_then_fork(uses_polars):
    if uses_polars:  # then a child is refused units, and dates that are not in ISO 8601
        nearkin.fit(listings().drop("built", "fee", "photo"), id="listing").save("m.nearkin")
    path = "m.nearkin" if uses_polars else SAMPLES / "listings-learned.nearkin"
    rows = json.loads(pl.concat([listings(4, seed=1), listings().head(2)]).write_json())
    rows[0] |= {"street": "A Road Unknown", "plot": "1,200.5", "advert": None}
    command = [sys.executable, "-c", SERVER, path, json.dumps(rows), str(uses_polars)]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"POLARS_MAX_THREADS": "4"}
    )
    assert done.stdout, done.stderr.decode()
    assert json.loads(done.stdout) == list(map(nearkin.load(path).predict_one, rows))


def test_one_row_takes_the_options_that_its_refusals_advise():
    known = {"day": [date(2023, month, 1) for month in (1, 4, 8)], "y": ["a", "b", "c"]}
    model, row = nearkin.fit(known, "y", k=1), {"day": "01/08/2023"}
    with pytest.raises(nearkin.InputError, match="date_format"):
        model.predict_one(row)
    assert model.predict_one(row, date_format="%d/%m/%Y")["prediction"] == "c"
