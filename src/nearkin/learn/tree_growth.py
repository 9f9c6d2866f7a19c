"""The compiled loops that grow one tree, which asks the same question across each level."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, kernel

RESIDUAL, CURVATURE = 0, 1


class Room(NamedTuple):
    """Arrays to work in. Making them in a kernel would double the time that it takes to compile."""

    leaf_of_row: np.ndarray
    counted: np.ndarray  # the rows that are added up on a level
    firsts: np.ndarray  # for each of those, where its parent's cells begin
    slopes: np.ndarray  # for each of those, its residual and curvature, to be added in one step
    cells: np.ndarray  # their totals, by parent and bin
    sums: np.ndarray  # running totals over the bins: candidates × leaves × 2 × bins
    gains: np.ndarray
    masses: np.ndarray  # each leaf's curvature

    @classmethod
    def of(cls, rows: int, candidates: int, depth: int, bins: int) -> "Room":
        return cls(
            np.empty(rows, np.uint8),
            np.empty(rows + 1, np.uint32),
            np.empty(rows + 1, np.uint32),
            np.empty(rows + 1, np.complex64),
            np.empty(2 ** (depth - 1) * bins, np.complex64),
            np.empty((candidates, 2 ** (depth - 1), 2, bins), np.float32),
            np.empty(bins, np.float32),
            np.empty(2**depth),
        )


@kernel
def choose_splits(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    candidates: np.ndarray,
    luck: np.ndarray,
    sampled: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    penalty: np.float32,
    columns: np.ndarray,
    thresholds: np.ndarray,
    room: Room,
) -> None:
    """Fill in each level's column and threshold, and each row's leaf in the `room`.

    Only the rows on the smaller side of a split are added up again. The other side is what remains.
    """
    leaf_of_row, counted, firsts, slopes, cells, sums, gains, _ = room
    rows, width, side = bins.shape[1], sums.shape[3], np.int64(0)
    for row in range(rows):
        leaf_of_row[row] = 0
    for level in range(len(columns)):
        count = np.uint64(0)
        for row in range(rows):
            counted[count], firsts[count] = row, (leaf_of_row[row] >> 1) * width
            slopes[count] = complex(residuals[row], curvature[row])
            count += np.uint64(sampled[row] & (curvature[row] > 0) & (leaf_of_row[row] & 1 == side))

        best_gain, parents = -1.0, ((1 << level) + 1) // 2
        for place, candidate in enumerate(candidates):
            column, used = bins[candidate], np.uint64(bin_counts[candidate])
            for parent in range(parents):
                for i in range(used):
                    cells[np.uint64(parent * width) + i] = 0
            for i in range(count):
                cells[np.uint64(firsts[i] + column[counted[i]])] += slopes[i]
            _share_out(cells, sums[place], used, parents, side, level > 0)
            _add_gains(sums[place], 1 << level, used, penalty, gains)
            best = np.uint64(0)
            for i in range(used):
                if gains[i] > gains[best]:
                    best = np.uint64(i)
            # The last bin splits nothing, so its gain is that of the leaves as they are.
            gain = (gains[best] - gains[used - np.uint64(1)]) * luck[level, place]
            if gain > best_gain:
                best_gain, columns[level], thresholds[level] = gain, candidate, best

        column, threshold, above = bins[columns[level]], thresholds[level], 0
        for row in range(rows):
            above += column[row] > threshold
            leaf_of_row[row] = 2 * leaf_of_row[row] + (column[row] > threshold)
        side = np.int64(2 * above < rows)


@inline
def _share_out(
    cells: np.ndarray, sums: np.ndarray, used: np.uint64, parents: int, side: int, split: bool
) -> None:
    """Turn each parent's running totals into its two children's, last first to work in place."""
    for parent in range(parents - 1, -1, -1):
        counted, other = 2 * parent + side, 2 * parent + 1 - side
        first, running = np.uint64(parent * sums.shape[2]), np.complex64(0)
        for i in range(used):
            running += cells[first + i]
            if split:
                sums[other, RESIDUAL, i] = sums[parent, RESIDUAL, i] - running.real
                sums[other, CURVATURE, i] = sums[parent, CURVATURE, i] - running.imag
            sums[counted, RESIDUAL, i], sums[counted, CURVATURE, i] = running.real, running.imag


@inline
def _add_gains(
    sums: np.ndarray, leaves: int, used: np.uint64, penalty: np.float32, gains: np.ndarray
) -> None:
    """How far the loss falls if every leaf is split above each bin."""
    for i in range(used):
        gains[i] = 0
    last = used - np.uint64(1)
    for leaf in range(leaves):
        all_pull, all_mass = sums[leaf, RESIDUAL, last], sums[leaf, CURVATURE, last]
        for i in range(used):
            pull, mass = sums[leaf, RESIDUAL, i], sums[leaf, CURVATURE, i]
            rest = all_pull - pull
            gains[i] += pull * pull / (mass + penalty) + rest * rest / (all_mass - mass + penalty)


@kernel
def fit_leaves(
    leaf_of_row: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    penalty: np.float32,
    rate: float,
    leaves: np.ndarray,
    scores: np.ndarray,
    leaf_rows: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Fill in a shortened Newton step for each output and leaf, and add it to the scores."""
    for leaf in leaf_of_row:
        leaf_rows[leaf] += 1
    for output in range(len(leaves)):
        pulls = leaves[output]
        for leaf in range(len(pulls)):
            pulls[leaf] = masses[leaf] = 0
        for row, leaf in enumerate(leaf_of_row):
            pulls[leaf] += residuals[output, row]
            masses[leaf] += curvature[output, row]
        for leaf in range(leaves.shape[1]):
            leaves[output, leaf] = rate * pulls[leaf] / (masses[leaf] + penalty)
        for row, leaf in enumerate(leaf_of_row):
            scores[output, row] += leaves[output, leaf]
