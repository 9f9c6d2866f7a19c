"""One sheet of an xlsx, xls or ods workbook."""

import io
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, Literal

import fastexcel
import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.notices import note
from nearkin.settings import Reading
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.grid import Grid, name_columns
from nearkin.tables.header import SAMPLE_ROWS, find_header
from nearkin.tables.table import Table
from nearkin.words import fold, quote, quote_some

_LOCK_MARK = "EncryptedPackage".encode("utf-16-le")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$"
_LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
_DECIMAL_COMMA = r"^\W*[0-9][0-9. ]*,([0-9]{1,2}|[0-9]{4,})\W*$"
_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)

CellType = Literal["string", "float", "datetime"]


def read_workbook(file: File, reading: Reading) -> Table:
    data = file.read()
    try:
        if data.startswith(b"PK"):
            _check_size(data, file.name)
        else:
            _try_opening_apart(data)
        return _read_sheet(fastexcel.read_excel(data), file.name, reading)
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


def _choose_sheet(book: Any, name: str, wanted: str | None) -> Any:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(names, start=1)}
        chosen = (numbered | {fold(sheet): sheet for sheet in names}).get(fold(wanted))
        if chosen is None:
            raise InputError(
                f"{name} has no sheet {quote(wanted)}. Pass --sheet with one of "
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
            f"{name}: reading the sheet {quote(best.name)}. Pass --sheet for {quote_some(others)}."
        )
    return best


def _read_sheet(book: Any, name: str, reading: Reading) -> Table:
    sheet = _choose_sheet(book, name, reading.sheet)
    if len(book.sheet_names) > 1:
        name = f"{name}, sheet {quote(sheet.name)}"
    text = sheet.to_polars() if sheet.width else pl.DataFrame()
    grid = Grid(text, np.arange(1, text.height + 1), np.full(text.height, text.width))
    grid = grid.without_empty_rows()
    if not len(grid.lines):
        raise InputError(f"{name} is empty.")
    top = [[(cell or "").strip() for cell in row] for row in grid.cells.head(SAMPLE_ROWS).rows()]
    sample = list(zip(grid.lines[:SAMPLE_ROWS].tolist(), top, strict=True))
    header = find_header(sample, f"{name}, row", no_header=reading.no_header)
    grid = grid.where(grid.lines >= header.first_line).without_footer(header, f"{name}, row")
    names = name_columns(header, [grid])

    def cells_as(cell_type: CellType) -> pl.DataFrame:
        return _load(book, sheet.name, cell_type).to_polars()[grid.lines - 1]

    columns = _restore_types(grid.cells, cells_as)
    indices = [column.absolute_index for column in sheet.selected_columns]
    return Table(
        name,
        pl.DataFrame([columns[position].alias(header) for position, header in names.items()]),
        np.arange(1, len(grid.lines) + 1),
        grid.lines,
        {header: _letters_of(indices[position]) for position, header in names.items()},
    )


def _restore_types(
    text: pl.DataFrame, cells_as: Callable[[CellType], pl.DataFrame]
) -> list[pl.Series]:
    """The reader gives no cell's type, and rounds numbers read as text, so we read it twice."""
    numbers = cells_as("float")
    # Beside decimal commas, the text 1.234 is not the number 1.234. Only a number has a date.
    has_commas = any(column.str.contains("[0-9],[0-9]").any() for column in text)
    dates = cells_as("datetime") if has_commas else None
    columns = []
    for column, number in zip(text, numbers, strict=True):
        is_number = column.str.contains(_PLAIN_NUMBER)
        if dates is not None:
            is_doubtful = column.str.contains(_LIKE_THOUSANDS)
            is_number &= ~is_doubtful | dates[column.name].is_not_null()
        columns.append(_typed(column, number, is_number, has_commas=has_commas))
    return columns


def _typed(
    text: pl.Series, number: pl.Series, is_number: pl.Series, *, has_commas: bool
) -> pl.Series:
    if text.null_count() == len(text):
        return text
    # Longer whole numbers are text, such as account numbers, which a float would round.
    is_number &= (number.abs() < 1e15) | text.str.ends_with("000")
    if is_number.all():
        is_whole = ((number == number.round()) & (number.abs() < 1e15)).all()
        return number.cast(pl.Int64) if is_whole else number
    if text.is_in(["true", "false"]).all() and number.null_count() == text.null_count():
        return number.cast(pl.Boolean)
    if text.str.contains(_MOMENT).all():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if moments.null_count() == text.null_count():
            if text.str.starts_with("1899-12-3").all():
                return moments.dt.time()
            return moments.dt.date() if text.str.ends_with(" 00:00:00").all() else moments
    exact = number.cast(pl.String).str.strip_suffix(".0")
    # Numbers that share a column with text are spelled so that they agree with it.
    if has_commas:
        exact = exact.str.replace(_LIKE_THOUSANDS, "${0}0")
    if text.str.contains(_DECIMAL_COMMA).any():
        exact = exact.str.replace(".", ",", literal=True)
    return exact.zip_with(is_number.fill_null(False), text.str.strip_suffix(" 00:00:00"))
