"""Tables that are already in memory: polars, pandas, dicts and lists of dicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.tables.table import Table


def read_frame(source: Any) -> Table:
    name = "the frame"
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        cells = source.lazy().collect()
    elif hasattr(source, "iloc"):
        cells = pl.DataFrame([_from_pandas(str(key), column) for key, column in source.items()])
    elif isinstance(source, Mapping):
        name = "the given row"
        cells = pl.DataFrame(
            {key: cell if np.ndim(cell) else [cell] for key, cell in source.items()}, strict=False
        )
    elif isinstance(source, Sequence):
        cells = pl.DataFrame(source, infer_schema_length=None)
    else:
        raise InputError(f"A table is a path or a frame, not a {type(source).__name__}.")
    return Table(name, cells, np.arange(1, cells.height + 1))


def _from_pandas(name: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    return pl.Series(name, column.to_numpy(dtype=object, na_value=None).tolist(), strict=False)
