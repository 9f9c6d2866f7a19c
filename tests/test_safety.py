"""Nothing is lost, nothing leaks, and nothing hangs."""

import os
import pickle
import pty
import signal
import subprocess
import sys
import time
from datetime import date, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import EXAMPLE, refusal, run
from samples import customers, prospects

import nearkin
from nearkin.core import threads

NEARKIN = [sys.executable, "-m", "nearkin"]
QUICK = ["--scale", "minmax", "-k", "3"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses signals, forks or rights")


@pytest.fixture
def files():
    customers(60).write_csv("known.csv")
    prospects(40).write_csv("new.csv")
    return Path("known.csv").read_bytes()


def test_an_input_is_known_as_a_file_whatever_its_name(files, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "one of the inputs" in refusal("predict", "~/known.csv", "new.csv", "-o", "known.csv")
    os.link("known.csv", "linked.csv")
    assert "one of the inputs" in refusal("predict", "known.csv", "new.csv", "-o", "linked.csv")
    with open("known.csv") as redirected:
        command = [*NEARKIN, "predict", "-", "new.csv", "-o", "known.csv"]
        assert subprocess.run(command, stdin=redirected, capture_output=True).returncode == 2
    with pytest.raises(nearkin.InputError, match="one of the inputs"):
        nearkin.fit("known.csv").save("known.csv")
    assert Path("known.csv").read_bytes() == files


def test_a_page_or_a_plot_is_never_saved_over_an_input(files):
    for name in "new.html", "new.svg":
        Path(name).write_bytes(Path("new.csv").read_bytes())
    model = nearkin.fit("known.csv", scale="minmax")
    with pytest.raises(nearkin.InputError, match="one of the inputs"):
        model.report("new.html").save("new.html")
    with pytest.raises(nearkin.InputError, match="one of the inputs"):
        model.plot("new.svg").savefig("new.svg")


@on_linux
def test_an_output_is_no_more_readable_than_its_inputs(files):
    os.chmod("known.csv", 0o600)
    run("predict", "known.csv", "new.csv", *QUICK, "-o", "out.csv", "--report", "out.html")
    nearkin.fit("known.csv", scale="minmax").save("out.nearkin")
    nearkin.load("out.nearkin").report("new.csv").save("out.htm")
    assert [path.stat().st_mode & 0o777 for path in Path().glob("out.*")] == [0o600] * 4


def test_parts_of_different_types_keep_their_cells(files):
    Path("parts").mkdir()
    rows = prospects(2)
    first = rows[:1].with_columns(ref=1234567890123456789, seen=date(2024, 1, 1))
    first.write_parquet("parts/1.parquet")
    rows[1:].with_columns(ref=0.5, seen=7).write_parquet("parts/2.parquet")
    printed = run("predict", "known.csv", "parts", *QUICK, "--positive", "Yes").stdout
    assert "1234567890123456789,2024-01-01" in printed
    assert "0.5,7" in printed


def test_a_zoned_target_keeps_its_zone():
    moments = pd.Series([datetime(2024, 1, 1), datetime(2024, 6, 1)]).dt.tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"x": [1.5, 9.5], "y": moments})
    predicted = nearkin.fit(frame).predict(frame)["prediction"]
    assert [str(moment) for moment in predicted] == [str(moment) for moment in moments]


def test_a_missing_column_is_not_taken_from_one_spelt_alike():
    model = nearkin.fit({"a_b": [1, 2], "ab": [5, 3], "y": ["p", "q"]})
    with pytest.raises(nearkin.InputError, match='no column "ab"'):
        model.predict({"a_b": [1, 2]})


@on_linux
def test_a_reader_who_leaves_early_costs_no_file(files):
    prospects(5000).write_csv("new.csv")
    command = " ".join([*NEARKIN, "predict known.csv new.csv -q --report r.html", *QUICK])
    subprocess.run(["bash", "-c", f"{command} | head -1"], capture_output=True, check=True)
    assert Path("r.html").stat().st_size


PERSONAL = {
    "SSN": "{:03}-45-6789",
    "Phone": "07700 900{:03}",
    "Email": "person{}@example.org",
    "Card number": "4111111111111{:03}",
    "Tel": "4155550{:03}",
    "ref": "GB29NWBK60161331926{:03}",
    "key": "(415) 555-0{:03}",
    "id": "{:03}-45-6789",
}


@pytest.mark.parametrize("header", PERSONAL)
@pytest.mark.parametrize("has_names", [False, True])
def test_personal_details_label_no_row_unless_asked_for(header, has_names):
    cells = [PERSONAL[header].format(100 + number) for number in range(30)]
    table = customers(30).drop("customer").insert_column(0, pl.Series(header, cells))
    if has_names:
        table = table.insert_column(0, pl.Series("Name", [f"N{number}" for number in range(30)]))
    table.write_csv("known.csv")
    model = nearkin.fit("known.csv", scale="minmax")
    model.save("m.nearkin")
    shown = model.report(prospects(3)).html + str(model.explain(prospects(3)))
    assert not any(cell in shown + Path("m.nearkin").read_text("latin-1") for cell in cells)
    assert header not in model.core.schema.order
    assert any(('labelled by "Name"' if has_names else "by number") in n for n in model.notes)
    assert nearkin.fit("known.csv", id=header).explain(prospects(1))[0].voters[0].name in cells


@pytest.mark.parametrize("known", ["known.csv", "m.nearkin"])
def test_a_column_of_the_new_rows_can_be_kept_off_the_page(files, known):
    prospects(5).with_columns(remark=pl.lit("private words")).write_csv("new.csv")
    run("fit", "known.csv", "-o", "m.nearkin")
    for options, is_shown in ([], True), (["--ignore", "Remark"], False):
        run("predict", known, "new.csv", "--report", "r.html", *options)
        assert ("private words" in Path("r.html").read_text("utf-8")) == is_shown
    assert 'no column "remarc"' in refusal("predict", known, "new.csv", "--ignore", "remarc")


def test_a_saved_model_can_hide_its_label_but_not_drop_a_column(files):
    run("fit", "known.csv", "-o", "m.nearkin")
    assert (
        "C0-"
        not in run("predict", "m.nearkin", "new.csv", "--explain", "--ignore", "customer").stdout
    )
    assert "already fitted" in refusal("predict", "m.nearkin", "new.csv", "--ignore", "age")


def test_a_page_and_a_pickle_hold_no_folder_and_nothing_of_an_ignored_column():
    Path("layoffs").mkdir()
    lines = ["Staff", "age,pay,y", "(years),(hush money)"]
    lines += [f"{20 + n},{777000 + n},{'ab?'[n % 3]}" for n in range(30)]
    Path("layoffs/staff.csv").write_text("\n".join(lines))
    model = nearkin.fit("layoffs/staff.csv", ignore="pay", scale="minmax")
    assert any("hush money" in note for note in model.notes)
    evaluation = nearkin.evaluate("layoffs/staff.csv", "layoffs/staff.csv", ignore="pay", k=1)
    for held in model.report().html, evaluation.report().html, str(pickle.dumps(model)):
        assert "staff.csv" in held
        assert not any(private in held for private in ("layoffs", "hush", "7770"))
    assert pickle.loads(pickle.dumps(model)).predict().equals(model.predict().drop("pay"))


@on_linux
@pytest.mark.parametrize(("sent", "status"), [("SIGTERM", 143), ("SIGINT", 130)])
def test_a_signal_leaves_no_draft(files, sent, status):
    command = [*NEARKIN, "predict", "-", "new.csv", "-o", "out.csv", "--report", "out.html"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=heed) as waiting:
        while len(list(Path().glob(".*.part"))) < 2:
            assert waiting.poll() is None
            time.sleep(0.02)
        waiting.send_signal(getattr(signal, sent))
        assert waiting.wait() == status
    assert sorted(path.name for path in Path().iterdir()) == ["known.csv", "new.csv"]


@on_linux
@pytest.mark.parametrize("quiet", [False, True])
def test_slow_work_shows_a_bar_on_a_terminal(quiet):
    code = "import nearkin.cli.progress_bar as bar, nearkin.__main__ as m\n"
    code += "bar.SECONDS_BEFORE_A_BAR = 0\nm.run()"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", code, "predict", "-", *["-q"] * quiet]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as waiting:
        shown = b""
        while not quiet and b"Reading" not in shown:  # it waits for its input
            shown += os.read(screen, 1000)
        assert b"Owner" in waiting.communicate(EXAMPLE.read_bytes())[0]
    os.write(terminal, b"end")
    while not shown.endswith(b"end"):
        shown += os.read(screen, 1000)
    assert (shown == b"end") == quiet


AFTER_A_FORK = """
import multiprocessing, sys, polars as pl
table = pl.read_csv("known.csv").sort("age")
if sys.argv[1] == "before":
    import nearkin
    model = nearkin.fit(table, scale="minmax")
row = {"age": "30", "income": "$41,000", "region": "north", "plan": "gold"}

def attempt(call):
    import nearkin
    try:
        return len(str(eval(call))) and "works"
    except nearkin.InputError as error:
        return "spawn" in str(error) and "refused"

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(attempt, sys.argv[2:]).get(30))
"""


@on_linux
def test_after_a_fork_a_call_works_or_is_refused(files):
    def outcomes(*arguments):
        command = [sys.executable, "-c", AFTER_A_FORK, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    calls = ["model.predict('new.csv')", "model.predict(row, positive='Yes', top=1)"]
    calls += ["nearkin.fit('known.csv')", "model.explain(row)", "model.save('m.nearkin')"]
    calls += ["model.predict(row | {'customer': 'C1'})", "model.predict(row | {'region': 1.5})"]
    assert outcomes("before", *calls) == ["refused"] * len(calls)
    calls = ["model.predict(row)['prediction'][0]", "model.inspect().height"]
    assert outcomes("before", *calls) == ["works"] * 2
    assert outcomes("after", "nearkin.fit('known.csv')") == ["refused"]


def test_a_long_ranking_of_many_classes_gives_the_chance_that_it_ranks_by():
    x = np.random.default_rng(0).normal(size=600)
    model = nearkin.fit({"x": x, "y": [f"c{n % 60}" for n in range(600)]}, scale="minmax", k=20)
    ranked = model.predict({"x": x[:100] + 0.001}, positive="c7")
    plain = model.predict({"x": ranked["x"]})
    assert ranked.select(plain.columns).equals(plain)
    assert ranked["probability_c7"].round(9).is_sorted(descending=True)
    assert ranked["probability_c7"][0] >= 1 / 20


@pytest.mark.parametrize(
    ("contents", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "max 100000", "job/cpu.max": "300000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_threads_honour_a_containers_quota(contents, cores, tmp_path, monkeypatch):
    for name, text in (contents | {"own": "0::/job/task"}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text + "\n")
    monkeypatch.setattr(threads, "CGROUPS", tmp_path)
    monkeypatch.setattr(threads, "OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(threads, "_cpu_quota", threads._cpu_quota.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: set(range(8)), raising=False)
    assert threads.usable_threads(None) == cores
