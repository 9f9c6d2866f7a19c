"""A CSV file of ours is safe in a spreadsheet, and reads back whole."""

import codecs
import csv
import io
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from commands import run, run_json, saved
from hypothesis import given
from hypothesis import strategies as st

from nearkin.tables import read_table
from nearkin.tables.write import write_frames

STARTS = st.sampled_from(["", "'", "''", "-", "'-", "''=", "=", "+", "@", "'@", "'+"])
CELLS = st.builds(str.__add__, STARTS, st.sampled_from(["ve", "tis", "5", "SUM(A1)", "1+x"]))


@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from(["=sum", "'=sum", "'sum"]))
def test_any_cell_survives_a_round_trip(cells, header):
    frame = pl.DataFrame({"n": range(len(cells)), "m": 7, header: cells})
    write_frames([frame], file := io.BytesIO(), "csv")
    Path("out.csv").write_bytes(file.getvalue())
    assert read_table("out.csv").cells[header].to_list() == cells
    written = [row[2] for row in csv.reader(io.StringIO(file.getvalue().decode()))]
    assert not [cell for cell in written if cell[0] in "=+-@" and cell[1:] != "5"]


def test_a_guarded_result_is_the_same_category_and_says_so():
    saved("known.csv", "test,x,y", "-ve,1,no", "+ve,1,yes", "'tis,1,maybe")
    saved("new.csv", "test,x", "+ve,1", "-ve,1", "'tis,1")
    assert "2 cells" in run("predict", "known.csv", "new.csv", "-o", "out.csv").stderr
    assert Path("out.csv").read_text().splitlines()[1].startswith("'+ve,")
    again = run_json("predict", "known.csv", "out.csv", "--target", "y")
    assert [(row["prediction"], row["distance"]) for row in again] == [
        ("yes", 0),
        ("no", 0),
        ("maybe", 0),
    ]
    assert "apostrophe" not in run("predict", "known.csv", "new.csv", "-o", "out.json").stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-8"])
def test_a_byte_order_mark_is_kept_and_outranks_the_option(encoding):
    Path("known.csv").write_text("town,y\nKöln,a\nMálaga,b\nKöln,a\n", encoding="cp1252")
    Path("new.csv").write_text("town,n\nMálaga,1\n", encoding=encoding)
    options = ["--encoding", "cp1252"] + ["--new-encoding", "utf-8"] * (encoding == "utf-8")
    run("predict", "known.csv", "new.csv", *options, "-o", "out.csv")
    written = Path("out.csv").read_bytes()
    assert written.startswith(codecs.BOM_UTF8) == (encoding != "utf-8")
    assert written.decode("utf-8-sig").splitlines()[1].startswith("Málaga,1,b")
    assert run("predict", "known.csv", "new.csv", *options).stdout.startswith("town")


def test_the_mark_passes_from_a_pipe_to_a_redirected_file():
    with open("out.csv", "wb") as file:
        table = "x,y\n1,a\n5,b\n2,?\n".encode("utf-8-sig")
        command = [sys.executable, "-m", "nearkin", "predict", "-"]
        subprocess.run(command, input=table, stdout=file, check=True)
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"x,y")
