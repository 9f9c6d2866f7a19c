"""Which rows are learned from, and which are tested."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.rows import Floats, Integers, KnownRows, sample_rows, split_folds

FOLDS = 5
FEW_RECORDS = 24  # up to here each is left out in turn, or a fold would leave too few to learn from
ENOUGH_TESTED = 20_000  # more rows would narrow the margins too little to be worth the wait


@dataclass(frozen=True)
class Split:
    rows: KnownRows  # all the known rows
    learned_from: Integers
    values: Floats  # of the tested rows
    truths: NDArray[Any]  # one past the last class stands for a class that was never seen
    records: Integers

    def training(self) -> KnownRows:
        everything = len(self.learned_from) == len(self.rows)
        return self.rows if everything else self.rows.take(self.learned_from)


def _split(rows: KnownRows, learned_from: NDArray[np.bool_], tested: Integers) -> Split:
    indices = np.flatnonzero(learned_from)
    return Split(rows, indices, rows.values[tested], rows.targets[tested], rows.records[tested])


def fold_splits(rows: KnownRows, enough: int = ENOUGH_TESTED) -> list[Split]:
    """Each fold in turn, until enough rows are tested. The rows of a record stay together."""
    records = len(np.unique(rows.records))
    if records < 2:
        raise InputError(
            "The known rows are all one record, so none can be held out. Give a TEST file."
        )
    # A fold short of a class would meet a model with too much of it, and look worse than luck.
    classes = rows.targets if rows.classes else None
    folds = split_folds(rows.records, records if records <= FEW_RECORDS else FOLDS, classes)
    splits: list[Split] = []
    for fold in range(folds.max() + 1):
        tested = np.flatnonzero(folds == fold)
        splits.append(_split(rows, folds != fold, tested[sample_rows(len(tested), enough)]))
        if sum(len(split.truths) for split in splits) >= enough:
            break
    return splits


def time_splits(rows: KnownRows, times: Floats, apart_by_record: bool) -> list[Split]:
    """The later half in stretches, each predicted from the rows before it."""
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        raise InputError("All rows have the same --time, so none is later than another.")
    starts = ordered[len(times) * np.arange(FOLDS, 2 * FOLDS) // (2 * FOLDS)]
    starts = np.unique(np.maximum(starts, ordered[ordered > ordered[0]][0]))
    splits = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        tested = np.flatnonzero((times >= start) & (times < end))
        tested = tested[sample_rows(len(tested), ENOUGH_TESTED // len(starts))]
        earlier = times < start
        if apart_by_record:
            earlier &= ~np.isin(rows.records, rows.records[tested])
        if earlier.any():
            splits.append(_split(rows, earlier, tested))
    if not splits:
        raise InputError("Every earlier row is in a later row's --group. Leave out one option.")
    return splits
