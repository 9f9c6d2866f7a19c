"""An order of the compared columns that depends on their content, and not on names or places."""

import numpy as np

from nearkin.core.numeric import GOLDEN, Floats
from nearkin.data.dataset import Dataset

QUANTILES = 16  # enough to tell columns apart by how they go with the target
ROUNDS = 3  # columns that are still alike after these can almost always be swapped unnoticed
_MARKS = np.random.default_rng(0).integers(2**64, size=256, dtype=np.uint64)


def in_column_order(rows: Dataset, targets: np.ndarray) -> Dataset:
    """A column's key sums a mark of its bin times a mark of the row, over the rows.

    A row's mark comes from its target, and then from the keys and bins of all its columns.
    """
    each = zip(rows.main_values.T, rows.schema.levels, strict=False)
    bins = [_bins(values, is_code=levels > 0) for values, levels in each]
    row_marks = _MARKS.take(_bins(targets, is_code=targets.dtype.kind != "f"))
    weights = rows.schema.weights[: len(bins)]
    for _ in range(ROUNDS):
        keys = np.array([_MARKS[::-1].take(own) @ row_marks for own in bins])
        if len(np.unique(keys)) == len(keys):
            break
        for key, own in zip(keys, bins, strict=True):
            row_marks += _scrambled(_MARKS + key).take(own)
        row_marks = _scrambled(row_marks)
    return rows.select([rows.schema.order[place] for place in np.lexsort((weights, keys))])


def _bins(values: Floats, is_code: bool) -> np.ndarray:
    """No change of unit moves a value to another bin."""
    if is_code:
        return values.astype(np.int64).astype(np.uint8)
    ordered = np.sort(values)
    edges = ordered[np.arange(QUANTILES) * len(values) // QUANTILES]
    bins = np.isnan(values).view(np.uint8) * np.uint8(255)
    for edge in edges:
        bins += values > edge
    return bins


def _scrambled(marks: np.ndarray) -> np.ndarray:
    marks = (marks ^ marks >> np.uint64(31)) * GOLDEN
    return marks ^ marks >> np.uint64(29)
