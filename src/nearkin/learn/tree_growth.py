"""The compiled loops that grow one tree, which asks the same question across each level."""

import numpy as np

from nearkin.search.compiling import kernel


@kernel
def choose_splits(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    candidates: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    penalty: np.float32,
    columns: np.ndarray,
    thresholds: np.ndarray,
) -> np.ndarray:
    """Fill in each level's column and threshold, and return each row's leaf."""
    depth, width = len(columns), 256
    leaf_of_row = np.zeros(bins.shape[1], np.uint8)
    sums = np.empty((width << (depth - 1), 2), np.float32)  # of residuals and of curvature
    gains = np.empty(width, np.float32)
    pulls, masses = np.empty(width, np.float32), np.empty(width, np.float32)
    for level in range(depth):
        best_gain = -1.0
        for candidate in candidates:
            column, count = bins[candidate], np.uint32(bin_counts[candidate])
            sums[: count << level] = 0
            for row in range(len(column)):
                cell = np.uint32(leaf_of_row[row]) * count + np.uint32(column[row])
                sums[cell, 0] += residuals[row]
                sums[cell, 1] += curvature[row]
            gains[:count] = 0
            for leaf in range(1 << level):
                pull, mass = np.float32(0), np.float32(0)
                for i in range(count):
                    pull += sums[np.uint64(leaf * count + i), 0]
                    mass += sums[np.uint64(leaf * count + i), 1]
                    pulls[i], masses[i] = pull, mass
                for i in range(count):
                    gains[i] += pulls[i] * pulls[i] / (masses[i] + penalty)
                    gains[i] += (pull - pulls[i]) * (pull - pulls[i]) / (mass - masses[i] + penalty)
            for i in range(count):
                if gains[i] > best_gain:
                    best_gain, columns[level], thresholds[level] = gains[i], candidate, i
        column, threshold = bins[columns[level]], thresholds[level]
        for row in range(len(column)):
            leaf_of_row[row] = 2 * leaf_of_row[row] + (column[row] > threshold)
    return leaf_of_row


@kernel
def fit_leaves(
    leaf_of_row: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    penalty: np.float32,
    rate: float,
    leaves: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill in a shortened Newton step for each output and leaf, and add it to the scores."""
    for output in range(len(leaves)):
        pulls, masses = np.zeros(leaves.shape[1]), np.zeros(leaves.shape[1])
        for row, leaf in enumerate(leaf_of_row):
            pulls[leaf] += residuals[output, row]
            masses[leaf] += curvature[output, row]
        for leaf in range(leaves.shape[1]):
            leaves[output, leaf] = rate * pulls[leaf] / (masses[leaf] + penalty)
        for row, leaf in enumerate(leaf_of_row):
            scores[output, row] += leaves[output, leaf]
