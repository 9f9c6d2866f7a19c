"""Tables that other programs wrote, or that Python holds, give the cells that they were given."""

import gzip
import sys
import zipfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from commands import run, saved
from reading import known_rows

import nearkin
from nearkin import InputError
from nearkin.core.notices import collect_notices
from nearkin.estimators import Regressor
from nearkin.tables import read_batches, read_table

ROWS = [(23, 1.5, "a"), (37, None, "b"), (48, 2.25, "a")]
FRAME = pd.DataFrame(ROWS, columns=["age", "share", "y"], index=[7, 5, 9])


def zipped(name, *members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members:
            archive.write(member)
        archive.writestr("__MACOSX/._table", "x")


def arrow_stream(frame, name):
    pl.from_pandas(frame).write_ipc_stream(name)


WRITERS = {
    "Parquet": pd.DataFrame.to_parquet,
    "Feather": pd.DataFrame.to_feather,
    "Arrow stream": arrow_stream,
    "SPSS": pyreadstat.write_sav,
    "compressed SPSS": lambda frame, name: pyreadstat.write_sav(frame, name, compress=True),
    "Stata": lambda frame, name: frame.to_stata(name, write_index=False),
    "newer Stata": lambda frame, name: frame.to_stata(name, write_index=False, version=118),
    "SAS transport": pyreadstat.write_xport,
    "JSON": pd.DataFrame.to_json,
    "indented JSON": lambda frame, name: frame.to_json(name, indent=2),
    "JSON by index": lambda frame, name: frame.to_json(name, orient="index"),
    "split JSON": lambda frame, name: frame.to_json(name, orient="split"),
    "JSON records": lambda frame, name: frame.to_json(name, orient="records", indent=1),
    "JSON table": lambda frame, name: frame.to_json(name, orient="table", index=False),
}


@pytest.mark.parametrize("format", WRITERS)
def test_files_whole_in_batches_gzipped_and_zipped(format):
    WRITERS[format](FRAME, "table")
    Path("gzipped").write_bytes(gzip.compress(Path("table").read_bytes()))
    zipped("zipped", "table")
    for name in ("table", "gzipped", "zipped"):
        assert read_table(name).cells.columns == ["age", "share", "y"]
        assert read_table(name).cells.rows() == ROWS
        assert [row for batch in read_batches(name, rows=2) for row in batch.cells.rows()] == ROWS


def test_a_zip_of_several_files_lists_them():
    zipped("two.zip", saved("a.csv", "x,y", "1,a"), saved("b.csv", "x,y", "2,b"))
    with pytest.raises(InputError, match=r'2 files: "a\.csv", "b\.csv"'):
        read_table("two.zip")


@pytest.mark.parametrize(
    "source",
    [
        *(FRAME.to_dict(layout) for layout in ("dict", "list", "series", "split", "index")),
        FRAME.convert_dtypes().to_dict("series"),
        {"age": [23, 37, 48], "share": [1.5, pd.NA, 2.25], "y": list("aba")},
        FRAME.to_dict() | {"y": {9: "a", 7: "a", 5: "b"}},
        pa.table(FRAME),
        pa.table(FRAME).to_reader(),
    ],
)
def test_python_objects(source):
    assert read_table(source).cells.rows() == ROWS


def test_every_library_has_its_own_gap_and_no_whole_number_is_rounded():
    row = {"a": pd.NA, "b": pd.NaT, "c": np.datetime64("NaT", "ns"), "d": np.float32("nan")}
    assert read_table(row).cells.rows() == [(None,) * 4]
    assert read_table({"n": [2**60 + 1, 0.5]}).cells["n"].to_list() == [str(2**60 + 1), "0.5"]


def test_a_duckdb_relation_is_a_table():
    known = duckdb.sql(
        "SELECT range AS x, to_days(range::INT) AS wait, range > 4 AS y FROM range(10)"
    )
    assert read_table(known).cells["wait"][3] == timedelta(days=3)
    found = nearkin.fit(known).predict(
        pa.table({"x": [1, 8], "wait": [timedelta(1), timedelta(8)]})
    )
    assert found["prediction"].cast(pl.String).to_list() == ["false", "true"]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_the_index_of_pandas_is_never_the_target(write):
    write(FRAME.set_axis(pd.Index(list("pqr"), name="code")), "named")
    write(FRAME.set_axis(list("pqr")), "unnamed")
    for name in ("named", "unnamed"):
        assert read_table(name).cells.rows() == [(c, *r) for c, r in zip("pqr", ROWS, strict=True)]


@pytest.mark.parametrize("unit", ["D", "M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "h", "min"])
def test_a_period_is_its_start(unit):
    periods = pd.Series([*pd.period_range("2023-11-15", periods=3, freq=unit), None])
    frame = pd.DataFrame({"period": periods.astype(f"period[{unit}]")})
    frame.to_parquet("table")
    starts = [*(period.start_time for period in periods[:3]), None]
    for source in ("table", frame, pl.read_parquet("table")):
        assert read_table(source).cells["period"].cast(pl.Datetime).to_list() == starts


def test_json_intervals_and_offset_zones():
    frame = pd.DataFrame(
        {
            "band": pd.interval_range(0, 10, 2),
            "at": pd.to_datetime(["2024-01-01T10:00+05:30", "2024-01-02T10:00+05:30"]),
        }
    )
    table = pa.table(frame).append_column("extra", pa.array(['{"a": 1}', None], pa.json_()))
    pq.write_table(table, "table")
    first = ("(0, 5]", datetime(2024, 1, 1, 4, 30, tzinfo=UTC), '{"a": 1}')
    assert read_table("table").cells.row(0) == read_table(table).cells.row(0) == first
    assert read_table(frame).cells.row(0) == first[:2]
    saved("known.csv", "band,y", '"(0, 5]",low', '"(5, 10]",high')
    for ending in ("csv", "xlsx", "parquet"):
        run("predict", "known.csv", "table", "-o", f"out.{ending}")
        assert read_table(f"out.{ending}").cells["prediction"].to_list() == ["low", "high"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_make_categories_but_leave_a_scale_alone(write):
    frame = pd.DataFrame({"score": [1, 2, 3, 5], "day": date(2024, 3, 1), "y": [1, 2, None, 3]})
    labels = {"score": {1: "Poor", 5: "Great"}, "y": {1: "No", 2: "Yes"}}
    write(frame, "table", variable_value_labels=labels)
    with collect_notices() as notices:
        cells = read_table("table").cells
    assert cells["y"].to_list() == ["No", "Yes", None, "3"]
    assert cells.row(0)[:2] == (1, date(2024, 3, 1))
    assert [notice.columns for notice in notices] == [("score",)]


def test_parquet_from_a_database():
    duckdb.sql("COPY (SELECT '{}'::JSON AS extra, '\\xFF'::BLOB AS raw) TO 'a.parquet'")
    assert read_table("a.parquet").cells.rows() == [("{}", b"\xff")]
    duckdb.sql("COPY (SELECT INTERVAL 3 DAY AS wait) TO 'b.parquet'")
    with pytest.raises(InputError, match='column "wait" has Parquet\'s INTERVAL'):
        read_table("b.parquet")


def test_a_short_float_of_stata_is_as_it_was_typed():
    pd.DataFrame({"x": np.float32([5.1, np.nan])}).to_stata("table", write_index=False)
    assert read_table("table").cells["x"].to_list() == [5.1, None]


def test_a_value_that_spss_declares_missing_is_a_gap():
    pyreadstat.write_sav(pd.DataFrame({"age": [30, 99]}), "table", missing_ranges={"age": [99]})
    assert read_table("table").cells["age"].to_list() == [30, None]


def test_a_missing_extra_gives_the_line_to_install_it(monkeypatch):
    pyreadstat.write_sav(FRAME, "table")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"pip install .*\[stats\]"):
        read_table("table")


def test_an_estimator_keeps_apart_names_that_differ_in_an_underscore():
    known = pd.DataFrame({"a_b": [0.0, 1, 0, 1], "ab": [0.0, 0, 1, 1]})
    fitted = Regressor(k=1, scale="minmax").fit(known, [10, 20, 30, 40])
    for rows in (known, known[["ab", "a_b"]]):
        assert fitted.predict(rows).tolist() == [10, 20, 30, 40]


@pytest.mark.parametrize("lists", [[[0.5, 1], None, [2.0, 3.5]], [(1, 0), [], (0, 1)]])
def test_equally_long_lists_of_numbers_stay_numbers(lists):
    cells = read_table([{"embedding": one} for one in lists]).cells["embedding"]
    assert cells.to_list() == [one if one is None else list(one) for one in lists]
    uneven = read_table([{"tags": [1, 2]}, {"tags": [3]}]).cells["tags"]
    assert uneven.to_list() == ["[1, 2]", "[3]"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_code_means_the_same_in_every_file_whichever_codes_each_has(write):
    def put(name, codes):
        frame = pd.DataFrame({"score": codes, "y": [f"at {code}" for code in codes]})
        write(frame, name, variable_value_labels={"score": {1: "low", 3: "mid", 7: "high"}})
        return name

    Path("parts").mkdir()
    scale, ends = put("parts/1", [1, 2, 3, 4, 5, 6, 7]), put("parts/2", [1, 7, 4])
    for known, new in (scale, ends), (ends, put("few", [7, 4, 1, 2, 5])):
        found = nearkin.fit(known, scale="minmax", k=1).predict(new)[:3]
        assert found["prediction"].to_list() == found["y"].to_list()
    assert read_table("parts").cells["score"].to_list() == [1, 2, 3, 4, 5, 6, 7, 1, 7, 4]
    assert known_rows(ends, kind={"score": "number"}).values[:, 0].tolist() == [1, 7, 4]


def test_a_transport_file_that_is_cut_short_is_refused():
    pyreadstat.write_xport(pd.DataFrame({"x": np.arange(50.0), "y": 1.0}), "whole.xpt")
    Path("cut.xpt").write_bytes(Path("whole.xpt").read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_table("cut.xpt")
