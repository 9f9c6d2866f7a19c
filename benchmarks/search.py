"""Time `nearkin.Index` beside the other exact searches: build plus query, side by side.

    python benchmarks/search.py [--data FOLDER] [--chart FILE.svg] [--json FILE]

FOLDER holds the real tables named in `search_shapes.TARGETS`, as Parquet files. The peers are
handed their float32 ready-made; nearkin takes float64, and its answers are checked.
"""

import argparse
import json
import secrets
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from search_chart import draw
from search_peers import Peer, peers
from search_shapes import Shape, drawn_shapes, fixed_shapes, real_shapes
from threadpoolctl import threadpool_limits

from nearkin.core.threads import usable_threads
from nearkin.search import Index
from nearkin.search.compiled import Searcher

BRIEF_SECONDS = 0.01
CONTENDER = 1.6  # A peer within this factor of the fastest in a trial is timed in full.
REPEAT_SECONDS = 0.4


@dataclass(frozen=True)
class Timing:
    group: str
    label: str
    threads: int
    seconds: float
    peer: str
    peer_seconds: float
    ratio: float
    ratio_without_copy: float | None  # with `copy=False`, for a shape that is under 2
    excused: str  # why the shape is not held to the target, if it is not


def seconds_of(job: Callable[[], object], threads: int = 1) -> float:
    """The best of three runs, and of more if they are short."""
    if threads > 1:
        time.sleep(0.12)  # for the previous library's threads to stop spinning
    times = [timeit.timeit(job, number=1)]
    while len(times) < 3 or (len(times) < 7 and sum(times) < REPEAT_SECONDS):
        times.append(timeit.timeit(job, number=1))
    return min(times)


def trial(peer: Peer, shape: Shape, points: np.ndarray, queries: np.ndarray, best: float) -> float:
    """A peer's likely time on one thread, from its build and as few queries as will tell."""
    points, queries = points.astype(peer.dtype), queries.astype(peer.dtype)
    start = time.perf_counter()
    query = peer.build(points, shape.metric, 1)
    built = time.perf_counter() - start
    count = min(len(queries), 256 if peer.setting in ("BLAS", "brute") else 16)
    while built < 2 * CONTENDER * best:
        spent = timeit.timeit(partial(query, queries[:count], shape.k), number=1)
        if spent > 0.03 or count == len(queries):
            return built + spent * len(queries) / count
        count = min(len(queries), 4 * count)
    return np.inf


def contenders(shape: Shape, points: np.ndarray, queries: np.ndarray) -> list[Peer]:
    """The peers that may be the fastest, among those whose precision is enough for the data."""
    likely: dict[Peer, float] = {}
    needs_float64 = shape.group == "awkward"
    with threadpool_limits(1):
        for peer in peers(needs_float64):
            if shape.metric in peer.metrics and points.shape[1] <= peer.most_columns:
                best = min(likely.values(), default=np.inf)
                likely[peer] = trial(peer, shape, points, queries, best)
        # A first trial pays for fresh memory and cold caches.
        best = min(likely.values())
        for peer in [peer for peer in likely if likely[peer] < 2 * CONTENDER * best]:
            likely[peer] = min(likely[peer], trial(peer, shape, points, queries, best))
    best = min(likely.values())
    ranked = sorted(likely, key=likely.get)
    leaders = {peer.name: peer for peer in reversed(ranked) if likely[peer] < CONTENDER * best}
    return list(leaders.values())


def time_peer(
    peer: Peer, shape: Shape, points: np.ndarray, queries: np.ndarray, threads: int
) -> float:
    points, queries = points.astype(peer.dtype), queries.astype(peer.dtype)
    with threadpool_limits(threads):
        return seconds_of(
            lambda: peer.build(points, shape.metric, threads)(queries, shape.k), threads
        )


def check(shape: Shape, points: np.ndarray, queries: np.ndarray) -> None:
    """Hold some of nearkin's answers to SciPy's float64 distances."""
    distances, rows = Index(points, shape.metric).query(queries, shape.k)
    some = np.linspace(0, len(queries) - 1, 12).astype(int)
    metric = shape.metric.replace("manhattan", "cityblock")
    reference = cdist(queries[some], points, metric)
    nearest = np.sort(np.partition(reference, shape.k - 1)[:, : shape.k])
    close = partial(np.testing.assert_allclose, rtol=1e-12, atol=1e-14 * (metric == "cosine"))
    close(distances[some], nearest)
    close(np.take_along_axis(reference, rows[some], 1), nearest)
    assert all(len(set(found)) == shape.k for found in rows[some])


def compare(shape: Shape, thread_counts: list[int]) -> list[Timing]:
    points, queries = shape.arrays()
    check(shape, points, queries)
    rivals = contenders(shape, points, queries)
    asked = f"{len(queries):,} {'query' if len(queries) == 1 else 'queries'}"
    label = f"{shape.data}, {len(points):,} × {points.shape[1]}, {asked}, k={shape.k}"
    label += "" if shape.metric == "euclidean" else f", {shape.metric}"

    def search(threads: int, copy: bool = True) -> None:
        Index(points, shape.metric, threads, copy=copy).query(queries, shape.k)

    timings = []
    for threads in thread_counts:
        times = {peer.name: time_peer(peer, shape, points, queries, threads) for peer in rivals}
        peer = min(times, key=times.get)
        ours = seconds_of(partial(search, threads), threads)
        excused = ""
        if times[peer] < BRIEF_SECONDS:
            excused = "brief"
        elif seconds_of(partial(Index, points, shape.metric, threads)) > ours / 2:
            excused = "copying"
        ratio, without = times[peer] / ours, None
        if ratio < 2:
            without = times[peer] / seconds_of(partial(search, threads, False), threads)
        timings.append(
            Timing(shape.group, label, threads, ours, peer, times[peer], ratio, without, excused)
        )
    return timings


def compare_single_queries() -> None:
    print("\n| one query, k=10, on a built index | nearkin µs | SciPy µs | ratio |")
    print("| --- | --: | --: | --: |")
    for rows, columns in (1000, 2), (1_000_000, 3), (100_000, 8), (20_000, 64):
        values = np.random.default_rng(0).random((rows + 50, columns))
        points, queries = values[:rows], values[rows:, None]
        ours, theirs = (
            seconds_of(lambda index=index, asked=queries: [index.query(q, 10) for q in asked])
            for index in (Index(points), cKDTree(points))
        )
        times = " | ".join(f"{1e6 * seconds / len(queries):.0f}" for seconds in (ours, theirs))
        print(f"| {rows:,} × {columns} | {times} | {theirs / ours:.1f} |")


def cells_of(timing: Timing) -> str:
    cells = f"{timing.seconds * 1e3:.1f} | {timing.peer} | {timing.ratio:.1f} {timing.excused}"
    without = timing.ratio_without_copy
    return cells if without is None else f"{cells} ({without:.1f} without the copy)"


def summarise(timings: list[Timing], threads: int) -> None:
    held = [t.ratio for t in timings if t.threads == threads and not t.excused]
    if held:
        print(
            f"{threads} thread(s), {len(held)} shapes held to the target: geometric mean "
            f"{statistics.geometric_mean(held):.1f}, least {min(held):.2f}, "
            f"{sum(ratio < 2 for ratio in held)} under 2"
        )


def warm_up() -> None:
    """Load every library and kernel before the clock starts."""
    points = np.random.default_rng(0).random((1000, 8))
    for metric in "euclidean", "manhattan":
        for method in "tree", "scan", "pruned":
            Searcher(points, metric, np.full(8, np.inf), 1).nearest(points, 2, method)
    Index(points).query(points, 1)
    for peer in peers(False):
        some = points[:500].astype(peer.dtype)
        peer.build(some, "euclidean", 1)(some, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="the folder of real tables")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--drawn", type=int, default=40, help="how many shapes to draw")
    parser.add_argument("--only", default="", help="time only this group or data, such as adult")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    shapes = [
        *fixed_shapes(),
        *(real_shapes(options.data) if options.data else ()),
        *drawn_shapes(options.seed, options.drawn),
    ]
    thread_counts = sorted({1, usable_threads(None)})
    warm_up()
    print(f"seed {options.seed}\n\n| group | shape |", end="")
    print("".join(f" ms on {n} | fastest peer | ratio |" for n in thread_counts))
    print("| --- | --- |" + " --: | --- | --: |" * len(thread_counts))
    timings = []
    for shape in shapes:
        if options.only in ("", shape.group, shape.data):
            timings += (found := compare(shape, thread_counts))
            cells = map(cells_of, found)
            print(f"| {shape.group} | {found[0].label} | {' | '.join(cells)} |", flush=True)
    compare_single_queries()
    print()
    for threads in thread_counts:
        summarise(timings, threads)
    records = [asdict(timing) for timing in timings]
    if options.json:
        options.json.write_text(json.dumps(records, indent=1))
    if options.chart:
        draw(records, options.chart)


if __name__ == "__main__":
    main()
