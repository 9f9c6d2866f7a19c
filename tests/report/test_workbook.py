import io
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from commands import EXAMPLE, refusal, run, saved
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from samples import customers, prospects, spenders

from nearkin.tables import workbook_out
from nearkin.tables.write import write_frames
from nearkin.tasks import prediction


def columns_of(file):
    sheet = openpyxl.load_workbook(file).active
    return {column[0].value: column[1:] for column in sheet.iter_cols()}


def values_of(file):
    return {name: [cell.value for cell in cells] for name, cells in columns_of(file).items()}


def written(*frames):
    write_frames(frames, file := io.BytesIO(), "xlsx")
    return file


def test_compared_cells_arrive_as_the_model_read_them():
    header = "Income;Share;Joined;Branch"
    known = [f"{n}0.000,50 €;{n},5%;2{n}.03.2021;00{n % 2};{'AB'[n % 2]}" for n in range(1, 8)]
    saved("known.csv", f"{header};Class", *known)
    saved("new.csv", header, "12.500,25 €;4,5%;28.02.2022;001", "n/a;>5%;;000")
    run("predict", "known.csv", "new.csv", "-o", "out.xlsx")
    values, cells = values_of("out.xlsx"), columns_of("out.xlsx")
    assert values["Income"] == [12500.25, "n/a"]
    assert values["Share"] == [0.045, ">5%"]
    assert values["Joined"] == [datetime(2022, 2, 28), None]
    assert values["Branch"] == ["001", "000"]
    formats = [cells[name][0].number_format for name in ("Income", "Share", "probability")]
    assert formats == ['#,##0.00" €"', "0.0%", "0.0%"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["5", "-12", None], [5, -12, None]),
        (["2.5", "1200"], [2.5, 1200]),
        (["2.50", "13.00"], [2.5, 13]),
        *[
            (texts, texts)
            for texts in (
                ["007", "12"],
                ["12345678901234567890", "5"],
                ["4155550123", "2125550188"],
                ["912345678", "612345678"],
                ["+44 20 7946 0000", "+442079460000"],
                ["1.10", "1.1"],
                ["1.234", "950"],
                ["1e5", "2E3"],
                ["=1+1", "{=SUM(A1)}"],
                ["https://example.com", "mailto:a@example.com"],
            )
        ],
    ],
)
def test_other_columns_become_numbers_only_if_nothing_is_lost(typed, expected):
    new = pl.DataFrame({"Age": 30, "Annual income in USD": 50_000, "=other": typed})
    new.write_csv("new.csv")
    run("predict", EXAMPLE, "new.csv", "-o", "out.xlsx")
    assert values_of("out.xlsx")["=other"] == expected
    sheet = zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


@given(st.lists(st.text(min_size=1).filter(lambda text: not text[-1].isdigit()), min_size=1))
@example(["<r><t>markup</t></r>", "<r>&</r>", "\x1b[31m", " padded ", "_x0041_", "a\r\nb"])
def test_any_text_comes_back(texts):
    ((name, cells),) = values_of(written(pl.DataFrame({texts[0]: texts}))).items()
    assert [unescape(cell) for cell in (name, *cells)] == [texts[0], *texts]


def test_typed_columns_keep_their_types_within_a_spreadsheets_limits():
    frame = pl.DataFrame(
        {
            "whole": [3, 2**62 + 1],
            "real": [float("nan"), float("inf")],
            "single": pl.Series([0.1, None], dtype=pl.Float32),
            "decimal": [Decimal("1.25"), Decimal("12345678901234.56")],
            "truth": [False, None],
            "day": [date(2024, 2, 29), date(1850, 1, 1)],
            "moment": [datetime(2024, 2, 29, 13, 30, 5), None],
            "zoned": [datetime(2024, 1, 1, tzinfo=UTC), None],
            "time": [time(6, 30), None],
            "list": [[1, 2], None],
            "nothing": [None, None],
        }
    )
    assert values_of(written(frame)) == {
        "whole": [3, str(2**62 + 1)],
        "real": [None, "inf"],
        "single": [0.1, None],
        "decimal": [1.25, "12345678901234.56"],
        "truth": [False, None],
        "day": [datetime(2024, 2, 29), "1850-01-01"],
        "moment": [datetime(2024, 2, 29, 13, 30, 5), None],
        "zoned": ["2024-01-01 00:00:00.000000+00:00", None],
        "time": [time(6, 30), None],
        "list": ["[1, 2]", None],
        "nothing": [None, None],
    }


@pytest.mark.parametrize(
    ("known", "listing"),
    [(customers, ["--positive", "Yes"]), (spenders, [])],
    ids=["ranked", "number"],
)
def test_the_sheet_holds_what_the_csv_holds(known, listing, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_CELLS", 100)
    known(60).write_csv("known.csv")
    prospects(70).write_csv("new.csv")
    for name in ("out.csv", "out.xlsx", "again.xlsx"):
        run("predict", "known.csv", "new.csv", *listing, "--scale", "minmax", "-o", name)
    expected, found = pl.read_csv("out.csv").to_dict(as_series=False), values_of("out.xlsx")
    assert list(found) == list(expected)
    for name, values in expected.items():
        is_real = isinstance(values[0], float)
        assert found[name] == (pytest.approx(values, rel=1e-15) if is_real else values)
    assert Path("out.xlsx").read_bytes() == Path("again.xlsx").read_bytes()


def test_the_header_is_frozen_and_widths_follow_the_cells():
    frame = pl.DataFrame({"n": [1], "big": [10**13], "why": ["word " * 30]})
    sheet = openpyxl.load_workbook(written(frame)).active
    narrow, big, why = (sheet.column_dimensions[letter].width for letter in "ABC")
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:C2")
    assert narrow < 14 < big < why < 80
    assert sheet["C2"].alignment.wrap_text


def test_batches_go_to_their_sheets_with_the_chosen_cells_coloured():
    frame = pl.DataFrame(
        {"day": [date(2024, 1, 1)] * 2, "text": ["a", "<r>b</r>"], "truth": [True, False]}
    )
    coloured = dict.fromkeys(frame.columns, pl.Series([None, True]))
    more = workbook_out.SheetBatch(pl.DataFrame({"n": [7]}), sheet="More")
    batches = [workbook_out.SheetBatch(frame, coloured=coloured), more] * 2
    workbook_out.write_workbook(batches, file := io.BytesIO())
    book = openpyxl.load_workbook(file)
    assert book.sheetnames == ["Results", "More"]
    assert list(book["More"].values) == [("n",), (7,), (7,)]
    for cells in columns_of(file).values():
        assert [cell.fill.fill_type for cell in cells] == [None, "solid"] * 2
    assert values_of(file) == {
        "day": [datetime(2024, 1, 1)] * 4,
        "text": ["a", "<r>b</r>"] * 2,
        "truth": [True, False] * 2,
    }


@pytest.fixture
def no_fitting(monkeypatch):
    monkeypatch.setattr(
        "nearkin.learn.fitting.fit_model", lambda *given: pytest.fail("The work was started.")
    )


def test_too_many_rows_are_refused_before_the_work(no_fitting):
    rows = pl.int_range(1_048_576) % 50
    pl.select(Age=rows, **{"Annual income in USD": rows}).write_parquet("new.parquet")
    assert "1,048,575 rows" in refusal("predict", EXAMPLE, "new.parquet", "-o", "out.xlsx")
    assert not Path("out.xlsx").exists()


def test_too_many_columns_are_refused_before_the_work(no_fitting, monkeypatch):
    monkeypatch.setattr(workbook_out, "MOST_COLUMNS", 6)
    saved("new.csv", "Age,Annual income in USD,other", "30,50000,x")
    assert "6 columns" in refusal("predict", EXAMPLE, "new.csv", "-o", "out.xlsx")


@pytest.mark.parametrize("cell", ["x" * 32_768, "😀" * 16_384], ids=["letters", "emoji"])
def test_a_cell_too_long_is_refused_by_its_place(no_fitting, cell):
    saved("new.csv", "Age,Annual income in USD,note", "30,50000,short", f"31,60000,{cell}")
    message = refusal("predict", EXAMPLE, "new.csv", "-o", "out.xlsx")
    assert 'new.csv, line 3, column "note"' in message
    assert "32,768 characters" in message


def test_the_limits_themselves_fit_and_top_shortens_a_long_file(monkeypatch):
    monkeypatch.setattr(workbook_out, "MOST_ROWS", 2)
    saved("new.csv", "Age,Annual income in USD,note", *[f"30,50000,{'é' * 32_767}"] * 3)
    run("predict", EXAMPLE, "new.csv", "--positive", "Owner", "--top", 2, "-o", "out.xlsx")
    assert values_of("out.xlsx")["note"] == ["é" * 32_767] * 2


def test_the_writer_itself_never_cuts(monkeypatch):
    with pytest.raises(ValueError, match='Row 2 of the result, column "a"'):
        written(pl.DataFrame({"a": ["x"]}), pl.DataFrame({"a": ["x" * 40_000]}))
    monkeypatch.setattr(workbook_out, "MOST_ROWS", 1)
    with pytest.raises(ValueError, match="more than the 1 rows"):
        written(pl.DataFrame({"a": [1]}), pl.DataFrame({"a": [2]}))
