"""Searches under a rule or within a radius, against every distance sorted and then filtered."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from searching import SPOILERS, assert_same, jobs

from nearkin import InputError
from nearkin.core.settings import METRICS
from nearkin.search import Ball, Index, Rule, plain, sieve_scan, tree, within
from nearkin.search.compiled import Searcher
from nearkin.search.sieve_search import SieveSearcher

SEEDS = st.integers(0, 2**32)


@pytest.fixture(params=["plain", "compiled"])
def _each_search(request, monkeypatch):
    monkeypatch.setattr(plain, "is_worth_it", lambda *job: request.param == "plain")


def drawn_rule(rng, points, queries):
    """Attributes, a rule, and the mask of [query, point] that the rule means."""
    count, columns, lows, highs, balls = points + queries, [], [], [], []
    mask = np.ones((queries, points), bool)
    for kind in rng.choice(["same", "before", "within", "place"], rng.integers(1, 4)):
        levels, reach = int(300 ** rng.random()), 10 ** rng.uniform(-2, 0.5)
        values = rng.integers(levels, size=(count, 1)) * rng.choice([1, 0.1, 1e200])
        if kind == "place":
            values = rng.normal(size=(levels, 3))[rng.integers(levels, size=count)]
            values /= np.linalg.norm(values, axis=1, keepdims=True)
        values = np.where(rng.random((count, 1)) < rng.choice([0, 0.1]), np.nan, values)
        known, own = values[:points], values[points:]
        low, high = np.full_like(own, -np.inf), np.full_like(own, np.inf)
        if kind == "same":
            low = high = own
            mask &= own == known.T
        elif kind == "before":
            high = np.nextafter(own, -np.inf)
            mask &= own > known.T
        elif kind == "within":
            low, high = own - levels * reach, own + levels * reach
            mask &= (low <= known.T) & (high >= known.T)
        else:
            if rng.random() < 0.3:  # A ball's own attributes can have a range too.
                high[:, 1] = 0.2
                mask &= known[:, 1] <= 0.2
            balls.append(Ball(sum(each.shape[1] for each in columns), own, reach))
            mask &= np.linalg.norm(known - own[:, None], axis=2) <= reach
        columns.append(known)
        lows.append(low)
        highs.append(high)
    return np.hstack(columns), Rule(np.hstack(lows), np.hstack(highs), balls), mask


def filtered(ranking, mask, k):
    """The first k eligible rows of each query's ranking of all rows."""
    distances, rows = np.full((len(mask), k), np.inf), np.full((len(mask), k), -1)
    for query, (all_distances, all_rows) in enumerate(zip(*ranking, strict=True)):
        kept = np.flatnonzero(mask[query, all_rows])[:k]
        distances[query, : len(kept)], rows[query, : len(kept)] = (
            all_distances[kept],
            all_rows[kept],
        )
    return distances, rows


def assert_within(answer, ranking, radius):
    inside = ranking[0] <= radius
    assert_same(answer, (ranking[0][inside], ranking[1][inside]))
    np.testing.assert_array_equal(answer[2], np.r_[0, inside.sum(axis=1).cumsum()], strict=True)


@pytest.mark.parametrize("kind", SPOILERS)
@settings(max_examples=15)
@given(data=st.data(), seed=SEEDS)
def test_every_method_gives_the_filtered_ranking(kind, data, seed):
    points, queries, k, metric, caps = data.draw(jobs(SPOILERS[kind], 4000))
    attributes, rule, mask = drawn_rule(np.random.default_rng(seed), len(points), len(queries))
    expected = filtered(plain.nearest(points, queries, len(points), metric, caps), mask, k)
    bounds = rule.bounds(len(queries), attributes.shape[1])
    for method in "tree", "scan", None:
        searcher = SieveSearcher(points, metric, caps, 1, attributes, bounds)
        assert_same(searcher.nearest_eligible(queries, k, bounds, method), expected)


@pytest.mark.parametrize("kind", SPOILERS)
@settings(max_examples=10)
@given(data=st.data(), rank=st.floats(0, 1))
def test_every_method_finds_all_rows_within_a_radius(kind, data, rank):
    points, queries, k, metric, caps = job = data.draw(jobs(SPOILERS[kind], 4000))
    distances, rows = plain.nearest(*job)
    radius = float(np.quantile(distances, rank, method="nearest"))  # so that a row lies on it
    inside = distances <= radius
    for method in "tree", "scan", None:
        searcher = Searcher(points, metric, caps, 1)
        found = searcher.nearest(queries, k, method, radius)
        np.testing.assert_array_equal(found[0] <= radius, inside)
        np.testing.assert_array_equal(found[1][inside], rows[inside])


@pytest.mark.usefixtures("_each_search")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("factor", [1, 2.0**-900, 2.0**900])
@settings(max_examples=8)
@given(seed=SEEDS)
def test_the_index_agrees_with_its_own_ranking(metric, factor, seed):
    rng = np.random.default_rng(seed)
    values = np.round(rng.normal(size=(330, 2))) * factor  # with ties, and rows of zeros
    points, queries, k = values[:300], values[300:], int(301 ** rng.random())
    attributes, rule, mask = drawn_rule(rng, 300, 30)
    index = Index(points, metric, attributes=attributes)
    ranking = index.query(queries, 300)
    assert_same(index.query(queries, k, rule), filtered(ranking, mask, k))
    for radius in 0, rng.choice(ranking[0].ravel()), np.inf:
        assert_within(index.within(queries, radius), ranking, radius)


@pytest.mark.parametrize("kind", ["smooth", "copies", "heavy tails"])
@pytest.mark.parametrize("seed", range(3))
def test_one_index_serves_many_large_batches_on_threads(kind, seed, monkeypatch):
    monkeypatch.setattr(plain, "is_worth_it", lambda *job: False)
    monkeypatch.setattr(tree, "PART_CELLS", 1)
    monkeypatch.setattr(sieve_scan, "PAUSE_CELLS", 1)
    rng = np.random.default_rng(seed)
    values = SPOILERS[kind](rng.normal(size=(40_020, 3)), rng)
    points, queries = values[:40_000], values[40_000:]
    attributes, rule, mask = drawn_rule(rng, 40_000, 20)
    index = Index(points, threads=3, attributes=attributes)
    expected = filtered(
        plain.nearest(points, queries, 40_000, "euclidean", np.full(3, np.inf)), mask, 40
    )
    for size, k in (1500, 40), (1, 3), (1, 3), (1500, 3):
        some = rng.integers(20, size=size)
        balls = [ball._replace(centres=ball.centres[some]) for ball in rule.balls]
        answer = index.query(queries[some], k, Rule(rule.low[some], rule.high[some], balls))
        assert_same(answer, (expected[0][some, :k], expected[1][some, :k]))
        assert (index.query(queries[:1], 3)[1] >= 0).all(), "the rule was remembered"


def test_a_scan_that_cannot_tell_rows_apart_is_given_up_and_done_again():
    rng, caps = np.random.default_rng(0), np.full(40, np.inf)
    values = SPOILERS["clumps"](rng.normal(size=(20_010, 40)), rng)
    points, queries, days = values[:20_000], values[20_000:], rng.random((20_000, 1))
    latest = np.linspace(0.6, 1, 10)[:, None]
    bounds = Rule(high=latest).bounds(10, 1)
    searcher = SieveSearcher(points, "euclidean", caps, 1, days, bounds)
    searcher._walking_cycles = lambda *job: 1e9  # so that every processor starts with the scan
    ranking = plain.nearest(points, queries, 20_000, "euclidean", caps)
    assert_same(
        searcher.nearest_eligible(queries, 5, bounds), filtered(ranking, latest >= days.T, 5)
    )
    assert searcher._is_coarse


@pytest.mark.parametrize("method", ["tree", "scan"])
def test_a_point_on_the_surface_of_a_ball_is_in_it(method):
    rng = np.random.default_rng(0)
    points, places = rng.random((500, 2)), rng.integers(-6, 7, (500, 3)).astype(float)
    bounds = Rule(balls=[Ball(0, places[:50], 5)]).bounds(50, 3)
    job = points, points[:50], 500, "euclidean", np.full(2, np.inf)
    mask = ((places - places[:50, None]) ** 2).sum(axis=2) <= 25
    searcher = SieveSearcher(points, *job[3:], 1, places, bounds)
    answer = searcher.nearest_eligible(points[:50], 500, bounds, method)
    assert_same(answer, filtered(plain.nearest(*job), mask, 500))


@pytest.mark.usefixtures("_each_search")
def test_a_rule_by_hand():
    towns_and_days = [[0, 1], [1, 2], [0, 3], [0, np.nan], [0, 9]]
    index = Index([[5], [0], [1], [0], [0]], attributes=towns_and_days)
    rule = Rule(low=[[0, -np.inf], [7, 0], [np.nan, 0]], high=[[0, 3], [7, 9], [1, 9]])
    for each in index, pickle.loads(pickle.dumps(index)):
        distances, rows = each.query([[0]] * 3, 3, rule)
        assert rows.tolist() == [[2, 0, -1], [-1] * 3, [-1] * 3]
        assert distances.tolist() == [[1, 5, np.inf], [np.inf] * 3, [np.inf] * 3]
    assert Index([[0]], attributes=[[np.nan]]).query([[0]], 1, Rule())[1].tolist() == [[-1]]
    assert index.query(np.empty((0, 1)), 2, Rule())[1].shape == (0, 2)


@pytest.mark.usefixtures("_each_search")
def test_uneven_counts_are_gathered_from_many_batches(monkeypatch):
    monkeypatch.setattr(within, "PLACES", 5000)
    values = np.random.default_rng(0).normal(size=(1500, 2)) ** 5
    index, queries = Index(values[:1000]), values[1000:]
    assert_within(index.within(queries, 0.01), index.query(queries, 1000), 0.01)
    assert [each.tolist() for each in index.within(queries[:0], 1)] == [[], [], [0]]


@pytest.mark.parametrize("queries", [200, 100_000])
def test_an_answer_too_large_for_memory_is_refused_early(queries, monkeypatch):
    monkeypatch.setattr(within, "_memory", lambda: 6e6)
    index, asked = Index(np.zeros((1000, 1))), []
    answer = index._answer
    monkeypatch.setattr(
        index, "_answer", lambda some, k, **rest: asked.append(len(some)) or answer(some, k, **rest)
    )
    assert len(index.within(np.zeros((100, 1)), 1)[0]) == 100_000
    with pytest.raises(InputError, match=r"would not fit in memory\. Use a smaller radius"):
        index.within(np.zeros((queries, 1)), 1)
    assert max(asked) <= 200


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Index([[1]]).within([[1]], -1), "not -1"),
        (lambda: Index([[1]]).within([[1]], np.nan), "not nan"),
        (lambda: Index([[1]]).within([[1]], "2"), "not '2'"),
        (lambda: Index([[1]]).within([[1]], [1, 2]), "one number"),
        (lambda: Index([[1]]).within([[1, 2]], 1), "2 columns"),
        (lambda: Index([[1]]).query([[1]], 1, Rule()), "given attributes"),
        (lambda: Index([[1]], attributes=[[1]]).query([[1]], 1, Rule(high=None)), "high must be"),
        (lambda: Index([[1]], attributes=[[1], [2]]), "2 rows of attributes"),
        (lambda: Index([[1]], attributes=[[0, np.inf]]), r"attributes\[0, 1\] is inf"),
        (lambda: Index([[1]], attributes=[[1]]).query([[1]], 1, Rule([1, 2])), r"low.*\(1, 1\)"),
        (
            lambda: Index([[1]], attributes=[[1]]).query([[1]], 1, Rule(balls=[Ball(0, 0, 1)])),
            "needs 3 attributes",
        ),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
