"""Time fit plus predict beside scikit-learn's neighbours, and check that the answers agree.

Categories are one-hot and gaps are filled beforehand. A quarter of the rows are predicted.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer

from nearkin.estimators import Classifier, NeighboursTransformer, Regressor

TABLES = {
    "letter": ("letter", Classifier, KNeighborsClassifier),
    "california": ("median_house_value", Regressor, KNeighborsRegressor),
}


def best_time(job, repeats):
    """The shortest of several runs after a first, which may compile, and the job's result."""
    result, times = job(), []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times), result


def forms(numbers):
    standard = (numbers - numbers.mean()) / numbers.std()
    yield "standardised array", np.ascontiguousarray(standard)
    yield "standardised frame", standard
    yield "raw array", np.ascontiguousarray(numbers)
    noise = np.random.default_rng(0).normal(0, 1e-3, numbers.shape)
    yield "raw array, ties broken by noise", np.ascontiguousarray(numbers + noise)


def fit_and_predict(make, known, targets, new, **options):
    return make(**options).fit(known, targets).predict(new)


def graph(make, points, k):
    return make(n_neighbors=k, n_jobs=-1).fit_transform(points)


def show(name, form, ours, theirs, agreement):
    times = f"{ours * 1e3:.1f} | {theirs * 1e3:.0f} | {theirs / ours:.1f}"
    print(f"| {name} | {form} | {times} | {agreement} |", flush=True)


def compare(path, k, repeats):
    target, our_kind, their_kind = TABLES[path.stem]
    table = pd.read_parquet(path)
    targets = table.pop(target).to_numpy()
    numbers = pd.get_dummies(table).astype(float)
    tested = np.random.default_rng(0).permutation(len(table)) % 4 == 0
    for form, X in forms(numbers.fillna(numbers.median())):
        split = X[~tested], targets[~tested], X[tested]
        job = partial(fit_and_predict, partial(our_kind, k), *split, scale="none", vote="equal")
        ours, answers = best_time(job, 3 * repeats)
        job = partial(fit_and_predict, partial(their_kind, k), *split)
        theirs, expected = min(
            (best_time(partial(job, n_jobs=jobs), repeats) for jobs in (None, -1)),
            key=lambda run: run[0],
        )
        peer = their_kind(k).fit(*split[:2])
        distances, _ = peer.kneighbors(split[2], k + 1)
        untied = ~np.isclose(distances[:, -2], distances[:, -1], rtol=1e-6)
        if their_kind is KNeighborsClassifier:
            chances = np.sort(peer.predict_proba(split[2]))
            untied &= chances[:, -1] > chances[:, -2]
            same = answers == expected
        else:
            same = np.isclose(answers, expected, rtol=1e-12)
        show(path.stem, form, ours, theirs, f"{same[untied].sum():,} of {untied.sum():,}")
        if form == "standardised array":
            ours, found = best_time(partial(graph, NeighboursTransformer, X, k), repeats)
            theirs, expected = best_time(partial(graph, KNeighborsTransformer, X, k), 1)
            same = np.isclose(found.data, expected.data, atol=1e-6).reshape(len(X), -1).all(axis=1)
            show(path.stem, "graph of all rows", ours, theirs, f"{same.sum():,} of {len(X):,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with letter.parquet, california.parquet")
    parser.add_argument("-k", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print("| table | input | nearkin, ms | scikit-learn, ms | ratio | rows that agree |")
    print("| --- | --- | ---: | ---: | ---: | --- |")
    for name in TABLES:
        compare(given.data / f"{name}.parquet", given.k, given.repeats)


if __name__ == "__main__":
    main()
