"""Which rows are learned from, and which are tested."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.numeric import Floats, Integers, Mask, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target

FEW_GROUPS = 24  # up to here each is left out in turn, or a fold would leave too few to learn from
ENOUGH_TESTED = 20_000  # more rows would narrow the margins too little to be worth the wait


@dataclass(frozen=True)
class Split:
    learned_from: Integers  # among the known rows
    tested: Dataset
    truths: Target


def _split(rows: Dataset, target: Target, learned_from: Mask, tested: Integers) -> Split:
    return Split(np.flatnonzero(learned_from), rows.take(tested), target.take(tested))


def fold_splits(rows: Dataset, target: Target, enough: int = ENOUGH_TESTED) -> list[Split]:
    """Each fold in turn, until enough rows are tested. The rows of a group stay together."""
    groups = len(np.unique(rows.group_of_row))
    if groups < 2:
        raise InputError(
            "The known rows are all one group, so none can be held out. Give a table to test on."
        )
    # A fold short of a class would meet a model with too much of it, and look worse than luck.
    classes = target.values if target.classes else None
    folds = split_folds(rows.group_of_row, groups if groups <= FEW_GROUPS else FOLDS, classes)
    splits: list[Split] = []
    for fold in range(folds.max() + 1):
        tested = np.flatnonzero(folds == fold)
        splits.append(_split(rows, target, folds != fold, tested[sample_rows(len(tested), enough)]))
        if sum(len(split.tested) for split in splits) >= enough:
            break
    return splits


def time_splits(rows: Dataset, target: Target, times: Floats, by_group: bool) -> list[Split]:
    """The later half in stretches, each predicted from the rows before it."""
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        raise InputError(f"All rows have the same {Option('time')}, so none is later than another.")
    starts = ordered[len(times) * np.arange(FOLDS, 2 * FOLDS) // (2 * FOLDS)]
    starts = np.unique(np.maximum(starts, ordered[ordered > ordered[0]][0]))
    splits = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        tested = np.flatnonzero((times >= start) & (times < end))
        tested = tested[sample_rows(len(tested), ENOUGH_TESTED // len(starts))]
        earlier = times < start
        if by_group:
            earlier &= ~np.isin(rows.group_of_row, rows.group_of_row[tested])
        if earlier.any():
            splits.append(_split(rows, target, earlier, tested))
    if not splits:
        raise InputError(
            f"Every earlier row is in a later row's {Option('group')}. Leave out one option."
        )
    return splits
