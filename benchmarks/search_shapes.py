"""The jobs that the search benchmark times."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import nearkin

MOST_WORK = 3e10  # rows × queries × columns of a drawn shape, so that a peer takes seconds
MOST_CELLS = 3e7
TARGETS = {
    "adult": "income",
    "california": "median_house_value",
    "caravan": "Purchase",
    "lending_home": "homeownership",
    "letter": "letter",
    "telco": "churn",
}


@dataclass(frozen=True)
class Shape:
    group: str
    data: str
    make: Callable[[], np.ndarray]  # the points, and after them the queries
    queries: int | None  # by default a quarter of the rows
    k: int
    metric: str = "euclidean"

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        values = np.ascontiguousarray(self.make(), np.float64)
        queries = self.queries or len(values) // 4
        return values[:-queries], values[-queries:]


def uniform(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return rng.random((rows, columns))


def normal(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return rng.standard_normal((rows, columns))


def table(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Columns that share hidden factors: in turn normal, log-normal, whole-numbered and yes/no."""
    factors = max(1, columns // 3)
    values = normal(rng, rows, factors) @ normal(rng, factors, columns) / np.sqrt(factors)
    values += 0.4 * normal(rng, rows, columns)
    values[:, 1::4] = np.exp(values[:, 1::4])
    values[:, 2::4] = np.round(2 * values[:, 2::4])
    values[:, 3::4] = values[:, 3::4] > 0
    return _min_max(values)


def clumps(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    centres = uniform(rng, 20, columns)
    return centres[rng.integers(20, size=rows)] + 1e-9 * normal(rng, rows, columns)


def far_offset(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return uniform(rng, rows, columns) + 1e9


def outlier(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    values = uniform(rng, rows, columns)
    values[0] = 1e30
    return values


def wild_units(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return table(rng, rows, columns) * np.logspace(-9, 9, columns)


def identical(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return np.tile(uniform(rng, 1, columns), (rows, 1))


def past_float32(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return uniform(rng, rows, columns) * 1e60


def one_hot(path: Path) -> np.ndarray:
    frame = pl.read_parquet(path).drop(TARGETS[path.stem])
    text = [name for name, kind in frame.schema.items() if not kind.is_numeric()]
    frame = frame.to_dummies(text) if text else frame
    return _shuffled(_min_max(frame.fill_null(strategy="mean").to_numpy().astype(float)))


def learned(path: Path) -> np.ndarray:
    return _shuffled(nearkin.fit(path, target=TARGETS[path.stem]).core.index.placement.points)


def made(
    group: str,
    kind: Callable[..., np.ndarray],
    rows: int,
    queries: int,
    columns: int,
    k: int,
    metric: str = "euclidean",
    seed: int = 0,
) -> Shape:
    def make() -> np.ndarray:
        return kind(np.random.default_rng(seed), rows + queries, columns)

    return Shape(group, kind.__name__.replace("_", " "), make, queries, k, metric)


def fixed_shapes() -> Iterator[Shape]:
    yield made("fixed", uniform, 1_000_000, 200_000, 2, 1)
    yield made("fixed", table, 1_000_000, 200_000, 4, 10)
    yield made("fixed", table, 300_000, 30_000, 8, 10)
    yield made("fixed", table, 200_000, 10_000, 16, 10)
    yield made("fixed", table, 100_000, 5000, 32, 32)
    yield made("fixed", uniform, 100_000, 5000, 32, 10)
    yield made("fixed", table, 50_000, 5000, 128, 10)
    # Where the peers come closest: k = 1 among few rows, and few queries in many columns.
    yield made("close", uniform, 2000, 300_000, 2, 1)
    yield made("close", normal, 1000, 200_000, 8, 1)
    yield made("close", normal, 20_000, 1000, 256, 3)
    yield made("close", normal, 200_000, 100, 64, 5)
    for metric in "manhattan", "chebyshev", "cosine":
        yield made("metrics", table, 200_000, 20_000, 6, 10, metric)
        yield made("metrics", normal, 20_000, 2000, 64, 10, metric)
    for kind in far_offset, outlier, wild_units, clumps, past_float32:
        yield made("awkward", kind, 200_000, 20_000, 4, 10)
    yield made("awkward", identical, 1_000_000, 200, 4, 10)


def real_shapes(folder: Path) -> Iterator[Shape]:
    for name, k in ("california", 10), ("letter", 10), ("adult", 10), ("adult", 128):
        yield Shape("real", name, partial(one_hot, folder / f"{name}.parquet"), None, k)
    for name, k in zip(TARGETS, (128, 16, 256, 64, 8, 128), strict=True):
        yield Shape("learned", name, partial(learned, folder / f"{name}.parquet"), None, k)


def drawn_shapes(seed: int, count: int) -> Iterator[Shape]:
    """Sizes are uniform on a log scale. Draws that are too large are thrown back."""
    rng = np.random.default_rng(seed)
    while count:
        sizes = np.exp(rng.uniform(np.log([1000, 1, 1, 1]), np.log([2e6, 1e6, 256, 256])))
        rows, queries, columns, k = (round(size) for size in sizes)
        cells = max((rows + queries) * columns, queries * k)
        # In few columns the peers' trees never do that much work.
        if cells <= MOST_CELLS and (columns <= 4 or rows * queries * columns <= MOST_WORK):
            kind = (uniform, normal, table)[rng.integers(3)]
            yield made("drawn", kind, rows, queries, columns, k, seed=int(rng.integers(2**32)))
            count -= 1


def _min_max(values: np.ndarray) -> np.ndarray:
    spans = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(spans > 0, spans, 1)


def _shuffled(values: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(values)
