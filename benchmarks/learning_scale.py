"""Time and peak memory of a default fit of 20 mixed columns, at 100,000 rows and at a million.

python benchmarks/learning_scale.py
"""

import multiprocessing
import resource
import secrets
import tempfile
import time
from pathlib import Path

from jobs_tables import make_table

import nearkin
from nearkin.core.notices import collect_notices


def write(path: Path, rows: int, seed: int) -> None:
    make_table("mixed", rows, seed).write_csv(path)


def fit(path: Path) -> tuple[float, float]:
    """Seconds, reading included, and the process's peak in megabytes as Linux counts it."""
    start = time.perf_counter()
    with collect_notices(silent=True):
        nearkin.fit(path, target="bought")
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    seed, times = secrets.randbelow(10**6), []
    # A fresh process for each step, so that a peak is that step's own.
    processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with processes, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "known.csv"
        for rows in (100_000, 100_000, 1_000_000):  # the first run may have to compile
            processes.apply(write, (path, rows, seed))
            seconds, megabytes = processes.apply(fit, (path,))
            times.append(seconds)
            print(f"{rows:>9,} rows: {seconds:5.1f} s, {megabytes:5.0f} MB")
    print(f"Ten times the rows take {times[2] / times[1]:.1f} times as long (seed {seed}).")


if __name__ == "__main__":
    main()
