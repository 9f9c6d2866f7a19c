"""A command's files are written together or not at all, and never over an input."""

import errno
import shutil
from pathlib import Path

import polars as pl
import pytest
from commands import EXAMPLE, refusal, run, saved
from samples import customers, prospects

import nearkin
from nearkin.tables import read_table

ALL = ("-o", "calls.xlsx", "--report", "calls.html", "--plot", "calls.png")


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def last_months():
    for name in ALL[1::2]:
        Path(name).write_text("last month's")


@pytest.mark.parametrize("format", ["text", "csv", "json"])
def test_pictures_leave_the_printed_result_as_it_is(format):
    command = ("predict", EXAMPLE, "--explain", "--format", format)
    assert run(*command, "--report", "a.html").stdout == run(*command).stdout
    assert list(folder()) == ["a.html"]


def test_all_are_replaced_when_all_goes_well(last_months):
    run("predict", EXAMPLE, *ALL)
    starts = {name: content[:4] for name, content in folder().items()}
    assert starts == {"calls.xlsx": b"PK\3\4", "calls.html": b"<!do", "calls.png": b"\x89PNG"}


@pytest.mark.parametrize("listing", [[], ["--positive", "Owner"]], ids=["plain", "ranked"])
def test_a_file_with_no_rows_still_gets_its_outputs(listing):
    run("predict", EXAMPLE, saved("new.csv", "Age,Annual income in USD"), *listing, *ALL)
    assert len(folder()) == 4
    assert b"<h1>There are no rows to predict" in folder()["calls.html"]


@pytest.mark.parametrize(
    "step",
    [
        "nearkin.report.page.call_list",
        "nearkin.report.plot.Plot.savefig",
        "xlsxwriter.workbook.Workbook._store_workbook",
    ],
)
def test_none_is_touched_when_one_fails(last_months, step, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(step, fail)
    before = folder()
    assert "No space left" in run("predict", EXAMPLE, *ALL, status=1).stderr
    assert folder() == before


def test_none_is_touched_by_a_refusal_after_the_last_row(last_months):
    customers(60).write_csv("known.csv")
    prospects(40).with_columns(pl.col("income") / 1000).write_csv("new.csv")
    before = folder()
    assert "another unit" in refusal("predict", "known.csv", "new.csv", *ALL)
    assert folder() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--report", "a.pdf"], ".html or .htm"),
        (["evaluate", "--report", "a"], ".html or .htm"),
        (["predict", "--plot", "a.jpg"], ".png or .svg"),
        (["predict", "--report", "a.html", "-o", "a.xls"], ".xlsx"),
        (["predict", "--plot", "nowhere/a.png"], "no folder"),
        (["evaluate", "--report", "nowhere/a.html"], "no folder"),
        (["predict", "--plot-column", "Age"], "goes with --plot"),
    ],
)
def test_wrong_names_are_refused_before_any_input_is_read(arguments, message):
    assert message in refusal(*arguments, "no such input.csv")
    assert folder() == {}


@pytest.mark.parametrize(
    ("verb", "option", "name"),
    [
        ("predict", "-o", "a.xlsx"),
        ("predict", "--report", "a.html"),
        ("predict", "--plot", "a.svg"),
        ("evaluate", "--report", "a.html"),
    ],
)
def test_an_input_is_never_replaced_even_through_a_link(verb, option, name):
    shutil.copy(EXAMPLE, "known.csv")
    Path(name).symlink_to("known.csv")
    assert "one of the inputs" in refusal(verb, "known.csv", option, name)
    assert Path("known.csv").read_bytes() == EXAMPLE.read_bytes()


def test_python_will_not_save_a_page_over_a_table():
    shutil.copy(EXAMPLE, "known.csv")
    with pytest.raises(nearkin.InputError, match=r"\.html"):
        nearkin.fit("known.csv").report().save("known.csv")
    assert Path("known.csv").read_bytes() == EXAMPLE.read_bytes()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "json"])
def test_headers_that_polars_takes_for_patterns_are_names(ending):
    rows = [f"{n % 9},{'uvw'[n % 3]},N{n},={n},{'pq'[n % 9 > 4] * (n < 30)}" for n in range(48)]
    saved("known.csv", "^a.*$,*,^n$,^f$,^y$", *rows)
    run("fit", "known.csv", "--scale", "minmax", "-k", "1", "-o", "saved.nearkin")
    ranked = ["--positive", "p", "--report", "page.html", "-o", f"calls.{ending}"]
    run("predict", "saved.nearkin", "known.csv", *ranked)
    calls = read_table(f"calls.{ending}")
    assert len(calls) == 48
    assert ending == "json" or calls.cells.columns[:5] == ["^a.*$", "*", "^n$", "^f$", "^y$"]


def test_an_ignored_identifier_stays_out_of_the_report():
    saved("known.csv", "who,x,y", "secret1,1,a", "secret2,5,b", "secret3,2,?")
    run("predict", "known.csv", "--id", "who", "--ignore", "who", "--report", "page.html")
    assert "secret" not in Path("page.html").read_text("utf-8")
