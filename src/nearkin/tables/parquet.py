"""Parquet and Arrow files, whole or a slice at a time."""

import io
import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.arrow_types import any_arrow_type, is_interval, with_plain_types
from nearkin.tables.files import File
from nearkin.tables.table import Table

_STANDARD_ERROR = 2
_DIVERTING = threading.Lock()
# pandas names its index in the schema's metadata, which Polars does not give for an Arrow file.
_INDEX_NAMES = re.compile(rb'\{"index_columns": (\[".*?"\]), "column_indexes"')
_METADATA_BYTES = 1 << 20  # an Arrow file begins with its schema


def read_parquet(file: File, rows: int | None) -> Iterator[Table]:
    """Slices of `rows` rows, or one table if that is None."""

    def scan(path: Path) -> tuple[pl.LazyFrame, bytes]:
        with path.open("rb") as stream:
            metadata = pl.read_parquet_metadata(stream).get("pandas", "").encode()
        frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        for header, dtype in frame.collect_schema().items():
            if is_interval(dtype):
                raise InputError(
                    f"{file.name}, column {quote(header)} has Parquet's INTERVAL type, which "
                    "Polars cannot read. Save it as a number, such as of days, or leave it out."
                )
        return frame, metadata

    return _read_slices(file, rows, scan, "a Parquet file")


def read_arrow(file: File, rows: int | None) -> Iterator[Table]:
    """Arrow's file format, which is also Feather's, or its stream format."""

    def scan(path: Path) -> tuple[pl.LazyFrame, bytes]:
        start = file.read(_METADATA_BYTES)
        if start.startswith(b"ARROW1"):
            return pl.scan_ipc(path, glob=False, hive_partitioning=False), start
        limits.check_memory(0, 0, file.size, file.name)
        with path.open("rb") as stream:
            return pl.read_ipc_stream(stream).lazy(), start

    return _read_slices(file, rows, scan, "an Arrow file")


def _read_slices(
    file: File, rows: int | None, open_scan: Callable[[Path], tuple[pl.LazyFrame, bytes]], what: str
) -> Iterator[Table]:
    with file.on_disk() as path:
        with refusing_damage(file.name, what):
            scan, metadata = open_scan(path)
            width, height = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
            index = json.loads(found[1]) if (found := _INDEX_NAMES.search(metadata)) else []
        if not width:
            raise InputError(f"{file.name} is empty: it has no columns.")
        limits.check_columns(width, file.name)
        if rows is None:
            limits.check_memory(height, width, file.size, file.name)
        for start in range(0, height or 1, rows or height or 1):
            with refusing_damage(file.name, what):
                cells = with_plain_types(scan.slice(start, rows).collect(), file.name, index)
            yield Table(file.name, cells, np.arange(1, cells.height + 1) + start)


@contextmanager
def refusing_damage(name: str, what: str) -> Iterator[None]:
    try:
        with _without_panic_lines(), any_arrow_type():
            yield
    except InputError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{name} is {what} that is damaged, cut short or of a kind that Polars cannot read "
            f"({cause})."
        ) from None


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
