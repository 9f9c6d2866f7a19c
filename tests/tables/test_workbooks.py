import re
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf import number, opendocument, style, table, text
from reading import reading

from nearkin import InputError
from nearkin.tables import limits, read_table, sheet_marks
from nearkin.tables.clock import clock_durations, clock_text
from nearkin.tables.number_formats import meaning_of, spell_code
from nearkin.tables.write import write_frames

SUFFIXES = pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])


def saved(suffix, rows, merges=(), from_1904=False):
    """A cell is a value, or (value, format, text as shown). A merge is (top, bottom, column).

    The table starts at B3, on the second sheet.
    """
    cells = {
        (row, column): cell if isinstance(cell, tuple) else (cell, "General", str(cell))
        for row, line in enumerate(rows, 2)
        for column, cell in enumerate(line, 1)
        if cell is not None
    }
    merges = [(top + 2, bottom + 2, column + 1) for top, bottom, column in merges]
    save = {"xlsx": save_xlsx, "xls": save_xls, "ods": save_ods}[suffix]
    save(path := f"book.{suffix}", cells, merges, from_1904)
    return path


def save_xlsx(path, cells, merges, from_1904):
    with xlsxwriter.Workbook(path, {"date_1904": from_1904}) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet("R&D")
        for top, bottom, column in merges:
            sheet.merge_range(top, column, bottom, column, None)
        for place, (value, format, _) in cells.items():
            sheet.write(*place, value, book.add_format({"num_format": format}))


def save_xls(path, cells, merges, from_1904):
    book = xlwt.Workbook(style_compression=2)
    book.dates_1904 = from_1904
    book.add_sheet("Notes")
    sheet = book.add_sheet("R&D", cell_overwrite_ok=True)
    for top, bottom, column in merges:
        sheet.merge(top, bottom, column, column)
    for place, (value, format, _) in cells.items():
        sheet.write(*place, value, xlwt.easyxf(num_format_str=format))
    book.save(path)


def save_ods(path, cells, merges, from_1904):
    book = opendocument.OpenDocumentSpreadsheet()
    elapsed = number.TimeStyle(name="N1", truncateonoverflow="false")
    elapsed.addElement(number.Hours())
    book.styles.addElement(elapsed)
    book.automaticstyles.addElement(style.Style(name="c1", family="table-cell", datastylename="N1"))
    book.spreadsheet.addElement(table.Table(name="Notes"))
    book.spreadsheet.addElement(sheet := table.Table(name="R&D"))
    for column in range(max(column for _, column in cells) + 1):
        is_elapsed = any("[h]" in cell[1] for at, cell in cells.items() if at[1] == column)
        sheet.addElement(table.TableColumn(**{"defaultcellstylename": "c1"} if is_elapsed else {}))
    spans = {(top, column): bottom - top + 1 for top, bottom, column in merges}
    last_row = last_column = -1
    for (row, column), (value, format, shown) in sorted(cells.items()):
        if row > last_row + 1:
            sheet.addElement(gap := table.TableRow(numberrowsrepeated=row - last_row - 1))
            gap.addElement(table.TableCell(numbercolumnsrepeated=1024))
        if row > last_row:
            sheet.addElement(line := table.TableRow())
            last_column = -1
        if column > last_column + 1:
            line.addElement(table.CoveredTableCell(numbercolumnsrepeated=column - last_column - 1))
        if isinstance(value, str):
            given = {"valuetype": "string"}
        elif ":" in format:
            minutes = round(abs(value) * 1440)
            iso = f"{'-' * (value < 0)}PT{minutes // 60:02}H{minutes % 60:02}M00S"
            given = {"valuetype": "time", "timevalue": iso}
        else:
            given = {"valuetype": "float", "value": value}
        if (row, column) in spans:
            given["numberrowsspanned"] = spans[row, column]
        line.addElement(cell := table.TableCell(**given))
        cell.addElement(text.P(text=shown))
        last_row, last_column = row, column
    book.save(path)


def hours(count, format="[h]:mm"):
    return count / 24, format, ""


def columns_of(path):
    return read_table(path).cells.to_dict(as_series=False)


@pytest.mark.parametrize(
    ("suffix", "from_1904"), [("xlsx", 0), ("xlsx", 1), ("xls", 0), ("xls", 1), ("ods", 0)]
)
def test_times_and_durations_keep_their_values(suffix, from_1904):
    rows = [
        ["y", "long", "short", "mixed", "start", "late"],
        ["a", hours(26), hours(2), hours(26), hours(6.5, "hh:mm"), hours(23, "h:mm AM/PM")],
        ["b", hours(1452), None, "n/a", hours(0, "hh:mm"), "never"],
        ["c", hours(-6), hours(0), hours(0.5), None, hours(0, "hh:mm")],
    ]
    assert columns_of(saved(suffix, rows, from_1904=from_1904)) == {
        "y": ["a", "b", "c"],
        "long": [timedelta(hours=26), timedelta(hours=1452), timedelta(hours=-6)],
        "short": [timedelta(hours=2), None, timedelta(0)],
        "mixed": ["26:00:00", "n/a", "00:30:00"],
        "start": [time(6, 30), time(0), None],
        "late": ["23:00:00", "never", "00:00:00"],
    }


def test_an_ods_sheet_may_begin_and_end_with_times():
    rows = [[hours(26), "a", hours(1, "h:mm")], [hours(3), "b", None], [hours(4), None, None]]
    assert read_table(saved("ods", rows), reading(no_header=True)).cells.rows() == [
        (timedelta(hours=26), "a", time(1)),
        (timedelta(hours=3), "b", None),
        (timedelta(hours=4), None, None),
    ]


def test_whole_hours_are_read_as_libreoffice_may_write_them():
    path = saved("ods", [["x", "y"], [hours(922), "a"]])
    rewritten(path, lambda xml: xml.replace(b"H00M00S", b"H0-1M59.999999999S"))
    assert b"0-1M" in zipfile.ZipFile(path).read("content.xml")
    assert columns_of(path)["x"] == [timedelta(hours=922)]


def test_a_sheet_reads_the_same_in_small_pieces(monkeypatch):
    rows = [["x", "y"], *([hours(n % 20), "a" if n % 3 == 0 else None] for n in range(30))]
    merges = [(top, top + 2, 1) for top in range(1, 30, 3)]
    monkeypatch.setattr(limits, "chunks_of", lambda file, _: iter(lambda: file.read(99), b""))
    for suffix in "xlsx", "ods":
        found = columns_of(saved(suffix, rows, merges))
        assert found == {"x": [timedelta(hours=n % 20) for n in range(30)], "y": ["a"] * 30}


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_dates_of_1904_and_moments_shown_as_times_stay_dates(suffix):
    rows = [["day", "moment"], [(1, "d mmm yyyy", ""), (43_000.5, "hh:mm", "")]]
    assert read_table(saved(suffix, rows, from_1904=True)).cells.rows() == [
        (date(1904, 1, 2), datetime(1904, 1, 1) + timedelta(43_000.5))
    ]


@SUFFIXES
def test_a_cell_merged_down_is_in_each_of_its_rows(suffix):
    rows = [
        ["x", "rate", "wait", "y"],
        [1, 1 / 3, hours(30), "a"],
        [2, None, None, None],
        [3, None, hours(1), None],
        [4, 0.5, None, "b"],
        [None, None, None, None],
        [5, None, None, None],
    ]
    merges = [(1, 3, 1), (1, 2, 2), (1, 3, 3), (4, 5, 0), (4, 5, 3)]
    assert columns_of(saved(suffix, rows, merges)) == {
        "x": [1, 2, 3, 4, 5],
        "rate": [1 / 3, 1 / 3, 1 / 3, 0.5, None],
        "wait": [timedelta(hours=30), timedelta(hours=30), timedelta(hours=1), None, None],
        "y": ["a", "a", "a", "b", None],
    }


@SUFFIXES
def test_a_header_merged_down_names_its_column_and_is_no_row(suffix):
    rows = [["x", "size", None, "y"], [None, "low", "high", None], [1, 2, 3, "a"], [4, 5, 6, "b"]]
    found = columns_of(saved(suffix, rows, [(0, 1, 0), (0, 1, 3)]))
    assert found == {"x": [1, 4], "low": [2, 5], "high": [3, 6], "y": ["a", "b"]}


@SUFFIXES
def test_codes_keep_the_zeros_that_their_format_shows(suffix):
    rows = [
        ["zip", "long", "amount"],
        [(2134, "00000", "02134"), (21340001, "00000-0000", "02134-0001"), (5, "0.00", "5.00")],
        [(90210, "00000", "90210"), (902101234, "00000-0000", "90210-1234"), (0, "0.00", "0.00")],
    ]
    assert columns_of(saved(suffix, rows)) == {
        "zip": ["02134", "90210"],
        "long": ["02134-0001", "90210-1234"],
        "amount": [5, 0],
    }


@pytest.mark.parametrize(
    ("format", "value", "shown"),
    [
        (r"000\-00\-0000", 1234567, "001-23-4567"),
        ("000", 123456, "123456"),
        ("00000", 0, "00000"),
        ("00000", 2.5, None),
        ('"C"0000;@', 12, "C0012"),
        ("[<=99999]00000;00000-0000", 2134, "02134"),
        ("[<=99999]00000;00000-0000", 21340001, "02134-0001"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 2125550188, "(212) 555-0188"),
        ('0#" "##" "##', 12345, "01 23 45"),
    ],
)
def test_codes_are_spelled_as_a_spreadsheet_shows_them(format, value, shown):
    assert meaning_of(format) == "code"
    assert spell_code(float(value), format) == shown


@pytest.mark.parametrize(
    "format",
    ["General", "0", "#,##0", r"#\ ##0", "00.0", "00%", '0" hours"', "0.0E+00", "m/d/yy h:mm", "@"],
)
def test_other_formats_mean_nothing(format):
    assert meaning_of(format) is None


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(
                name, change(content) if re.search("sheets/|content", name) else content
            )


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(rb'<c r="[C-Z]\d+"', b"<c", xml),
        lambda xml: re.sub(rb'<c( r="\w+")([^>/]*)', rb"<c\2\1", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: xml.replace(b"><", b">\n <"),
    ],
    ids=["no addresses", "address last", "prefixes", "indented"],
)
def test_marks_are_found_however_the_xml_is_written(change):
    code = 7, "000", ""
    path = saved("xlsx", [["x", "code", "y"], [1, code, "a"], [2, code, None]], [(1, 2, 2)])
    rewritten(path, change)
    assert columns_of(path) == {"x": [1, 2], "code": ["007", "007"], "y": ["a", "a"]}


@given(st.timedeltas(timedelta(-9999), timedelta(9999)))
def test_a_duration_as_text_reads_back(duration):
    (shown,) = clock_text(pl.Series([duration]))
    whole, minutes, seconds = shown.lstrip("-").split(":")
    assert timedelta(0, float(seconds), 0, 0, int(minutes), int(whole)) == abs(duration)
    assert clock_durations(pl.Series([shown])).to_list() == [duration]


def test_durations_are_written_as_durations():
    frame = pl.DataFrame({"wait": [timedelta(hours=26), timedelta(seconds=1.5)], "y": "a"})
    with open("out.xlsx", "wb") as file:
        write_frames([frame], file, "xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1:] == frame.rows()
    assert read_table("out.xlsx").cells.equals(frame)


def with_stray_cell(suffix, lines, columns):
    cells = {(0, 0): "x", (0, 1): "y", (1, 0): 1.125, (1, 1): "a", (lines - 1, columns - 1): "z"}
    save = {"xlsx": save_xlsx, "xls": save_xls, "ods": save_ods}[suffix]
    save(path := f"book.{suffix}", {at: (v, "General", v) for at, v in cells.items()}, [], False)
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_stray_cell_past_the_limit_is_refused_by_its_place(suffix):
    with pytest.raises(InputError, match=r'sheet "R&D" spans .* to AX999001\. The limit is'):
        read_table(with_stray_cell(suffix, 999_001, 50))


def test_the_sheets_of_an_xls_file_share_the_limit():
    book = xlwt.Workbook()
    for name in "abc":
        book.add_sheet(name).write(29_999, 255, "z")
    book.save("book.xls")
    with pytest.raises(InputError, match=r'sheet "b" .* IV30000\. With the sheets before it'):
        read_table("book.xls")


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_text_counts_towards_its_limit_in_every_cell_that_has_it(suffix, monkeypatch):
    path = saved(suffix, [["x", "y"], *[["word" * 25, "a"]] * 9])
    monkeypatch.setattr(sheet_marks, "MOST_TEXT_BYTES", 1000)
    assert len(read_table(path)) == 9
    monkeypatch.setattr(sheet_marks, "MOST_TEXT_BYTES", 850)
    with pytest.raises(InputError, match="MB of text"):
        read_table(path)


def test_repeated_ods_cells_count_each_time():
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := table.Table(name="Data"))
    sheet.addElement(row := table.TableRow(numberrowsrepeated=1000))
    row.addElement(cell := table.TableCell(valuetype="string", numbercolumnsrepeated=1000))
    cell.addElement(text.P(text="x" * 250))
    book.save("book.ods")
    with pytest.raises(InputError, match="100 MB of text"):
        read_table("book.ods")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize(
    ("suffix", "lines", "columns"),
    [
        ("xlsx", sheet_marks.MOST_SHEET_CELLS // 50, 50),
        ("xls", sheet_marks.MOST_SHEET_CELLS // 250, 250),
        ("ods", sheet_marks.MOST_SHEET_CELLS // 50, 50),
    ],
)
def test_a_stray_cell_at_the_limit_is_read_in_3_gb(suffix, lines, columns):
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2);"
        "import os; os.environ['POLARS_MAX_THREADS'] = '2';"  # each thread reserves addresses
        "from nearkin.tables import read_table; print(read_table(sys.argv[1]).cells['x'][0])"
    )
    command = [sys.executable, "-c", script, with_stray_cell(suffix, lines, columns)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "1.125\n"


@pytest.mark.parametrize("part", ["content.xml", "encrypted-package"])
def test_a_locked_ods_is_called_locked(part):
    with zipfile.ZipFile("book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(part, bytes(range(256)))
        entry = f'<manifest:file-entry manifest:full-path="{part}"><manifest:encryption-data/>'
        archive.writestr("META-INF/manifest.xml", entry + "</manifest:file-entry>")
    with pytest.raises(InputError, match="locked with a password"):
        read_table("book.ods")


def test_a_locked_xls_is_not_measured_by_its_encrypted_sizes():
    path = Path(saved("xls", [["x", "y"], [1, "a"]]))
    locked = path.read_bytes().replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00")
    path.write_bytes(re.sub(rb"(?s)(?<=\x00\x02\x0e\x00).{14}", b"z" * 14, locked))
    with pytest.raises(InputError, match="locked with a password"):
        read_table(path)


@SUFFIXES
def test_a_cut_workbook_is_called_damaged(suffix):
    path = Path(saved(suffix, [["x", "y"], [1, "a"]]))
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
