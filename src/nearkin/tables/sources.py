"""The rows to predict: a frame, a file, a database, or the parts in a folder or a pattern."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.reading import Reading
from nearkin.tables.folders import find_parts
from nearkin.tables.read import PartList, read_batches, read_table
from nearkin.tables.table import Table


class Source:
    """Reads its first batch at once, since its columns help to choose the target."""

    def __init__(self, data: Any, reading: Reading) -> None:
        self.reading = reading
        self.parts = find_parts(data) if isinstance(data, str | os.PathLike) else []
        self._whole = None if self.parts else read_table(data)
        self._list = PartList(self.parts, reading)
        self._batches = self._list.all_batches() if self.parts else read_batches(self._whole)
        self.first = next(self._batches)

    def batches(self) -> Iterator[Table]:
        """The rows as they are read, so this can be called only once."""
        return chain([self.first], self._batches)

    def look_ahead(self) -> Iterator[Table]:
        """The rows in a pass of their own, to check them before the work."""
        if self._whole is not None:
            return iter([self._whole])
        # A lone part may be a pipe, which cannot be opened again.
        return self._list.all_batches() if len(self.parts) > 1 else self.first.all_batches()

    def estimated_rows(self) -> float | None:
        if self._whole is not None:
            return len(self._whole)
        paths = [Path(os.path.expanduser(part)) for part in self.parts]
        estimates = [_estimated_rows(path) if os.path.isfile(path) else None for path in paths]
        return None if None in estimates else sum(filter(None, estimates))


def _estimated_rows(part: Path) -> float | None:
    if part.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl"):
        with part.open("rb") as file:
            start = file.read(1 << 20)
        return start.count(b"\n") * part.stat().st_size / max(len(start), 1)
    if part.suffix.lower() == ".parquet":
        from nearkin.tables.parquet import refusing_damage

        with suppress(InputError), refusing_damage("", ""):  # reading it will say what is wrong
            return pl.scan_parquet(part, glob=False).select(pl.len()).collect().item()
    return None
