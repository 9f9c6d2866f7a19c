"""Skill and CPU time on tables with text, timestamps and units, on one thread.

    python benchmarks/rich_tables.py DATA_FOLDER [--methods NAME ...] [--tables NAME ...]

The folder and the measure are those of accuracy.py. If it holds a peers.csv with the columns
table and skill, the best skill recorded there is shown too.
"""

import argparse
from pathlib import Path

from accuracy import _warm_up, measure, read_tables  # first, since it limits Polars' threads

# isort: split
import numpy as np
import pandas as pd
from accuracy_methods import Method, fit_nearkin, renamed, with_catboost
from threadpoolctl import threadpool_limits

from nearkin.core.notices import collect_notices
from nearkin.data.dataset import Dataset
from nearkin.tables import read_table


def with_nearkin(
    known: pd.DataFrame, target: pd.Series, new: pd.DataFrame, classes: int
) -> np.ndarray:
    """Below the result table, which has no column for each of very many classes."""
    model = fit_nearkin(known, target, classes).core
    found = model.predict(Dataset.encode(read_table(renamed(new)), model.schema)).estimates
    if not classes:
        return found
    chances = np.zeros((len(new), classes))
    chances[:, list(map(int, model.target.classes))] = found
    return chances


def with_skrub_and_catboost(
    known: pd.DataFrame, target: pd.Series, new: pd.DataFrame, classes: int
) -> np.ndarray:
    from skrub import TableVectorizer

    vectorizer = TableVectorizer()
    return with_catboost(
        vectorizer.fit_transform(known), target, vectorizer.transform(new), classes
    )


METHODS: dict[str, Method] = {"nearkin": with_nearkin, "skrub-catboost": with_skrub_and_catboost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["nearkin"])
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    recorded = arguments.folder / "peers.csv"
    best = pd.read_csv(recorded).groupby("table")["skill"].max() if recorded.exists() else {}
    print(f"{'skill, CPU seconds':20}{'best peer':>10}", *(f"{m:>17}" for m in arguments.methods))
    rows = []
    with threadpool_limits(1), collect_notices(silent=True):
        for name in arguments.methods:
            measure(METHODS[name], _warm_up(4000 if name == "nearkin" else 100))
        for table in read_tables(arguments.folder, arguments.tables):
            results = [measure(METHODS[name], table) for name in arguments.methods]
            rows.append([best.get(table.name, np.nan), *np.ravel(results)])
            _print_row(table.name, np.array(rows[-1]))
    means = np.mean(rows, axis=0)
    means[2::2] = np.exp(np.log(np.array(rows)[:, 2::2]).mean(axis=0))
    _print_row("mean, geometric mean", means)


def _print_row(label: str, row: np.ndarray) -> None:
    cells = "".join(f"{skill:10.4f}{seconds:8.2f}" for skill, seconds in row[1:].reshape(-1, 2))
    print(f"{label:20}{row[0]:10.4f}{cells}", flush=True)


if __name__ == "__main__":
    main()
