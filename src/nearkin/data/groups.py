"""Put rows in an order set by their content, and find the groups that must share a fold."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.columns.identifiers import FEWEST_CASES, names_cases
from nearkin.core.forks import require_polars
from nearkin.core.numeric import Floats, Integers, hash_rows
from nearkin.data.dataset import Dataset

# Where the columns allow this many combinations for each row, strangers seldom match by chance.
ROOMY_COMBINATIONS = 20
MOST_COPIES = 12  # of a row, on average; with more, the table just has few different rows


def arrange(rows: Dataset, targets: NDArray[Any], *codes: Integers) -> tuple[Dataset, Integers]:
    """The rows in content order with their groups, and that order.

    Rows that share any of the further `codes` are one group too.
    """
    groupings = [*codes] if rows.groups is None else [*codes, rows.groups]
    labels = [] if rows.labels is None else [rows.labels]
    weights = [] if rows.weights is None else [rows.weights]
    order = content_order(rows.values, targets, *groupings, *weights, *labels, *rows.texts)
    rows = rows.take(order)
    groupings = [grouping[order] for grouping in groupings] + _people(rows)
    groups = find_groups(*rows.free_values(), targets[order], *groupings)
    return replace(rows, groups=groups), order


def _people(rows: Dataset) -> list[Integers]:
    """Compared columns that name people or cases. They repeat, or they would be identifiers."""
    found = []
    for column, values in zip(rows.schema.compared, rows.main_values.T, strict=True):
        if names_cases(column.name, is_text=column.is_category):
            people, codes = np.unique(values, return_inverse=True)
            if len(people) >= FEWEST_CASES:
                is_blank = (column.shown(people) == column.show(np.nan)).to_numpy()
                found.append(np.where(is_blank[codes], -1, codes))
    return found


def content_order(values: Floats, *tie_breakers: NDArray[Any] | pl.Series) -> Integers:
    """An order of the rows that depends on neither their places nor their columns' units."""
    require_polars()
    keys = pl.DataFrame({str(i): key for i, key in enumerate([*values.T, *tie_breakers])})
    order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True))
    return order.to_series().to_numpy().astype(np.int64)


def find_groups(
    values: Floats, levels: Integers, targets: NDArray[Any], *codes: Integers
) -> Integers:
    """Number the groups among rows in content order. Rows with one code are one group.

    So are equal rows, unless the columns allow so few combinations that different people match.
    """
    rows = np.arange(len(values))
    repeats = np.ones(len(values) - 1, bool)
    for column in values.T:
        repeats &= (column[1:] == column[:-1]) | (np.isnan(column[1:]) & np.isnan(column[:-1]))
    groupings = list(map(_first_with_code, codes))
    if repeats.any() and (is_roomy(values, levels) or _are_copies(values, targets, repeats)):
        groupings.append(np.maximum.accumulate(np.where(np.r_[False, repeats], 0, rows)))
    return _joined(rows, groupings)


def _are_copies(values: Floats, targets: NDArray[Any], repeats: NDArray[np.bool_]) -> bool:
    """Whether rows repeat a few times each, more than chance explains, and target and all.

    Copies swell the number of rows, and so can hide that the columns allow far more.
    """
    count, distinct = len(values), len(values) - np.count_nonzero(repeats)
    if count > MOST_COPIES * distinct:
        return False
    # Chance does not make every row's count a multiple of two, or of three.
    firsts = np.flatnonzero(np.r_[True, ~repeats | (targets[1:] != targets[:-1])])
    if len(firsts) >= 30 and np.gcd.reduce(np.diff(firsts, append=count)) > 1:
        return True
    rng = np.random.default_rng(0)
    shuffled = np.asfortranarray(rng.permuted(values, axis=0))
    by_chance = pl.Series(hash_rows(shuffled)).n_unique()
    differing = np.mean((targets[1:] != targets[:-1])[repeats])
    strangers_differ = np.mean(targets != rng.permutation(targets))
    return bool(by_chance - distinct > 2 * np.sqrt(count) and differing < strangers_differ / 4)


def _first_with_code(codes: Integers) -> Integers:
    """A row whose code is −1 stands alone."""
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(codes < 0, np.arange(len(codes)), firsts[inverse])


def _joined(groups: Integers, groupings: list[Integers]) -> Integers:
    """Give each row the lowest row number that a chain of groupings links it to."""
    while True:
        before = groups
        for grouping in groupings:
            lowest = np.full(len(groups), len(groups))
            np.minimum.at(lowest, grouping, groups)
            groups = lowest[grouping]
        groups = groups[groups]
        if np.array_equal(groups, before):
            return groups


def is_roomy(values: Floats, levels: Integers) -> bool:
    log_combinations = 0.0
    for column, is_category in zip(values.T, levels > 0, strict=True):
        distinct = np.unique(column)
        allowed = float(len(distinct))
        # A measurement allows every step of its finest gap, whether or not a row has it.
        if not is_category and allowed > max(50, len(column) / 10):
            gaps = np.diff(distinct[~np.isnan(distinct)])
            allowed = max(allowed, gaps.sum() / gaps.min())
        log_combinations += np.log(allowed)
        if log_combinations > np.log(ROOMY_COMBINATIONS * len(values)):
            return True
    return False
