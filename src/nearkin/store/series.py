"""Identifiers and classes as text, with the name of their type, so that 1 comes back as 1."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.numeric import Bytes, Integers
from nearkin.core.parts import DamageError, Part, require, require_array

WHOLE = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
AS_WRITTEN = [*WHOLE, "Float16", "Float32", "Float64", "Decimal", "String", "Categorical", "Enum"]
AS_COUNTS = ["Boolean", "Date", "Datetime", "Duration", "Time"]
NEVER_IN_UTF_8 = 0xFF
BAD_ARGUMENTS = (TypeError, ValueError, OverflowError)
DETAILS = {
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
    "Enum": ("categories",),
}


@dataclass(frozen=True, eq=False)
class StoredSeries(Part, tag="series"):
    name: str
    type: str
    details: tuple[str | int | tuple[str, ...] | None, ...]
    text: Bytes  # the cells in UTF-8, one after another
    lengths: Integers

    @classmethod
    def of(cls, series: pl.Series) -> "StoredSeries":
        require_polars()
        name = series.dtype.base_type().__name__
        if name not in AS_WRITTEN + AS_COUNTS:
            raise InputError(f"Values of type {name} cannot be saved. Convert the target to text.")
        details = [getattr(series.dtype, detail) for detail in DETAILS.get(name, ())]
        cells = (
            (series.cast(pl.Int64) if name in AS_COUNTS else series).cast(pl.String).fill_null("")
        )
        return cls(
            series.name,
            name,
            tuple(tuple(item) if isinstance(item, pl.Series) else item for item in details),
            np.frombuffer(cells.str.join().item().encode(), np.uint8),
            cells.str.len_bytes().cast(pl.Int64).to_numpy(),
        )

    def series(self) -> pl.Series:
        known = self.type in AS_WRITTEN + AS_COUNTS
        require(known and len(self.details) == len(DETAILS.get(self.type, ())), "a type is unknown")
        require_array(self.lengths, "texts' lengths", (self.lengths.size,), 0, self.text.size)
        require(self.lengths.sum() == self.text.size, "its texts' lengths do not add up")
        # Cut in Python, so that Polars starts no thread and a server can still fork.
        cells = np.insert(self.text, np.cumsum(self.lengths), NEVER_IN_UTF_8).tobytes()
        try:
            cut = cells.split(bytes([NEVER_IN_UTF_8]))[:-1]
            require(len(cut) == len(self.lengths), "its texts are not UTF-8")
            series = pl.Series(cut, dtype=pl.Binary).cast(pl.String)
            if self.type in AS_COUNTS:
                series = series.cast(pl.Int64)
            series = series.cast(getattr(pl, self.type)(*self.details))
            if self.type in AS_COUNTS:
                series.to_list()  # a count may be past the year 9999
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, *BAD_ARGUMENTS):
            raise DamageError("its classes or identifiers are not of their type") from None
        return series.alias(self.name)
