"""Vectors: equally long lists of numbers, such as embeddings."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import LARGEST, Cells
from nearkin.columns.encoder import Column, Encoded, Encoder, Feature, OneCell
from nearkin.columns.principal import principal_directions
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.numeric import BLOCK_ROWS, Floats, hash_rows, slices
from nearkin.core.parts import require, require_array

MOST_NUMBERS = 8192  # twice the width of the widest common embeddings
MOST_LEARNED = 64  # each feature slows learning, so longer vectors give their principal directions
_SAMPLE_CELLS = 4_000_000  # enough for those directions, and found in a fraction of a second


@dataclass(frozen=True, eq=False)
class VectorEncoder(Encoder, tag="vector"):
    """The main value is 1, or a gap. The vector's coordinates follow."""

    kind = "vector"
    size: int
    directions: Floats | None = None  # size × coordinates, if these are not the numbers themselves

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        if not cells.dtype.is_nested() or not _holds_lists_of_numbers(cells.typed):
            return None
        sizes = _sizes(cells.typed)
        size = int(sizes.max())
        if not size or not np.isin(sizes, (0, size)).all():
            return Encoded(Column(cells.header, "text", "its lists are not equally long"))
        if size > MOST_NUMBERS:
            reason = f"its lists are past the limit of {MOST_NUMBERS:,} numbers"
            return Encoded(Column(cells.header, "text", reason))
        encoder, gaps = cls(size), int(np.sum(sizes == 0))
        column = Column(cells.header, cls.kind, "lists of numbers", gaps, encoder)
        return Encoded(column, encoder.encode(cells))

    def for_learning(self, cells: Cells, values: Floats) -> tuple[Encoder, Floats]:
        if self.size <= MOST_LEARNED:
            return self, values
        whole = np.flatnonzero(~np.isnan(values).any(axis=1))
        sample = whole[np.argsort(hash_rows(values)[whole])][: _SAMPLE_CELLS // self.size]
        vectors = values[sample, 1:]
        vectors /= np.abs(vectors).max(initial=0) or 1  # so that no square overflows
        encoder = replace(self, directions=principal_directions(vectors, MOST_LEARNED))
        return encoder, encoder._turned(values)

    @property
    def features(self) -> tuple[Feature, ...]:
        width = self.size if self.directions is None else self.directions.shape[1]
        return Feature(learned_only=True), *[Feature(in_block=True)] * width

    def encode(self, cells: Cells) -> Floats:
        require_polars()
        typed, values = cells.typed, np.full((len(cells.typed), 1 + self.size), np.nan)
        if _holds_lists_of_numbers(typed):
            sizes = _sizes(typed)
        else:  # only blanks will do
            sizes = -(cells.text.fill_null("").str.strip_chars() != "").to_numpy().astype(int)
        if len(odd := np.flatnonzero(~np.isin(sizes, (0, self.size)))):
            raise InputError(
                f"{cells.describe(odd[0])} is not a list of {self.size:,} numbers, as the known "
                "rows have. Give such lists in a Parquet file or a frame, or leave the cell blank."
            )
        if sizes.any():
            numbers = typed.filter(sizes > 0).cast(pl.Array(pl.Float64, self.size)).to_numpy()
            values[sizes > 0, 0], values[sizes > 0, 1:] = 1, numbers
        if len(huge := np.flatnonzero((np.abs(values) > LARGEST).any(axis=1))):
            raise InputError(
                f"{cells.describe(huge[0])} holds a number past the limit of {LARGEST:g}. "
                "Correct the cell, or leave it blank."
            )
        return self._turned(values)

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        if cell is None:
            return [np.nan] * len(self.features)
        is_list = isinstance(cell, list) and len(cell) == self.size
        if not (is_list and all(type(x) in (int, float) and abs(x) <= LARGEST for x in cell)):
            return None
        return self._turned(np.array([[1, *cell]], float))[0].tolist()

    def _turned(self, values: Floats) -> Floats:
        if self.directions is None:
            return values
        from scipy.sparse import csr_array

        turned = np.repeat(values[:, :1], 1 + self.directions.shape[1], axis=1)
        for some in slices(len(values), BLOCK_ROWS):
            # Not a dense product, whose rounding depends on how many rows there are.
            turned[some, 1:] = csr_array(values[some, 1:]) @ self.directions
        return turned

    def show(self, value: float) -> str:
        return f"[{self.extent()}]"

    def extent(self) -> str:
        return f"{self.size:,} numbers"

    def differences(self, mine: pl.Series, theirs: pl.Series) -> pl.Series:
        return super().differences(mine, theirs).set(mine == theirs, "other numbers")

    def check(self) -> None:
        require(0 < self.size <= MOST_NUMBERS, "its vectors are too long or too short")
        if self.directions is not None:
            shape = self.size, self.directions.shape[-1]
            require_array(self.directions, "vectors' directions", shape, -2, 2)


def _holds_lists_of_numbers(typed: pl.Series) -> bool:
    dtype = typed.dtype
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def _sizes(typed: pl.Series) -> np.ndarray:
    """0 for a gap."""
    require_polars()
    return (typed.list if typed.dtype == pl.List else typed.arr).len().fill_null(0).to_numpy()
