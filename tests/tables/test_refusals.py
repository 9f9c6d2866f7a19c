"""Bad files get a message with the place and the fix."""

import gzip
import io
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from reading import reading

from nearkin import InputError
from nearkin.tables import limits, read_table


def workbook(*cells):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(cell, "text")
    return saved.getvalue()


def parquet():
    saved = io.BytesIO()
    pl.DataFrame({"x": range(99)}).write_parquet(saved)
    return saved.getvalue()


BAD_FILES = {
    "empty": (b"\n \n", "is empty"),
    "short row": (b"a,b,c\n1,2,x\n\n3,y\n5,6,z\n", "line 4 has 2 cells where the table has 3"),
    "cut last row": (b"a,b,c\n1,2,x\n3,4,y\n5,6", "line 4 has 2 cells"),
    "long row": (b'a,b,c\n1,2,"x\ny"\n3,4,000,y\n', "line 4 has 4 cells.*quotes"),
    "long row ending in a blank": (b"a,b,c\n1,2,x\n3,4,y\n50,80,000,\n", "line 4 has 4 cells"),
    "only row ending in a blank": (b"a,b,c\n50,80,000,\n", "line 2 has 4 cells"),
    "every row long": (b"a,b\n" + b"1,000,2,000\n" * 99, "line 2 has 4 cells"),
    "unclosed quote": (b'a,b,c\n1,2,x\n3,"4,y\n5,6,z\n', "line 3: a quote"),
    "two unclosed quotes": (b'a,b,c\n1,"p,x\n3,q,y\n5,"r,z\n', "line 2: a quote"),
    "repeated name": (b"a,b,A \n1,2,x\n", 'columns 1 and 3 are both named "A"'),
    "no header": (b"23,50000,x\n37,34000,y\n", "line 1 looks like data.*--no-header"),
    "no header, small numbers": (b"1,2,x\n3,4,y\n", "--no-header"),
    "no header, a gap": (b"Ann,NA,x\nBo,8,y\nCy,3,x\n", "--no-header"),
    "no header, all text": (b"red,big,x\nred,small,y\nblue,big,x\n", "--no-header"),
    "not UTF-8": ("a,b\n1,x\n2,café\n".encode("cp1252"), "line 3 .*--encoding cp1252"),
    "UTF-16 with no mark": ("a,b\n1,x\n".encode("utf-16-le"), "--encoding utf-16-le"),
    "false mark": (b"\xef\xbb\xbfa,b\n1,caf\xe9\n", "line 2 .*byte order mark"),
    "cut Arrow": (b"ARROW1\0\0" + bytes(99), "Arrow file that is damaged"),
    "cut SQLite": (b"SQLite format 3\0" + bytes(99), "not a database"),
    "cut SPSS": (b"$FL2@(#) SPSS" + bytes(99), "cannot be read as SPSS"),
    "picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(99)), "not a table"),
    "web page": (b"<!DOCTYPE html><p>a,b</p>", "not a table"),
    "cut gzip": (gzip.compress(b"a,b\n" + b"1,x\n" * 999)[:-9], "damaged"),
    "cut workbook": (workbook("A1")[:-99], "damaged"),
    "locked workbook": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
    "stray cell": (workbook("A1", "XFD1048576"), "1,048,576 rows and 16,384 columns"),
    "empty sheet": (workbook(), "is empty"),
    "cut Parquet": (parquet()[:-9], "damaged"),
    "bad JSON": (b'{"a": 1}\n\n{"a": }\n', "line 3, character 7"),
    "JSON that is no object": (b'{"a": 1}\n[2]\n', "line 2 is not a JSON object"),
    "too many columns": (",".join(f"c{n}" for n in range(20_001)).encode(), "limit is 20,000"),
    "long cell": (b"a,b\n1,x\n2," + b"y" * 1_000_001, "line 3 has a cell longer"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_bad_files(fault, tmp_path):
    content, message = BAD_FILES[fault]
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        read_table(tmp_path / "bad.csv")


@pytest.mark.parametrize(
    "content", [gzip.compress(b"a,b\n" + b"1,x\n" * 999), workbook("A1")], ids=["gzip", "xlsx"]
)
def test_unpacked_size_is_limited(content, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    (tmp_path / "packed").write_bytes(content)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(tmp_path / "packed")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps address space.")
def test_a_table_too_large_for_memory_is_refused_before_it_is_read():
    Path("rows.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,x\n" * 20_000_000, 1))
    command = f"ulimit -v 3000000; {shlex.quote(sys.executable)} -m nearkin inspect rows.gz"
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert done.returncode == 2
    assert "GB of memory" in done.stderr


def test_the_options_that_messages_name_mend_the_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes("23:café\n37:thé\n".encode("cp1252"))
    table = read_table(path, reading(no_header=True, encoding="cp1252", delimiter=":"))
    assert table.cells.to_dicts()[0] == {"column_1": "23", "column_2": "café"}
    with pytest.raises(InputError, match="--delimiter takes one"):
        read_table(path, reading(encoding="cp1252", delimiter="::"))
    with pytest.raises(InputError, match="--encoding hex"):
        read_table(path, reading(encoding="hex"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "absent.csv: there is no such file"),
        (".", "no part with anything in it"),
        (42, "not a int"),
        ({}, "no columns"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "differ in length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), '2 columns named "a"'),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_a_wrong_column_name_gets_a_suggestion():
    with pytest.raises(InputError, match=r'no column "Incme"\. Did you mean "Income"'):
        read_table({"Age": 1, "Income": 2}).find("Incme")


def test_damage_inside_a_parquet_file_prints_nothing(tmp_path, capfd):
    sound, refused = parquet(), 0
    for offset in range(4, len(sound) - 8, 3):
        (tmp_path / "a.parquet").write_bytes(sound[:offset] + b"\x7f" + sound[offset + 1 :])
        try:
            read_table(tmp_path / "a.parquet")
        except InputError:
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""
