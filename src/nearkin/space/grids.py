"""Where a feature's values lie on a short list of places. What is learned is tables over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part, require_array, require_ascending, require_within
from nearkin.data.dataset import Dataset


class Located(NamedTuple):
    """Each value's place, and for a number how far it lies on the way to the next."""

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
        positions = np.interp(numbers, self.knots, np.arange(len(self.knots), dtype=float))
        positions[np.isnan(numbers)] = self.gap_place
        places = positions.astype(np.int64)
        return Located(places, positions - places)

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


class Gridded(NamedTuple):
    """Some rows, and where each of their features lies on its grid."""

    dataset: Dataset
    located: list[Located]

    @classmethod
    def of(cls, rows: Dataset, grids: Sequence[NumberGrid | CategoryGrid]) -> "Gridded":
        return cls(rows, [grid.locate(v) for grid, v in zip(grids, rows.values.T, strict=True)])

    def take(self, rows: Integers) -> "Gridded":
        return Gridded(self.dataset.take(rows), [located.take(rows) for located in self.located])
