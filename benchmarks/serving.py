"""Time predictions from a fitted default model beside CatBoost's, on one thread.

    python benchmarks/serving.py DATA_FOLDER [--tables NAME ...]

DATA_FOLDER is as for accuracy.py. Models are fitted on three quarters of a table. The rest are
predicted one at a time, and then drawn with replacement to make a long list. Each method is given
one row in the form that suits it best: a dict, a list and a frame.
"""

import argparse
import time
from pathlib import Path

from accuracy import read_tables  # first, since it limits Polars to one thread

# isort: split
import numpy as np
from accuracy_methods import fit_catboost, fit_nearkin, for_catboost, pipeline, renamed
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from threadpoolctl import threadpool_limits

from nearkin.core.notices import collect_notices

SINGLE_ROWS, LONG_LIST, ROUNDS = 200, 50_000, 3


def seconds(predict, inputs):
    """The median over the inputs, in the best round."""
    times = np.empty((ROUNDS, len(inputs)))
    for place in np.ndindex(times.shape):
        start = time.perf_counter()
        predict(inputs[place[1]])
        times[place] = time.perf_counter() - start
    return np.median(times, axis=1).min()


def compare(table):
    known, target, new = next(table.splits(1))
    ours = fit_nearkin(known, target, table.classes)
    boosted = fit_catboost(known, target, table.classes)
    neighbours = pipeline((KNeighborsClassifier if table.classes else KNeighborsRegressor)())
    neighbours.fit(known, target)

    def by_catboost(rows):
        return (boosted.predict_proba if table.classes else boosted.predict)(rows, thread_count=1)

    few, many = new.head(SINGLE_ROWS), new.sample(LONG_LIST, replace=True, random_state=0)
    one = seconds(ours.predict_one, renamed(few).to_dict("records"))
    one_boosted = seconds(by_catboost, for_catboost(few).to_numpy(object).tolist())
    one_pipeline = seconds(neighbours.predict, [few.iloc[[row]] for row in range(20)])
    long, long_boosted = (
        seconds(ours.predict, [renamed(many)]),
        seconds(by_catboost, [for_catboost(many)]),
    )
    ratios = one / one_boosted, one / one_pipeline, long / long_boosted
    print(
        f"| {table.name} | {ours.core.vote.k} | {one * 1e6:.0f} | {ratios[0]:.1f} "
        f"| {ratios[1]:.2f} | {long:.2f} | {ratios[2]:.1f} |",
        flush=True,
    )
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+")
    given = parser.parse_args()
    print("| table | k | one row, µs | ÷ CatBoost | ÷ pipeline | long list, s | ÷ CatBoost |")
    print("| --- |" + " --: |" * 6)
    with threadpool_limits(1), collect_notices(silent=True):
        ratios = [compare(table) for table in read_tables(given.folder, given.tables)]
    means = np.exp(np.log(ratios).mean(axis=0))
    print(f"| geometric mean | | | {means[0]:.1f} | {means[1]:.2f} | | {means[2]:.1f} |")


if __name__ == "__main__":
    main()
