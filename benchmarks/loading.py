"""Time loading a default model and predicting one row, beside fitting it from a CSV file."""

import argparse
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from jobs_tables import SHAPES, write_pair

import nearkin
from nearkin.core.notices import collect_notices


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def command(line):
    arguments = [sys.executable, "-m", "nearkin", *line.split()]
    return seconds(lambda: subprocess.run(arguments, check=True, capture_output=True))


def compare(shape):
    fit_command = command("fit known.csv -o model.nearkin")
    load_command = min(command("predict model.nearkin new.csv") for _ in range(3))
    fit = seconds(lambda: nearkin.fit("known.csv"))
    load = min(seconds(lambda: nearkin.load("model.nearkin").predict("new.csv")) for _ in range(3))
    print(
        f"| {shape} | {Path('model.nearkin').stat().st_size / 1e6:.0f} "
        f"| {fit:.1f} | {load:.2f} | {load / fit:.0%} "
        f"| {fit_command:.1f} | {load_command:.2f} | {load_command / fit_command:.0%} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES)[:3])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    given = parser.parse_args()
    print(f"Seed {given.seed}")
    print("| table | file, MB | fit, s | load, s | share | as commands: fit, s | load, s | share |")
    print("| --- |" + " ---: |" * 7)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), collect_notices(silent=True):
        write_pair(Path(), "mixed", 20_000, 1, given.seed, "csv")
        nearkin.fit("known.csv")  # compiles, if need be
        for shape in given.shapes:
            write_pair(Path(), shape, given.rows, 1, given.seed, "csv")
            compare(shape)


if __name__ == "__main__":
    main()
