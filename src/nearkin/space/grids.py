"""Where a feature's values lie on a short list of places. What is learned is tables over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.core.caching import cached_property
from nearkin.core.numeric import CACHED_CELLS, Floats, Integers, slices
from nearkin.core.parts import Part, require_array, require_ascending, require_within
from nearkin.data.dataset import Dataset

FEW_NUMBERS = 300  # up to here, one call of NumPy's search is quicker than several of arithmetic


class Located(NamedTuple):
    """Each value's place, and for a number how far it lies on the way to the next place."""

    places: Integers
    fractions: NDArray[Any] | None

    def read(self, table: NDArray[Any]) -> NDArray[Any]:
        """Interpolate a table whose last axis is places, which the result replaces by rows."""
        found = table.take(self.places, axis=-1)
        if self.fractions is not None:
            slopes = np.diff(table, append=table[..., -1:]).take(self.places, axis=-1)
            slopes *= self.fractions
            found += slopes
        return found

    def take(self, rows: Integers) -> "Located":
        return Located(self.places[rows], None if self.fractions is None else self.fractions[rows])


@dataclass(frozen=True, eq=False)
class NumberGrid(Part, tag="number grid"):
    """A place for each knot, and a last one for gaps. Past the end knots nothing changes."""

    levels = 0
    knots: Floats  # known values, so that a change of unit moves no value across one
    gap_place: int  # the median's place, if no known row has a gap

    @property
    def size(self) -> int:
        return len(self.knots) + 1

    def locate(self, numbers: Floats) -> Located:
        places, fractions = _NumberGrids([self]).locate(numbers[None])
        return Located(places[0], fractions[0])

    def cancellation(self) -> float:
        """How many times larger the cells are than the differences between them."""
        span = self.knots[-1] - self.knots[0]
        return float(np.abs(self.knots).max() / span) if span else 0.0

    def check(self) -> None:
        require_ascending(self.knots, "knots")
        require_within(self.gap_place, "places", 0, len(self.knots))


@dataclass(frozen=True, eq=False)
class CategoryGrid(Part, tag="category grid"):
    """A place for each value, commonest first, and a last one that rare and new values share."""

    place_of_code: Integers  # its last entry is for the code −1

    @property
    def size(self) -> int:
        return int(self.place_of_code[-1]) + 1

    def locate(self, codes: Floats) -> Located:
        return Located(self.place_of_code[codes.astype(np.int64)], None)

    @property
    def levels(self) -> int:
        return len(self.place_of_code) - 1

    def cancellation(self) -> float:
        return 0.0

    def check(self) -> None:
        require_array(self.place_of_code, "places", (max(self.levels, 1) + 1,), 0, self.levels)
        require_within(self.place_of_code, "places", 0, self.size - 1)


Grid = NumberGrid | CategoryGrid


class _NumberGrids:
    """Several grids, with their knots end to end. Each is padded to the same power of two."""

    def __init__(self, grids: Sequence[NumberGrid]) -> None:
        width = 1 << max(len(grid.knots) for grid in grids).bit_length()
        knots, spans = np.full((2, len(grids), width), np.inf)
        for grid, own_knots, own_spans in zip(grids, knots, spans, strict=True):
            own_knots[: len(grid.knots)] = grid.knots
            own_spans[: len(grid.knots) - 1] = np.diff(grid.knots)
        self.knots, self.spans, self.width = knots.ravel(), spans.ravel(), width
        self.starts = np.arange(len(grids))[:, None] * width
        self.lows, self.highs = np.array([grid.knots[[0, -1]] for grid in grids]).T[..., None]
        self.gap_places = np.array([[grid.gap_place] for grid in grids])
        self.keys = _pairs(self.starts, knots).ravel()

    def locate(self, numbers: Floats) -> tuple[Integers, Floats]:
        """Places and fractions. Like `numbers`, they are grids × rows."""
        inside = np.minimum(np.fmax(numbers, self.lows, order="C"), self.highs)
        if inside.size <= FEW_NUMBERS:
            below = self.keys.searchsorted(_pairs(self.starts, inside), "right") - 1
        else:  # a binary search with no branches to mispredict
            below = np.repeat(self.starts, inside.shape[1], axis=1)
            for step in self.width >> np.arange(1, self.width.bit_length()):
                below += step * (self.knots[step:].take(below, mode="wrap") <= inside)
        fractions = (inside - self.knots.take(below)) / self.spans.take(below)
        below -= self.starts
        np.copyto(below, self.gap_places, where=np.isnan(numbers))
        return below, fractions


def _pairs(first: Integers, second: Floats) -> np.ndarray:
    """As complex numbers, which NumPy orders by their first part and then by their second."""
    pairs = np.empty(second.shape, complex)
    pairs.real, pairs.imag = first, second
    return pairs


class Gridded(NamedTuple):
    """Some rows, and where each of their inputs lies on its grid. Both arrays are inputs × rows."""

    dataset: Dataset
    places: Integers
    fractions: Floats


class Grids:
    """The grid of each input, laid out so that all inputs are located at once."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        numbers = {i: grid for i, grid in enumerate(grids) if isinstance(grid, NumberGrid)}
        tables = {i: g.place_of_code for i, g in enumerate(grids) if isinstance(g, CategoryGrid)}
        self.numbers, self.categories = np.array(list(numbers), int), np.array(list(tables), int)
        self.number_grids = _NumberGrids(list(numbers.values())) if numbers else None
        # Each table is turned so that the code −1 comes first.
        turned = [np.roll(table, 1) for table in tables.values()]
        self.place_of_code = np.concatenate([np.empty(0, int), *turned])
        self.zeros = np.cumsum([1, *map(len, turned)])[:-1, None]

    def locate(self, rows: Dataset, values: Floats) -> Gridded:
        """`values` is inputs × rows."""
        if self.number_grids and not len(self.categories):
            return Gridded(rows, *self.number_grids.locate(values))
        places, fractions = np.empty(values.shape, np.int64), np.zeros(values.shape)
        codes = values.take(self.categories, axis=0).astype(np.int64)
        places[self.categories] = self.place_of_code.take(codes + self.zeros)
        if self.number_grids:
            found = self.number_grids.locate(values.take(self.numbers, axis=0))
            places[self.numbers], fractions[self.numbers] = found
        return Gridded(rows, places, fractions)


class Tables:
    """A table of lines × places for each of the first inputs, laid out to be read all at once."""

    def __init__(self, tables: Sequence[NDArray[Any]]) -> None:
        self.owners = np.repeat(np.arange(len(tables)), list(map(len, tables)))  # of each line
        lengths = np.array([table.shape[1] for table in tables])[self.owners]
        self._starts = (np.cumsum(lengths) - lengths)[:, None]
        self._entries = np.concatenate([table.ravel() for table in tables])

    @cached_property
    def _slopes(self) -> Floats:
        """No value lies past a line's last place, so the slope there does not matter."""
        return np.diff(self._entries, append=0)

    def at_places(self, rows: Gridded) -> NDArray[Any]:
        """Lines × rows, not interpolated."""
        return self._entries.take(self._indices(rows.places), mode="wrap")

    def read(self, rows: Gridded, some: slice = slice(None)) -> Floats:
        """Lines × some of the rows."""
        indices = self._indices(rows.places[:, some])
        found = self._slopes.take(indices, mode="wrap")
        found *= rows.fractions[:, some].take(self.owners, axis=0)
        found += self._entries.take(indices, mode="wrap")
        return found

    def blocks(self, rows: Gridded) -> list[slice]:
        """So few of the rows at a time that their lines stay in the processor's cache."""
        return slices(rows.places.shape[1], CACHED_CELLS // max(len(self.owners), 1))

    def _indices(self, places: Integers) -> Integers:
        indices = places.take(self.owners, axis=0)
        indices += self._starts
        return indices
