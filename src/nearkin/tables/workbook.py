"""One sheet of an xlsx, xls or ods workbook."""

import io
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.reading import Reading
from nearkin.core.text import fold, quote, quote_some
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.header import SAMPLE_ROWS, find_header
from nearkin.tables.ods_marks import ods_marks
from nearkin.tables.raw_rows import RawRows, name_columns
from nearkin.tables.sheet_marks import Marks, letters_of, locked
from nearkin.tables.sheet_types import CellType, restore_types
from nearkin.tables.table import Table
from nearkin.tables.xls_marks import XlsMarks
from nearkin.tables.xlsx_marks import xlsx_marks

_LOCK_MARK = "EncryptedPackage".encode("utf-16-le")
_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    ElementTree.ParseError,
    pl.exceptions.ComputeError,
    pl.exceptions.InvalidOperationError,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def read_workbook(file: File, reading: Reading) -> Table:
    limits.check_memory(0, 0, file.size, file.name)
    data = file.read()
    try:
        return _read_sheet(_Book(data, file.name), reading)
    except InputError:
        raise
    except _DAMAGE as error:
        if _LOCK_MARK in data or "password" in str(error).lower():
            raise locked(file.name) from None
        raise InputError(
            f"{file.name} is damaged, or is not a workbook. Open it in a spreadsheet program "
            "and save it again, or unpack it if it is an archive."
        ) from None


@dataclass(frozen=True)
class _Sheet:
    name: str
    is_visible: bool
    text: pl.DataFrame  # from line 1
    first_column: int
    marks: Marks


class _Book:
    """A workbook, whose marks are always read before its cells, to refuse what is too large."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self.marks_of = (
            _marks_in_zip(data, name) if data[:2] == b"PK" else _marks_in_xls(data, name)
        )
        self.reader = fastexcel.read_excel(data)
        self.sheet_names = self.reader.sheet_names

    def load(self, sheet: str, cell_type: CellType) -> Any:
        return self.reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=cell_type)

    def sheet(self, name: str) -> _Sheet:
        marks = self.marks_of(name)
        loaded = self.load(name, "string")
        text = loaded.to_polars() if loaded.width else pl.DataFrame()
        first = loaded.selected_columns[0].absolute_index if loaded.width else 0
        return _Sheet(name, loaded.visible == "visible", text, first, marks)


def _marks_in_zip(data: bytes, name: str) -> Callable[[str], Marks]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = {part.filename: part.file_size for part in archive.infolist()}
    limits.check_unpacked(sum(parts.values()), name)
    manifest = "META-INF/manifest.xml"
    if manifest in parts and b"encryption-data" in archive.read(manifest):
        raise locked(name)
    if "content.xml" in parts:
        sheets = ods_marks(archive, name)
        return lambda sheet: sheets.get(sheet, Marks())
    return lambda sheet: xlsx_marks(archive, sheet, name)


def _marks_in_xls(data: bytes, name: str) -> Callable[[str], Marks]:
    marks = XlsMarks(data, name)
    _try_opening_apart(data)
    return marks.of


def _try_opening_apart(data: bytes) -> None:
    """An xls file has no checksums, and a damaged size in one can abort the reading process."""
    script = "import sys, fastexcel; fastexcel.read_excel(sys.stdin.buffer.read())"
    trial = subprocess.run([sys.executable, "-P", "-c", script], input=data, capture_output=True)
    if trial.returncode:
        raise RuntimeError(trial.stderr.decode(errors="replace"))


def _choose_sheet(book: _Book, wanted: str | int | None) -> _Sheet:
    name, names = book.name, book.sheet_names
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(names, start=1)}
        chosen = (numbered | {fold(sheet): sheet for sheet in names}).get(fold(str(wanted)))
        if chosen is None:
            raise InputError(
                f"{name} has no sheet {quote(wanted)}. Pass {Option('sheet')} with one of "
                f"{quote_some(names, 20)}."
            )
        return book.sheet(chosen)
    best, best_rank = None, (False, -1)
    for sheet in map(book.sheet, names):
        rank = (sheet.is_visible, min(sheet.text.width, 2) * min(sheet.text.height, 2))
        if rank > best_rank:
            best, best_rank = sheet, rank
        if rank == (True, 4):
            break
    if best is None:
        raise InputError(f"{name} has no sheets.")
    if others := [sheet for sheet in names if sheet != best.name]:
        note(
            "sheet",
            f"{name}: reading the sheet {quote(best.name)}. "
            f"Pass {Option('sheet')} for {quote_some(others)}.",
            name,
        )
    return best


def _read_sheet(book: _Book, reading: Reading) -> Table:
    sheet = _choose_sheet(book, reading["sheet"])
    name = f"{book.name}, sheet {quote(sheet.name)}" if len(book.sheet_names) > 1 else book.name
    marks, first = sheet.marks, sheet.first_column
    text, meanings = marks.with_shown(sheet.text, first)
    grid = RawRows(text, np.arange(1, text.height + 1), np.full(text.height, text.width))
    # Before merged cells are filled in: a row that has nothing of its own is no row.
    grid = grid.without_empty_rows()
    if not len(grid.lines):
        raise InputError(f"{name} is empty.")
    grid = replace(grid, cells=marks.rows_of(text, grid.lines, first))
    top = [[(cell or "").strip() for cell in row] for row in grid.cells.head(SAMPLE_ROWS).rows()]
    sample = list(zip(grid.lines[:SAMPLE_ROWS].tolist(), top, strict=True))
    header = find_header(sample, f"{name}, row", no_header=reading["no_header"])
    grid = grid.where(grid.lines >= header.first_line).fitting(header, f"{name}, row", reading)
    names = name_columns(header, [grid])

    def cells_as(cell_type: CellType) -> pl.DataFrame:
        return marks.rows_of(book.load(sheet.name, cell_type).to_polars(), grid.lines, first)

    columns = restore_types(grid.cells, cells_as, meanings)
    table = Table(
        name,
        pl.DataFrame([columns[position].alias(header) for position, header in names.items()]),
        np.arange(1, len(grid.lines) + 1),
        grid.lines,
        {header: letters_of(first + position) for position, header in names.items()},
    )
    _note_failed_formulas(table, marks.failed)
    return table


def _note_failed_formulas(table: Table, addresses: set[bytes]) -> None:
    if not addresses or table.lines is None or table.letters is None:
        return
    for header, letters in table.letters.items():
        blank = table.column(header).is_null().arg_true()
        if rows := [row for row in blank if f"{letters}{table.lines[row]}".encode() in addresses]:
            more = f", as do {len(rows) - 1:,} more below it" if len(rows) > 1 else ""
            note(
                "failed formula",
                f"{table.place(rows[0], header)} holds an error such as #DIV/0!, or a formula with "
                f"no saved result, and counts as blank{more}.",
                table.name,
                [header],
            )
