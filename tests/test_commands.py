"""The command's results, outputs and refusals."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from commands import EXAMPLE, flowed, refusal, run, run_json, saved
from polars.testing import assert_frame_equal
from samples import customers, prospects, spenders


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def test_the_result_is_the_rows_as_typed_and_then_the_prediction():
    known = saved("known.csv", "x,y", "1,fig", "9,yew")
    new = saved("new.csv", "code,x", '007,"1.50"')
    assert cells(run("predict", known, new).stdout) == [
        [
            "code",
            "x",
            "prediction",
            "probability",
            "probability_fig",
            "probability_yew",
            "distance",
        ],
        ["007", "1.50", "fig", "1.0", "1.0", "0.0", "0.0625"],
    ]


def test_added_columns_step_aside_for_the_users_own():
    known = saved("known.csv", "distance,y", "1,1.5", "9,2.5", "3,?")
    assert cells(run("predict", known).stdout) == [
        ["distance", "y", "nearkin_prediction", "nearkin_low", "nearkin_high", "nearkin_distance"],
        ["3", "?", "1.5", "", "", "0.25"],
    ]


def test_a_number_has_an_interval_from_twenty_known_rows():
    spenders(300).write_csv("known.csv")
    prospects(5).write_csv("new.csv")
    rows = run_json("predict", "known.csv", "new.csv")
    assert [row["row"] for row in rows] == [1, 2, 3, 4, 5]
    assert all(row["low"] < row["prediction"] < row["high"] for row in rows)


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "json"])
def test_every_format_holds_the_same_predictions(ending):
    customers(60).write_csv("known.csv")
    prospects(9).write_csv("new.csv")
    job = ("predict", "known.csv", "new.csv", "--scale", "minmax")
    assert run(*job, "-o", f"out.{ending}").stdout == ""
    if ending in ("csv", "tsv"):
        written = pl.read_csv(f"out.{ending}", separator="," if ending == "csv" else "\t")
    else:
        written = getattr(pl, f"read_{ending}")(f"out.{ending}")
    printed = pl.read_csv(run(*job).stdout.encode())
    assert_frame_equal(written["prediction", "distance"], printed["prediction", "distance"])


@pytest.mark.parametrize(
    ("lines", "options", "mentions"),
    [
        ([], "", ["known.csv"]),
        (["x,y"], "", ["known.csv"]),
        (["x,y", "1,?", "2,?"], "", ["known"]),
        (["x,y", "1,a", "1,b", "1,?"], "", ["column"]),
        (["x,y", "1,a", "inf,b", "3,b", "2,?"], "", ["inf", '"x"', "line 3"]),
        (["x,y", "1,a", "-1.7e308,b", "1.7e308,b", "2,?"], "", ["1e+300", '"x"', "line 3"]),
        (["x,y", "1,1e200", "3,2.5", "2,?"], "", ["1e+140", '"y"']),
        (["x,y", "1,a", "3,b", "2,?"], "--target z", ['"z"']),
        (["x,y", "1,a", "3,b", "2,?"], "--ignore z", ['"z"']),
        (["x,y", "1,a", "3,b", "2,?"], "-k 7", ["7", "2 known rows"]),
        (["x,y", "1,a", "3,b", "2,?"], "-k 0", ["-k", "0"]),
        (["x,y", "1,a", "3,b", "2,?"], "--weight x=-1", ["--weight", "-1"]),
        (["x,y", "1,a", "3,b", "2,?"], "--weight x", ["COLUMN=VALUE"]),
        (["x,y", "1,a", "3,b", "2,?"], "--scale tidy", ["tidy", "minmax"]),
        (["x,y", "1,a", "3,b", "2,?"], "--scale learned --metric cosine", ["Euclidean"]),
        (["x,y", "1,a", "3,b", "2,?"], "--positive c", ["--positive c", '"a", "b"']),
        (["x,y", "1,a", "3,b", "2,?"], "--top 1", ["--positive"]),
        (["x,y", "1,a", "3,b", "2,?"], "-o out.doc", [".csv"]),
        (["x,y", "1,a", "3,b", "2,?"], "-o nowhere/out.csv", ["nowhere"]),
        (["x,y", "1,a", "3,b", "2,?"], "-o known.csv", ["one of the inputs"]),
        (["x,y", "1,a", "3,b"], "absent.csv", ["absent.csv"]),
    ],
)
def test_bad_input_gets_one_message(lines, options, mentions):
    known = saved("known.csv", *lines)
    before = Path(known).read_bytes()
    message = refusal("predict", known, "--quiet", *options.split())
    assert all(mention in message for mention in mentions), message
    assert message.count("nearkin:") == 1
    assert (os.listdir(), Path(known).read_bytes()) == ([known], before)


def test_a_link_to_an_input_is_not_written_over():
    known = saved("known.csv", "x,y", "1,a", "3,b", "2,?")
    Path("link.csv").symlink_to(known)
    assert "one of the inputs" in refusal("predict", known, "-o", "link.csv")


def test_a_late_refusal_leaves_the_old_output_alone():
    customers(200).write_csv("known.csv")
    prospects(50).with_columns(pl.col("income") / 1000).write_csv("new.csv")
    saved("out.csv", "old")
    assert "--allow-shift" in refusal("predict", "known.csv", "new.csv", "-o", "out.csv")
    assert Path("out.csv").read_text() == "old\n"
    assert len(os.listdir()) == 3


def test_csv_keeps_ordinary_cells_and_guards_formulas():
    ordinary = [
        "-5",
        "+44 20 7946 0000",
        "-1,200.50",
        "-$5",
        "-1e-5",
        "-",
        "+1 (555) 010-0000",
        "a=b",
    ]
    formulas = ["=1+1", "+SUM(A1)", "-2+3+cmd|x", "@SUM(1)", "-A1", '=HYPERLINK("x")']
    pl.DataFrame({"=note": ordinary + formulas, "x": 1}).write_csv("new.csv")
    known = saved("known.csv", "x,y", "1,=fig", "9,yew")
    header, *rows = cells(run("predict", known, "new.csv").stdout)
    assert header[0] == "'=note"
    assert [row[0] for row in rows] == ordinary + [f"'{formula}" for formula in formulas]
    assert rows[0][2] == "'=fig"


@pytest.mark.parametrize(
    "job", ["predict --explain", "predict --format text", "inspect", "evaluate", "predict --top 1"]
)
def test_terminal_escapes_stay_text(job):
    red = "\x1b[31m"
    rows = [f"{red}p,1,{red}a", "q,2,b", f"q,4,{red}a", "q,7,b", f"{red}new,1,?"]
    known = saved("known.csv", f"{red}c,x,{red}y", *rows)
    verb, *options = job.split()
    result = run(verb, known, *options, status=2 if "--top" in job else 0)
    assert "\x1b" not in result.output
    assert "\\x1b[31m" in result.output


def test_quiet_prints_no_notes():
    assert "Note:" in run("predict", EXAMPLE).stderr
    assert run("predict", EXAMPLE, "--quiet").stderr == ""


def test_inspect_shows_kinds_and_what_counts():
    customers(600).write_csv("known.csv")
    described = {row["column"]: row for row in run_json("inspect", "known.csv")}
    assert (described["customer"]["role"], described["bought"]["role"]) == ("left out", "target")
    assert described["plan"]["range"] == "basic, gold, plus"
    assert described["income"]["counts_for"] > 3 * described["region"]["counts_for"]
    assert "learned" in flowed(run("inspect", "known.csv").stdout)


def test_inspect_does_not_say_that_an_untried_text_helps():
    remarks = [f"the parcel came after {day} days and was fine" for day in range(60)]
    customers(60).with_columns(Message=pl.Series(remarks)).write_csv("known.csv")
    printed = flowed(run("inspect", "known.csv", "--target", "bought").stdout)
    assert "Message text if it helps" in printed
    assert "words help" not in printed


def test_inspect_prints_the_columns_before_it_learns():
    customers(60).write_csv("known.csv")
    # The process dies where learning would begin, and loses whatever it has not flushed.
    script = (
        "import os, nearkin.learn.fitting as f, nearkin.__main__ as m; "
        "f.fit_arranged = lambda *a, **k: os._exit(9); m.run()"
    )
    command = [sys.executable, "-c", script, "inspect", "known.csv"]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 9
    assert "plan category compared 0 basic, gold, plus" in flowed(done.stdout)


def test_a_narrow_ascii_terminal_gets_the_account():
    known = saved("known.csv", "größe,y", "1,süß", "3,b", "4,b", "1,?")
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "44"}
    command = [sys.executable, "-m", "nearkin", "predict", known, "--explain", "-k", "3"]
    done = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert max(map(len, done.stdout.decode("unicode_escape").splitlines())) <= 44
    done = subprocess.run([*command, "--format", "json"], capture_output=True, env=environment)
    assert "süß" in json.loads(done.stdout)[0]["probabilities"]


def test_a_closed_pipe_and_a_full_disk_give_no_traceback():
    command = [sys.executable, "-m", "nearkin", "predict", EXAMPLE, "--quiet"]
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)
    if Path("/dev/full").exists():
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr) == (1, "nearkin: No space left on device.\n")


def test_an_option_takes_the_next_word_as_its_value_and_needs_one():
    table = saved("known.csv", "x,y", "1,a", "-999,b", "9,c")
    found = run_json("predict", table, "--set", "x=-500", "--missing", "-999", "-k", 1)
    assert found[0]["prediction"] == "a"
    for option in "--target", "--within", "--same", "-k":
        assert "requires an argument" in refusal("predict", table, "--set", "x=1", option)


def test_bad_rows_and_bad_cells_are_refused_in_one_round():
    said = refusal(
        "inspect", saved("known.csv", "x,y", *["1,a", "2,b", "3,a", "4,b", "5,a", "six,b", "7,a,b"])
    )
    assert "--skip-bad-rows" in said
    assert "--kind x=number" in said


def test_an_explanation_does_not_give_two_rows_one_name():
    table = saved("known.csv", "x,z,y", "1,1,a", "5,7,b", "9,3,c")
    said = flowed(run("predict", table, "--set", "x=2", "z=2", "--explain").stdout)
    assert "this row row 1" in said
