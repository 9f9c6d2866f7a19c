"""Boosted oblivious trees, for what features do together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Bytes, Floats, Integers
from nearkin.core.parts import require, require_array
from nearkin.jit.patience import is_worth_loading
from nearkin.space.grids import Gridded, Tables
from nearkin.space.score import Member

SECONDS_TO_DROP = 2.5e-7  # a row through a tree, in NumPy


@dataclass(frozen=True, eq=False)
class Trees(Member, tag="trees"):
    """Each asks one question at each level: is this input's bin above this threshold?"""

    binnings: tuple[Bytes, ...]  # for each input, its ways of binning × places; a bin is under 128
    columns: Integers  # trees × levels: the binning that is asked about, counted over all inputs
    thresholds: Bytes  # trees × levels
    leaves: Floats  # trees × outputs × leaves; the first answer is a leaf's highest bit
    leaf_rows: Floats  # trees × leaves: how many known rows fell there

    @property
    def form(self) -> Hashable:
        return "trees", self.columns.shape[1]

    @classmethod
    def summed(cls, members: Sequence[Self], weights: Sequence[float]) -> Self:
        """Each member has one binning of each input."""
        binnings: list[Bytes] = []
        renumbered = np.empty((len(members), len(members[0].binnings)), np.int64)
        for place, own in enumerate(zip(*(one.binnings for one in members), strict=True)):
            distinct = {bins.tobytes(): bins for bins in own}
            first, order = sum(map(len, binnings)), list(distinct)
            renumbered[:, place] = [first + order.index(bins.tobytes()) for bins in own]
            binnings.append(np.vstack(list(distinct.values())))
        forests = [
            (numbers[one.columns], one.thresholds, weight * one.leaves, one.leaf_rows)
            for one, weight, numbers in zip(members, weights, renumbered, strict=True)
        ]
        return cls(tuple(binnings), *map(np.concatenate, zip(*forests, strict=True)))

    def totals(self, rows: Gridded) -> Floats:
        return self._add(rows, *self._to_outputs, self.leaves.shape[1])

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        inputs = self._bins.owners[self.columns]
        return self._add(rows, self.steps(direction), inputs, len(self.binnings))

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

    @cached_property
    def _bins(self) -> Tables:
        return Tables(self.binnings)

    @cached_property
    def _questions(self) -> tuple[Integers, Bytes]:
        return np.array(self.columns, order="C"), np.array(self.thresholds, order="C")

    @cached_property
    def _to_outputs(self) -> tuple[Floats, Integers]:
        count, outputs, _ = self.leaves.shape
        return np.require(self.leaves, None, ["C", "A", "W"]), np.tile(range(outputs), (count, 1))

    def _add(self, rows: Gridded, amounts: Floats, destinations: Integers, count: int) -> Floats:
        """`count` sums for each row: the `amounts` of its leaves, gathered by destination."""
        bins = self._bins.at_places(rows)
        totals = np.zeros((count, bins.shape[1]))
        if not is_worth_loading(SECONDS_TO_DROP * len(amounts) * bins.shape[1]):
            # The same sums, in the same order.
            answers = bins[self.columns] > self.thresholds[:, :, None]
            leaves = 2 ** np.arange(answers.shape[1])[::-1] @ answers
            np.add.at(totals, destinations, np.take_along_axis(amounts, leaves[:, None], axis=2))
        else:
            _kernel()(bins, *self._questions, amounts, destinations, totals)
        return totals

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        count, depth = len(self.columns), self.columns.shape[-1]
        require(count and 1 <= depth <= 8, "its trees are empty or too deep")
        require(len(self.binnings) == len(sizes), "its trees do not match its columns")
        for bins, size in zip(self.binnings, sizes, strict=True):
            require_array(bins, "bins", (len(bins), size), 0, 127)
        require_array(self.columns, "trees", (count, depth), 0, len(self._bins.owners) - 1)
        require_array(self.thresholds, "trees", (count, depth), 0, 127)
        require_array(self.leaves, "leaves", (count, outputs, 2**depth))
        require_array(self.leaf_rows, "leaves", (count, 2**depth), low=0)


@cache
def _kernel() -> Any:
    from nearkin.space.members.tree_sums import add_leaves  # Numba is slow to import

    return add_leaves
