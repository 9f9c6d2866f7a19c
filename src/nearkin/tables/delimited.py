"""CSV, TSV and pipe tables, whole or a block at a time."""

import csv
import itertools
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.reading import Reading
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.footer import MOST_FOOTER_ROWS
from nearkin.tables.header import SAMPLE_ROWS, Header, find_header, is_figure, is_word, usual_width
from nearkin.tables.raw_rows import RawRows, has_odd_width, name_columns
from nearkin.tables.records import Records, read_records, sample_rows
from nearkin.tables.table import Table

# In order of preference, since a comma is the likeliest to stand inside a cell.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_ESCAPED_PIPE = "\ufdd0"  # A noncharacter, which Unicode sets aside for such use.
_HEAD_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Delimited:
    file: File
    encoding: str | None
    delimiter: str
    header: Header
    is_padded: bool

    @classmethod
    def sniff(cls, file: File, reading: Reading) -> "Delimited":
        head = _head(file, reading["encoding"])
        delimiter = _given_delimiter(reading["delimiter"])
        if hint := _SEP_LINE.match(head):
            head, delimiter = head[hint.end() - 1 :], delimiter or _given_delimiter(hint[1])
        delimiter = delimiter or _sniff_delimiter(head)
        sample = sample_rows(head, delimiter, SAMPLE_ROWS)
        if not sample and len(head) < _HEAD_CHARACTERS:
            raise InputError(f"{file.name} is empty.")
        if not sample:
            raise InputError(
                f"{file.name} does not begin like a table: it has no row of names, or a name is "
                f"past the limit of {csv.field_size_limit():,} characters, or its quote is open."
            )
        if delimiter == "," and _begins_with_prose(head, sample):
            sample[0] = sample[0][0], [", ".join(sample[0][1])]
        header = find_header(sample, f"{file.name}, line", no_header=reading["no_header"])
        is_padded = head.count(delimiter + " ") * 2 > head.count(delimiter)
        return cls(file, reading["encoding"], delimiter, header, is_padded or delimiter == "|")

    @property
    def _place(self) -> str:
        return f"{self.file.name}, line"

    @cached_property
    def _is_markdown(self) -> bool:
        return self.delimiter == "|" and self.header.is_ruled

    def whole(self) -> Table:
        grid = self._checked(RawRows.joined(list(self._grids())), is_last=True)
        return self._table(grid, name_columns(self.header, [grid]), rows_before=0)

    def blocks(self) -> Iterator[Table]:
        names = name_columns(self.header, self._checked_grids())
        rows_before = 0
        for grid in self._checked_grids():
            yield self._table(grid, names, rows_before)
            rows_before += len(grid.lines)

    def _checked_grids(self) -> Iterator[RawRows]:
        """Each grid waits for the next, until it is sure to hold no part of a footer."""
        grids = self._grids()
        waiting = next(grids)
        for grid in grids:
            if len(grid.lines) > MOST_FOOTER_ROWS:
                yield self._checked(waiting, is_last=False)
                waiting = grid
            else:
                waiting = RawRows.joined([waiting, grid])
        yield self._checked(waiting, is_last=True)

    def _checked(self, grid: RawRows, *, is_last: bool) -> RawRows:
        if is_last:
            grid = grid.without_footer(self.header, self._place)
        grid.check_widths(self.header, self._place, self.delimiter)
        return grid

    def _grids(self) -> Iterator[RawRows]:
        blocks = self.file.blocks(self.encoding)
        if self._is_markdown:
            blocks = (block.replace("\\|", _ESCAPED_PIPE) for block in blocks)
        # The header is cut like any record, since its cells may hold line breaks.
        line = self.header.line
        cut = read_records(_from_line(blocks, line), self.delimiter, self.file.name, line)
        with ThreadPoolExecutor(1) as cutter:
            records = next(cut, None)
            while records is not None:
                following = cutter.submit(next, cut, None)  # While Polars parses this block.
                yield self._grid(records)
                records = following.result()

    def _grid(self, records: Records) -> RawRows:
        keep = (records.lines >= self.header.first_line) & (records.sizes > 1)
        odd = 0
        for record in np.flatnonzero(keep & has_odd_width(records.widths, self.header)).tolist():
            keep[record] = bool(records.text_of(record).strip(f'{self.delimiter}" \t\n'.encode()))
            odd += keep[record]
            if odd > MOST_FOOTER_ROWS:
                keep[record + 1 :] = False  # Too many for a footer, so they are refused below.
                break
        records = records.where(keep)
        cells = records.cells(self.delimiter, self.header.width)
        grid = RawRows(cells, records.lines, records.widths)
        if odd > MOST_FOOTER_ROWS:
            grid.check_widths(self.header, self._place, self.delimiter)
        for record in np.flatnonzero(records.sizes > limits.MOST_CELL_BYTES).tolist():
            if any(len(cell or "") > limits.MOST_CELL_BYTES for cell in cells.row(record)):
                raise InputError(
                    f"{self._place} {records.lines[record]} has a cell longer than the limit of "
                    f"{limits.MOST_CELL_BYTES:,} characters. Shorten it, or close its quote."
                )
        return grid.without_empty_rows()

    def _table(self, grid: RawRows, names: dict[int, str], rows_before: int) -> Table:
        columns = grid.cells.get_columns()
        cells = pl.DataFrame([columns[position].alias(name) for position, name in names.items()])
        if self.is_padded:
            cells = cells.select(pl.all().str.strip_chars().replace("", None))
        if self._is_markdown:
            cells = cells.select(pl.all().str.replace_all(_ESCAPED_PIPE, "|", literal=True))
        row_numbers = np.arange(1, len(grid.lines) + 1) + rows_before
        return Table(self.file.name, cells, row_numbers, grid.lines)


def _head(file: File, encoding: str | None) -> str:
    """Enough whole lines to find the header in, even if they are very long."""
    text = "".join(itertools.islice(file.blocks(encoding), 1))
    end = text.find("\n", _HEAD_CHARACTERS) + 1 or len(text)
    for _ in range(8 - text.count("\n", 0, end)):
        end = text.find("\n", end) + 1 or len(text)
    for line, cells in enumerate(text[:end].split("\n", 8)[:8], start=1):
        # More delimiters than any one cell may hold: refused before they are split.
        if (count := max(map(cells.count, _DELIMITERS))) > limits.MOST_CELL_BYTES:
            limits.check_columns(count + 1, f"{file.name}, line {line}")
    return text[:end]


def _begins_with_prose(head: str, sample: list[tuple[int, list[str]]]) -> bool:
    """Whether the commas of the first row are a title's: spaced, unlike those of a header below."""
    if len(sample) < 3:
        return False
    (first, _), (second, names), (_, cells) = sample[:3]
    lines = head.split("\n", second)
    is_spaced = lines[first - 1].count(",") == lines[first - 1].count(", ") > 0
    is_header = all(map(is_word, names)) and any(map(is_figure, cells))
    return is_spaced and is_header and ", " not in lines[second - 1]


def _from_line(blocks: Iterator[str], line: int) -> Iterator[str]:
    """A title is dropped as lines, so that its quotes need not pair up."""
    first = next(blocks)
    yield first.split("\n", line - 1)[-1] if line > 1 else first
    yield from blocks


def _given_delimiter(text: str | None) -> str | None:
    if text is None:
        return None
    delimiter = " " if text == "space" else _DELIMITER_NAMES.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(
            f"{Option('delimiter')} takes one ASCII character or 'tab', not {quote(text)}."
        )
    return delimiter


def _sniff_delimiter(head: str) -> str:
    lines = [line.strip() for line in head.split("\n", SAMPLE_ROWS)[:-1] if line.strip()]
    if lines and not set(lines[0]) & set(_DELIMITERS) and all(map(_is_one_number, lines[1:])):
        return _NO_DELIMITER
    present = [delimiter for delimiter in _DELIMITERS if delimiter in head]
    scores = {delimiter: _score(head, delimiter) for delimiter in present}
    return max((d for d in present if scores[d]), key=scores.__getitem__, default=_NO_DELIMITER)


def _is_one_number(line: str) -> bool:
    return is_figure(line) and "\t" not in line and not re.search(r",(?!\d{3}).*,", line)


def _score(head: str, delimiter: str) -> float:
    """High if the rows come out equally long, and the cells free of the other delimiters."""
    rows = [row for _, row in sample_rows(head, delimiter, SAMPLE_ROWS)]
    width = usual_width(rows)
    fits = [len(row) == width for row in rows]
    if width == 1 or not (len(rows[0]) > 1 or any(map(all, itertools.pairwise(fits)))):
        return 0
    cells = [cell for row in itertools.compress(rows, fits) for cell in row[:10]]
    others = set(_DELIMITERS) - {delimiter}
    clean = sum(others.isdisjoint(cell) or _is_one_number(cell) for cell in cells)
    return sum(fits) / len(rows) + clean / len(cells) / 2
