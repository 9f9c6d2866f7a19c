"""The jobs with no target, each beside its peer, on one thread; and two on a million rows.

    python benchmarks/no_target.py DATA_FOLDER [--parts PART ...] [--no-peers]
    python benchmarks/no_target.py DATA_FOLDER --parts million [--rows N]

DATA_FOLDER holds NAME.parquet files and a manifest.csv with the columns name, target and positive.
Its folder outliers/ has tables with a column `outlier`. Its folder duplicates/ has tables with a
column `entity`, and a column `side` where two lists are to be linked.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from jobs_costs import HERE, command, compare, heading, measure, run_apart
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import nearkin
from nearkin.core.notices import collect_notices

TEXT_COLUMNS = ("given_name", "surname", "name", "title", "authors")
GAPPED = [
    "adult",
    "california",
    "concrete",
    "german_credit",
    "home_owner",
    "medical_cost",
    "penguins",
    "telco",
]
MOST_PROSPECTS, MOST_GAPPED = 12_000, 4000
PATIENCE = 6  # a script is stopped when it has taken this many times as long as nearkin


def report(title, cases, options):
    """A case is a name and two functions that each give a score: nearkin's, and the peer's."""
    print(f"\n## {title}\n\n| table | nearkin | CPU s | peer | CPU s |\n" + "| --- " * 5 + "|")
    lines = []
    for name, *methods in cases:
        if options.tables and name not in options.tables:
            continue
        lines.append([])
        for method in methods[: 1 if options.no_peers else 2]:
            start = time.process_time()
            with threadpool_limits(1), collect_notices(silent=True):
                lines[-1] += [method(), time.process_time() - start]
        print(f"| {name} |", *(f"{figure:.3f} |" for figure in lines[-1]), flush=True)
    print("| mean |", *(f"{figure:.3f} |" for figure in np.mean(lines, axis=0)))


def read(path, most=None):
    table = pd.read_parquet(path)
    if most and len(table) > most:
        table = table.sample(most, random_state=0)
    return table.reset_index(drop=True)


def for_boosting(table):
    words = table.columns.difference(table.select_dtypes("number").columns)
    return table.astype(dict.fromkeys(words, "category"))


def unusual(path):
    table = read(path)
    truths = table.pop("outlier")

    def ours():
        return roc_auc_score(truths, nearkin.unusual(table, threads=1)["score"].sort_index())

    def forest():
        return roc_auc_score(
            truths, -IsolationForest(random_state=0).fit(table).score_samples(table)
        )

    return path.stem, ours, forest


def twins(path):
    """Two lists are linked in both directions."""
    table = read(path)
    entities = table.pop("entity").to_numpy()
    first = table.pop("side") == "a" if "side" in table else None
    sides = [table.index] * 2 if first is None else [table.index[first], table.index[~first]]
    ways = [sides] if first is None else [sides, sides[::-1]]
    kinds = {name: "text" for name in TEXT_COLUMNS if name in table}

    def share(nearest_of):
        found = np.empty(len(table), int)
        for known, asked in ways:
            found[asked] = known[nearest_of(known, asked)]
        has_twin = pd.Series(entities).duplicated(keep=False).to_numpy()
        return np.mean((entities[found] == entities)[has_twin])

    def ours(known, asked):
        new = None if first is None else table.loc[asked]
        return nearkin.similar(table.loc[known], new, show=1, kind=kinds, threads=1).similar_row - 1

    def triples(known, asked):
        texts = table.astype(object).fillna("").astype(str).agg(" ".join, axis=1)
        points = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(texts)
        alike = (points[asked] @ points[known].T).toarray()
        return (alike - (asked.to_numpy()[:, None] == known.to_numpy())).argmax(axis=1)

    return path.stem, lambda: share(ours), lambda: share(triples)


def lookalikes(path, target, positive):
    """Half of the positive rows are the customers, and the other half hide among the prospects."""
    table = read(path, MOST_PROSPECTS)
    truths = table.pop(target).astype(str) == positive
    known = table.index.isin(
        table.index[truths][np.random.default_rng(0).random(truths.sum()) < 0.5]
    )

    def ours():
        found = nearkin.lookalikes(table[known], table[~known], threads=1)
        return roc_auc_score(truths[~known], found["likeness"].fillna(0).sort_index())

    def boosting():
        columns = for_boosting(table)
        model = HistGradientBoostingClassifier(random_state=0).fit(columns, known)
        return roc_auc_score(truths[~known], model.predict_proba(columns[~known])[:, 1])

    return path.stem, ours, boosting


def fill(path, fewest_values):
    """A column of numbers with fewer values is scored as a category."""
    table = read(path, MOST_GAPPED)
    removed = (np.random.default_rng(0).random(table.shape) < 0.1) & table.notna()
    gapped, numbers = table.mask(removed), table.select_dtypes("number").columns
    numbers = [name for name in numbers if table[name].nunique() >= fewest_values]

    def skill(filled):
        skills = []
        for name, truths in table.items():
            gaps = removed[name]
            truths, guesses = truths[gaps].to_numpy(), filled[name][gaps].to_numpy()
            if name in numbers:
                errors = [
                    np.mean((truths - guess) ** 2) for guess in (guesses, gapped[name].mean())
                ]
            else:
                errors = [np.mean(truths != guess) for guess in (guesses, gapped[name].mode()[0])]
            skills += [1 - errors[0] / errors[1]] if errors[1] else []
        return np.mean(skills)

    def boosting():
        columns, filled = for_boosting(gapped), gapped.copy()
        for name in table:
            gaps, others = gapped[name].isna(), columns.drop(columns=name)
            learner = (
                HistGradientBoostingRegressor if name in numbers else HistGradientBoostingClassifier
            )
            model = learner(random_state=0).fit(others[~gaps], gapped[name][~gaps])
            filled.loc[gaps, name] = model.predict(others[gaps])
        return skill(filled)

    return path.stem, lambda: skill(nearkin.fill(gapped, threads=1)), boosting


def million(options):
    """Whole jobs in fresh processes, on all cores."""
    heading(f"{options.rows:,} rows of six numbers and four categories")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for rows in (30_000, options.rows):  # the first compiles the kernels
            run_apart("write_long_table", rows)
            jobs = ("similar", "unusual", "unusual --top 100")
            costs = {job: measure(command(f"{job} table.csv -o out.csv"), 900) for job in jobs}
        for job, script in zip(
            [*jobs[:2], *jobs[1:]], ("neighbours", "local", "forest", "forest"), strict=True
        ):
            arguments = [str(HERE / "no_target_peer.py"), script]
            limit = PATIENCE * costs[job].seconds
            compare(
                f"{job}, {script}",
                costs[job],
                None if options.no_peers else measure(arguments, limit),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parts = ["unusual", "similar", "lookalikes", "fill"]
    parser.add_argument("--parts", nargs="+", choices=[*parts, "million"], default=parts)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--yes-no", action="store_true", help="score 0 and 1 as classes in fill")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    folder = options.folder
    two_classes = pd.read_csv(folder / "manifest.csv").dropna(subset="positive").itertuples()
    measures = {
        "unusual": (
            "AUC, beside an isolation forest",
            map(unusual, sorted(folder.glob("outliers/*.parquet"))),
        ),
        "similar": (
            "the share whose nearest row is a twin, beside TF-IDF of letter triples",
            map(twins, sorted(folder.glob("duplicates/*.parquet"))),
        ),
        "lookalikes": (
            "AUC, beside boosting",
            (lookalikes(folder / f"{t.name}.parquet", t.target, t.positive) for t in two_classes),
        ),
        "fill": (
            "skill, beside boosting column by column",
            (fill(folder / f"{name}.parquet", 3 if options.yes_no else 0) for name in GAPPED),
        ),
    }
    for part in options.parts:
        if part == "million":
            million(options)
        else:
            report(f"{part}: {measures[part][0]}", measures[part][1], options)


if __name__ == "__main__":
    main()
