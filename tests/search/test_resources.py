"""Work and memory, counted rather than timed."""

import multiprocessing
import os
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from searching import assert_same

from nearkin.core.threads import share
from nearkin.search import Index, Rule, compiled, plain, pruned_scan, scan, walk
from nearkin.search.compiled import Searcher
from nearkin.search.sieve_search import SieveSearcher

ROWS = 100_000
AWKWARD = {
    "far offset": lambda x: x + 1e12,
    "outlier": lambda x: np.r_[np.full((1, 3), 1e200), x[1:]],
    "wild units": lambda x: np.round(x, 1) * [1e-12, 1, 1e12] + x * [1e-12, 0, 0],
    "clumps": lambda x: x * 1e-11 + np.round(x[::-1, :1]),
    "identical": np.ones_like,
    "past float32": lambda x: x * 1e80,
}


@pytest.fixture(autouse=True)
def _choose_by_cost(monkeypatch):
    monkeypatch.setattr(Searcher, "spare_cycles", 0)


def searcher_of(points, metric="euclidean"):
    return Searcher(points, metric, np.full(points.shape[1], np.inf), 1)


def share_of_tree_walked(points, queries, metric="euclidean"):
    searcher = searcher_of(points, metric)
    job = searcher._job(queries, 5)
    tree = searcher._built_tree(job)
    cycles = sum(walk.search(tree, job, 0, len(queries))) / len(queries)
    return cycles / walk.cycles_of_full_walk(tree, job)


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_data_does_not_make_the_search_quadratic(kind):
    values = AWKWARD[kind](np.random.default_rng(0).normal(size=(ROWS + 50, 3)))
    assert share_of_tree_walked(values[:ROWS], values[ROWS:]) < 0.05


def test_a_tie_among_most_rows_does_not_visit_them():
    values = np.random.default_rng(0).integers(2, size=(ROWS + 50, 24)).astype(float)
    assert share_of_tree_walked(values[:ROWS], values[ROWS:], "chebyshev") < 0.2


@pytest.mark.parametrize(
    ("kind", "width", "queries", "builds_tree"),
    [
        ("smooth", 3, 1, False),
        ("smooth", 3, 5000, True),
        ("smooth", 40, 1000, False),
        ("alike", 3, 8, True),
    ],
)
def test_a_tree_is_built_only_when_it_pays(kind, width, queries, builds_tree):
    points = np.random.default_rng(0).random((ROWS, width)) * (kind == "smooth")
    searcher = searcher_of(points)
    searcher.nearest(points[:queries], 3)
    assert (searcher._tree is not None) == builds_tree


def with_one_wide_column(rows):
    return np.random.default_rng(0).normal(size=(rows, 16)) * np.r_[50, np.ones(15)]


def test_one_wide_column_lets_the_pruned_scan_skip_most_rows():
    points = with_one_wide_column(30_000)
    searcher = searcher_of(points)
    searcher.nearest(points[:3000] + 0.1, 50)
    assert searcher._tree is None
    assert pruned_scan.share_needed(searcher._pruned, searcher._job(points[:8] + 0.1, 50)) < 0.2


def test_small_jobs_share_a_method_until_they_add_up(monkeypatch):
    points = np.random.default_rng(0).random((5000, 2))
    monkeypatch.setattr(compiled, "is_compiled", lambda kernel: False)
    monkeypatch.setattr(Searcher, "spare_cycles", 1e8)
    searchers = [searcher_of(points) for _ in range(8)]
    for searcher in searchers:
        searcher.nearest(points, 3)
    assert (searchers[0]._tree, searchers[-1]._pruned) == (None, None)


def test_the_pruned_scan_leaves_tight_clumps_to_the_tree():
    points = with_one_wide_column(30_000) * 1e-12 + np.arange(30_000)[:, None] % 3
    searcher, caps = searcher_of(points), np.full(16, np.inf)
    answer = searcher.nearest(points[:3000], 50)
    assert searcher._is_coarse
    expected = plain.nearest(points, points[:9], 50, "euclidean", caps)
    assert_same([part[:9] for part in answer], expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Processes are not forked here.")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_single_queries_start_no_thread_and_work_after_a_fork(monkeypatch):
    points = with_one_wide_column(100_000)
    index = Index(points, threads=4)
    expected = Index(points).query(points[:50], 300)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail("It started one."))

    def ask_singly():
        answers = [index.query(points[[row]], 300) for row in range(50)]
        assert_same([np.vstack(part) for part in zip(*answers, strict=True)], expected)

    ask_singly()
    child = multiprocessing.get_context("fork").Process(target=ask_singly)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("share", [0.5, 0.03, 0.001])
@pytest.mark.parametrize("kind", ["same", "before", "within"])
def test_a_rule_makes_a_walk_little_longer(kind, share):
    rng = np.random.default_rng(0)
    points, days = rng.random((ROWS, 3)), rng.random((ROWS, 1)) / share
    attributes = np.floor(days) if kind == "same" else days
    own = attributes[:100]
    rule = {"same": Rule(own, own), "before": Rule(high=1), "within": Rule(own - 1, own)}[kind]
    free, bounds = searcher_of(points), rule.bounds(100, 1)
    ruled = SieveSearcher(points, "euclidean", free.caps, 1, attributes, bounds)
    job = free._job(rng.random((100, 3)), 10)
    sieve = ruled._tree_sieve(job, bounds)
    cycles = sum(walk.search(ruled._built_tree(job), job, 0, 100, sieve))
    assert cycles < 2.5 * sum(walk.search(free._built_tree(job), job, 0, 100))


def test_cells_are_kept_until_a_large_batch_has_quite_other_rules(monkeypatch):
    monkeypatch.setattr(plain, "is_worth_it", lambda *job: False)
    points = np.random.default_rng(0).random((10_000, 2))
    index = Index(points, attributes=points[:, :1])

    def searcher_after(queries, width):
        own = points[:queries, :1]
        index.query(points[:queries], 3, Rule(own - width, own))
        return index._sieve_searcher

    first = searcher_after(500, 0.001)
    assert searcher_after(500, 0.003) is searcher_after(5, 0.5) is first
    assert searcher_after(500, 0.5) is not first


def traced(action):
    """The bytes that an action's result holds, and the most that it held on the way."""
    action()  # to load the kernels
    tracemalloc.start()
    try:
        result = action()
        return (*tracemalloc.get_traced_memory(), result)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("power", [1, 9])
def test_the_index_takes_at_most_twice_the_points_and_16_bytes_a_row(width, power, monkeypatch):
    monkeypatch.setattr(plain, "is_worth_it", lambda *job: False)
    points = np.random.default_rng(0).normal(size=(40_000, width)) ** power

    def build_everything():
        index = Index(points, threads=1)
        index.query(points[:1], 1)
        for method in "tree", "scan", "pruned":
            index._searcher.nearest(points[:1], 1, method)
        return index

    held, _, _ = traced(build_everything)
    assert points.nbytes < held <= 2 * points.nbytes + 16 * len(points)


@pytest.mark.parametrize("method", ["tree", "scan", "pruned"])
def test_working_memory_does_not_grow_with_rows_times_queries(method):
    points = np.random.default_rng(0).random((20_000, 4))
    searcher = searcher_of(points)
    held, peak, _ = traced(lambda: searcher.nearest(points, 5, method))
    assert peak - held < 4 * 2**20


@pytest.mark.parametrize("search", [walk, scan, pruned_scan])
def test_a_long_search_pauses_often(search):
    points = np.random.default_rng(0).random((50_000, 64))
    searcher = searcher_of(points)
    job = searcher._job(points[:1000] + 0.1, 1)
    pruned = searcher._built_pruned(job)
    built = (
        searcher._built_tree(job) if search is walk else pruned.scan if search is scan else pruned
    )
    assert len(list(search.search(built, job, 0, 1000))) >= 3


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_every_thread_at_its_next_pause(threads):
    def endless(start, stop):
        for _ in range(10**8):
            if threading.current_thread() is threading.main_thread():
                signal.raise_signal(signal.SIGINT)
            yield
        finished.append(start)

    finished, before = [], threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        share(endless, range(10), threads)
    assert (finished, threading.active_count()) == ([], before)


def test_a_helper_threads_error_reaches_the_caller():
    started = threading.Event()

    def task(start, stop):
        if threading.current_thread() is not threading.main_thread():
            started.set()
            raise MemoryError
        started.wait(30)

    with pytest.raises(MemoryError):
        share(task, range(2), 2)
