"""The rows to predict: a frame, a file, or the parts in a folder or a pattern."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.core.reading import Reading
from nearkin.tables.read import find_parts, read_batches, read_table
from nearkin.tables.table import Table


class Source:
    """Reads its first batch at once, since its columns help to choose the target."""

    def __init__(self, data: Any, reading: Reading) -> None:
        self.reading = reading
        self.parts = find_parts(data) if isinstance(data, str | os.PathLike) else []
        self._whole = None if self.parts else read_table(data)
        self._first_part = read_batches(self.parts[0] if self.parts else self._whole, reading)
        self.first = next(self._first_part)

    def batches(self) -> Iterator[Table]:
        """The rows as they are read, so this can be called only once."""
        return chain([self.first], self._first_part, self._later_parts())

    def look_ahead(self) -> Iterator[Table]:
        """The rows in a pass of their own, to check them before the work."""
        first_part = self.first.all_batches() if self._whole is None else [self._whole]
        return chain(first_part, self._later_parts())

    def _later_parts(self) -> Iterator[Table]:
        for part in self.parts[1:]:
            yield from read_batches(part, self.reading)

    def estimated_rows(self) -> float | None:
        if self._whole is not None:
            return len(self._whole)
        estimates = [_estimated_rows(part) if part.is_file() else None for part in self.parts]
        return None if None in estimates else sum(filter(None, estimates))


def _estimated_rows(part: Path) -> float | None:
    if part.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl"):
        with part.open("rb") as file:
            start = file.read(1 << 20)
        return start.count(b"\n") * part.stat().st_size / max(len(start), 1)
    if part.suffix.lower() == ".parquet":
        with suppress(pl.exceptions.PolarsError):  # reading it will say what is wrong
            return pl.scan_parquet(part, glob=False).select(pl.len()).collect().item()
    return None
