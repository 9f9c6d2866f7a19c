"""The textbook table, saved in many ways, always gives the same values."""

import csv
import gzip
import io
import json
import sys
from datetime import time

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt
from commands import EXAMPLE
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import encode, known_rows, reading

from nearkin import InputError, fit
from nearkin.core.notices import collect_notices
from nearkin.tables import files, read_table

HEADER = ["Age", "Income", "Status"]
_, *PRINTED = csv.reader(EXAMPLE.read_text().splitlines())
ROWS = [[int(age), int(income), status] for age, income, status in PRINTED]


def text(line="{},{},{}", income=str):
    rows = [HEADER, *([age, income(amount), status] for age, amount, status in ROWS)]
    return "".join(line.format(*row) + "\n" for row in rows)


def commas(amount):
    return f"{amount:,}"


def below_header(line, table):
    return table.replace("\n", f"\n{line}\n", 1)


CLEAN = text()
FORMS = {
    "semicolons": text("{};{};{}"),
    "tabs": text("{}\t{}\t{}", commas),
    "pipes as printed": text("{} | {} | {} |", commas),
    "pipes under titles with commas": "Owners, by age\nUS, 2024\n" + text("{}|{}|{}", commas),
    "markdown": below_header("|---:|:--|---|", text("| {} | {} | {} |", commas)),
    "fenced": f"```csv\n{CLEAN}```\n",
    "boxed": "+--+--+\n" + below_header("+==+==+", text("| {} | {} | {} |")) + "+--+--+\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=;\n" + text("{};{};{}"),
    "quoted": text('"{}","{}","{}"', commas),
    "spaces around quotes": text('{} , "{}" , {}', commas),
    "euros": text("{};{};{}", lambda amount: f"{amount:,} €".replace(",", ".")),
    "dollars": text('{},"{}",{}', lambda amount: f"${amount:,.2f}"),
    "title": "Survey of owners\n\n" + CLEAN,
    "title with a quote": 'Survey of 12" homes\n' + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title with a comma": "Survey, spring\n" + CLEAN,
    "title with as many commas as a row": "Survey, 2024, spring\n" + CLEAN,
    "title with more commas than a row": "Owners, renters, ages, incomes\n" + CLEAN,
    "spaced header": CLEAN.replace(",", ", ", 2),
    "details": "Exported,2024-03-01,\nBy,Sales,\n,,\n" + CLEAN,
    "group names": "Person,,Outcome\n" + CLEAN,
    "units": below_header("years,USD,", CLEAN),
    "units in brackets": below_header("(yrs),[$],-", CLEAN),
    "empty rows": below_header("\n,,\n   \n , , ", CLEAN) + "\n,,\n\n",
    "empty columns": text(",{},,{},{},,"),
    "spare delimiter in rows": text("{},{},{},").replace("Status,", "Status"),
    "spare delimiter in header": CLEAN.replace("Status", "Status,"),
    "footnote": CLEAN + "\nSource: a survey, 2024, page 3, table 1\n* rounded\n",
    "padded footnote": CLEAN + "Figures are rounded,,\n",
    "total": CLEAN + "Total,802000,\n",
    "total with a remark": CLEAN + "Total,802000,11 people\n",
    "unlabelled total": CLEAN + "390,802000,\n",
    "index": "".join(f"{n - 1 if n else ''},{x}\n" for n, x in enumerate(CLEAN.splitlines())),
    "units with one sign": below_header("-,$,-", CLEAN),
    "units in phrases": below_header("(at last birthday),(1000 cents),(own or not)", CLEAN),
    "second header": below_header("Your age,What you earn,Do you own a home?", CLEAN),
    "comments": "# made on 2024-03-01, by hand, in haste\n# more\n" + below_header("# a, b", CLEAN),
    "title as wide as the table": "Owners;2024;North\n" + text("{};{};{}"),
    "title set apart": "Owners;Renters;North\n\n" + text("{};{};{}"),
    "two spaced titles": "Owners, North, spring\nBy us, for you, at cost\n" + CLEAN,
    "wide title and units": "Owners, North, May\n" + below_header("-,$,-", CLEAN),
    "group names and units": "Person,,Outcome\n" + below_header("years,USD,", CLEAN),
    "single spaces": text("{} {} {}"),
    "spaces and thousands": text("{} {} {}", commas),
    "aligned": text("{:>4}  {:>9}  {:<12}", commas),
    "aligned under a comment": "# as printed in the book\n" + text("{:>4} {:>9} {}"),
    "spaces, then a tab": text('{:<6}{}\t"{}"'),
    "R's row names": "".join(
        (f'"{n}" ' if n else "") + line + "\n"
        for n, line in enumerate(text('"{}" "{}" "{}"').splitlines())
    ),
    "formulas": text('="{}",="{}",{}'),
    "quoted formulas": text('{},"=""{}""",{}'),
    "wrapped lines": text('"{},""{}"",{}"', commas),
    "wrapped rows": "Age,Income,Status\n" + text('"{},""{}"",{}"', commas).split("\n", 1)[1],
    "one spare delimiter": CLEAN.replace("Owner\n", "Owner,\n", 1),
    "arff": "% a survey\n@RELATION homes\n@attribute 'Age' real\n@ATTRIBUTE Income numeric\n"
    + "@attribute Status {a, b}\n\n@data\n% rows\n"
    + text("{}, {},'{}' % one").split("\n", 1)[1],
    "json lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
    "json array": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
}


def predicted(table):
    result = fit(table).predict(table.take([10]))
    return result.select("prediction", "distance").row(0)


def assert_is_the_table(source, options=None):
    table = read_table(source, options or reading())
    known = known_rows(table)
    assert [column.name for column in known.compared] == HEADER[:2]
    assert known.values.tolist() == [row[:2] for row in ROWS[:-1]]
    assert list(map(known.target.answer, known.target.values)) == [r[2] for r in ROWS[:-1]]
    assert (known.rows.row_numbers.tolist(), len(table)) == (list(range(1, 11)), 11)
    assert predicted(table) == ("Owner", pytest.approx(0.37102, abs=1e-5))
    return table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table [1].csv"


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, path):
    path.write_bytes(FORMS[form].encode())
    assert_is_the_table(path)


def test_gzip_standard_input_and_encodings(path, monkeypatch):
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert_is_the_table(path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert assert_is_the_table("-").name == "standard input"
    path.write_bytes(text("{}\t{}\t{}").encode("utf-16"))
    assert_is_the_table(path, reading(encoding="utf-16"))
    path.write_text(text("{} {} {}"))
    assert_is_the_table(path, reading(delimiter=" "))


def test_frames_and_parquet(path):
    frame = pl.DataFrame(ROWS, schema=HEADER, orient="row")
    frame.write_parquet(path)
    records = frame.to_dicts()
    for source in path, frame, frame.lazy(), records, frame.to_dict(), pd.DataFrame(records):
        assert_is_the_table(source)


def test_pandas_types_and_gaps_are_kept():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None], dtype="Int64"),
            "flag": pd.array([None, True], dtype="boolean"),
            "mixed": [1.5, "a"],
            "day": pd.to_datetime(["2024-03-01", None]),
            "zoned": pd.to_datetime([None, "2024-03-01T01:00+01:00"]),
            7: [np.nan, np.nan],
        }
    )
    cells = read_table(frame).cells
    assert cells.dtypes[:3] == [pl.Int64, pl.Boolean, pl.String]
    assert cells.null_count().row(0) == (1, 1, 0, 1, 1, 2)
    assert cells["zoned"].dt.epoch("s")[1] == cells["day"].dt.epoch("s")[0]
    assert len(read_table(frame[[7]])) == 2


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls"])
def test_workbooks_with_a_title_a_margin_and_a_total(suffix, tmp_path):
    path = tmp_path / f"book.{suffix}"
    rows = [[], [None, "Survey"], [], *([None, *r] for r in [HEADER, *ROWS]), [None, "Total", 1]]
    if suffix == "xls":
        book = xlwt.Workbook()
        book.add_sheet("Notes").write(0, 0, "Read me")
        sheet = book.add_sheet("Data")
        for line, row in enumerate(rows):
            for position, cell in enumerate(row):
                sheet.write(line, position, cell)
        book.save(path)
    else:
        with pd.ExcelWriter(path, engine="odf" if suffix == "ods" else "openpyxl") as writer:
            for name, cells in ("Notes", [["Read me"]]), ("Data", rows):
                pd.DataFrame([dict(enumerate(row)) for row in cells]).to_excel(
                    writer, sheet_name=name, header=False, index=False
                )
    with collect_notices() as notes:
        table = assert_is_the_table(path)
    assert '--sheet for "Notes"' in str(notes[0])
    assert table.cells.dtypes == [pl.Int64, pl.Int64, pl.String]
    assert table.place(1, "Income").endswith('sheet "Data", cell C6, column "Income"')
    assert_is_the_table(path, reading(sheet="data"))
    with pytest.raises(InputError, match=r'no sheet "Other".*"Notes", "Data"'):
        read_table(path, reading(sheet="Other"))


def test_workbook_cells_keep_their_types_and_digits(tmp_path):
    day, moment = pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-01 04:05:06")
    book = openpyxl.Workbook()
    for row in (
        ["exact", "mixed", "code", "day", "moment", "flag", "german", "typed", "y"],
        [1 / 3, 1e-19, "007", day, day, True, "1.234", 1.234, "None"],
        [1e-19, "?", "12", None, moment, False, "5.678", "2,5", "NA"],
    ):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert table.cells.select(pl.exclude("typed")).rows() == [
        (1 / 3, "1e-19", "007", day.date(), day, True, "1.234", "None"),
        (1e-19, "?", "12", None, moment, False, "5.678", "NA"),
    ]
    known = known_rows(table, ignore=["code", "day", "moment", "flag", "mixed", "exact"])
    assert known.values.tolist() == [[1234, 1.234], [5678, 2.5]]


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,a\n2,b\n3,c\n6,\n",
        "colour,y\nred,a\ndark blue,b\nlight green,\n",
        "grade,x,y\nGood,1,2\nPoor,9,3\nAverage,2,7\n",
        "loss,x,y\nTotal,1,2\nPartial,9,3\nTotal,2,7\n",
        "name,x,y\nAnn Lee,1,a\nBo Kim,9,b\nCy Doe,,\n",
        "country,2019,2020\nPeru,5,6\nChad,7,8\nFiji,9,1\n",
        "country,2019,zone\nPeru,5,a\nChad,7,b\nFiji,9,a\n",
        "x,y\n1,a\n2,b\nabout 5,\n",
        "0-14,15-64,65+\n5,6,7\n8,9,1\n",
        "0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5\n1.5,2.5,3.5\n",
        ",colour,y\nk,red,a\nl,blue,b\nm,red,b\n",
        "tags,y\na;b,c\nd;e,f\ng;h,c\n",
        "income\n50,000\n1,200,000\n300\n",
        'size,y\n5" nail,a\n"Big" Joe,b\n7,c\n',
        "x,y\n1,a\n2,b\n\nfive,c\n",
        "grade,x\nGood,3\nPoor,5\nAverage,4\n",
        "box,y\nsmall,\nlarge,\nextra large crate,\n",
        "x,z,y\n-,-,\n1,2,a\n3,4,b\n",
        "x,z,y\n$ -,$ -,\n$1,$2,a\n$3,$4,b\n",
        "x,z,y\nfifty,eighty,\n1,2,a\n3,4,b\n",
        "claims,y\n" + "0,a\n" * 9 + "1,b\n1,b\n2,\n",
        "x,z,y\n" + "10,20,a\n" * 5 + "50,100,?\n",
        "Na,type\n13.6,a\n12.9,b\n",
    ],
)
def test_rows_that_resemble_titles_and_totals_are_kept(content, path):
    path.write_text(content)
    lines = [line for line in content.splitlines() if line]
    rows = read_table(path).cells.fill_null("").rows()
    assert [",".join(row) for row in rows] == lines[1:]
    assert len(rows[0]) == lines[0].count(",") + 1


@pytest.mark.parametrize(
    "footer",
    ["Total,36,8 people", "Mean,4.5,", ",,\nConfidential,,\nPage 1,,", "\nEnd of report,,"],
)
def test_a_footer_is_told_from_the_names_above_it(footer, path):
    rows = "".join(f"Ann Lee{number},{number},a\n" for number in range(1, 9))
    path.write_text(f"name,x,y\n{rows}{footer}\n")
    assert len(read_table(path)) == 8


def saved_sheet(path, *rows):
    book = openpyxl.Workbook()
    book.active["A1"] = "#REF!"
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    with path.open("wb") as file:
        book.save(file)
    return path


def test_typed_and_text_cells_of_a_sheet_agree(path):
    rows = [time(6), 1.125, "1,5", "a"], ["12:00", "2,500", "2,5", "b"]
    known = known_rows(saved_sheet(path, ["a", "b", "c", "y"], *rows))
    assert known.values.tolist() == [[0.25, 1.125, 1.5], [0.5, 2.5, 2.5]]


def test_text_in_a_sheet_may_hold_thousands_but_a_number_does_not(path):
    known = known_rows({"a": [1000, 9000], "b": [1000, 9000], "y": "x"})
    table = read_table(saved_sheet(path, ["a", "b"], ["1.234", 1.234]))
    assert encode(known.compared, table).tolist() == [[1234, 1.234]]


def test_failed_formulas_are_gaps_with_a_note(path):
    saved_sheet(path, ["a", "b"], [None, 1], ["#DIV/0!", "=A1+1"], ["#N/A", 2], [4, 5])
    with collect_notices() as notes:
        assert read_table(path).cells.rows() == [(None, 1), (None, 2), (4, 5)]
    assert len(notes) == 2
    assert 'cell A4, column "a" holds an error' in str(notes[1])
    saved_sheet(path, ["a", "b"], [1, "=A1+1"], [2, "=A2+1"], [3, 4])
    with collect_notices() as notes:
        read_table(path)
    assert 'cell B2, column "b"' in str(notes[1])
    assert "1 more" in str(notes[1])


def test_what_is_left_out_is_noted_and_lines_count_as_in_an_editor(path):
    path.write_text('Survey\n\nx,"long\nname",y\n1,"a\nb",c\n\n2,d,e\n3,f,g\nTotal,,\n')
    with collect_notices() as notes:
        table = read_table(path)
    assert table.cells.columns == ["x", "long\nname", "y"]
    assert table.lines.tolist() == [5, 8, 9]
    assert table.take([2]).place(0, "y") == f'{path}, line 9, column "y"'
    assert '"Survey"' in str(notes[0])
    assert 'line 10: left out 1 remark ("Total")' in str(notes[1])
    assert table.find(" LONG  name") == "long\nname"


def test_markdown_keeps_an_escaped_pipe(path):
    path.write_text("| x | y |\n|---|---|\n| a \\| b | c |\n")
    assert read_table(path).cells.rows() == [("a | b", "c")]


cells = st.text('ab é,;|"\n0', max_size=6).map(lambda cell: f"x{cell}z")


@given(
    rows=st.lists(st.tuples(st.integers(0, 999).map(str), cells, cells), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([7, 50, 1 << 20]),
)
@settings(max_examples=150)
def test_what_the_csv_module_writes_is_read_back(
    rows, delimiter, line_end, quoting, block_bytes, path, monkeypatch
):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, quoting=quoting).writerows([("n", "a", "b"), *rows])
    path.write_bytes(written.getvalue().replace("\r\n", line_end).encode())
    assert read_table(path).cells.rows() == rows


starts = st.sampled_from([b"", b"x,y\n1,a\n", b"PAR1", b"PK\x03\x04", b"\x1f\x8b", b'{"a":'])
pieces = [*'1,;|\t"\n\r -.%$?()ea', "1,000", "2/3/2024", "Total", "inf", "sep=", "---", "\0"]
tabular = st.lists(st.sampled_from(pieces), max_size=40).map(lambda parts: "".join(parts).encode())


@given(start=starts, rest=st.binary(max_size=60) | tabular)
@settings(max_examples=500)
def test_any_bytes_give_a_table_or_a_refusal(start, rest, path):
    path.write_bytes(start + rest)
    try:
        known = known_rows(path)
    except InputError as error:
        refusal = str(error)
        assert path.name in refusal or refusal.startswith("--")
    else:
        assert known.values.shape == (len(known.target.values), len(known.compared))
