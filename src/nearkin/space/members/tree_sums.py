"""The compiled loop that drops rows through trees."""

import numpy as np

from nearkin.jit.compiling import kernel
from nearkin.jit.memory import load_first, pointer, store
from nearkin.jit.vectors import select, splat

ROWS_AT_ONCE = 64  # a byte for each fills the widest register
TREES_AT_ONCE = 32  # for a single row, their leaves are then fetched from memory side by side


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
    rows, outputs = bins.shape[1], leaves.shape[1]
    found = np.empty(TREES_AT_ONCE * rows + ROWS_AT_ONCE, np.uint8)
    for first_tree in range(0, len(columns), TREES_AT_ONCE):
        trees = range(first_tree, min(first_tree + TREES_AT_ONCE, len(columns)))
        for tree in trees:
            for first in range(0, rows, ROWS_AT_ONCE):
                leaf = splat(np.uint8(0), ROWS_AT_ONCE)
                for level in range(columns.shape[1]):
                    start = columns[tree, level] * rows + first
                    own = load_first(pointer(bins), start, ROWS_AT_ONCE, rows - first)
                    leaf = select(own > thresholds[tree, level], leaf + leaf + 1, leaf + leaf)
                store(pointer(found), (tree - first_tree) * rows + first, leaf)
        for tree in trees:
            leaf_of_row = pointer(found) + (tree - first_tree) * rows
            for i in range(outputs):
                total = pointer(totals) + destinations[tree, i] * rows
                amounts = pointer(leaves) + (tree * outputs + i) * leaves.shape[2]
                for row in range(rows):
                    total[row] += amounts[leaf_of_row[row]]
