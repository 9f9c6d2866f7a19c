"""The marks of an ods workbook. Patterns find them many times faster than an XML parser would."""

import html
import re
from bisect import bisect_right
from typing import Any
from zipfile import ZipFile

import polars as pl

from nearkin.tables.sheet_marks import Marks, Size, days_as_text, long_text_in, whole_rows

_ROW, _CELL, _COVERED = b"<table:table-row", b"<table:table-cell", b"<table:covered-table-cell"
_COLUMNS = b"number-columns-repeated"
_SHEET_OR_COLUMN = re.compile(rb"<table:table(-column)?(\s[^>]*|/?)>")
_ANY_CELL = re.compile(rb"<table:(?:covered-)?table-cell([^>]*)>(?:\s*<text:p>([^<]*)<)?")
_ATTRIBUTE = re.compile(rb'([\w-]+)="([^"]*)"')
_REPEATS = re.compile(rb'columns-repeated="(\d+)"')
_MERGED = re.compile(rb'rows-spanned="(?!1")')
# An ods file keeps each cell's text as shown: here a whole number with zeros or dashes added.
_CODE = rb"[A-Z]*-?\(?\d[-\d() ]*"
_CODE_CELL = re.compile(rb'office:value="(\d+)"[^>]*>\s*<text:p>(?!\1<)%b<' % _CODE)
_TIME = re.compile(rb"(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_STYLE = re.compile(rb"(?s)<style:style(\s[^>]*)>|<number:time-style(\s[^>]*)>(.*?)</number:time-s")
_FOUND = ["column", "line", "columns", "lines", "meaning", "text", "days"]
_FOUND_TYPES = [pl.Int32] * 4 + [pl.String, pl.String, pl.Float64]


def ods_marks(archive: ZipFile, name: str) -> dict[str, Marks]:
    """Those of each sheet. A workbook that is too large is refused."""
    scan = _Scan(name)
    if "styles.xml" in archive.namelist():
        scan.read_styles(archive.read("styles.xml"))
    with archive.open("content.xml") as stream:
        for piece in whole_rows(stream, b"</table:table-row>"):
            scan.read(piece)
    return scan.sheets


def _attributes(tag: bytes) -> dict[bytes, bytes]:
    return dict(_ATTRIBUTE.findall(tag))


def _has_marks(xml: bytes) -> bool:
    return b"time-value" in xml or bool(_MERGED.search(xml) or _CODE_CELL.search(xml))


class _Scan:
    def __init__(self, name: str) -> None:
        self.size = Size(name)
        self.sheets: dict[str, Marks] = {}
        self.duration_styles: set[bytes | None] = set()
        self.found: list[tuple[Any, ...]] = []
        self._begin_sheet("")

    def _begin_sheet(self, sheet: str) -> None:
        self._keep_found()
        self.size.begin_sheet(sheet)
        self.marks = self.sheets[sheet] = Marks()
        self.line = 0  # the last that has been read
        self.column_ends: list[int] = [0]
        self.column_styles: list[bytes | None] = []

    def read_styles(self, xml: bytes) -> None:
        """Times and durations are stored alike. A duration's hours run past 24, or it has none."""
        styles = []
        for style, time_style, parts in _STYLE.findall(xml):
            given = _attributes(style or time_style)
            if style:
                styles.append(given)
            elif given.get(b"truncate-on-overflow") == b"false" or b":hours" not in parts:
                self.duration_styles.add(given.get(b"name"))
        for given in styles:
            source = given.get(b"data-style-name") or given.get(b"parent-style-name")
            if source and source in self.duration_styles:
                self.duration_styles.add(given.get(b"name"))

    def read(self, piece: bytes) -> None:
        before, *rows = piece.split(_ROW)
        if not self.line:
            self.read_styles(before)
        self._read_between_rows(before)
        self.size.add_text(long_text_in(piece))
        has_marks, has_sheets = _has_marks(piece), b"</table:table>" in piece
        for row in rows:
            if not row.startswith((b"-group", b"s")):
                self._read_row(row, has_marks)
            if has_sheets or not self.line:
                self._read_between_rows(row)
        self._keep_found()

    def _read_between_rows(self, xml: bytes) -> None:
        for is_column, tag in _SHEET_OR_COLUMN.findall(xml):
            given = _attributes(tag)
            if is_column:
                count = int(given.get(_COLUMNS, 1))
                self.column_ends.append(self.column_ends[-1] + count)
                self.column_styles.append(given.get(b"default-cell-style-name"))
            else:
                self._begin_sheet(html.unescape(given.get(b"name", b"").decode()))

    def _read_row(self, row: bytes, has_marks: bool) -> None:
        tag = row[: row.find(b">")]
        lines = int(_attributes(tag)[b"number-rows-repeated"]) if b"rows-repeated" in tag else 1
        top, self.line = self.line + 1, self.line + lines
        last_value = max(row.rfind(b"value-type="), row.rfind(b"table:formula="))
        if last_value < 0:
            return
        filled = row[: row.find(b">", last_value)]
        repeats = _REPEATS.findall(filled)
        columns = filled.count(_CELL) + filled.count(_COVERED) + sum(int(n) - 1 for n in repeats)
        self.size.reach(self.line, columns)
        if (repeats or lines > 1) and long_text_in(row):
            for cell in row.split(_CELL):  # each was counted once with its piece
                copies = lines * int(_attributes(cell[: cell.find(b">")]).get(_COLUMNS, 1))
                self.size.add_text(long_text_in(cell) * (copies - 1))
        if has_marks and _has_marks(row):
            self._read_cells(row, top, lines, _attributes(tag).get(b"default-cell-style-name"))

    def _read_cells(self, row: bytes, top: int, lines: int, row_style: bytes | None) -> None:
        column = 0
        for tag, text in _ANY_CELL.findall(row):
            given = _attributes(tag)
            columns = int(given.get(_COLUMNS, 1))
            if (spanned := int(given.get(b"number-rows-spanned", 1))) > 1:
                self.marks.merges.append((column, top, top + spanned - 1))
            if time := _TIME.fullmatch(given.get(b"time-value", b"")):
                style = given.get(b"style-name") or row_style or self._style_of(column)
                meaning = "duration" if style in self.duration_styles else "time"
                days, hours, minutes, seconds = (float(part or 0) for part in time.groups()[1:])
                days += (hours + (minutes + seconds / 60) / 60) / 24
                days *= -1 if time[1] else 1
                self.found.append((column, top, columns, lines, meaning, None, days))
            elif _is_code(text, given.get(b"value", b"")):
                self.found.append((column, top, columns, lines, "code", text.decode(), None))
            column += columns

    def _style_of(self, column: int) -> bytes | None:
        index = bisect_right(self.column_ends, column) - 1
        return self.column_styles[index] if index < len(self.column_styles) else None

    def _keep_found(self) -> None:
        if not self.found:
            return
        cells = pl.DataFrame(self.found, dict(zip(_FOUND, _FOUND_TYPES, strict=True)), orient="row")
        cells = cells.with_columns(pl.col("text").fill_null(days_as_text(cells["days"])))
        for start, count in ("column", "columns"), ("line", "lines"):
            repeated = pl.int_ranges(start, pl.col(start) + pl.col(count), dtype=pl.Int32)
            cells = cells.with_columns(repeated).explode(start)
        self.marks.add_shown(cells)
        self.found = []


def _is_code(text: bytes, value: bytes) -> bool:
    if text == value or not value.isdigit() or not re.fullmatch(_CODE, text):
        return False
    return re.sub(rb"\D", b"", text).lstrip(b"0") == value.lstrip(b"0")
