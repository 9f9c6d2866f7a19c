"""The one way in for every kind of source."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.settings import Reading
from nearkin.tables.frames import read_frame
from nearkin.tables.table import Table

AS_DETECTED = Reading()


def read_table(source: Any, reading: Reading = AS_DETECTED) -> Table:
    """Read a path, `-` for standard input, a frame, a dict or a list of dicts."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    name = str(source)
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if data.startswith(b"PAR1"):
        cells = pl.read_parquet(data)
        return Table(name, cells, np.arange(1, cells.height + 1))
    if not data.strip():
        raise InputError(f"{name} is empty.")
    delimiter = max(",;\t|", key=data.partition(b"\n")[0].decode().count)
    cells = pl.read_csv(
        data, separator=delimiter, infer_schema=False, has_header=not reading.no_header
    )
    cells = cells.rename(str.strip).select(pl.exclude("")).select(pl.all().str.strip_chars())
    rows = np.arange(1, cells.height + 1)
    return Table(name, cells, rows, rows + 1)
