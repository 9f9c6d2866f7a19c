"""The tree and the scan against `plain`, bit for bit, and `plain` against scalar arithmetic."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from searching import SPOILERS, assert_same, jobs

from nearkin.core.settings import METRICS
from nearkin.search import grid, plain, tree
from nearkin.search.compiled import Searcher


def scalar_distance(a, b, metric, caps):
    total = 0.0
    for gap in (min(abs(x - y), cap) for x, y, cap in zip(a, b, caps, strict=True)):
        if metric == "chebyshev":
            total = max(total, gap)
        else:
            total += gap if metric == "manhattan" else gap * gap
    return math.sqrt(total) if metric == "euclidean" else total


@given(st.sampled_from(list(SPOILERS.values())).flatmap(lambda spoil: jobs(spoil, 60)))
def test_plain_search_is_scalar_arithmetic_and_a_sort(job):
    points, queries, k, metric, caps = job
    distances, rows = plain.nearest(*job)
    for at, query in enumerate(queries.tolist()):
        measured = [scalar_distance(query, p, metric, caps.tolist()) for p in points.tolist()]
        expected = sorted((distance, row) for row, distance in enumerate(measured))[:k]
        assert list(zip(distances[at], rows[at], strict=True)) == expected


@pytest.mark.parametrize("kind", SPOILERS)
@settings(max_examples=30)
@given(data=st.data())
def test_every_method_gives_the_plain_answer(kind, data):
    points, queries, k, metric, caps = job = data.draw(jobs(SPOILERS[kind], 4000))
    expected = plain.nearest(*job)
    for method in "tree", "scan", "pruned", None:
        assert_same(Searcher(points, metric, caps, 1).nearest(queries, k, method), expected)


@pytest.mark.parametrize("kind", SPOILERS)
@settings(max_examples=10)
@given(data=st.data(), metric=st.sampled_from(["euclidean", "cosine"]))
def test_the_sweep_gives_the_plain_answer(kind, data, metric):
    points, queries, *_ = data.draw(jobs(SPOILERS[kind], 1000, queries=150))
    caps = np.full(points.shape[1], np.inf)
    answer = Searcher(points, metric, caps, 1).nearest(queries, 1, "sweep")
    assert_same(answer, plain.nearest(points, queries, 1, metric, caps))


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *product(["tree", "scan", "pruned"], ["euclidean", "manhattan", "chebyshev"]),
        ("sweep", "euclidean"),
    ],
)
@pytest.mark.parametrize("width", [2, 7, 24])
def test_rows_closer_in_distance_than_the_keys_can_tell(method, metric, width):
    """Every row is almost as far as every other, so too small an error bound loses the nearest."""
    rng, caps = np.random.default_rng(3), np.full(width, np.inf)
    power = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
    for blur, spread in product(np.logspace(-8, -2, 13), [4, 1000]):
        shell = rng.normal(size=(200, width))
        shell /= np.linalg.norm(shell, power, axis=1, keepdims=True)
        centres = rng.normal(size=(8, 1, width)) * spread
        points = (centres + shell * (1 + blur * rng.random((8, 200, 1)))).reshape(-1, width)
        for k in [1] if method == "sweep" else [1, 3, 14]:
            answer = Searcher(points, metric, caps, 1).nearest(centres[:, 0], k, method)
            assert_same(answer, plain.nearest(points, centres[:, 0], k, metric, caps))


@pytest.mark.parametrize("method", ["tree", "scan", "pruned"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("count", [1, 2, 9, 63, 65, 240, 1030])
def test_asking_for_nearly_every_row_finds_no_padding(method, metric, count):
    values, caps = np.random.default_rng(count).normal(size=(count + 9, 7)), np.full(7, np.inf)
    points, queries = values[:count], values[count - 1 :]
    for k in {count, max(1, count - 1), max(1, count - 8)}:
        answer = Searcher(points, metric, caps, 1).nearest(queries, k, method)
        assert_same(answer, plain.nearest(points, queries, k, metric, caps))


@pytest.mark.parametrize("spare_adders", [False, True])
def test_the_scan_multiplies_rightly_either_way(spare_adders, monkeypatch):
    monkeypatch.setattr(grid, "HAS_SPARE_ADDERS", spare_adders)
    rng = np.random.default_rng(4)
    # Lengths vary up to the edge of the grid, and past it.
    values = rng.normal(size=(3100, 13)) ** 3 * rng.random((3100, 1))
    job = values[:3000], values[3000:], 5, "euclidean", np.full(13, np.inf)
    assert_same(Searcher(job[0], *job[3:], 1).nearest(*job[1:3], "scan"), plain.nearest(*job))


@pytest.mark.parametrize("kind", SPOILERS)
def test_a_tree_grown_in_parts_gives_the_plain_answer(kind, monkeypatch):
    monkeypatch.setattr(tree, "PART_CELLS", 1)
    rng, caps = np.random.default_rng(5), np.full(3, np.inf)
    values = SPOILERS[kind](rng.normal(size=(30_020, 3)), rng)
    points, queries = values[:30_000], values[30_000:]
    answer = Searcher(points, "euclidean", caps, 2).nearest(queries, 12, "tree")
    assert_same(answer, plain.nearest(points, queries, 12, "euclidean", caps))


@pytest.mark.parametrize("method", ["tree", "scan", "pruned", None])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_job_is_shared_among_threads(method, threads):
    rng = np.random.default_rng(1)
    points, queries = rng.normal(size=(60_000, 5)), rng.normal(size=(3000, 5))
    caps = np.full(5, np.inf)
    distances, rows = Searcher(points, "euclidean", caps, threads).nearest(queries, 7, method)
    expected = plain.nearest(points, queries[::50], 7, "euclidean", caps)
    assert_same((distances[::50], rows[::50]), expected)
    np.testing.assert_allclose(distances, np.linalg.norm(points[rows] - queries[:, None], axis=2))


@pytest.mark.parametrize("method", ["tree", "scan", "pruned"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_categories_of_many_levels(method, metric):
    rng = np.random.default_rng(2)
    caps = np.array([0.7, 1.0, 2.0, np.inf])
    values = np.c_[rng.integers(-1, [5000, 40, 2], (5040, 3)) * caps[:3], rng.random(5040)]
    points, queries = values[:5000], values[5000:]
    answer = Searcher(points, metric, caps, 1).nearest(queries, 20, method)
    assert_same(answer, plain.nearest(points, queries, 20, metric, caps))


@pytest.mark.parametrize("method", ["tree", "scan", "pruned"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_long_answers_are_sorted_across_the_whole_range_of_float64(method, metric):
    """The rough distances of the sort are mostly equal here, so it goes many levels deep."""
    rng, caps = np.random.default_rng(6), np.full(2, np.inf)
    sizes = np.r_[2.0 ** rng.integers(-1074, 1024, 3000), np.full(200, 1.7e308), np.zeros(200)]
    points = rng.permutation(np.c_[sizes, sizes * rng.integers(2, size=len(sizes))])
    for k in 25, 300, len(points):
        answer = Searcher(points, metric, caps, 1).nearest(np.zeros((1, 2)), k, method)
        assert_same(answer, plain.nearest(points, np.zeros((1, 2)), k, metric, caps))
