"""Rows to predict in parts, on one machine and on a cluster on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import psutil
import pytest
from commands import refusal, run, run_json
from distributed import Client
from samples import customers, prospects

import nearkin
from nearkin.cluster import connect

RANKED = ("--positive", "Yes", "--top", 50)


@pytest.fixture
def parts():
    nearkin.fit(customers(400), "bought").save("model.nearkin")
    rows = prospects(1200)
    rows.write_csv("whole.csv")
    Path("parts").mkdir()
    for number, part in enumerate(rows.iter_slices(100)):
        if number % 3 == 1:
            part.select(part.columns[::-1]).rename(str.upper).write_csv(f"parts/{number}.csv")
        elif number % 3 == 2:
            part.write_parquet(f"parts/{number}.parquet")
        else:
            part.write_csv(f"parts/{number}.csv")


def spoil_a_part():
    table = pl.read_csv("parts/9.csv", infer_schema=False)
    table.with_columns(table["age"].scatter(41, "4O")).write_csv("parts/9.csv")


@pytest.mark.parametrize("options", [(), RANKED])
def test_parts_give_what_the_whole_file_gives(parts, options):
    whole = run("predict", "model.nearkin", "whole.csv", *options).stdout
    assert run("predict", "model.nearkin", "parts", *options).stdout == whole
    assert run("predict", "model.nearkin", "parts/*", *options).stdout == whole


def test_json_says_which_part_a_row_is_from(parts):
    for row in run_json("predict", "model.nearkin", "parts", *RANKED):
        assert int(row["id"][-6:]) == 100 * int(Path(row["file"]).stem) + row["row"] - 1


def test_a_bad_part_is_named_and_nothing_is_printed(parts):
    spoil_a_part()
    assert "9.csv, line 43" in refusal("predict", "model.nearkin", "parts")


def test_a_part_with_other_columns_is_refused(parts):
    prospects(3).with_columns(phone=pl.lit("x")).write_csv("parts/99.csv")
    message = refusal("predict", "model.nearkin", "parts")
    assert "99.csv" in message
    assert '"phone"' in message


def test_a_part_is_never_written_over(parts):
    assert "one of the inputs" in refusal("predict", "model.nearkin", "parts", "-o", "parts/3.csv")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def cluster():
    """A scheduler and two workers, each a process of its own: the address, and a client."""
    address = free_address()
    dask = [sys.executable, "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    commands = [[*dask, "scheduler", "--host", address, *quiet], *[[*worker, *quiet]] * 2]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_one_machines_output_even_if_a_worker_dies(parts, cluster):
    address, client = cluster
    job = ["predict", "model.nearkin", "parts"]
    assert run(*job, *RANKED, "--scheduler", address).stdout == run(*job, *RANKED).stdout

    # A stopped worker is sure to hold unfinished parts when it is killed.
    victim, pid = next(iter(client.run(os.getpid).items()))
    os.kill(pid, signal.SIGSTOP)
    command = [sys.executable, "-m", "nearkin", *job, "--scheduler", address, "-o", "out.csv"]
    with subprocess.Popen(command) as process:
        while not client.processing().get(victim) and process.poll() is None:
            time.sleep(0.02)
        assert process.poll() is None
        os.kill(pid, signal.SIGKILL)
    assert Path("out.csv").read_text() == run(*job).stdout

    spoil_a_part()
    before = sorted(os.listdir())
    assert "9.csv, line 43" in refusal(*job, "--scheduler", address, "-o", "spoilt.csv")
    assert sorted(os.listdir()) == before


def test_a_machine_with_another_release_is_named_before_the_work(parts, cluster, monkeypatch):
    monkeypatch.setattr("nearkin.cluster.__version__", "9.9")
    said = refusal("predict", "model.nearkin", "parts", "--scheduler", cluster[0])
    assert f"The scheduler has nearkin {nearkin.__version__}. Install nearkin 9.9" in said


def test_a_local_cluster_takes_a_table_too(parts):
    customers(400).write_csv("known.csv")
    job = ["predict", "known.csv", "parts", "--threads", 2]
    assert run(*job, "--scheduler", "local").stdout == run(*job).stdout


def test_a_local_cluster_listens_on_loopback_alone():
    with connect("local", threads=1):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        ends = [end for process in processes for end in process.net_connections()]
    assert {end.laddr.ip for end in ends} == {"127.0.0.1"}
    assert 8787 not in {end.laddr.port for end in ends}


def test_an_unreachable_scheduler_is_refused(parts, monkeypatch):
    monkeypatch.setattr("nearkin.cluster.SECONDS_TO_CONNECT", 0.3)
    address = f"tcp://{free_address()}"
    assert address in refusal("predict", "model.nearkin", "parts", "--scheduler", address)
