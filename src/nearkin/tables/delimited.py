"""Tables in text, whole or a block at a time."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices
from nearkin.core.patterns import regex
from nearkin.core.reading import Reading
from nearkin.tables import limits
from nearkin.tables.arff import Arff, is_arff
from nearkin.tables.dialects import DELIMITERS, Dialect, given_dialect, sniff_dialect
from nearkin.tables.files import BLOCK_BYTES, File
from nearkin.tables.header import (
    SAMPLE_ROWS,
    Header,
    find_header,
    with_row_names,
    with_titles_whole,
)
from nearkin.tables.raw_rows import RawRows, fitting_rows, name_columns
from nearkin.tables.records import OPEN_QUOTE, Records, read_records, sample_rows, unwrapped
from nearkin.tables.table import Table

_SEP_LINE = regex(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_ESCAPED_PIPE = "\ufdd0"  # A noncharacter, which Unicode sets aside for such use.
_HEAD_CHARACTERS = 1 << 16  # enough for the sample's rows at a thousand characters each
_FEWEST_LINES = 8  # of a very wide table: a title, the header and a few rows
_LEAST_CHUNK_ROWS = 1000  # In shorter chunks, as a wide table gets, each step is mostly overhead.
_COLUMNS_PER_BLOCK = 1000  # A wider table gets larger blocks, so that each has hundreds of rows.
_ARFF_HEAD_CHARACTERS = 1 << 22  # enough to declare the most columns that a table may have


@dataclass(frozen=True)
class Delimited:
    file: File
    reading: Reading
    dialect: Dialect
    header: Header
    is_padded: bool
    categorical: frozenset[str] = frozenset()

    @classmethod
    def sniff(cls, file: File, reading: Reading) -> "Delimited":
        head = _head(file, reading["encoding"], _HEAD_CHARACTERS)
        if is_arff(head):
            head = _head(file, reading["encoding"], _ARFF_HEAD_CHARACTERS)
            arff = Arff.declared_in(head, file.name)
            return cls(file, reading, Dialect(",", arff.as_csv), arff.header, True, arff.nominal)
        given = reading["delimiter"]
        if hint := _SEP_LINE.match(head):
            head, given = head[hint.end() - 1 :], given or hint[1]
        dialect = sniff_dialect(head) if given is None else given_dialect(given, head)
        head, delimiter = dialect.rewrite(head), dialect.delimiter
        sample = sample_rows(head, delimiter, SAMPLE_ROWS)
        if not sample and len(head) < _HEAD_CHARACTERS:
            raise InputError(f"{file.name} is empty.")
        if not sample:
            raise InputError(
                f"{file.name} does not begin like a table: it has no row of names, or a name is "
                f"past the limit of {csv.field_size_limit():,} characters, or its quote is open."
            )
        if not reading["no_header"]:
            sample = with_titles_whole(sample, head) if delimiter == "," else sample
            is_like_r = delimiter in "\t " or '"\n"' in head
            sample = with_row_names(sample, f"{file.name}, line", is_like_r)
        header = find_header(sample, f"{file.name}, line", no_header=reading["no_header"])
        if delimiter == "|" and header.is_ruled:
            dialect = Dialect("|", lambda block: block.replace("\\|", _ESCAPED_PIPE))
        is_padded = head.count(delimiter + " ") * 2 > head.count(delimiter)
        return cls(file, reading, dialect, header, is_padded or delimiter == "|")

    @property
    def _place(self) -> str:
        return f"{self.file.name}, line"

    def whole(self) -> Table:
        grids = list(self._grids())
        grid = RawRows.joined(
            list(fitting_rows(lambda: iter(grids), self.header, self._place, self.reading))
        )
        return self._table(grid, name_columns(self.header, [grid]), rows_before=0)

    def blocks(self) -> Iterator[Table]:
        def rows() -> Iterator[RawRows]:
            return fitting_rows(self._grids, self.header, self._place, self.reading, streamed=True)

        with collect_notices(silent=True):
            names = name_columns(self.header, rows())
        rows_before = 0
        for grid in rows():
            yield self._table(grid, names, rows_before)
            rows_before += len(grid.lines)

    def _grids(self) -> Iterator[RawRows]:
        # The header is cut like any record, since its cells may hold line breaks.
        line = self.header.line
        scale = 1 + self.header.width // _COLUMNS_PER_BLOCK
        blocks = _from_line(self.file.blocks(self.reading["encoding"], scale), line)
        cut = read_records(map(self.dialect.rewrite, blocks), self.dialect.delimiter, line)
        with ThreadPoolExecutor(1) as cutter:
            records = next(cut, None)
            while records is not None:
                # The next block is cut while Polars parses this one, if that is worth a thread.
                is_long = 2 * len(records.data) > BLOCK_BYTES
                following = cutter.submit(next, cut, None) if is_long else None
                yield self._grid(self._unwrapped(records))
                records = following.result() if following else next(cut, None)

    def _unwrapped(self, records: Records) -> Records:
        """Excel, set to another delimiter, wraps each line that holds a quote or that delimiter."""
        delimiter, width = self.dialect.delimiter, len(self.header.names)
        pieces, done = [], 0
        is_lone = (records.widths == 1) & (width > 1)
        for record in np.flatnonzero(is_lone & (records.sizes > 2 * width)).tolist():
            text = records.text_of(record)
            inside = unwrapped(text.decode()) or ""
            rows = sample_rows(inside, delimiter, 2) if re.search('[";]', inside) else []
            if [len(row) for _, row in rows] == [width]:
                start = records.ends[record] - len(text)
                pieces += [records.data[done:start], inside.encode(), b"\n"]
                done = records.ends[record]
        if not pieces:
            return records
        block = b"".join([*pieces, records.data[done:]]).decode()
        return next(read_records([block], delimiter, int(records.lines[0])))

    def _grid(self, records: Records) -> RawRows:
        delimiter = self.dialect.delimiter
        if records.lines[0] == self.header.line and not records.widths[0]:
            raise InputError(f'{self._place} {self.header.line}: a quote (") is never closed.')
        keep = (records.lines >= self.header.first_line) & (records.sizes > 1)
        is_odd = keep & self.header.is_ragged(records.widths)
        odd, shown = {}, " " if self.dialect.is_spaced else delimiter
        for record in np.flatnonzero(is_odd).tolist():
            text = records.text_of(record).decode().removesuffix("\n")
            keep[record] = bool(text.strip(f'{delimiter}" \t\n'))
            text = text.replace(OPEN_QUOTE, '"').replace(delimiter, shown)
            odd[int(records.lines[record])] = text
        records = records.where(keep)
        cells = records.cells(delimiter, self.header.width)
        for record in np.flatnonzero(records.sizes > limits.MOST_CELL_BYTES).tolist():
            if any(len(cell or "") > limits.MOST_CELL_BYTES for cell in cells.row(record)):
                raise InputError(
                    f"{self._place} {records.lines[record]} has a cell longer than the limit of "
                    f"{limits.MOST_CELL_BYTES:,} characters. Shorten it, or close its quote."
                )
        return RawRows(cells, records.lines, records.widths, odd, shown).without_empty_rows()

    def _table(self, grid: RawRows, names: dict[int, str], rows_before: int) -> Table:
        cells = grid.cells.clone() if len(names) == grid.cells.width else grid.cells[:, list(names)]
        if cells.height < _LEAST_CHUNK_ROWS * cells.n_chunks():
            cells = cells.rechunk()
        if self.is_padded:
            cells = cells.select(pl.all().str.strip_chars().replace("", None))
        if self.dialect.delimiter == "|" and self.header.is_ruled:
            cells = cells.select(pl.all().str.replace_all(_ESCAPED_PIPE, "|", literal=True))
        cells.columns = list(names.values())
        row_numbers = np.arange(1, len(grid.lines) + 1) + rows_before
        return Table(self.file.name, cells, row_numbers, grid.lines, categorical=self.categorical)


def _head(file: File, encoding: str | None, size: int) -> str:
    """Enough whole lines to find the header in, even if they are very long."""
    text = ""
    for block in file.blocks(encoding):
        text += block
        if len(text) > size:
            break
    end = text.find("\n", size) + 1 or len(text)
    for _ in range(_FEWEST_LINES - text.count("\n", 0, end)):
        end = text.find("\n", end) + 1 or len(text)
    for line, cells in enumerate(text[:end].split("\n", _FEWEST_LINES)[:_FEWEST_LINES], start=1):
        # More delimiters than any one cell may hold: refused before they are split.
        if (count := max(map(cells.count, DELIMITERS))) > limits.MOST_CELL_BYTES:
            limits.check_columns(count + 1, f"{file.name}, line {line}")
    return text[:end]


def _from_line(blocks: Iterator[str], line: int) -> Iterator[str]:
    """A title is dropped as lines, so that its quotes need not pair up."""
    for block in blocks:
        *above, rest = block.split("\n", line - 1)
        line -= len(above)
        if rest:
            yield rest
