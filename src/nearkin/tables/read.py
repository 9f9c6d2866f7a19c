"""The one way in for every kind of source."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.addresses import is_address
from nearkin.core.forks import require_polars
from nearkin.core.notices import collect_notices
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.folders import FilePart, find_parts
from nearkin.tables.formats import read_blocks
from nearkin.tables.table import Table, joined

BATCH_ROWS = 100_000  # enough that the fixed cost of a batch is lost in its work


def read_table(source: Any, reading: Reading = AS_DETECTED) -> Table:
    """Read a file, a folder, a pattern, an address, `-` for standard input, or a Python object."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        from nearkin.tables.frames import read_frame

        return read_frame(source)
    require_polars()
    parts, tables = find_parts(source), list[Table]()
    for part in parts:
        tables += _blocks(part, _opened(part), reading, rows=None)
    if len(parts) == 1:
        return tables[0]
    # Every part's name begins with this one, so a page can drop the folders from all of them.
    name = os.path.commonpath(parts) or os.path.basename(source).strip(".") or "this folder"
    limits.check_memory(sum(map(len, tables)), tables[0].cells.width, 0, name)
    return joined(tables, name, reading["decimal"])


def read_batches(
    source: Any, reading: Reading = AS_DETECTED, rows: int = BATCH_ROWS
) -> Iterator[Table]:
    """At least one table, each of at most `rows` rows. Formats that allow it are streamed.

    A batch is encoded like any table, and gives the values that the whole source would.
    """
    if not isinstance(source, str | os.PathLike):
        return _slices(read_table(source, reading), rows)
    return PartList(find_parts(source), reading).all_batches(rows)


@dataclass(frozen=True, eq=False)
class PartList:
    """The parts of one list, each of which can be read in batches on any machine."""

    parts: Sequence[FilePart]
    reading: Reading
    _surveys: dict[Any, list[Any]] = field(default_factory=dict)

    def all_batches(self, rows: int = BATCH_ROWS) -> Iterator[Table]:
        """A part with no rows is passed over, whatever its columns, unless all are such."""
        has_rows, empty = False, list[Table]()
        for batch in chain.from_iterable(self.batches(part, rows) for part in self.parts):
            if len(batch):
                has_rows = True
                yield batch
            else:
                empty = empty or [batch]
        yield from () if has_rows else empty

    def batches(self, part: FilePart, rows: int = BATCH_ROWS) -> Iterator[Table]:
        require_polars()
        # No fewer rows than usual, since each slice of a Parquet file decodes whole pages.
        read = partial(_blocks, part, _opened(part), self.reading, max(rows, BATCH_ROWS))
        blocks = read()
        first, second = next(blocks), next(blocks, None)
        # Most sources fit in one block, and then no file is read and no query is run twice.
        again = partial(iter, [first]) if second is None else lambda: _silently(read())
        survey = self._survey if len(self.parts) > 1 else first.survey
        for block in chain([first], [] if second is None else [second], blocks):
            block = replace(block, origin=first, stream=again, settled=first.settled, survey=survey)
            yield from _slices(block, rows)

    def _survey(self, key: Any, find: Callable[[Table], Any]) -> list[Any]:
        if key not in self._surveys:
            with collect_notices(silent=True):
                firsts = (next(self.batches(part)) for part in self.parts)
                self._surveys[key] = [find(first) for first in firsts if len(first)]
        return self._surveys[key]


def _opened(part: FilePart) -> File | str:
    return part.name if is_address(part.name) else File.named(part.name)


def _blocks(
    part: FilePart, source: File | str, reading: Reading, rows: int | None
) -> Iterator[Table]:
    """Partition columns come first, since the last column is the usual target."""
    for block in read_blocks(source, reading, rows):
        added = [
            pl.repeat(cell, len(block), dtype=pl.String, eager=True).alias(header)
            for header, cell in part.partition.items()
            if block.match(header) is None
        ]
        yield replace(block, cells=pl.DataFrame([*added, *block.cells])) if added else block


def _slices(table: Table, rows: int) -> Iterator[Table]:
    for start in range(0, len(table) or 1, rows):
        yield table.take(np.arange(start, min(start + rows, len(table))))


def _silently(blocks: Iterator[Table]) -> Iterator[Table]:
    while True:
        with collect_notices(silent=True):
            block = next(blocks, None)
        if block is None:
            return
        yield block
