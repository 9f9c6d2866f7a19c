"""Parquet files, whole or a slice at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.table import Table


def read_parquet(file: File, rows: int | None) -> Iterator[Table]:
    """Slices of `rows` rows, or one table if that is None."""
    source = file.read() if file.is_gzipped else file.content
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        if not width:
            raise InputError(f"{file.name} is empty: it has no columns.")
        limits.check_columns(width, file.name)
        if rows is None:
            limits.check_cell_count(height, width, limits.MOST_PACKED_CELLS, file.name)
        for start in range(0, height or 1, rows or height or 1):
            cells = scan.slice(start, rows).collect()
            yield Table(file.name, cells, np.arange(1, cells.height + 1) + start)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{file.name} is a Parquet file that is damaged or cut short.") from None
