"""Parquet files, whole or a slice at a time."""

import io
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.table import Table

_STANDARD_ERROR = 2
_DIVERTING = threading.Lock()


def read_parquet(file: File, rows: int | None) -> Iterator[Table]:
    """Slices of `rows` rows, or one table if that is None."""
    source = file.read() if file.is_gzipped else file.content
    try:
        with _without_panic_lines():
            scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        if not width:
            raise InputError(f"{file.name} is empty: it has no columns.")
        limits.check_columns(width, file.name)
        if rows is None:
            limits.check_cell_count(height, width, limits.MOST_PACKED_CELLS, file.name)
        for start in range(0, height or 1, rows or height or 1):
            with _without_panic_lines():
                cells = scan.slice(start, rows).collect()
            yield Table(file.name, cells, np.arange(1, cells.height + 1) + start)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{file.name} is a Parquet file that is damaged or cut short.") from None


@contextmanager
def _without_panic_lines() -> Iterator[None]:
    """Polars prints a panic before it raises one, so standard error waits for a sound read."""
    with _DIVERTING, ExitStack() as diversion:
        held: IO[bytes] = io.BytesIO()
        with suppress(OSError):  # With nowhere to hold the lines, the file is still read.
            held = diversion.enter_context(tempfile.TemporaryFile())
            original = diversion.enter_context(open(os.dup(_STANDARD_ERROR), "wb"))
            diversion.callback(os.dup2, original.fileno(), _STANDARD_ERROR)
            os.dup2(held.fileno(), _STANDARD_ERROR)
        yield
        held.seek(0)
        if lines := held.read():
            original.write(lines)
