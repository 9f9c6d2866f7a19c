"""Awkward jobs for the tests of the search."""

import numpy as np
from hypothesis import strategies as st

from nearkin.core.settings import METRICS


def with_outlier(values, rng):
    values[rng.integers(len(values))] = rng.choice([1e6, -1e25, 1e100])
    return values


def with_far_queries(values, rng):
    values[-9:] *= 10.0 ** rng.integers(0, 45, (9, 1))
    return values


SPOILERS = {
    "smooth": lambda x, rng: x,
    "ties": lambda x, rng: np.round(x),
    "rounded ties": lambda x, rng: np.round(x * 3) / 10 + 5e6,
    "near ties": lambda x, rng: np.round(x) + x * 1e-8,
    "copies": lambda x, rng: x[rng.integers(5, size=len(x))],
    "all alike": lambda x, rng: np.full_like(x, 3.7),
    "far offset": lambda x, rng: x + 1e12,
    "outlier": with_outlier,
    "far queries": with_far_queries,
    "wild units": lambda x, rng: x * 10.0 ** rng.integers(-12, 12, x.shape[1]),
    "clumps": lambda x, rng: x * 1e-10 + rng.integers(4, size=(len(x), 1)),
    "heavy tails": lambda x, rng: np.exp(5 * x),
    "past float32": lambda x, rng: x * 1e60,
    "under float32": lambda x, rng: x * 1e-60,
    "underflowing squares": lambda x, rng: x * 1e-161,
    "sorted": lambda x, rng: np.sort(x, axis=0),
}


@st.composite
def jobs(draw, spoil, most_rows, queries=13):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = int(most_rows ** np.sqrt(rng.random()))
    width, k = int(70 ** rng.random()), int((count + 1) ** rng.random())
    values = spoil(rng.normal(size=(count + queries, width)), rng)
    metric = draw(st.sampled_from(METRICS))
    capped = draw(st.booleans()) & (rng.random(width) < 0.6)
    caps = np.where(capped, rng.choice([0, 0.3, 1, 1], width), np.inf)
    return values[:count], values[count - 1 :], k, metric, caps


def assert_same(answer, expected):
    np.testing.assert_array_equal(answer[0], expected[0], strict=True)
    np.testing.assert_array_equal(answer[1], expected[1], strict=True)
