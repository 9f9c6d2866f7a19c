"""Identifiers and classes as text, with the name of their type, so that 1 comes back as 1."""

from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.store.container import DamageError, require

WHOLE = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
AS_WRITTEN = [*WHOLE, "Float16", "Float32", "Float64", "Decimal", "String", "Categorical", "Enum"]
AS_COUNTS = ["Boolean", "Date", "Datetime", "Duration", "Time"]
BAD_ARGUMENTS = (TypeError, ValueError, OverflowError)
DETAILS = {
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
    "Enum": ("categories",),
}


def pack_series(series: pl.Series) -> dict[str, Any]:
    name = series.dtype.base_type().__name__
    if name not in AS_WRITTEN + AS_COUNTS:
        raise InputError(f"Values of type {name} cannot be saved. Convert the target to text.")
    details = [getattr(series.dtype, detail) for detail in DETAILS.get(name, ())]
    return {
        "name": series.name,
        "type": name,
        "details": [item.to_list() if isinstance(item, pl.Series) else item for item in details],
        "cells": (series.cast(pl.Int64) if name in AS_COUNTS else series).cast(pl.String).to_list(),
    }


def unpack_series(stored: dict[str, Any], place: str) -> pl.Series:
    match stored:
        case {"name": str(name), "type": str(kind), "details": list(details), "cells": list(cells)}:
            valid = kind in AS_WRITTEN + AS_COUNTS and len(details) == len(DETAILS.get(kind, ()))
        case _:
            valid = False
    require(valid, f"{place} is wrongly described")
    try:
        series = pl.Series(name, cells, pl.String)
        if kind in AS_COUNTS:
            series = series.cast(pl.Int64)
        series = series.cast(getattr(pl, kind)(*details))
        if kind in AS_COUNTS:
            series.to_list()  # a count may be past the year 9999
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, *BAD_ARGUMENTS):
        raise DamageError(f"{place} is not of its stated type") from None
    return series
