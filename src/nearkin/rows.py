"""Known rows as plain arrays, and the ways to order and split them that ignore a file's order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Spelt out, since `store` reads these annotations and NDArray is opaque from NumPy 2.5.
Floats = np.ndarray[Any, np.dtype[np.float64]]
Integers = np.ndarray[Any, np.dtype[np.int64]]
Bytes = np.ndarray[Any, np.dtype[np.uint8]]

# Equal rows are one record when the columns allow this many combinations for each row.
ROOMY_COMBINATIONS = 20
MOST_COPIES = 12  # of a row, on average


@dataclass(frozen=True)
class KnownRows:
    """What learning and voting need of a table. The rows are in `content_order`."""

    values: Floats  # rows × columns: NaN for a missing number, a category as its code
    levels: Integers  # how many codes each column has; 0 for a number
    weights: Floats  # the user's weight of each column
    targets: NDArray[Any]  # class indices, or numbers
    classes: int  # 0 when the target is a number
    records: Integers  # shared by the rows of one record, which are never split between folds

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[Any]) -> "KnownRows":
        """Some of the rows, given by a mask or by ascending indices so that the order holds."""
        return replace(
            self,
            values=take_rows(self.values, rows),
            targets=self.targets[rows],
            records=self.records[rows],
        )


def take_rows(values: Floats, rows: NDArray[Any]) -> Floats:
    """`values[rows]`, keeping each column contiguous."""
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    # `take` would first copy the whole of an array that is not laid out as it expects.
    return (
        np.take(values.T, rows, axis=1).T if values.flags.f_contiguous else values[rows].T.copy().T
    )


def content_order(values: Floats, *tie_breakers: NDArray[Any] | pl.Series) -> Integers:
    """An order of the rows that depends on neither their places nor their columns' units."""
    keys = pl.DataFrame({str(i): key for i, key in enumerate([*values.T, *tie_breakers])})
    order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True))
    return order.to_series().to_numpy().astype(np.int64)


def hash_rows(values: Floats) -> NDArray[np.uint64]:
    """A number for each row, which equal rows share and others almost never do."""
    hashes = np.zeros(len(values), np.uint64)
    for start in range(0, len(values), 8192):  # a block stays in the cache in either layout
        block = hashes[start : start + 8192]
        for column in values[start : start + 8192].T:
            block ^= column.view(np.uint64)
            block ^= block >> np.uint64(32)
            block *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def find_records(
    values: Floats, levels: Integers, targets: NDArray[Any], *labels: pl.Series
) -> Integers:
    """Number the records among rows in content order. Rows with one label are one record.

    So are equal rows, unless the columns allow so few combinations that different people match.
    """
    rows = np.arange(len(values))
    repeats = np.ones(len(values) - 1, bool)
    for column in values.T:
        repeats &= (column[1:] == column[:-1]) | (np.isnan(column[1:]) & np.isnan(column[:-1]))
    groupings = [_first_with_label(label) for label in labels]
    if repeats.any() and (_is_roomy(values, levels) or _are_copies(values, targets, repeats)):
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


def _first_with_label(labels: pl.Series) -> Integers:
    frame = pl.DataFrame({"label": labels}).with_row_index()
    labelled = pl.col("label").cast(pl.String).fill_null("") != ""
    first = pl.when(labelled).then(pl.col("index").min().over("label")).otherwise("index")
    return frame.select(first).to_series().to_numpy().astype(np.int64)


def _joined(records: Integers, groupings: list[Integers]) -> Integers:
    """Give each row the lowest row number that a chain of groupings links it to."""
    while True:
        before = records
        for grouping in groupings:
            lowest = np.full(len(records), len(records))
            np.minimum.at(lowest, grouping, records)
            records = lowest[grouping]
        records = records[records]
        if np.array_equal(records, before):
            return records


def _is_roomy(values: Floats, levels: Integers) -> bool:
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


def split_folds(records: Integers, count: int, classes: Integers | None = None) -> Integers:
    """Deal the records into folds of about equal size, at random but repeatably.

    Given the rows' classes, each fold also gets about its share of each.
    """
    _, record_of_row, sizes = np.unique(records, return_inverse=True, return_counts=True)
    dealt = np.random.default_rng(0).permutation(len(sizes))
    dealt = dealt[np.argsort(-sizes[dealt], kind="stable")]
    if classes is not None:
        class_of_record = np.zeros(len(sizes), np.int64)
        np.maximum.at(class_of_record, record_of_row, classes)
        dealt = dealt[np.argsort(class_of_record[dealt], kind="stable")]
    fold_of_record = np.empty(len(sizes), np.int64)
    fold_of_record[dealt] = np.arange(len(sizes)) % count
    return fold_of_record[record_of_row]


def sample_rows(count: int, limit: int) -> Integers:
    """At most `limit` ascending row indices, at random but repeatably."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
