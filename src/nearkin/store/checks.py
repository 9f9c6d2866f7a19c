"""That a file's records agree with each other, before anything indexes or allocates with them."""

import math
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns import Column, Known
from nearkin.fitted import MAX_CLASSES
from nearkin.rule import Rule
from nearkin.settings import KINDS, METRICS
from nearkin.space import Space
from nearkin.space.linear import Linear
from nearkin.space.scaled import MAX_ONE_HOT_CELLS, SCALINGS, NumberAxis, ScaledSpace
from nearkin.store.container import require
from nearkin.store.schema import Contents

LARGEST = float(np.finfo(np.float64).max)


def check_contents(contents: Contents) -> None:
    known, rows = contents.known, len(contents.records)
    require(rows and known.compared, "it has no known rows, or no columns")
    _indices(contents.records, "records", (rows,), rows)
    _check_columns(known)
    _check_rows(known, rows)
    _check_rule(contents.rule, rows)
    _check_space(contents.rule.space, known)
    require(contents.reach is None or contents.reach >= 0, "its reach is out of range")


def _floats(
    array: np.ndarray,
    name: str,
    shape: tuple[int, ...],
    low: float = -LARGEST,
    high: float = LARGEST,
) -> None:
    _shaped(array, name, shape, np.float64)
    _within(array, name, low, high)


def _indices(array: np.ndarray, name: str, shape: tuple[int, ...], count: float) -> None:
    _shaped(array, name, shape, np.int64)
    _within(array, name, 0, count - 1)


def _shaped(array: np.ndarray, name: str, shape: tuple[int, ...], dtype: Any) -> None:
    require(array.shape == shape and array.dtype == dtype, f"its {name} have the wrong shape")


def _within(numbers: Any, name: str, low: float = -LARGEST, high: float = LARGEST) -> None:
    """NaN is within no range."""
    inside = not np.size(numbers) or low <= np.min(numbers) <= np.max(numbers) <= high
    require(inside, f"its {name} are out of range")


def _check_columns(known: Known) -> None:
    by_name = {column.name: column for column in known.columns}
    used = [*known.compared, known.target, *([known.identifier] if known.identifier else [])]
    distinct = len(by_name) == len(known.columns) and len(set(used)) == len(used)
    require(distinct, "two of its columns are one")
    require(all(by_name.get(column.name) == column for column in used), "its columns disagree")
    for column in (*known.compared, known.target):
        require(column.kind in KINDS, "a column is of no known kind")
        require(column.is_category == bool(column.levels), "a column's values do not suit its kind")
    for column in known.columns:
        require(len(set(column.levels)) == len(column.levels), "a category repeats a value")
        _within([end for end in (column.low, column.high) if end is not None], "columns' ends")


def _check_rows(known: Known, rows: int) -> None:
    _floats(known.weights, "weights", (len(known.compared),), low=0)
    _shaped(known.values, "values", (rows, len(known.compared)), np.float64)
    for column, values in zip(known.compared, known.values.T, strict=True):
        _check_values(column, values)
    classes = len(known.target.levels)
    require(classes <= MAX_CLASSES, "its classes are too many")
    if classes:
        _indices(known.targets, "targets", (rows,), classes)
        require(np.bincount(known.targets, minlength=classes).all(), "a class has no rows")
    else:
        _floats(known.targets, "targets", (rows,))
    typed = known.class_values
    agree = not classes if typed is None else 0 < len(typed) == typed.n_unique() == classes
    require(agree, "its classes disagree")
    if known.labels is not None:
        fitting = known.labels.dtype == pl.String and len(known.labels) == rows
        require(fitting, "its identifiers do not match its rows")
    all_rows = rows + known.unknown_indices.size
    _indices(known.row_numbers, "row numbers", (rows,), math.inf)
    _indices(known.known_indices, "rows' places", (rows,), math.inf)
    _indices(known.unknown_indices, "rows' places", (all_rows - rows,), math.inf)


def _check_values(column: Column, values: np.ndarray) -> None:
    if column.is_category:
        _within(values, "codes", 0, len(column.levels) - 1)
        require(np.array_equal(values, np.floor(values)), "a code is not a whole number")
    else:
        require(not np.isinf(values).any(), "a value is infinite")


def _check_rule(rule: Rule, rows: int) -> None:
    voting = rule.voting
    _within(voting.k, "voters", 1, rows)
    require(voting.weighing in ("equal", "distance", "kernel"), "its vote is of no known kind")
    _within([voting.width, voting.span_share], "kernel's widths", low=0)
    if rule.interval:
        _within(list(vars(rule.interval).values()), "interval's ends")


def _check_space(space: Space, known: Known) -> None:
    columns, width = len(known.compared), space.owners.size
    require(space.metric in METRICS and width, "its space is of no known kind")
    _indices(space.owners, "coordinates", (width,), columns + 1)
    _floats(space.importance, "columns' shares", (columns,), 0, 1 + 1e-9)
    if space.caps is not None:
        _floats(space.caps, "caps", (width,), 0, math.inf)
    if isinstance(space, ScaledSpace):
        _check_scaled(space, known)


def _check_scaled(space: ScaledSpace, known: Known) -> None:
    cosine = space.metric == "cosine"
    require(space.scale in SCALINGS, "its scaling is of no known kind")
    require(len(space.axes) == len(known.compared), "its axes do not match its columns")
    _floats(space.weights, "weights", (len(space.axes),), low=0)
    for axis, column in zip(space.axes, known.compared, strict=True):
        if isinstance(axis, NumberAxis):
            require(not column.is_category, "its axes do not match its columns")
            _check_number_axis(axis)
        else:
            width = len(column.levels) + 1 if cosine else 1
            require(column.is_category and axis.width == width, "its axes do not match its columns")
    widths = [axis.width for axis in space.axes]
    owners = np.repeat(np.arange(len(widths)), widths)
    require(np.array_equal(space.owners, owners), "its coordinates do not match its axes")
    if max(widths) > 2:  # one-hot, so the points are far larger than the file
        require(len(owners) * len(known.values) <= MAX_ONE_HOT_CELLS, "its points are too many")


def _check_number_axis(axis: NumberAxis) -> None:
    scaling = axis.scaling
    _within([axis.median, scaling.span_error], "scalings")
    if isinstance(scaling, Linear):
        _within([scaling.origin, scaling.anchor], "scalings")
        require(scaling.span > 0, "its scalings are out of range")
    else:
        count = max(scaling.knots.size, 1)
        _floats(scaling.knots, "ranks", (count,))
        _floats(scaling.shares, "ranks", (count,), 0, 1)
