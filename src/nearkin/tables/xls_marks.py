"""The marks of an xls workbook, from the records that Microsoft's [MS-XLS] describes."""

import re
import struct
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.tables.number_formats import BUILT_IN, meaning_of
from nearkin.tables.sheet_marks import Marks, Size

_BEGIN, _END, _SHEET, _FORMAT, _STYLE, _DIMENSIONS = 0x809, 0x0A, 0x85, 0x41E, 0xE0, 0x200
_MERGES, _NUMBER, _FORMULA, _SHORT_NUMBER, _SHORT_NUMBERS = 0xE5, 0x203, 0x06, 0x27E, 0xBD
_LIKE_MERGES = re.compile(rb"(?s)\xe5\x00(?=(....))")
_SMALL_STREAM, _SMALL_SECTOR, _ENTRY = 4096, 64, 128  # bytes, in the compound file


class XlsMarks:
    def __init__(self, data: bytes, name: str) -> None:
        """A workbook that is too large is refused."""
        self.stream = _workbook_stream(data)
        self.starts: dict[str, int] = {}
        formats, used, size = dict(BUILT_IN), [], Size(name)
        for kind, body in self._records(0):
            if kind == _FORMAT:
                formats[int.from_bytes(body[:2], "little")] = _text(body[4:])
            elif kind == _STYLE:
                used.append(int.from_bytes(body[2:4], "little"))
            elif kind == _SHEET:
                self.starts[_text(body[7:])] = int.from_bytes(body[:4], "little")
        self.formats = {
            style: formats[one]
            for style, one in enumerate(used)
            if meaning_of(formats.get(one, ""))
        }
        for sheet, start in self.starts.items():
            sizes = (body for kind, body in self._records(start) if kind == _DIMENSIONS)
            size.begin_sheet(sheet)
            size.reach(*struct.unpack_from("<4xI2xH", next(sizes, bytes(12))))

    def _records(self, at: int) -> Iterator[tuple[int, bytes]]:
        """Those of the part that starts here, with any charts that it has inside."""
        stream, depth = self.stream, 0
        while at + 4 <= len(stream):
            kind, size = struct.unpack_from("<HH", stream, at)
            at += 4 + size
            depth += (kind == _BEGIN) - (kind == _END)
            if depth <= 0:
                return
            if depth == 1:
                yield kind, stream[at - size : at]

    def of(self, sheet: str) -> Marks:
        marks, cells = Marks(), []
        # Going through every record is slow, and most workbooks have nothing to find.
        sizes = (struct.unpack("<HH", found) for found in _LIKE_MERGES.findall(self.stream))
        may_merge = any(count and size == 2 + 8 * count for size, count in sizes)
        if sheet not in self.starts or not (self.formats or may_merge):
            return marks
        for kind, body in self._records(self.starts[sheet]):
            if kind == _MERGES:
                for top, bottom, column, _ in struct.iter_unpack("<4H", body[2:]):
                    marks.merges.append((column, top + 1, bottom + 1))
            elif kind in (_NUMBER, _FORMULA):  # a formula's other results read as NaN
                row, column, style, number = struct.unpack_from("<3Hd", body)
                if style in self.formats:
                    cells.append((column, row + 1, style, number))
            elif kind in (_SHORT_NUMBER, _SHORT_NUMBERS):
                row, first = struct.unpack_from("<HH", body)
                run = struct.iter_unpack("<Hi", body[4 : 10 if kind == _SHORT_NUMBER else -2])
                for column, (style, packed) in enumerate(run, first):
                    if style in self.formats:
                        cells.append((column, row + 1, style, _unpacked(packed)))
        if cells:
            frame = pl.DataFrame(cells, ["column", "line", "style", "number"], orient="row")
            marks.add_numbers(frame.fill_nan(None), self.formats)
        return marks


def _unpacked(packed: int) -> float:
    """30 bits of a whole number or of a float, a bit to say which, and a bit for hundredths."""
    number = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<4xi", packed & ~3))[0]
    return number / (100 if packed & 1 else 1)


def _text(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[0] & 1 else "latin-1", errors="replace")


def _workbook_stream(data: bytes) -> bytes:
    """The records, out of the compound file ([MS-CFB]). Files from before 1997 give none."""
    power, directory_start, small_start, more = struct.unpack_from("<30xH16xi8xi4xi", data)
    size = 1 << power
    sectors = memoryview(data)[size:]

    def numbers(part: bytes | memoryview) -> list[int]:
        return np.frombuffer(part, "<i4").tolist()

    def chain(source: memoryview, size: int, following: list[int], at: int) -> bytes:
        parts: list[memoryview] = []
        while 0 <= at < len(following) and len(parts) * size < len(source):  # damage can loop
            parts.append(source[at * size : (at + 1) * size])
            at = following[at]
        return b"".join(parts)

    table_sectors = numbers(data[76:512])
    while more >= 0 and len(table_sectors) * size < len(data):
        *listed, more = numbers(sectors[more * size : (more + 1) * size])
        table_sectors += listed
    table = numbers(b"".join(sectors[i * size : (i + 1) * size] for i in table_sectors if i >= 0))
    directory = chain(sectors, size, table, directory_start)
    entries = [
        struct.unpack_from("<64s52xiI", directory, at) for at in range(0, len(directory), _ENTRY)
    ]
    for name, start, length in entries:
        if name.decode("utf-16-le", errors="replace").lower().startswith("workbook\0"):
            if length >= _SMALL_STREAM:
                return chain(sectors, size, table, start)
            small = memoryview(chain(sectors, size, table, entries[0][1]))
            small_table = numbers(chain(sectors, size, table, small_start))
            return chain(small, _SMALL_SECTOR, small_table, start)
    return b""
