"""The compiled loop that drops rows through trees."""

import numpy as np

from nearkin.jit.compiling import kernel


@kernel
def add_leaves(
    bins: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    destinations: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add each row's `leaves[tree, i, leaf]` to `totals[destinations[tree, i], row]`."""
    leaf_of_row = np.empty(bins.shape[1], np.uint8)
    for tree in range(len(columns)):
        leaf_of_row[:] = 0
        for level in range(columns.shape[1]):
            column, threshold = bins[columns[tree, level]], thresholds[tree, level]
            for row in range(len(column)):
                leaf_of_row[row] = 2 * leaf_of_row[row] + (column[row] > threshold)
        for i in range(leaves.shape[1]):
            total, amounts = totals[destinations[tree, i]], leaves[tree, i]
            for row in range(len(total)):
                total[row] += amounts[leaf_of_row[row]]
