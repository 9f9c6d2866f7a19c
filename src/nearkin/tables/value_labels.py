"""Codes that a file gives names to. Either form of a column can be had from the other."""

from collections.abc import Mapping
from typing import Any

import polars as pl

Labels = Mapping[Any, str]  # by code


def as_labels(cells: pl.Series, labels: Labels) -> pl.Series:
    """A code with no label stands for itself."""
    texts = {code: labels.get(code, str(code)) for code in cells.drop_nulls().unique()}
    return cells.replace_strict(texts, default=None, return_dtype=pl.String)


def as_codes(cells: pl.Series, labels: Labels) -> pl.Series:
    """The reverse, for codes that are numbers. A label of several codes gives the lowest."""
    codes = {label: str(code) for code, label in sorted(labels.items(), reverse=True)}
    return whole_if_possible(cells.replace(codes).cast(pl.Float64, strict=False))


def whole_if_possible(cells: pl.Series) -> pl.Series:
    """These formats store whole numbers as floats too, and customer 1001.0 reads badly."""
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(cells).all() else cells
