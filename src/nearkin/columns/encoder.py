"""A column, and what the encoder of every kind of column offers."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.core.numeric import Floats, Mask
from nearkin.core.parts import Part, require, require_within
from nearkin.tables.sheet_cells import Numbers, no_numbers

OneCell = float | list[float] | None  # a list if there are several features


class Feature(NamedTuple):
    """One of the numbers that an encoder makes of a cell. NaN is a gap."""

    levels: int = 0  # for a category, how many codes it has; −1 stands for a value never seen
    period: float = 0.0  # if it goes round, as the hours do, how much makes one turn
    learned_only: bool = False  # a space that is not learned leaves it out
    in_block: bool = False  # its column's features of this sort share a scale, and must keep it
    is_text: bool = False  # it stands in for the column's text, which the rows keep
    is_time: bool = False  # it is a moment, in days, so a trend may run along it

    @property
    def is_plain(self) -> bool:
        """Whether it is the cell itself, as a number or a category's code is."""
        return not (self.learned_only or self.is_text or self.in_block)


_ONE_NUMBER = (Feature(),)


class Encoder(Part):
    """Turns a column's cells into features. The first is its main one, which can be shown."""

    kind: ClassVar[str]
    converts_units: ClassVar[bool] = False  # whether a value may differ from the typed figure

    @classmethod
    def detect(cls, cells: Cells) -> "Encoded | None":
        """The column, if its known cells are of this kind."""
        return None

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> "Encoded":
        """The column, given that its known cells are of this kind."""
        raise NotImplementedError

    def for_learning(self, cells: Cells, values: Floats) -> "tuple[Encoder, Floats]":
        """The encoder and the known values, with the further features that a learned space uses."""
        return self, values

    @property
    def features(self) -> tuple[Feature, ...]:
        return _ONE_NUMBER

    @property
    def keeps_text(self) -> bool:
        """Whether rows keep this column's text beside their values."""
        return False

    def encode(self, cells: Cells) -> Floats:
        """New cells as rows × features, or as a vector if there is one feature."""
        raise NotImplementedError

    def encode_one(self, cell: Any, column: "Column") -> OneCell:
        """What `encode` makes of one Python value, or None to leave an odd one to `encode`.

        It is a short cut that builds no table, and needs none of Polars' threads.
        """
        return None

    def show(self, value: float) -> str:
        """A main value in the user's own terms."""
        raise NotImplementedError

    @property
    def row_units(self) -> tuple[str, ...]:
        """What is shown after the main value for each code of the second feature, if anything."""
        return ()

    def differences(self, mine: pl.Series, theirs: pl.Series) -> pl.Series:
        """How pairs of shown cells differ, in words."""
        return mine + " vs " + theirs

    def telling(self, values: Floats, matter: Mask) -> pl.Series | None:
        """Cells by those of their features that matter, if that is clearer than the whole cell.

        Both arrays are rows × features.
        """
        return None

    def extent(self) -> str:
        """The known values, in a few words."""
        return ""

    @property
    def blank_code(self) -> int:
        """The code that stands for a blank, or −1 if none does."""
        return -1

    @property
    def ends(self) -> tuple[float, float] | None:
        """The lowest and the highest known value, if the values have an order."""
        return None

    @property
    def has_unit(self) -> bool:
        """Whether new values could be in another unit, and so be a multiple of the right ones."""
        return False

    def ticks(self, low: float, high: float) -> Floats:
        """Round values to mark on a plot's axis."""
        from matplotlib.ticker import MaxNLocator

        return np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))

    def sheet_numbers(self, typed: pl.Series, values: pl.Series) -> Numbers:
        """What a workbook holds in place of these cells of text, which had these main values."""
        return no_numbers(len(typed))


@dataclass(frozen=True)
class LeftOut(Encoder):
    """Stands in for the encoder of a column that is not compared. It keeps nothing of its cells."""


@dataclass(frozen=True)
class Column(Part, tag="column"):
    name: str
    kind: str  # its encoder's, or else identifier, text, constant, empty or ignored
    reason: str = ""  # for that kind
    gaps: int = 0
    encoder: Encoder = LeftOut()
    missing: tuple[str, ...] = ()  # texts that mark a gap, besides the usual ones
    weight: float = 1.0  # the user's

    @property
    def is_left_out(self) -> bool:
        return isinstance(self.encoder, LeftOut)

    @property
    def is_category(self) -> bool:
        return self.encoder.features[0].levels > 0

    def show(self, value: float) -> str:
        return "blank" if value != value else self.encoder.show(value)

    def shown(self, values: np.ndarray) -> pl.Series:
        distinct, inverse = np.unique(values, return_inverse=True)
        return pl.Series(map(self.show, distinct.tolist()), dtype=pl.String).gather(inverse)

    def check(self) -> None:
        require(self.is_left_out or self.encoder.kind == self.kind, "a column is of two kinds")
        require_within(self.weight, "weights", low=0)


class Encoded(NamedTuple):
    column: Column
    values: Floats | None = None  # None if it is left out
