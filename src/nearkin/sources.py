"""The rows to predict: a frame, a file, or the parts in a folder or a pattern."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.batches import Batch, Job
from nearkin.columns import Known
from nearkin.errors import InputError
from nearkin.notices import progress, progress_display
from nearkin.settings import Listing, Reading
from nearkin.tables import Table, find_parts, read_batches, read_table
from nearkin.words import quote


class Source:
    """Reads its first batch at once, since its columns help to choose the target."""

    def __init__(self, data: Any, reading: Reading) -> None:
        self.reading = reading
        self.parts = find_parts(data) if isinstance(data, str | os.PathLike) else []
        self._whole = None if self.parts else read_table(data)
        self._first_part = read_batches(self.parts[0] if self.parts else self._whole, reading)
        self.first = next(self._first_part)
        self.names_files = False  # set where a row's number alone would not say which row it is
        # Set to have the parts predicted elsewhere.
        self.spread: Callable[[list[Path], Listing, Reading], Iterator[Batch]] | None = None

    def predicted(self, job: Job) -> Iterator[Batch]:
        """The rows are read as they are predicted, so this can be called only once."""
        spread = self.spread
        for batch in spread(self.parts, job.listing, self.reading) if spread else self._here(job):
            if self.names_files:
                files = pl.repeat(batch.name, len(batch.result), dtype=pl.String, eager=True)
                batch = replace(batch, result=batch.result.with_extras(file=files))
            yield batch

    def _here(self, job: Job) -> Iterator[Batch]:
        tables = chain([self.first], self._first_part, self._later_parts())
        with progress("Predicting", self._estimated_rows() if progress_display.get() else None):
            yield from job.predict(tables, self.reading)

    def look_ahead(self) -> Iterator[Table]:
        """The rows in a pass of their own, to check them before the work."""
        first_part = self.first.all_batches() if self._whole is None else [self._whole]
        return chain(first_part, self._later_parts())

    def _later_parts(self) -> Iterator[Table]:
        for part in self.parts[1:]:
            yield from read_batches(part, self.reading)

    def _estimated_rows(self) -> float | None:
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


def nothing_to_predict(known: Known, name: str) -> InputError:
    message = (
        f"{name} has no row to predict. Give a second file of new rows, or one row with "
        f"--set COLUMN=VALUE, or mark rows with a blank, ? or --unknown TEXT in column "
        f"{quote(known.target.name)}."
    )
    asking = [c.name for c in known.compared if c.gaps or "?" in c.levels]
    if len(asking) == 1:
        message += (
            f"\nColumn {quote(asking[0])} has a blank or a ?. "
            f"To predict that column, pass --target {quote(asking[0])}."
        )
    if known.target.is_category:
        once = pl.Series(known.targets).value_counts(name="rows").filter(pl.col("rows") == 1)
        if once.height == 1:
            lone = known.target.levels[once.item(0, 0)]
            typed = lone if lone.isalnum() else quote(lone)
            message += (
                f"\n{quote(lone)} occurs only once in that column. "
                f"If it marks the row to predict, pass --unknown {typed}."
            )
    return InputError(message)
