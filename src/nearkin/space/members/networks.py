"""The mean of a few small neural networks, each with two hidden layers of rectified units.

They work in fixed point: inputs, units and weights are int16, and sums are int32. That is four
times as fast as float64, and neither the batch nor the processor can change a bit. It moves a score
by about a thousandth.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Int16s, Int32s, slices, sum_in_order
from nearkin.core.parts import require, require_array
from nearkin.jit.patience import is_worth_loading
from nearkin.space.grids import Gridded, Tables
from nearkin.space.score import Member

UNIT_BITS, WEIGHT_BITS = 9, 12  # after the point. Units reach 64, weights 8 and sums 1,024.
SUM_STEP = 2.0 ** -(UNIT_BITS + WEIGHT_BITS)
LARGEST_INT16 = 2**15 - 1
_UNIT_RANGE = np.int32(0), np.int32(LARGEST_INT16)  # NumPy clips to its own integers faster
SLOPE_BITS = 18  # few enough that float64 multiplies slopes by weights, and adds them, exactly
NETWORKS_FOR_ALL = 10  # of the score, so that all five serve from half of it
ROWS_AT_ONCE = 128  # their inputs and hidden units stay in the processor's cache
SECONDS_TO_MULTIPLY = 1e-9  # two numbers in NumPy, which has no fast routine for integers


def fixed_weights(weights: np.ndarray) -> np.ndarray:
    return np.rint(weights * 2**WEIGHT_BITS).clip(-LARGEST_INT16, LARGEST_INT16).astype(np.int16)


def fixed_biases(biases: np.ndarray) -> np.ndarray:
    return np.rint(biases / SUM_STEP).clip(-(2**30), 2**30).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Networks(Member, tag="networks"):
    functions: tuple[Floats, ...]  # for each input, functions × places; centred on the known rows
    weights: tuple[Int16s, ...]  # for each layer, networks × its inputs × its units
    biases: tuple[Int32s, ...]  # for each layer, networks × 1 × its units

    def thinned(self, weight: float) -> Self:
        """Averaging only removes the networks' own noise, which counts by the weight's square."""
        kept = slice(math.ceil(NETWORKS_FOR_ALL * weight - 1e-9))
        weights = tuple(layer[kept] for layer in self.weights)
        return replace(self, weights=weights, biases=tuple(layer[kept] for layer in self.biases))

    def totals(self, rows: Gridded) -> Floats:
        totals = np.empty((len(rows.dataset), self.biases[-1].shape[-1]))
        layers = self._layers(len(totals))
        for some in slices(len(totals), ROWS_AT_ONCE):
            outputs = self._sums(self._design(rows, some), layers)[-1]
            np.add.reduce(outputs, dtype=float, out=totals[some])
        return totals.T * (SUM_STEP / len(self.biases[-1]))

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """DeepLIFT: a unit's slope is taken from the average row to this one, so parts add up."""
        parts, size = np.zeros(rows.places.shape), np.abs(direction).max() or 1
        layers, moves = self._layers(len(rows.dataset)), np.empty(len(rows.dataset))
        owners, starts = np.unique(self._tables.owners, return_index=True)
        for some in slices(len(moves), ROWS_AT_ONCE):
            sums = self._sums(design := self._design(rows, some), layers)
            slopes = _stepped(direction / size)[None, None]
            moves[some] = ((sums[-1] - self._usual_sums[-1]) @ slopes[0, 0]).sum(axis=0) * SUM_STEP
            for layer in range(len(sums) - 1, 0, -1):
                own, usual = sums[layer - 1], self._usual_sums[layer - 1]
                rise, run = np.maximum(own, 0) - np.maximum(usual, 0), own - usual
                slopes = slopes @ self._transposed[layer]
                slopes = _stepped(slopes * np.divide(rise, run, out=run, where=run != 0))
            lines = (slopes @ self._transposed[0]).sum(axis=0)
            lines = lines * design[0, :, : lines.shape[1]] / 2**UNIT_BITS
            parts[owners, some] = np.add.reduceat(lines, starts, axis=1).T
        # What rounding the units has added is shared out, so that the parts add up exactly.
        sizes = np.abs(parts)
        parts += sizes * ((moves - sum_in_order(parts)) / np.maximum(sum_in_order(sizes), 1e-300))
        return parts * (size / len(self.biases[-1]))

    def _design(self, rows: Gridded, some: slice) -> Int16s:
        """1 × rows × functions, padded to an even number of them."""
        lines = self._tables.read(rows, some)
        design = np.zeros((1, lines.shape[1], len(lines) + len(lines) % 2), np.int16)
        design[0, :, : len(lines)] = np.rint(lines, out=lines).T
        return design

    def _sums(self, units: Int16s, layers: Sequence[Callable[[Int16s], Int32s]]) -> list[Int32s]:
        """For each layer, networks × rows × units, before they are rectified."""
        sums: list[Int32s] = []
        for multiply, biases in zip(layers, self._rounding_biases, strict=True):
            if sums:
                wide = sums[-1] >> WEIGHT_BITS
                units = wide.clip(*_UNIT_RANGE, out=wide).astype(np.int16)
            sums.append(multiply(units))
            sums[-1] += biases
        return sums

    def _layers(self, rows: int) -> Sequence[Callable[[Int16s], Int32s]]:
        seconds = SECONDS_TO_MULTIPLY * rows * self.weights[0].size
        return self._compiled_layers if is_worth_loading(seconds) else self._plain_layers

    @cached_property
    def _plain_layers(self) -> list[Callable[[Int16s], Int32s]]:
        return [partial(_times, weights) for weights in self._even_weights]

    @cached_property
    def _compiled_layers(self) -> Sequence[Callable[[Int16s], Int32s]]:
        from nearkin.space.members.products import Multiplier

        return list(map(Multiplier, self._even_weights))

    @property
    def _even_weights(self) -> list[Int16s]:
        first, *others = self.weights
        return [np.pad(first, [(0, 0), (0, first.shape[1] % 2), (0, 0)]), *others]

    @cached_property
    def _rounding_biases(self) -> list[Int32s]:
        """Half a step more for a hidden unit, so that dropping its last bits rounds it."""
        return [*(own + 2 ** (WEIGHT_BITS - 1) for own in self.biases[:-1]), self.biases[-1]]

    @cached_property
    def _transposed(self) -> list[Floats]:
        return [weights.swapaxes(1, 2) / 2**WEIGHT_BITS for weights in self.weights]

    @cached_property
    def _tables(self) -> Tables:
        in_steps = (table * 2**UNIT_BITS for table in self.functions)
        return Tables([table.clip(-LARGEST_INT16, LARGEST_INT16) for table in in_steps])

    @cached_property
    def _usual_sums(self) -> list[Floats]:
        zeros = np.zeros((1, 1, self._even_weights[0].shape[1]), np.int16)
        return [sums.astype(float) for sums in self._sums(zeros, self._plain_layers)]

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require(len(self.functions) == len(sizes), "its networks do not match its columns")
        for table, size in zip(self.functions, sizes, strict=True):
            require_array(table, "networks", (len(table), size))
        require(len(self.weights) == len(self.biases) > 1, "its networks have too few layers")
        count, width = len(self.biases[0]), sum(map(len, self.functions))
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require(count and width, "a layer is empty")
            require(weights is self.weights[0] or width % 2 == 0, "a layer is of an odd width")
            require_array(weights, "networks", (count, width, width := biases.shape[-1]))
            require_array(biases, "networks", (count, 1, width))
        require(width == outputs, "its networks have the wrong outputs")


def _times(weights: Int16s, units: Int16s) -> Int32s:
    return np.matmul(units, weights, dtype=np.int32)


def _stepped(slopes: Floats) -> Floats:
    return np.rint(slopes * 2**SLOPE_BITS) / 2**SLOPE_BITS
