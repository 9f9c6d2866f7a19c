"""The mean of a few small neural networks, each with two hidden layers of rectified units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.core.numeric import Floats, slices
from nearkin.core.parts import require, require_array
from nearkin.space.grids import Gridded
from nearkin.space.score import Member

# Every number that enters a matrix product is a multiple of this step. The products and their sums
# are then exact in float64, so neither the batch nor the number of threads can change a bit.
STEP = 2.0**-18
ROWS_AT_ONCE = 512  # their hidden units stay in the processor's cache


def stepped(numbers: np.ndarray) -> Floats:
    """Adding a large number rounds off the low bits, in a third of the time of `np.round`."""
    shifted = np.add(numbers, STEP * 1.5 * 2**52, dtype=np.float64)
    shifted -= STEP * 1.5 * 2**52
    return shifted


@dataclass(frozen=True, eq=False)
class Networks(Member, tag="networks"):
    functions: tuple[Floats, ...]  # for each input, functions × places; centred on the known rows
    weights: tuple[Floats, ...]  # for each layer, networks × its inputs × its units
    biases: tuple[Floats, ...]  # for each layer, networks × 1 × its units

    def totals(self, rows: Gridded) -> Floats:
        design = self._design(rows)
        totals = np.empty((len(design), self.biases[-1].shape[-1]))
        for some in slices(len(design), ROWS_AT_ONCE):
            totals[some] = self._sums(design[some])[-1].sum(axis=0)
        return totals.T / len(self.biases[-1])

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """DeepLIFT: a unit's slope is taken from the average row to this one, so parts add up."""
        design, size = self._design(rows), np.abs(direction).max() or 1
        for some in slices(len(design), ROWS_AT_ONCE):
            sums, slopes = self._sums(design[some]), stepped(direction / size)[None, None]
            for layer in range(len(sums) - 1, 0, -1):
                own, usual = sums[layer - 1], self._usual_sums[layer - 1]
                rise, run = np.maximum(own, 0) - np.maximum(usual, 0), own - usual
                slopes = slopes @ self.weights[layer].swapaxes(1, 2)
                slopes = stepped(slopes * np.divide(rise, run, out=run, where=run != 0))
            design[some] *= (slopes @ self.weights[0].swapaxes(1, 2)).sum(axis=0)
        owners = np.repeat(np.arange(len(self.functions)), list(map(len, self.functions)))
        parts = np.zeros((len(self.functions), len(design)))
        for owner, part in zip(owners, design.T, strict=True):
            parts[owner] += part
        return parts * (size / len(self.biases[-1]))

    def _design(self, rows: Gridded) -> Floats:
        pairs = zip(self.functions, rows.located, strict=True)
        return stepped(np.vstack([located.read(table) for table, located in pairs if len(table)])).T

    def _sums(self, design: Floats) -> list[Floats]:
        """For each layer, networks × rows × units, before they are rectified."""
        sums = [design @ self.weights[0] + self.biases[0]]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            sums.append(stepped(np.maximum(sums[-1], 0)) @ weights + biases)
        return sums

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
