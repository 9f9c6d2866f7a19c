"""That a file's records agree with each other, before anything indexes or allocates with them."""

import math

import numpy as np
import polars as pl

from nearkin.columns import Column, Known
from nearkin.fitted import MAX_CLASSES
from nearkin.neighbours import Placement
from nearkin.rule import Rule
from nearkin.store.bounds import require_floats, require_indices, require_shape, require_within
from nearkin.store.container import require
from nearkin.store.schema import Contents
from nearkin.store.space_checks import check_space


def check_contents(contents: Contents) -> None:
    known, rows = contents.known, len(contents.records)
    require(rows and known.compared, "it has no known rows, or no columns")
    require_indices(contents.records, "records", (rows,), rows)
    _check_columns(known)
    _check_rows(known, rows)
    _check_rule(contents.rule, rows)
    check_space(contents.rule.space, known)
    if contents.placement:
        _check_placement(contents.placement, rows, len(contents.rule.space.owners))
    else:
        require(contents.rule.space.scale != "learned", "its points are missing")
    require(contents.reach is None or contents.reach >= 0, "its reach is out of range")


def _check_columns(known: Known) -> None:
    by_name = {column.name: column for column in known.columns}
    used = [*known.compared, known.target, *([known.identifier] if known.identifier else [])]
    distinct = len(by_name) == len(known.columns) and len(set(used)) == len(used)
    require(distinct, "two of its columns are one")
    require(all(by_name.get(column.name) == column for column in used), "its columns disagree")
    for column in (*known.compared, known.target):
        require(column.is_compared, "a column is of no known kind")
        require(column.is_category == bool(column.levels), "a column's values do not suit its kind")
    for column in known.columns:
        require(len(set(column.levels)) == len(column.levels), "a category repeats a value")
        require_within(
            [end for end in (column.low, column.high) if end is not None], "columns' ends"
        )


def _check_rows(known: Known, rows: int) -> None:
    require_floats(known.weights, "weights", (len(known.compared),), low=0)
    require_shape(known.values, "values", (rows, len(known.compared)), np.float64)
    for column, values in zip(known.compared, known.values.T, strict=True):
        _check_values(column, values)
    classes = len(known.target.levels)
    require(classes <= MAX_CLASSES, "its classes are too many")
    if classes:
        require_indices(known.targets, "targets", (rows,), classes)
        require(np.bincount(known.targets, minlength=classes).all(), "a class has no rows")
    else:
        require_floats(known.targets, "targets", (rows,))
    typed = known.class_values
    agree = not classes if typed is None else 0 < len(typed) == typed.n_unique() == classes
    require(agree, "its classes disagree")
    if known.labels is not None:
        fitting = known.labels.dtype == pl.String and len(known.labels) == rows
        require(fitting, "its identifiers do not match its rows")
    all_rows = rows + known.unknown_indices.size
    require_indices(known.row_numbers, "row numbers", (rows,), math.inf)
    require_indices(known.known_indices, "rows' places", (rows,), math.inf)
    require_indices(known.unknown_indices, "rows' places", (all_rows - rows,), math.inf)


def _check_values(column: Column, values: np.ndarray) -> None:
    if column.is_category:
        require_within(values, "codes", 0, len(column.levels) - 1)
        require(np.array_equal(values, np.floor(values)), "a code is not a whole number")
    else:
        require(not np.isinf(values).any(), "a value is infinite")


def _check_placement(placement: Placement, rows: int, width: int) -> None:
    count = len(placement.points)
    require_floats(placement.points, "points", (count, width))
    require_indices(placement.point_of_row, "rows' points", (rows,), count)
    require(np.bincount(placement.point_of_row, minlength=count).all(), "a point has no rows")


def _check_rule(rule: Rule, rows: int) -> None:
    voting = rule.voting
    require_within(voting.k, "voters", 1, rows)
    require(voting.weighing in ("equal", "distance", "kernel"), "its vote is of no known kind")
    require_within([voting.width, voting.span_share], "kernel's widths", low=0)
    if rule.interval:
        require_within(list(vars(rule.interval).values()), "interval's ends")
