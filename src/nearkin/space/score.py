"""The overall score: a term for each column, and small trees for how columns act together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nearkin.rows import Bytes, Floats, Integers
from nearkin.space.grid import Located

FEW_DROPS = 4000  # trees × rows that are not worth the wait for Numba to import


@dataclass(frozen=True)
class Trees:
    """Trees that ask one question at each level: is this column's bin above this threshold?"""

    bin_of_place: tuple[Bytes, ...]  # for each column
    columns: Integers  # trees × levels
    thresholds: Bytes  # trees × levels
    leaves: Floats  # trees × outputs × leaves; the first answer is a leaf's highest bit
    leaf_rows: Floats  # trees × leaves: how many known rows fell there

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

    def add(
        self, located: Sequence[Located], amounts: Floats, destinations: Integers, rows: int
    ) -> Floats:
        """`rows` sums for each row of `located`: its `amounts`, gathered by destination."""
        bins = bin_rows(self.bin_of_place, located)
        totals = np.zeros((rows, bins.shape[1]))
        if len(amounts) * bins.shape[1] <= FEW_DROPS:  # the same sums, in the same order
            answers = bins[self.columns] > self.thresholds[:, :, None]
            leaves = 2 ** np.arange(answers.shape[1])[::-1] @ answers
            np.add.at(totals, destinations, np.take_along_axis(amounts, leaves[:, None], axis=2))
            return totals
        from nearkin.space.tree_sums import add_leaves

        arrays = (self.columns, self.thresholds, amounts, destinations)
        add_leaves(bins, *(np.require(array, None, ["C", "A", "W"]) for array in arrays), totals)
        return totals


def bin_rows(bin_of_place: Sequence[Bytes], located: Sequence[Located]) -> Bytes:
    """Columns × rows."""
    pairs = zip(bin_of_place, located, strict=True)
    return np.array([bins.take(column.places) for bins, column in pairs], np.uint8)


@dataclass(frozen=True)
class Score:
    intercept: Floats  # for each output
    terms: tuple[Floats, ...]  # for each column, outputs × places; centred on the known rows
    trees: Trees | None

    def totals(self, located: Sequence[Located]) -> Floats:
        """Outputs × rows."""
        totals = np.repeat(self.intercept[:, None], len(located[0].places), axis=1)
        for term, column in zip(self.terms, located, strict=True):
            totals += column.read(term)
        if self.trees:
            count, outputs, _ = self.trees.leaves.shape
            destinations = np.tile(np.arange(outputs), (count, 1))
            totals += self.trees.add(located, self.trees.leaves, destinations, outputs)
        return totals

    def parts(self, located: Sequence[Located], direction: Floats) -> Floats:
        """Columns × rows: each column's part of `direction @ totals`, measured from the average."""
        pairs = zip(self.terms, located, strict=True)
        parts = np.array([column.read(direction @ term) for term, column in pairs])
        if self.trees:
            steps = self.trees.steps(direction)
            parts += self.trees.add(located, steps, self.trees.columns, len(parts))
        return parts

    def projected(self, directions: Floats, weights: Floats) -> "Score":
        """The score along `directions`, with each column's part multiplied by its weight."""
        terms = [weight * directions @ t for weight, t in zip(weights, self.terms, strict=True)]
        trees = self.trees
        if trees:
            level_weights = weights[trees.columns][:, :, None]
            leaves = [(trees.steps(way) * level_weights).sum(axis=1) for way in directions]
            trees = replace(trees, leaves=np.stack(leaves, axis=1))
        return Score(np.zeros(len(directions)), tuple(terms), trees)
