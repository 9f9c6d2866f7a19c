"""The mean of a few small neural networks, each with two hidden layers of rectified units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, slices
from nearkin.core.parts import require, require_array
from nearkin.space.grids import Gridded, Tables
from nearkin.space.score import Member

# Every number that enters a matrix product is a multiple of this step. The products and their sums
# are then exact in float64, so neither the batch nor the number of threads can change a bit.
STEP = 2.0**-18
ROUNDER = STEP * 1.5 * 2**52  # adding it rounds to a step, in a third of the time of `np.round`
NETWORKS_FOR_ALL = 10  # of the score, so that all five serve from half of it
ROWS_AT_ONCE = 96  # their hidden units stay in the processor's cache


def stepped(numbers: np.ndarray) -> Floats:
    shifted = np.add(numbers, ROUNDER, dtype=np.float64)
    shifted -= ROUNDER
    return shifted


@dataclass(frozen=True, eq=False)
class Networks(Member, tag="networks"):
    functions: tuple[Floats, ...]  # for each input, functions × places; centred on the known rows
    weights: tuple[Floats, ...]  # for each layer, networks × its inputs × its units
    biases: tuple[Floats, ...]  # for each layer, networks × 1 × its units

    def thinned(self, weight: float) -> Self:
        """Averaging only removes the networks' own noise, which counts by the weight's square."""
        kept = slice(math.ceil(NETWORKS_FOR_ALL * weight - 1e-9))
        weights, biases = (tuple(a[kept] for a in each) for each in (self.weights, self.biases))
        return replace(self, weights=weights, biases=biases)

    def totals(self, rows: Gridded) -> Floats:
        totals = np.empty((len(rows.dataset), self.biases[-1].shape[-1]))
        for some in slices(len(totals), ROWS_AT_ONCE):
            np.add.reduce(self._sums(self._design(rows, some))[-1], out=totals[some])
        return totals.T / len(self.biases[-1])

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """DeepLIFT: a unit's slope is taken from the average row to this one, so parts add up."""
        design, size = self._design(rows, slice(None)), np.abs(direction).max() or 1
        for some in slices(len(design), ROWS_AT_ONCE):
            sums, slopes = self._sums(design[some]), stepped(direction / size)[None, None]
            for layer in range(len(sums) - 1, 0, -1):
                own, usual = sums[layer - 1], self._usual_sums[layer - 1]
                rise, run = np.maximum(own, 0) - np.maximum(usual, 0), own - usual
                slopes = slopes @ self.weights[layer].swapaxes(1, 2)
                slopes = stepped(slopes * np.divide(rise, run, out=run, where=run != 0))
            design[some] *= (slopes @ self.weights[0].swapaxes(1, 2)).sum(axis=0)
        parts = np.zeros((len(self.functions), len(design)))
        for owner, part in zip(self._tables.owners, design.T, strict=True):
            parts[owner] += part
        return parts * (size / len(self.biases[-1]))

    def _design(self, rows: Gridded, some: slice) -> Floats:
        return stepped(self._tables.read(rows, some)).T

    def _sums(self, units: Floats) -> list[Floats]:
        """For each layer, networks × rows × units, before they are rectified."""
        sums: list[Floats] = []
        for weights, biases in zip(self.weights, self.biases, strict=True):
            if sums:
                units = sums[-1] + ROUNDER
                np.maximum(units, ROUNDER, out=units)
                units -= ROUNDER
            sums.append(units @ weights)
            sums[-1] += biases
        return sums

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.functions)

    @cached_property
    def _usual_sums(self) -> list[Floats]:
        return self._sums(np.zeros((1, self.weights[0].shape[1])))

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require(len(self.functions) == len(sizes), "its networks do not match its columns")
        for table, size in zip(self.functions, sizes, strict=True):
            require_array(table, "networks", (len(table), size))
        require(len(self.weights) == len(self.biases) > 1, "its networks have too few layers")
        count, width = len(self.biases[0]), sum(map(len, self.functions))
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require(count and width, "a layer is empty")
            require_array(weights, "networks", (count, width, width := biases.shape[-1]))
            require_array(biases, "networks", (count, 1, width))
        require(width == outputs, "its networks have the wrong outputs")
