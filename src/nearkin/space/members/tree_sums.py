"""The compiled loop that drops rows through trees."""

import numpy as np

from nearkin.jit.compiling import kernel
from nearkin.jit.memory import load_first, pointer, prefetch_row, store_first
from nearkin.jit.vectors import minimum, select, splat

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
    rows, (count, depth), (_, outputs, size) = bins.shape[1], columns.shape, leaves.shape
    found = np.empty(TREES_AT_ONCE * rows, np.uint8)
    for first_tree in range(0, count, TREES_AT_ONCE):
        trees = minimum(TREES_AT_ONCE, count - first_tree)
        for first in range(0, rows, ROWS_AT_ONCE):
            asked, cuts = (
                pointer(columns) + first_tree * depth,
                pointer(thresholds) + first_tree * depth,
            )
            for tree in range(trees):
                leaf = splat(np.uint8(0), ROWS_AT_ONCE)
                for at in range(tree * depth, (tree + 1) * depth):
                    own = load_first(bins, asked[at] * rows + first, ROWS_AT_ONCE, rows - first)
                    leaf = select(own > cuts[at], leaf + leaf + 1, leaf + leaf)
                store_first(found, tree * rows + first, leaf, rows - first)
        for tree in range(trees):
            leaf_of_row = pointer(found) + tree * rows
            for line in range((first_tree + tree) * outputs, (first_tree + tree + 1) * outputs):
                total = pointer(totals) + pointer(destinations)[line] * rows
                amounts = pointer(leaves) + line * size
                if rows >= ROWS_AT_ONCE:  # so many rows will read most of the next leaves
                    prefetch_row(amounts, 1, size)
                for row in range(rows):
                    total[row] += amounts[leaf_of_row[row]]
