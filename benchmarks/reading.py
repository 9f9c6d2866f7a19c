"""Time reading and understanding a CSV file against pandas.read_csv, which only reads it.

python benchmarks/reading.py [SHAPE ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from nearkin.core.notices import collect_notices
from nearkin.core.options import checked
from nearkin.core.reading import AS_DETECTED
from nearkin.core.settings import Settings
from nearkin.data.target_column import read_known
from nearkin.tables import read_table

REPEATS = 5  # the best of these is taken, to leave out pauses of the machine


def mixed(rows, random):
    """An identifier, 10 number columns (2 with gaps), a date, 7 categories and a target."""

    def choice(levels):
        return pl.Series(levels).gather(random.integers(0, len(levels), rows))

    def with_gaps(values):
        return pl.Series(np.where(random.random(rows) < 0.05, np.nan, values), nan_to_null=True)

    columns = {"customer": "C" + pl.Series(random.permutation(rows)).cast(pl.String).str.zfill(8)}
    columns |= {f"count{n}": random.integers(0, 10 ** (n + 2), rows) for n in range(4)}
    columns |= {f"size{n}": random.lognormal(3, 1, rows).round(n + 1) for n in range(4)}
    columns |= {f"score{n}": with_gaps(random.normal(size=rows).round(4)) for n in range(2)}
    columns["joined"] = pl.Series(random.integers(15_000, 20_000, rows)).cast(pl.Date)
    for levels in 3, 5, 12, 50, 1000:
        columns[f"group{levels}"] = choice([f"group {n}" for n in range(levels)])
    columns |= {name: choice(["Yes", "No"]) for name in ("member", "married", "bought")}
    return pl.DataFrame(columns)


def messy(rows, random):
    """As `mixed`, with spellings that pandas leaves as text."""
    table = mixed(rows, random)
    return table.with_columns(
        size1=pl.Series([f"${size * 100:,.2f}" for size in table["size1"]]),
        size0=pl.col("size0").cast(pl.String) + "%",
        score0=pl.col("score0").cast(pl.String).fill_null("?"),
        joined=pl.col("joined").dt.strftime("%d/%m/%Y"),
    )


def wide(rows, random):
    return pl.DataFrame(random.normal(size=(rows, 5000)).round(4))


def tiny(rows, random):
    return messy(rows, random).select("count0", "size1", "bought")


SHAPES = {
    "mixed": (mixed, 1_000_000),
    "messy": (messy, 1_000_000),
    "medium": (mixed, 20_000),
    "wide": (wide, 300),
    "tiny": (tiny, 11),
}


def seconds(job, path):
    start = time.perf_counter()
    job(path)
    return time.perf_counter() - start


def read_and_understand(path):
    # With a fixed scale no features are derived for learning, which is no part of reading.
    settings = checked(Settings, {"scale": "minmax"})
    with collect_notices(silent=True):
        read_known(read_table(path), settings, AS_DETECTED)


def pandas_without_arrow(path):
    with pd.option_context("mode.string_storage", "python"):
        pd.read_csv(path)


def main(names):
    print(f"pandas {pd.__version__}, Polars {pl.__version__}, best of {REPEATS}\n")
    print("| table | rows | columns | nearkin | pandas | pandas without PyArrow |")
    print("|---|--:|--:|--:|--:|--:|")
    jobs = read_and_understand, pd.read_csv, pandas_without_arrow
    for name in names:
        make, rows = SHAPES[name]
        table = make(rows, np.random.default_rng(0))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            table.write_csv(path)
            times = [[seconds(job, path) for job in jobs] for _ in range(REPEATS)]
        ours, *peers = np.min(times, axis=0)
        theirs = " | ".join(f"{peer * 1000:,.1f} ms ({peer / ours:.2f}×)" for peer in peers)
        print(f"| {name} | {rows:,} | {table.width:,} | {ours * 1000:,.1f} ms | {theirs} |")


if __name__ == "__main__":
    main(sys.argv[1:] or SHAPES)
