"""Time queries under a rule beside queries without, and `Index.within` beside other libraries.

    python benchmarks/search_restricted.py [--only PART] [--threads N] [--columns N ...]

`rules` times `Index.query`, and `options` times `Model.predict` with `same`, `before` and `within`.
Every time covers building the search and asking it. With one thread, the default, it is processor
time.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import napf
import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from search_shapes import table, uniform
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import nearkin
from nearkin.core.notices import collect_notices
from nearkin.search import Ball, Index, Rule
from nearkin.search.compiled import Searcher

POINTS, QUERIES = 200_000, 20_000
SHARES = 0.5, 0.05, 0.001
REPEAT_SECONDS = 1.0
RULE_SHAPES = [(table, 2, 10), (table, 4, 100), (table, 8, 10), (table, 16, 10), (uniform, 60, 10)]
# The data, its points, queries and columns, and about how many points the usual query finds.
RADIUS_SHAPES = [
    (uniform, 200_000, 50_000, 2, 10),
    (uniform, 200_000, 5000, 3, 500),
    (table, 200_000, 10_000, 4, 50),
    (table, 100_000, 3000, 8, 20),
    (table, 50_000, 2000, 16, 50),
    (uniform, 50_000, 2000, 40, 10),
]


def seconds_of(job: Callable[[], object], threads: int) -> float:
    """The best of up to three runs, or the only one if it is long."""
    clock, times = time.process_time if threads == 1 else time.perf_counter, []
    while len(times) < 3 and sum(times) < REPEAT_SECONDS:
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def rules(rng: np.random.Generator, share: float) -> Iterator[tuple[np.ndarray, Rule]]:
    """Same, before, within, a place, and all of them, each keeping about `share` of the points."""
    codes, days = rng.random((2, POINTS + QUERIES, 1))
    places = rng.normal(size=(POINTS + QUERIES, 3))
    places /= np.linalg.norm(places, axis=1, keepdims=True)
    own = np.s_[POINTS:]
    towns = np.floor(codes / share)
    yield towns[:POINTS], Rule(towns[own], towns[own])
    yield days[:POINTS], Rule(high=days[own] * 2 * share)
    yield days[:POINTS], Rule(days[own] - share / 2, days[own] + share / 2)
    yield places[:POINTS], Rule(balls=[Ball(0, places[own], 2 * share**0.5)])
    third = share ** (1 / 3)
    towns, free = np.floor(codes / third), np.full((QUERIES, 3), np.inf)
    low, high = np.c_[-free, towns[own], days[own] - third], np.c_[free, towns[own], days[own]]
    ball = Ball(0, places[own], 2 * third**0.5)
    yield np.c_[places, towns, days][:POINTS], Rule(low, high, [ball])


def compare_rules(threads: int, columns: list[int] | None) -> None:
    print(f"{POINTS:,} points, {QUERIES:,} queries. Time under a rule, as a multiple of none.\n")
    print("| data | ms with no rule | share kept | same | before | within | place | all |")
    print("| --- |" + " --: |" * 7)
    for kind, width, k in RULE_SHAPES:
        if columns and width not in columns:
            continue
        rng = np.random.default_rng(0)
        values = kind(rng, POINTS + QUERIES, width)

        def search(attributes: np.ndarray | None, rule: Rule | None, values=values, k=k) -> None:
            index = Index(values[:POINTS], threads=threads, attributes=attributes)
            index.query(values[POINTS:], k, rule)

        free = seconds_of(partial(search, None, None), threads)
        for share in SHARES:
            times = (seconds_of(partial(search, *each), threads) for each in rules(rng, share))
            ratios = " | ".join(f"{seconds / free:.1f}" for seconds in times)
            label = f"{kind.__name__}, {width} columns, k={k}"
            print(f"| {label} | {free * 1e3:.0f} | {share:g} | {ratios} |", flush=True)


def compare_options(threads: int, columns: list[int] | None) -> None:
    print("\nThe same through a default model's `predict`.\n")
    print("| data | ms with no rule | share kept | same | before | within | place | all |")
    print("| --- |" + " --: |" * 7)
    for width in columns or (2, 4, 8):
        rng, count = np.random.default_rng(0), POINTS + QUERIES
        values, (codes, days, north, east) = table(rng, count, width), rng.random((4, count))
        rows = pl.DataFrame(
            values
        ).with_columns(
            y=np.tanh(values / values.std(axis=0)).sum(axis=1) + rng.normal(0, 0.5, count),
            day=days,
            latitude=45 + north,  # about 111 km each way
            longitude=8 + np.sqrt(2) * east,
            **{f"town {share}": np.floor(codes / share) for share in SHARES},
            **{
                f"early {share}": np.r_[days[:POINTS], 2 * share * days[POINTS:]]
                for share in SHARES
            },
        )
        model = nearkin.fit(rows[:POINTS], "y", ignore=rows.columns[width + 1 :], threads=threads)

        def predict(rows=rows, model=model, **options) -> None:
            fresh = replace(model, core=replace(model.core, index=replace(model.core.index)))
            fresh.predict(rows[POINTS:].drop("y"), **options)

        free = seconds_of(predict, threads)
        for share in SHARES:
            near = {"latitude": 111 * np.sqrt(share / np.pi)}
            half = {"same": "town 0.5", "before": "early 0.5"}
            wider = {"latitude": 2 * near["latitude"]}
            options = (
                {"same": f"town {share}"},
                {"before": f"early {share}"},
                {"within": {"day": share / 2}},
                {"within": near},
                {**half, "within": wider},
            )
            times = (seconds_of(partial(predict, **each), threads) for each in options)
            ratios = " | ".join(f"{seconds / free:.1f}" for seconds in times)
            label = f"{width} columns, k={model.core.vote.k}"
            print(f"| {label} | {free * 1e3:.0f} | {share:g} | {ratios} |", flush=True)


def by_scipy(points: np.ndarray, queries: np.ndarray, radius: float, threads: int) -> np.ndarray:
    """Its only radius search that gives distances. It has one thread."""
    trees = (cKDTree(rows, balanced_tree=False) for rows in (queries, points))
    pairs = next(trees).sparse_distance_matrix(next(trees), radius, output_type="ndarray")
    return pairs[np.argsort(pairs["i"] + pairs["v"] / (2 * radius))]


def by_scikit_learn(
    points: np.ndarray, queries: np.ndarray, radius: float, threads: int, *, algorithm: str
) -> object:
    search = NearestNeighbors(algorithm=algorithm, n_jobs=threads).fit(points)
    return search.radius_neighbors(queries, radius, sort_results=True)


def by_nanoflann(points: np.ndarray, queries: np.ndarray, radius: float, threads: int) -> object:
    return napf.KDT(points, leaf_size=16, nthread=threads).radius_search(queries, radius**2, True)


def by_nearkin(points: np.ndarray, queries: np.ndarray, radius: float, threads: int) -> tuple:
    return Index(points, threads=threads).within(queries, radius)


def peers(width: int) -> dict[str, Callable[..., object]]:
    """Trees lose to brute force by far in many columns, and it loses to them in few."""
    trees = {
        "SciPy": by_scipy,
        "nanoflann": by_nanoflann,
        "scikit-learn tree": partial(by_scikit_learn, algorithm="kd_tree"),
    }
    brute = {"scikit-learn brute": partial(by_scikit_learn, algorithm="brute")}
    return (trees if width <= 16 else {}) | (brute if width >= 8 else {})


def compare_within(threads: int, columns: list[int] | None) -> None:
    print("\n| data | points found by a query | nearkin ms | fastest peer | its ms | ratio |")
    print("| --- | --: | --: | --- | --: | --: |")
    for kind, count, asked, width, usual in RADIUS_SHAPES:
        if columns and width not in columns:
            continue
        values = kind(np.random.default_rng(0), count + asked, width)
        points, queries = values[:count], values[count:]
        radius = float(np.median(Index(points).query(queries[:100], usual)[0][:, -1])) * 1.001
        job = points, queries, radius, threads
        distances, rows, starts = by_nearkin(*job)
        expected = by_scipy(points, queries[:50], radius, 1)
        np.testing.assert_array_equal(rows[: starts[50]], expected["j"])
        np.testing.assert_allclose(distances[: starts[50]], expected["v"], rtol=1e-12)
        ours = seconds_of(partial(by_nearkin, *job), threads)
        times = {name: seconds_of(partial(by, *job), threads) for name, by in peers(width).items()}
        peer = min(times, key=times.get)
        print(
            f"| {kind.__name__}, {count:,} × {width}, {asked:,} queries | {len(rows) / asked:.0f} "
            f"| {ours * 1e3:.0f} | {peer} | {times[peer] * 1e3:.0f} | {times[peer] / ours:.1f} |",
            flush=True,
        )


def warm_up() -> None:
    """Load every kernel before the clock starts."""
    points = np.random.default_rng(0).random((20_000, 40))
    for method in "tree", "scan", "pruned":
        Searcher(points, "euclidean", np.full(40, np.inf), 1).nearest(points[:9], 2, method)
    for width in 40, 2:
        index = Index(points[:, :width], attributes=points[:, :1])
        for rule in None, Rule(high=points[:, :1]):
            index.query(points[:, :width], 2, rule)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["rules", "options", "within"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--columns", type=int, nargs="+", help="time only shapes of these widths")
    options = parser.parse_args()
    warm_up()
    parts = {"rules": compare_rules, "options": compare_options, "within": compare_within}
    with threadpool_limits(options.threads), collect_notices(silent=True):
        for name, compare in parts.items():
            if options.only in (None, name):
                compare(options.threads, options.columns)


if __name__ == "__main__":
    main()
