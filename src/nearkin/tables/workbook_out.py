"""Results into a workbook: numbers as numbers, and text that stays text."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from itertools import repeat, starmap
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.text import quote
from nearkin.tables.sheet_cells import Numbers, sheet_cells
from nearkin.tables.table import Table, column_of

MOST_ROWS = 1_048_575  # under the header
MOST_COLUMNS = 16_384
LONGEST_CELL = 32_767
FEWEST_ADDED_COLUMNS = 4  # as any prediction adds
NARROWEST, WIDEST = 8, 70  # characters: a sheet's usual column, and half of a screen
MEASURED_ROWS = 1000  # more than anyone scrolls through before widening a column
_CELLS_AT_ONCE = 200_000  # about 10 MB as Python's objects
_OTHER_FORMAT = "write a .csv or .parquet file instead."
_OPTIONS = {"constant_memory": True, "use_zip64": True}
_HEADER = {"bold": True, "bg_color": "#E1EEF8", "bottom": 1}
_COLOURED = {"bg_color": "#FFF2CC"}  # pale yellow, on which black text stays easy to read


class SheetBatch(NamedTuple):
    """Rows to add to a sheet. Sheets stand in the order in which they are first named."""

    frame: pl.DataFrame
    parsed: Mapping[str, Numbers] = {}  # for some columns, the numbers that their cells stand for
    coloured: Mapping[str, pl.Series] = {}  # for some columns, whether to colour each cell
    sheet: str = "Results"


def check_fits(tables: Iterable[Table], top: int | None) -> None:
    """Refuse, before they are predicted, rows whose result no sheet could hold."""
    rows = 0
    for table in tables:
        rows += len(table)
        _check_shape(min(rows, top or rows), table.cells.width + FEWEST_ADDED_COLUMNS)
        for name, dtype in table.cells.schema.items():
            if dtype == pl.String:
                _check_lengths(table.column(name), name, table.place)


def write_workbook(batches: Iterable[SheetBatch | tuple[Any, ...]], file: BinaryIO) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="nearkin-") as folder:
        book = Workbook(file, _OPTIONS | {"tmpdir": folder})
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that files are repeatable
        sheets: dict[str, _Sheet] = {}
        try:
            for batch in starmap(SheetBatch, batches):
                if batch.sheet not in sheets:
                    sheets[batch.sheet] = _Sheet(book, batch.sheet)
                sheets[batch.sheet].append(batch)
            for sheet in sheets.values():
                sheet.finish()
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in sheets.values():
                sheet.cells.row_data_fh.close()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.cells = book.add_worksheet(name)
        self.header = book.add_format(_HEADER)
        self.style = cache(lambda **properties: book.add_format(properties))
        self.wraps: list[bool] = []  # whether each column's text does
        self.rows = self.columns = 0

    def append(self, batch: SheetBatch) -> None:
        frame, parsed, coloured, _ = batch

        def place(row: int, name: str) -> str:
            return f"Row {self.rows + row + 1:,} of the result, column {quote(name)}"

        _check_shape(self.rows + frame.height, frame.width)
        columns = [sheet_cells(column_of(frame, name), parsed.get(name)) for name in frame.columns]
        for name, column in zip(frame.columns, columns, strict=True):
            _check_lengths(column.texts, name, place)
        if not self.columns:
            self._begin(frame.columns, [column.width(MEASURED_ROWS) for column in columns])
        plain = [
            self._styles(one.format, wrap) for one, wrap in zip(columns, self.wraps, strict=True)
        ]
        marked = {
            index: (coloured[name], self._styles(one.format, self.wraps[index], **_COLOURED))
            for index, (name, one) in enumerate(zip(frame.columns, columns, strict=True))
            if name in coloured
        }
        text, number, truth = self._text, self.cells.write_number, self.cells.write_boolean
        for start in range(0, frame.height, step := 1 + _CELLS_AT_ONCE // frame.width):
            values = zip(*(column.values(start, step) for column in columns), strict=True)
            styles: list[Iterable[tuple[Any, Any]]] = [repeat(pair) for pair in plain]
            for index, (chosen, pair) in marked.items():
                styles[index] = [pair if one else plain[index] for one in chosen.slice(start, step)]
            rows = zip(values, zip(*styles, strict=False), strict=False)
            for row, (cells, pairs) in enumerate(rows, self.rows + start + 1):
                for index, cell in enumerate(cells):
                    if type(cell) is float:
                        number(row, index, cell, pairs[index][0])
                    elif type(cell) is bool:
                        truth(row, index, cell, pairs[index][0])
                    elif cell:
                        text(row, index, cell, pairs[index][1])
        self.rows += frame.height

    def _styles(self, format: str, wrap: bool, **colour: str) -> tuple[Any, Any]:
        """For a column's numbers, and for its text."""
        return (
            self.style(num_format=format, **colour) if format or colour else None,
            self.style(text_wrap=wrap, **colour) if wrap or colour else None,
        )

    def _begin(self, names: list[str], widths: list[int]) -> None:
        _check_lengths(pl.Series(names), "", lambda index, _: f"Header {quote(names[index])}")
        self.columns = len(names)
        for index, (name, width) in enumerate(zip(names, widths, strict=True)):
            # A header needs room for bold letters and the filter's button.
            width = max(width + 2, min(len(name) + 4, WIDEST // 2), NARROWEST)
            self.cells.set_column(index, index, min(width, WIDEST))
            self.wraps.append(WIDEST < width < 4 * WIDEST)  # more lines would make rows too tall
            self._text(0, index, name, self.header)

    def _text(self, row: int, column: int, text: str, style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy this into the file as markup; in two runs it is escaped.
            runs = (text[0], self.style(), text[1:])
            self.cells.write_rich_string(row, column, *runs, style or self.style())
        else:
            self.cells.write_string(row, column, text, style)

    def finish(self) -> None:
        self.cells.freeze_panes(1, 0)
        self.cells.repeat_rows(0)
        self.cells.autofilter(0, 0, self.rows, self.columns - 1)
        self.cells.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})


def _check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"The result has more than the {MOST_ROWS:,} rows that a workbook's sheet holds under "
            f"its header. Keep fewer with {Option('top')}, or {_OTHER_FORMAT}"
        )
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The result has more than the {MOST_COLUMNS:,} columns that a workbook's sheet "
            f"holds. Drop some columns, or {_OTHER_FORMAT}"
        )


def _check_lengths(texts: pl.Series, name: str, place: Callable[[int, str], str]) -> None:
    for row in (texts.str.len_bytes() > LONGEST_CELL).arg_true():
        length = len(texts[row].encode("utf-16-le")) // 2  # as a spreadsheet counts
        if length > LONGEST_CELL:
            raise InputError(
                f"{place(row, name)}: {quote(texts[row])} has {length:,} characters, and a "
                f"workbook's cell holds {LONGEST_CELL:,}. Shorten it, or {_OTHER_FORMAT}"
            )
