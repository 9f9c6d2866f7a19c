"""A folder or a pattern is one list, whether its rows are known or are to be predicted."""

import gzip
import json
import os
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from commands import refusal, run, run_json, saved
from reading import known_rows
from samples import customers

import nearkin
from nearkin import InputError
from nearkin.tables import find_parts, read_table

NEAREST = ("-k", 1, "--scale", "minmax")


def put(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def known():
    return saved("known.csv", "region,x,y", "N,1,a", "N,9,b", "S E,1,c", "S E,9,d")


@pytest.fixture
def hive():
    put("new/region=N/part-2", "x\n1\n")
    put("new/region=N/part-10.txt", '{"x": 9}\n')
    put("new/region=S%20E/_late.csv.gz", gzip.compress(b"X\n2\n"))
    pl.DataFrame({"x": [8]}).write_excel("new/region=S%20E/b.xlsx")
    for marker in ("_SUCCESS", ".a.crc", "_temporary/a.csv", "~$b.xlsx", "Thumbs.db"):
        put(f"new/{marker}", "x\n5\n")
    for number, empty in enumerate([b"", b"\n", b"[]", gzip.compress(b""), b"other,names\n"]):
        put(f"new/region=N/part-0{number}.csv", empty)


@pytest.mark.parametrize(
    "source", [["new"], ["new/*"], ["new/**/*"], ["new", "--scheduler", "local", "--threads", 1]]
)
def test_every_part_is_read_by_its_content_with_its_partition(known, hive, source):
    rows = pl.read_csv(run("predict", known, *source, *NEAREST).stdout.encode())
    assert rows.select("region", "x", "prediction").rows() == [
        ("N", 1, "a"),
        ("N", 9, "b"),
        ("S E", 2, "c"),
        ("S E", 8, "d"),
    ]


def test_a_partition_may_be_named_itself_or_have_no_value(hive):
    assert read_table("new/region=N").cells.rows() == [("N", "1"), ("N", "9")]
    assert read_table("new/region=N/part-2").cells.columns == ["x"]
    put("other/k=__HIVE_DEFAULT_PARTITION__/a.csv", "x\n1\n")
    put("other/k=1/a.csv", "x,k\n2,own\n")
    assert read_table("other").cells.rows() == [("2", "own"), ("1", None)]


def test_a_stray_file_is_refused_rather_than_passed_over(known, hive):
    put("new/z.md", "About\nthese rows\n")
    assert "z.md" in refusal("predict", known, "new")


def test_linked_folders_are_followed_once():
    put("elsewhere/a.csv", "x\n1\n")
    put("list/b.csv", "x\n2\n")
    for target, link in [("../elsewhere", "more"), (".", "loop"), ("b.csv", "latest.csv")]:
        os.symlink(target, f"list/{link}")
    assert sorted(read_table("list").cells["x"]) == ["1", "2"]
    with pytest.raises(InputError, match="no such file"):
        find_parts("list/*.xlsx")


def test_parts_of_different_types_keep_their_cells_in_parquet(known):
    Path("new").mkdir()
    row = {"region": "N", "x": 1}
    pl.DataFrame(row | {"ref": 1234567890123456789, "day": date(2024, 1, 1)}).write_parquet("new/a")
    pl.DataFrame(row | {"ref": 1.5, "day": 7}).write_parquet("new/b")
    run("predict", known, "new", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").select("ref", "day").rows() == [
        ("1234567890123456789", "2024-01-01"),
        ("1.5", "7"),
    ]


@pytest.fixture
def weeks():
    rows = customers(60)
    rows = rows.with_columns(rows["bought"].scatter([3, 33, 59], None))
    rows.write_csv("whole.csv")
    Path("weeks").mkdir()
    rows[:20].write_csv("weeks/1.csv")
    rows[20:40].select(rows.columns[::-1]).rename(str.upper).write_csv("weeks/2.csv")
    rows[40:].write_parquet("weeks/10.parquet")


@pytest.mark.parametrize("source", ["weeks", "weeks/*"])
def test_known_parts_give_what_the_whole_file_gives(weeks, source):
    found = run_json("predict", source, "--explain", *NEAREST)
    assert [row["row"] for row in found] == [4, 34, 60]
    assert found == run_json("predict", "whole.csv", "--explain", *NEAREST)


def test_a_fault_in_a_known_part_is_named_by_its_own_line(weeks):
    table = pl.read_csv("weeks/2.csv", infer_schema=False)
    table.with_columns(table["AGE"].scatter(5, "inf")).write_csv("weeks/2.csv")
    assert 'weeks/2.csv, line 7, column "AGE"' in refusal("inspect", "weeks")


@pytest.mark.parametrize("source", ["weeks", "weeks/*"])
def test_no_known_part_is_written_over(weeks, source):
    for verb in ("predict", "fit", "inspect"):
        assert "one of the inputs" in refusal(verb, source, "-o", "weeks/2.csv")
    with pytest.raises(InputError, match="one of the inputs"):
        nearkin.fit(source, k=1, scale="minmax").save("weeks/1.csv")


def test_a_page_names_no_folder_above_the_parts(tmp_path):
    put("weeks/1.csv", "A title\n\nx,y\n1,a\n90+,b\n")
    put("weeks/2.csv", "x,y\n2,a\n3,b\n4,?\n")
    run("predict", tmp_path / "weeks" / "*.csv", "--report", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "1.csv" in page
    assert tmp_path.name not in page


def test_a_stored_fraction_beside_decimal_commas_is_not_read_as_thousands():
    put("weeks/1.csv", "x;y\n1,5;a\n2,5;b\n")
    put("weeks/2.json", json.dumps([{"x": 1.125, "y": "a"}]))
    assert known_rows("weeks").values[:, 0].tolist() == [1.5, 2.5, 1.125]


def amounts(*parts):
    saved("known.csv", "amount,y", "1.25,small", "1250,large")
    for number, lines in enumerate(parts):
        put(f"new/{number}.csv", "\n".join(lines))
    return ["predict", "known.csv", "new", "--target", "y"]


@pytest.mark.parametrize("options", [(), ("--scheduler", "local", "--threads", 1)])
def test_a_later_part_settles_the_decimal_mark(options):
    job = amounts(["amount;n", "1,250;1"], ["N;AMOUNT", "1;1.250"], ["amount;n", "2,5;1"])
    assert [row["prediction"] for row in run_json(*job, *options)] == ["small", "large", "small"]


def test_parts_that_are_spelt_in_other_ways_keep_their_own_marks():
    job = amounts(["amount;n", "1,250;0,5"], ["amount;n", "2.5;0.5"])
    assert [row["prediction"] for row in run_json(*job)] == ["small", "small"]


def test_parts_that_disagree_settle_nothing():
    job = amounts(["amount;n", "1,250;1"], ["amount;n", "2.5;1"], ["amount;n", "2,5;1"])
    assert "--decimal" in refusal(*job)


def test_a_later_part_settles_the_order_of_day_and_month():
    saved("known.csv", "day,y", "2024-01-02,January", "2024-02-01,February")
    put("new/1.csv", "day,n\n01/02/2024,1\n")
    put("new/2.csv", "DAY,n\n25/01/2024,1\n")
    assert run_json("predict", "known.csv", "new")[0]["prediction"] == "February"
    put("new/3.csv", "day,n\n01/25/2024,1\n")
    assert "--date-format" in refusal("predict", "known.csv", "new")


@pytest.mark.parametrize(("cells", "options"), [("1,5", ()), ("1,500", ("--decimal", ","))])
def test_stored_numbers_join_a_part_with_decimal_commas(cells, options):
    put("weeks/1.csv", f"x;y\n{cells};a\n2;b\n")
    pl.DataFrame({"x": [7.125, 9.5], "y": ["c", "d"]}).write_parquet("weeks/2.parquet")
    new = saved("new.csv", "x", "7", "1")
    found = run_json("predict", "weeks", new, "-k", 1, "--scale", "none", *options)
    assert [(row["prediction"], row["distance"]) for row in found] == [("c", 0.125), ("a", 0.5)]
