"""The sizes past which a file is refused. docs/files.md states them."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from nearkin.core.errors import InputError

MOST_COLUMNS = 20_000  # above a sheet's 16,384; more suggests that the line ends were lost
MOST_CELL_BYTES = 1_000_000  # a longer cell is nearly always a quote left open
MOST_ROW_BYTES = 32_000_000  # what is held while the end of a line is awaited
MOST_UNPACKED_BYTES = 1_000_000_000  # a few seconds' work, so a small file cannot tie us up
# Rounded up from the peaks of whole fits on a narrow table, a wide one and one of long texts.
_MEMORY_PER_ROW = 400
_MEMORY_PER_CELL = 60
_MEMORY_PER_TEXT_BYTE = 5
# What the libraries have yet to reserve for their threads. Only a large table is asked for all
# of it, so that a small machine is not refused a small table.
_MEMORY_FOR_LIBRARIES = 1.4e9


def check_columns(count: int, place: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{place} has {count:,} columns, and the limit is {MOST_COLUMNS:,}.")


def check_memory(rows: float, columns: float, text_bytes: int, name: str) -> None:
    """Refuse a table that cannot be held whole, since Polars aborts when memory runs out."""
    need = rows * (_MEMORY_PER_ROW + columns * _MEMORY_PER_CELL)
    need += text_bytes * _MEMORY_PER_TEXT_BYTE
    need += min(need, _MEMORY_FOR_LIBRARIES)
    try:
        np.empty(int(need), np.uint8)  # asks the system for the room, and touches none of it
    except (MemoryError, ValueError):
        raise InputError(
            f"{name} needs about {need / 1e9:,.1f} GB of memory to be read whole, which is past "
            "this machine's limit. Use fewer rows or columns. Rows to predict may be any number, "
            "in CSV, Parquet, Feather or a database."
        ) from None


def check_unpacked(size: int, name: str) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to more than the limit of {MOST_UNPACKED_BYTES / 1e9:g} GB. "
            "Save it as plain CSV or Parquet."
        )


def chunks_of(stream: IO[bytes], size: int = 1 << 20) -> Iterator[bytes]:
    while chunk := stream.read(size):
        yield chunk
