import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

from nearkin import InputError
from nearkin.core.settings import METRICS
from nearkin.core.threads import usable_threads
from nearkin.search import Index, plain, scan, walk


@pytest.fixture(autouse=True, params=["plain", "compiled"])
def _each_search(request, monkeypatch):
    monkeypatch.setattr(plain, "is_worth_it", lambda *job: request.param == "plain")


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(700, 6))


@pytest.mark.parametrize("metric", METRICS)
def test_it_agrees_with_scikit_learn(points, metric):
    distances, rows = Index(points[30:], metric).query(points[:30], 9)
    expected = pairwise_distances(points[:30], points[30:], metric=metric)
    np.testing.assert_array_equal(rows, np.argsort(expected)[:, :9], strict=True)
    np.testing.assert_allclose(distances, np.sort(expected)[:, :9], rtol=1e-9)


def test_equal_distances_go_to_the_lower_row():
    distances, rows = Index([[2], [0], [2], [1], [0]]).query([[1]], 4)
    assert (distances.tolist(), rows.tolist()) == ([[0, 1, 1, 1]], [[3, 0, 1, 2]])


def test_a_cap_bounds_a_columns_difference():
    distances, _ = Index([[0, 0], [9, 0]], caps=[3, np.inf]).query([[0, 4]], 2)
    assert distances.tolist() == [[4, 5]]


def test_a_row_of_zeros_is_at_cosine_distance_one():
    index = Index([[-1, 0], [0, 0], [0, 3], [2, 0], [0, 0]], "cosine")
    distances, rows = index.query([[5, 0], [0, 0]], 5)
    assert distances.tolist() == [[0, 1, 1, 1, 2], [1] * 5]
    assert rows.tolist() == [[3, 1, 2, 4, 0], [0, 1, 2, 3, 4]]
    assert Index([[0, 0]], "cosine").query([[1, 1]], 1)[0].tolist() == [[1]]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("factor", [2.0**-900, 2.0**-530, 2.0**200, 2.0**900])
def test_the_unit_does_not_matter(points, metric, factor):
    distances, rows = Index(points, metric).query(points[:20] + 0.1, 5)
    scaled = Index(points * factor, metric).query((points[:20] + 0.1) * factor, 5)
    np.testing.assert_array_equal(scaled[0], distances * (1 if metric == "cosine" else factor))
    np.testing.assert_array_equal(scaled[1], rows)


def test_huge_outliers_cost_the_near_rows_no_digits():
    distances, rows = Index([[1e305], [1e-9], [-1e300], [0]]).query([[0]], 4)
    assert (distances.tolist(), rows.tolist()) == ([[0, 1e-9, 1e300, 1e305]], [[3, 1, 2, 0]])


@pytest.mark.parametrize("metric", METRICS)
def test_the_batch_does_not_matter(points, metric):
    index = Index(points, metric)
    together = index.query(points[:40] + 1, 3)[0]
    alone = [index.query(query[None] + 1, 3)[0][0] for query in points[:40]]
    np.testing.assert_array_equal(alone, together)


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.float32,
        np.uint8,
        read_only,
        lambda array: array.astype(">f8"),
        lambda array: array.astype(object),
        lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    ],
)
def test_any_array_of_numbers_will_do(form):
    whole = np.random.default_rng(0).integers(200, size=(300, 3)).astype(float)
    expected = Index(whole).query(whole[:20], 4)
    compiled = walk.answer.signatures, scan.search_batch.signatures
    np.testing.assert_array_equal(Index(form(whole)).query(form(whole[:20]), 4), expected)
    assert (walk.answer.signatures, scan.search_batch.signatures) == compiled, "compiled again"


@pytest.mark.parametrize("metric", METRICS)
def test_the_index_and_the_caller_leave_each_others_arrays_alone(points, metric):
    given, queries = points.copy(), points[:5].copy()
    index = Index(given, metric)
    np.testing.assert_array_equal(given, points)
    given[:] = 0
    assert index.query(queries, 1)[1].ravel().tolist() == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(queries, points[:5])


@pytest.mark.parametrize("metric", METRICS)
def test_without_a_copy_it_still_checks_the_points_and_leaves_them_alone(points, metric):
    given = points.copy()
    index = Index(given, metric, copy=False)
    assert np.shares_memory(index._points, given) == (metric != "cosine")
    np.testing.assert_array_equal(index.query(points, 3), Index(points, metric).query(points, 3))
    np.testing.assert_array_equal(given, points)
    given[5, 2] = np.nan
    with pytest.raises(InputError, match="finite"):
        Index(given, metric, copy=False)


@pytest.mark.parametrize("metric", METRICS)
def test_no_queries_give_empty_arrays(points, metric):
    distances, rows = Index(points, metric).query(points[:0], 3)
    assert (distances.shape, rows.shape, rows.dtype) == ((0, 3), (0, 3), np.int64)


def test_it_can_be_pickled_and_copied(points):
    index = Index(points)
    expected = index.query(points, 3)
    for twin in pickle.loads(pickle.dumps(index)), copy.deepcopy(index):
        np.testing.assert_array_equal(twin.query(points, 3), expected)


def test_threads_may_ask_single_queries(points):
    index = Index(points)
    jobs = [(row, 1 + row % 6) for row in range(len(points))]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda job: index.query(points[[job[0]]], job[1]), jobs))
    distances, rows = index.query(points, 6)
    for (row, k), answer in zip(jobs, answers, strict=True):
        np.testing.assert_array_equal(answer, (distances[[row], :k], rows[[row], :k]))


def test_threads_may_share_it(points):
    index = Index(points)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda k: index.query(points, k), range(1, 9)))
    for k, answer in enumerate(answers, 1):
        np.testing.assert_array_equal(answer, Index(points).query(points, k))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Index([[1, 2], [3, np.nan]]), r"points\[1, 1\] is nan"),
        (lambda: Index([[1, 2]], "cosine").query([[-np.inf, 0]], 1), r"queries\[0, 0\] is -inf"),
        (lambda: Index(np.r_[np.ones(10**5), np.nan, 1][:, None]), r"points\[100000, 0\] is nan"),
        (lambda: Index([1, 2, 3]), r"shape \(3,\)"),
        (lambda: Index(np.empty((3, 0))), "at least one column"),
        (lambda: Index(np.empty((0, 3))), "points, not 0"),
        (lambda: Index([[1, 2], [3]]), "2-D array of numbers"),
        (lambda: Index([["1", "2"]]), "real numbers"),
        (lambda: Index([[1j]]), "real numbers"),
        (lambda: Index(np.ma.masked_equal([[1, 2]], 2)), "masked"),
        (lambda: Index([[1]], "hamming"), "not 'hamming'"),
        (lambda: Index([[1]], threads=0), "threads"),
        (lambda: Index([[1]], caps=[1, 1]), "one for each column"),
        (lambda: Index([[1]], caps=[-1]), "from 0"),
        (lambda: Index([[1]], "cosine", caps=[1]), "cosine"),
        (lambda: Index([[1, 2]]).query([[1, 2, 3]], 1), "3 columns, but the points have 2"),
        (lambda: Index([[1], [2]]).query([[1]], 3), "points, 2, not 3"),
        (lambda: Index([[1], [2]]).query([[1]], 0), "not 0"),
        (lambda: Index([[1], [2]]).query([[1]], 1.5), "not 1.5"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_the_default_thread_count_follows_affinity(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {0, 5, 9}, raising=False)
    assert (usable_threads(None), usable_threads(7)) == (3, 7)
