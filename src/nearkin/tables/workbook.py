"""One sheet of an xlsx, xls or ods workbook."""

import io
import posixpath
import re
import subprocess
import sys
import zipfile
import zlib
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
from nearkin.tables.raw_rows import RawRows, name_columns
from nearkin.tables.sheet_types import CellType, restore_types
from nearkin.tables.table import Table

_LOCK_MARK = "EncryptedPackage".encode("utf-16-le")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_FAILED_CELL = re.compile(
    rb'<c r="([A-Z]+\d+)"(?:[^>]* t="e"'
    rb'|(?: s="\d+")?(?: t="n")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)
_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


def read_workbook(file: File, reading: Reading) -> Table:
    data = file.read()
    try:
        if data.startswith(b"PK"):
            _check_size(data, file.name)
        else:
            _try_opening_apart(data)
        return _read_sheet(data, file.name, reading)
    except InputError:
        raise
    except _DAMAGE as error:
        if _LOCK_MARK in data or "password" in str(error).lower():
            raise InputError(
                f"{file.name} is locked with a password. Save a copy without one."
            ) from None
        raise InputError(
            f"{file.name} is damaged, or is not a workbook. Open it in a spreadsheet program "
            "and save it again, or unpack it if it is an archive."
        ) from None


def _try_opening_apart(data: bytes) -> None:
    """An xls file has no checksums, and a damaged size in one can abort the reading process."""
    script = "import sys, fastexcel; fastexcel.read_excel(sys.stdin.buffer.read())"
    trial = subprocess.run([sys.executable, "-P", "-c", script], input=data, capture_output=True)
    if trial.returncode:
        raise RuntimeError(trial.stderr.decode(errors="replace"))


def _check_size(data: bytes, name: str) -> None:
    """The reader allots every cell up to the farthest, and aborts if memory runs out."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), name)
        for part in archive.infolist():
            rows = columns = 0
            with archive.open(part) as stream:
                for chunk in limits.chunks_of(stream):
                    if filled := _FILLED_CELL.findall(chunk):
                        rows = max(rows, int(filled[-1][1]))
                        columns = max(columns, *map(_number_of, {cell[0] for cell in filled}))
            limits.check_cell_count(rows, columns, limits.MOST_SHEET_CELLS, f"A sheet of {name}")


def _number_of(letters: bytes) -> int:
    return sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters)))


def _letters_of(index: int) -> str:
    return (_letters_of(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def _load(book: Any, sheet: str, cell_type: CellType) -> Any:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=cell_type)


def _choose_sheet(book: Any, name: str, wanted: str | int | None) -> Any:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(names, start=1)}
        chosen = (numbered | {fold(sheet): sheet for sheet in names}).get(fold(str(wanted)))
        if chosen is None:
            raise InputError(
                f"{name} has no sheet {quote(wanted)}. Pass {Option('sheet')} with one of "
                f"{quote_some(names, 20)}."
            )
        return _load(book, chosen, "string")
    best, best_rank = None, (False, -1)
    for sheet in (_load(book, sheet, "string") for sheet in names):
        rank = (sheet.visible == "visible", min(sheet.width, 2) * min(sheet.height, 2))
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


def _read_sheet(data: bytes, name: str, reading: Reading) -> Table:
    book = fastexcel.read_excel(data)
    sheet = _choose_sheet(book, name, reading["sheet"])
    if len(book.sheet_names) > 1:
        name = f"{name}, sheet {quote(sheet.name)}"
    text = sheet.to_polars() if sheet.width else pl.DataFrame()
    grid = RawRows(text, np.arange(1, text.height + 1), np.full(text.height, text.width))
    grid = grid.without_empty_rows()
    if not len(grid.lines):
        raise InputError(f"{name} is empty.")
    top = [[(cell or "").strip() for cell in row] for row in grid.cells.head(SAMPLE_ROWS).rows()]
    sample = list(zip(grid.lines[:SAMPLE_ROWS].tolist(), top, strict=True))
    header = find_header(sample, f"{name}, row", no_header=reading["no_header"])
    grid = grid.where(grid.lines >= header.first_line).without_footer(header, f"{name}, row")
    names = name_columns(header, [grid])

    def cells_as(cell_type: CellType) -> pl.DataFrame:
        return _load(book, sheet.name, cell_type).to_polars()[grid.lines - 1]

    columns = restore_types(grid.cells, cells_as)
    indices = [column.absolute_index for column in sheet.selected_columns]
    table = Table(
        name,
        pl.DataFrame([columns[position].alias(header) for position, header in names.items()]),
        np.arange(1, len(grid.lines) + 1),
        grid.lines,
        {header: _letters_of(indices[position]) for position, header in names.items()},
    )
    _note_failed_formulas(table, _failed_formulas(data, sheet.name))
    return table


def _failed_formulas(data: bytes, sheet: str) -> set[bytes]:
    """Where an xlsx sheet has errors and unsaved results, which the reader leaves blank."""
    if not data.startswith(b"PK"):
        return set()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
            link = next(value for key, value in entry.items() if key.endswith("}id"))
            part = next(one.attrib["Target"] for one in links if one.get("Id") == link)
            stream = archive.open(posixpath.join("/xl", part).lstrip("/"))
        except (KeyError, StopIteration, ElementTree.ParseError):
            return set()  # Such as an ods file.
        with stream:
            return {at for chunk in limits.chunks_of(stream) for at in _FAILED_CELL.findall(chunk)}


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
