"""Boosted oblivious trees, for what features do together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.numeric import Bytes, Floats, Integers
from nearkin.core.parts import require, require_array
from nearkin.space.grids import Gridded, Located
from nearkin.space.score import Member

FEW_DROPS = 4000  # trees × rows that are not worth the wait for Numba to import


@dataclass(frozen=True, eq=False)
class Trees(Member, tag="trees"):
    """Each asks one question at each level: is this feature's bin above this threshold?"""

    bin_of_place: tuple[Bytes, ...]  # for each feature
    columns: Integers  # trees × levels: the feature that is asked about
    thresholds: Bytes  # trees × levels
    leaves: Floats  # trees × outputs × leaves; the first answer is a leaf's highest bit
    leaf_rows: Floats  # trees × leaves: how many known rows fell there

    def totals(self, rows: Gridded) -> Floats:
        count, outputs, _ = self.leaves.shape
        return self._add(rows, self.leaves, np.tile(np.arange(outputs), (count, 1)), outputs)

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        return self._add(rows, self.steps(direction), self.columns, len(rows.located))

    def scaled(self, factor: float) -> "Trees":
        return replace(self, leaves=factor * self.leaves)

    def steps(self, direction: Floats) -> Floats:
        """Trees × levels × leaves: how far each answer on the way moves the expected leaf."""
        count, depth = self.columns.shape
        leaves, sizes = direction @ self.leaves, self.leaf_rows + 1e-9
        expected = np.empty((count, depth + 1, 2**depth))
        for level in range(depth + 1):
            nodes = (count, 2**level, 2 ** (depth - level))
            means = np.average(leaves.reshape(nodes), axis=2, weights=sizes.reshape(nodes))
            expected[:, level] = np.repeat(means, nodes[2], axis=1)
        return np.diff(expected, axis=1)

    def _add(self, rows: Gridded, amounts: Floats, destinations: Integers, count: int) -> Floats:
        """`count` sums for each row: the `amounts` of its leaves, gathered by destination."""
        bins = bin_rows(self.bin_of_place, rows.located)
        totals = np.zeros((count, bins.shape[1]))
        if len(amounts) * bins.shape[1] <= FEW_DROPS:  # the same sums, in the same order
            answers = bins[self.columns] > self.thresholds[:, :, None]
            leaves = 2 ** np.arange(answers.shape[1])[::-1] @ answers
            np.add.at(totals, destinations, np.take_along_axis(amounts, leaves[:, None], axis=2))
            return totals
        from nearkin.space.members.tree_sums import add_leaves

        arrays = (self.columns, self.thresholds, amounts, destinations)
        add_leaves(bins, *(np.require(array, None, ["C", "A", "W"]) for array in arrays), totals)
        return totals

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        count, depth = len(self.columns), self.columns.shape[-1]
        require(count and 1 <= depth <= 8, "its trees are empty or too deep")
        require_array(self.columns, "trees", (count, depth), 0, len(sizes) - 1)
        require_array(self.thresholds, "trees", (count, depth))
        require_array(self.leaves, "leaves", (count, outputs, 2**depth))
        require_array(self.leaf_rows, "leaves", (count, 2**depth), low=0)
        shapes = [bins.shape for bins in self.bin_of_place]
        require(shapes == [(size,) for size in sizes], "its trees do not match its columns")


def bin_rows(bin_of_place: Sequence[Bytes], located: Sequence[Located]) -> Bytes:
    """Features × rows."""
    pairs = zip(bin_of_place, located, strict=True)
    return np.array([bins.take(feature.places) for bins, feature in pairs], np.uint8)
