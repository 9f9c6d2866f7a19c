import errno
import os
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal
from store.sample_models import OPTIONS, customers, fit

import nearkin
from nearkin.core.notices import Notice
from nearkin.store.container import is_model, read_container, write_container
from nearkin.store.series import StoredSeries


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.nearkin"


@pytest.mark.parametrize("name", OPTIONS)
def test_a_loaded_model_is_the_fitted_one(name, path, monkeypatch):
    model, rows = fit(name), customers(25, seed=2)
    model.save(path)
    monkeypatch.setattr("nearkin.learn.fitting.fit_arranged", None)
    loaded = nearkin.load(path)
    assert_frame_equal(loaded.predict(rows), model.predict(rows), check_exact=True)
    assert str(loaded.explain(rows)) == str(model.explain(rows))
    assert_frame_equal(loaded.inspect(), model.inspect())
    before = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == before


def test_one_row_needs_no_compiler_and_gets_the_answer_it_gets_among_many(path):
    model, rows = fit("learned-trees"), customers(2000, seed=2)
    model.save(path)
    rows[:1].write_parquet(path.with_name("row.parquet"))
    code = (
        "import nearkin, sys\n"
        "print(nearkin.load(sys.argv[1]).predict(sys.argv[2])['distance'].item())\n"
        "print('numba' in sys.modules)"
    )
    command = [sys.executable, "-c", code, path, path.with_name("row.parquet")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == [str(model.predict(rows)["distance"][0]), "False"]


@pytest.mark.parametrize(
    "classes",
    [
        pl.Series([True, False]),
        pl.Series([-3, 100], dtype=pl.Int8),
        pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        pl.Series([0.1, 1 / 3]),
        pl.Series([0.1, 1 / 3], dtype=pl.Float32),
        pl.Series(["007", 'a\n"é\0']),
        pl.Series(["b", "a"], dtype=pl.Categorical),
        pl.Series(["b", "a"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series([Decimal("1.50"), Decimal("-2.25")]),
        pl.Series([date(1969, 1, 2), date(2030, 3, 4)]),
        pl.Series([datetime(2020, 1, 2, 3), datetime(2021, 1, 1)]).dt.replace_time_zone("CET"),
        pl.Series([time(1, 2), time(23, 0)]),
        pl.Series([timedelta(1), timedelta(seconds=-5)]),
    ],
    ids=lambda classes: str(classes.dtype.base_type()),
)
def test_classes_keep_their_type(classes, path):
    assert_series_equal(StoredSeries.of(classes).series(), classes, check_exact=True)
    table = pl.DataFrame({"x": [0.5, 7.25], "y": classes})
    model = nearkin.fit(table, "y", task="category")
    model.save(path)
    assert_frame_equal(nearkin.load(path).predict(table), model.predict(table))


def test_nothing_is_kept_of_other_columns_rows_or_this_machine(tmp_path, path):
    source = tmp_path / "private folder" / "customers.csv"
    source.parent.mkdir()
    table = customers().with_columns(
        same=pl.lit("secret constant"),
        pin=pl.int_range(pl.len()) * 7 + 424200,
        hushed=pl.Series(["secret a", "Secret A", "secret b"] * 20),
        essay=pl.format("a secret of some length, told once and numbered {}", pl.int_range(60)),
        plan=pl.when(pl.col("customer") != "C0007").then("plan"),
    )
    table.write_csv(source)
    options = {"id": "customer", "ignore": ["remark", "pin"], "weight": {"hushed": 0}}
    nearkin.fit(source, "plan", threads=1, **options).save(path)
    saved = path.read_bytes()
    assert b"C0006" in saved
    for private in "secret", "4242", "C0007", "private folder", tmp_path.name, "threads":
        assert private.lower().encode() not in saved.lower()
    assert np.float64(424207).tobytes() not in saved


def test_only_notes_about_stored_columns_are_kept(path):
    kept = [Notice("a", "About age.", columns=("age",)), Notice("b", "About nothing.")]
    others = [
        Notice("c", 'Left out "remark", which is always secret.', columns=("remark",)),
        Notice("d", '"age" repeats "remark": "secret 3".', columns=("age", "remark")),
        Notice("e", 'In layoffs.xlsx, "age" has gaps.', "layoffs.xlsx", ("age",)),
    ]
    replace(fit("plain"), notices=(*others, *kept)).save(path)
    assert list(nearkin.load(path).notices) == kept


def test_arrays_are_little_endian_whatever_they_were(path):
    numbers = np.arange(6.0).reshape(2, 3)
    arrays = [numbers.astype(">f8"), numbers.T, numbers[:, ::2], numbers[:0]]
    with path.open("wb") as file:
        write_container(file, None, arrays)
    assert numbers.astype("<f8").tobytes() * 2 in path.read_bytes()
    with path.open("rb") as file:
        assert [array.tolist() for array in read_container(file)[2]] == [a.tolist() for a in arrays]


def test_a_model_is_known_by_its_name_or_its_first_bytes(tmp_path):
    fit("plain").save(tmp_path / "model.bin")
    customers().write_csv(tmp_path / "table.csv")
    assert is_model(tmp_path / "model.bin")
    assert is_model(str(tmp_path / "absent.NEARKIN"))
    assert not any(map(is_model, [tmp_path / "table.csv", tmp_path / "no", tmp_path, customers()]))


def save_in_a_process(source, path, trouble):
    code = f"import nearkin, sys\nm = nearkin.load(sys.argv[1])\n{trouble}\nm.save(sys.argv[2])"
    return subprocess.run(
        [sys.executable, "-c", code, source, path], capture_output=True, text=True
    )


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("killed", [True, False])
def test_a_write_that_stops_part_way_leaves_the_old_file(killed, tmp_path, path):
    fit("plain").save(path)
    fit("ranked").save(tmp_path / "other.nearkin")
    old = path.read_bytes()
    # At the limit the system kills the process, or if that is ignored, fails the write.
    trouble = (
        "import resource, signal\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if killed else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    )
    ran = save_in_a_process(tmp_path / "other.nearkin", path, trouble)
    assert path.read_bytes() == old
    drafts = [draft.stat().st_size for draft in tmp_path.glob(".*.part")]
    if killed:
        assert (ran.returncode, drafts) == (-signal.SIGXFSZ, [3000])
    else:
        assert "OSError" in ran.stderr
        assert drafts == []


def test_a_full_disk_is_refused_and_leaves_the_old_file(tmp_path, path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        fit("plain").save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
