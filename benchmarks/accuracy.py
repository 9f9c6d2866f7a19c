"""Skill, CPU time and calibration of nearkin's defaults beside other methods, on one thread.

    python benchmarks/accuracy.py DATA_FOLDER [--methods NAME ...] [--tables NAME ...]
    python benchmarks/accuracy.py DATA_FOLDER --calibration
    python benchmarks/accuracy.py ARENA_FOLDER --arena [--methods NAME ...]

DATA_FOLDER holds NAME.parquet files and a manifest.csv with the columns name, target and task.
Rows are dealt into four parts. A table of 5,000 rows or more is tested on the first part, and a
smaller one on each in turn.

ARENA_FOLDER is the same, but each table marks its tested rows in a column `test`, and published.csv
(table, method, error) has TabArena's results on that split.
"""

import argparse
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"  # read when Polars is imported

import numpy as np
import pandas as pd
from accuracy_methods import METHODS, Method, fit_nearkin, renamed
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

from nearkin.core.notices import collect_notices

PARTS = 4
LONG_TABLE = 5000
CALIBRATED_FROM = 4000
LEAST_RATIO = 0.7  # of errors, so that no one table decides the mean


@dataclass(frozen=True)
class Table:
    name: str
    columns: pd.DataFrame
    target: pd.Series  # class indices, or numbers
    classes: int

    def splits(self, parts: int) -> Iterator[tuple[pd.DataFrame, pd.Series, pd.DataFrame]]:
        part = np.random.default_rng(0).permutation(len(self.target)) % PARTS
        for tested in range(parts):
            known = part != tested
            yield self.columns[known], self.target[known], self.columns[~known]


def read_tables(folder: Path, names: list[str] | None) -> Iterator[Table]:
    for entry in pd.read_csv(folder / "manifest.csv").to_dict("records"):
        if names and entry["name"] not in names:
            continue
        columns = pd.read_parquet(folder / f"{entry['name']}.parquet")
        target, classes = columns.pop(entry["target"]), 0
        if entry["task"] == "category":
            codes, levels = pd.factorize(target, sort=True)
            target, classes = pd.Series(codes), len(levels)
        yield Table(entry["name"], columns, target, classes)


def measure(method: Method, table: Table) -> tuple[float, float]:
    """The skill, and the CPU seconds of one fit and prediction."""
    parts = 1 if len(table.target) >= LONG_TABLE else PARTS
    predicted, tested, start = [], [], time.process_time()
    for known, target, new in table.splits(parts):
        predicted.append(method(known, target, new, table.classes))
        tested.append(table.target[new.index])
    seconds = (time.process_time() - start) / parts
    truth = np.concatenate(tested)
    truth = np.eye(table.classes)[truth] if table.classes else truth
    error = ((np.concatenate(predicted) - truth) ** 2).sum()
    return 1 - error / ((truth - truth.mean(axis=0)) ** 2).sum(), seconds


def calibration(table: Table) -> str:
    """Over all four parts: the error of the predicted class's probability, or the coverage."""
    results = [
        fit_nearkin(known, target, table.classes).predict(renamed(new)).set_axis(new.index)
        for known, target, new in table.splits(PARTS)
    ]
    result = pd.concat(results).sort_index()
    if not table.classes:
        inside = table.target.between(result["low"], result["high"])
        return f"90% intervals cover {inside.mean():.1%}"
    claimed = result["probability"].to_numpy()
    surplus = claimed - (result["prediction"] == table.target).to_numpy()
    bins = np.array_split(surplus[np.argsort(claimed, kind="stable")], 10)
    return f"calibration error {sum(abs(each.sum()) for each in bins) / len(surplus):.3f}"


def compare(tables: list[Table], names: list[str]) -> None:
    _start(names, "skill, CPU seconds")
    results = np.empty((len(tables), len(names), 2))
    for table, row in zip(tables, results, strict=True):
        row[:] = [measure(METHODS[name], table) for name in names]
        _print_row(table.name, row)
    means = [results[..., 0].mean(axis=0), np.exp(np.log(results[..., 1]).mean(axis=0))]
    _print_row("mean, geometric mean", np.column_stack(means))


def arena_error(estimates: np.ndarray, truth: pd.Series, classes: int) -> float:
    """TabArena's measures: RMSE for a number, 1 − AUC for two classes, and log loss for more."""
    if not classes:
        return root_mean_squared_error(truth, estimates)
    if classes == 2:
        return 1 - roc_auc_score(truth, estimates[:, 1])
    return log_loss(truth, estimates, labels=range(classes))


def compare_on_arena(tables: list[Table], names: list[str], folder: Path) -> None:
    published = pd.read_csv(folder / "published.csv").set_index(["method", "table"])["error"]
    _start(names, "error ratio, CPU s")
    results = np.empty((len(tables), len(names), 2))
    for table, row in zip(tables, results, strict=True):
        columns, is_tested = table.columns.drop(columns="test"), table.columns["test"].astype(bool)
        texts = columns.select_dtypes(exclude="number")  # the benchmark declares these categories
        columns = columns.astype(dict.fromkeys(texts, "category"))
        known, target, new = columns[~is_tested], table.target[~is_tested], columns[is_tested]
        for name, result in zip(names, row, strict=True):
            start = time.process_time()
            estimates = METHODS[name](known, target, new, table.classes)
            seconds = time.process_time() - start
            error = arena_error(estimates, table.target[is_tested], table.classes)
            result[:] = max(error / published["CatBoost default", table.name], LEAST_RATIO), seconds
        _print_row(table.name[:20], row)
    _print_row("geometric mean", np.exp(np.log(results).mean(axis=0)))
    _print_row("worst", results.max(axis=0))


def _start(names: list[str], title: str) -> None:
    # Imports and the loading of compiled code happen once in a process, so they are left out.
    for name in names:
        measure(METHODS[name], _warm_up(4000 if name == "nearkin" else 100))
    print(f"{title:20}" + "".join(f"{name:>18}" for name in names))


def _warm_up(rows: int) -> Table:
    columns = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 30))).add_prefix("x")
    return Table("warm-up", columns, columns["x0"] * columns["x1"], 0)


def _print_row(label: str, results: np.ndarray) -> None:
    cells = "".join(f"{skill:10.4f}{seconds:8.2f}" for skill, seconds in results)
    print(f"{label:20}{cells}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    usual = [name for name in METHODS if name != "knn-searched"]  # it outlasts all the others
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=usual)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--calibration", action="store_true")
    parser.add_argument("--arena", action="store_true")
    arguments = parser.parse_args()
    tables = list(read_tables(arguments.folder, arguments.tables))
    with threadpool_limits(1), collect_notices(silent=True):
        if arguments.arena:
            compare_on_arena(tables, arguments.methods, arguments.folder)
            return
        if not arguments.calibration:
            compare(tables, arguments.methods)
            return
        for table in tables:
            if len(table.target) >= CALIBRATED_FROM:
                print(f"{table.name:20}{calibration(table)}", flush=True)


if __name__ == "__main__":
    main()
