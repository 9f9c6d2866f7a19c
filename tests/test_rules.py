"""The rules of prediction, on random tables full of ties, copies, gaps and far offsets."""

from decimal import Decimal

import by_hand
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import nearkin
from nearkin.core.settings import METRICS

SCALES = ("minmax", "standard", "rank", "none")
VOTES = ("equal", "distance", "kernel")


@st.composite
def jobs(draw):
    """Columns of exact decimals or words, targets, rows to predict, and options."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, asked = int(rng.integers(4, 17)), 4
    metric = rng.choice(METRICS).item()
    columns, rows = {}, {}
    for name in "abc"[: rng.integers(1, 4)]:
        if rng.random() < 0.3:
            columns[name] = [
                "red",
                "blue",
                *rng.choice(["red", "blue", "", "tan"], size - 2).tolist(),
            ]
            rows[name] = rng.choice(["red", "blue", "", "unseen"], asked).tolist()
            continue
        # Far from the origin every direction is the same, so cosine is tried near it.
        offset = 0 if metric == "cosine" else int(rng.choice([0, -3, 5000]))
        steps = [0, 5, *rng.integers(0, 6, size - 2), *rng.integers(-2, 9, asked)]
        cells = [offset + Decimal(int(step)) / 10 for step in steps]
        for gap in rng.integers(2, size + asked, rng.choice([0, 0, 3])):
            cells[gap] = None
        columns[name], rows[name] = cells[:size], cells[size:]
    if rng.random() < 0.7:
        targets = ["ash", "oak", *rng.choice(["ash", "elm", "oak"], size - 2).tolist()]
        for row, cells in enumerate(zip(*columns.values(), strict=True)):
            if row > 1 and set(cells) <= {None, ""}:  # a new word alone on its row is a footnote
                targets[row] = "ash"
    else:
        targets = (rng.integers(0, 50, size) + 0.5).tolist()
    options = {
        "k": int(rng.integers(1, size + 1)),
        "scale": rng.choice(SCALES).item(),
        "metric": metric,
        "vote": rng.choice(VOTES).item(),
        "weight": {"a": rng.choice([1, 1, 0.3, 2]).item()},
    }
    return columns, targets, rows, options


def frame(columns):
    return pl.DataFrame(
        pl.Series(name, cells)
        if isinstance(cells[0], str)
        else pl.Series(name, [None if x is None else float(x) for x in cells], pl.Float64)
        for name, cells in columns.items()
    )


def predicted(known, rows, **options):
    kind = {
        name: "number" if known[name].dtype.is_numeric() else "category" for name in rows.columns
    }
    return nearkin.fit(known, "y", kind=kind, **options).predict(rows).drop(rows.columns)


@settings(max_examples=400)
@given(jobs())
def test_predictions_are_those_worked_out_by_hand(job):
    columns, targets, rows, options = job
    result = predicted(frame(columns | {"y": targets}), frame(rows), **options)
    rule = [options[name] for name in ("k", "scale", "metric", "vote", "weight")]
    for index, got in enumerate(result.iter_rows(named=True)):
        row = {name: cells[index] for name, cells in rows.items()}
        answer, chances, nearest = by_hand.predict(columns, targets, row, *rule)
        assert got["distance"] == pytest.approx(nearest, abs=1e-9)
        assert got["prediction"] == (answer if chances else pytest.approx(answer))
        for name, chance in (chances or {}).items():
            assert got[f"probability_{name}"] == pytest.approx(chance, abs=1e-6)
            assert got[f"probability_{name}"] <= got["probability"]


@given(jobs())
def test_order_and_other_rows_and_threads_change_no_bit(job):
    columns, targets, rows, options = job
    known, rows = frame(columns | {"y": targets}), frame(rows)
    expected = predicted(known, rows, **options)
    shuffled = known.sample(fraction=1, shuffle=True, seed=1).select(known.columns[::-1])
    singly = [predicted(shuffled, row, threads=1, **options) for row in rows.iter_slices(1)]
    assert_frame_equal(pl.concat(singly), expected, check_exact=True)


@settings(max_examples=150)
@given(jobs(), st.sampled_from([(0.3048, 0), (1.8, 32), (1e-21, 0), (1e40, 0), (1, 1e4)]))
def test_units_change_nothing_but_rounding(job, unit):
    columns, targets, rows, options = job
    options["scale"] = "minmax" if options["scale"] == "none" else options["scale"]
    known, rows = frame(columns | {"y": targets}), frame(rows)
    converted = (pl.selectors.numeric() - pl.selectors.by_name("y", require_all=False)).as_expr()
    converted = converted * unit[0] + unit[1]
    assert_frame_equal(
        predicted(known.with_columns(converted), rows.with_columns(converted), **options),
        predicted(known, rows, **options),
        abs_tol=1e-7,
    )


@pytest.mark.parametrize(
    ("metric", "k"), [*((metric, 9) for metric in METRICS), ("euclidean", 150)]
)
def test_large_tables_of_ties_agree_with_a_full_count(metric, k):
    """Large enough for the compiled search, and with ties that outrun the first ask."""
    rng = np.random.default_rng(0)
    points, queries = rng.integers(0, 4, (30_000, 7)), rng.integers(0, 9, (12_000, 7)) / 2
    targets = rng.normal(size=len(points))
    names = list("abcdefg")
    known = pl.DataFrame(points.astype(float), names).with_columns(y=targets)
    result = predicted(known, pl.DataFrame(queries, names), k=k, scale="none", metric=metric)
    for index in range(0, len(queries), 300):
        gaps = np.abs(points - queries[index])
        if metric == "cosine":
            lengths = np.linalg.norm(points, axis=1) * np.linalg.norm(queries[index])
            distances = 1 - points @ queries[index] / np.where(lengths > 0, lengths, 1)
        else:
            order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric]
            distances = np.linalg.norm(gaps, order, axis=1)
        kth = np.sort(distances)[k - 1]
        closer, tied = distances < kth - 1e-12, np.abs(distances - kth) <= 1e-12
        total = targets[closer].sum() + (k - closer.sum()) * targets[tied].mean()
        assert result["prediction"][index] == pytest.approx(total / k)
