"""The marks of an xls workbook, from the records that Microsoft's [MS-XLS] describes."""

import re
import struct
from array import array
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.tables.number_formats import BUILT_IN, meaning_of
from nearkin.tables.sheet_marks import Marks, Size, locked

_BEGIN, _END, _SHEET, _FORMAT, _STYLE, _DIMENSIONS = 0x809, 0x0A, 0x85, 0x41E, 0xE0, 0x200
_MERGES, _NUMBER, _FORMULA, _SHORT_NUMBER, _SHORT_NUMBERS = 0xE5, 0x203, 0x06, 0x27E, 0xBD
_PASSWORD = 0x2F
_VERSION_OF_1997 = b"\x00\x06"
_LIKE_MERGES = re.compile(rb"(?s)\xe5\x00(?=(....))")
_SMALL_STREAM, _SMALL_SECTOR, _ENTRY = 4096, 64, 128  # bytes, in the compound file


class XlsMarks:
    def __init__(self, data: bytes, name: str) -> None:
        """A workbook that is too large is refused."""
        self.stream = _workbook_stream(data)
        self.starts: dict[str, int] = {}
        formats, used, size = dict(BUILT_IN), [], Size(name)
        for kind, body in self._records(0):
            if kind == _PASSWORD:
                raise locked(name)
            if kind == _BEGIN and body[:2] != _VERSION_OF_1997:
                break  # Older records are laid out otherwise, and are left to fastexcel.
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
        """From here to the end of a sheet, or of what all sheets share."""
        while at + 4 <= len(self.stream):
            kind, size = struct.unpack_from("<HH", self.stream, at)
            if kind == _END:
                return
            at += 4 + size
            yield kind, self.stream[at - size : at]

    def of(self, sheet: str) -> Marks:
        marks, stream = Marks(), self.stream
        # Going through every record is slow, and most workbooks have nothing to find.
        sizes = (struct.unpack("<HH", found) for found in _LIKE_MERGES.findall(stream))
        may_merge = any(count and size == 2 + 8 * count for size, count in sizes)
        if sheet not in self.starts or not (self.formats or may_merge):
            return marks
        at, starts = self.starts[sheet], array("q")
        end = min((one for one in self.starts.values() if one > at), default=len(stream) - 3)
        while at < end:
            starts.append(at)
            at += 4 + stream[at + 2] + 256 * stream[at + 3]
        kinds = self._at(records := np.asarray(starts), "<u2")
        kinds[np.cumsum(kinds == _BEGIN) - np.cumsum(kinds == _END) != 1] = 0  # those of charts
        for at in records[kinds == _MERGES].tolist():
            (count,) = struct.unpack_from("<H", stream, at + 4)
            for top, bottom, column, _ in struct.iter_unpack(
                "<4H", stream[at + 6 : at + 6 + 8 * count]
            ):
                marks.merges.append((column, top + 1, bottom + 1))
        marks.add_numbers(self._numbers(records, kinds), self.formats)
        return marks

    def _at(self, places: np.ndarray, dtype: str) -> np.ndarray:
        """The number that begins at each of these bytes."""
        count = len(self.stream) - np.dtype(dtype).itemsize + 1
        return np.ndarray(count, dtype, self.stream, strides=(1,))[places]

    def _numbers(self, records: np.ndarray, kinds: np.ndarray) -> pl.DataFrame:
        """The cells whose styles have a meaning.

        A record has its kind, size, row and column, then a style and a number, or a run of them.
        """
        is_number = np.isin(kinds, (_NUMBER, _FORMULA, _SHORT_NUMBER, _SHORT_NUMBERS))
        records, kinds = records[is_number], kinds[is_number]
        counts = np.where(kinds == _SHORT_NUMBERS, self._at(records + 2, "<i2") // 6 - 1, 1)
        owner = np.repeat(np.arange(len(records)), counts)
        step = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        styles = records[owner] + 8 + 6 * step
        kept = np.isin(self._at(styles, "<u2"), list(self.formats))
        owner, step, styles = owner[kept], step[kept], styles[kept]
        numbers = _unpacked(self._at(styles + 2, "<i4"))
        is_long = np.isin(kinds[owner], (_NUMBER, _FORMULA))
        numbers[is_long] = self._at(styles[is_long] + 2, "<f8")
        return pl.DataFrame(
            {
                "column": self._at(records[owner] + 6, "<u2") + step,
                "line": self._at(records[owner] + 4, "<u2").astype(np.int32) + 1,
                "style": self._at(styles, "<u2"),
                "number": numbers,
            },
            nan_to_null=True,  # A formula's result that is no number reads as NaN.
        )


def _unpacked(packed: np.ndarray) -> np.ndarray:
    """30 bits of a whole number or of a float, a bit to say which, and a bit for hundredths."""
    floats = ((packed & ~3).astype(np.int64) << 32).view(np.float64)
    with np.errstate(invalid="ignore"):
        return np.where(packed & 2, packed >> 2, floats) / np.where(packed & 1, 100, 1)


def _text(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[0] & 1 else "latin-1", errors="replace")


def _workbook_stream(data: bytes) -> bytes:
    """The records, out of the compound file ([MS-CFB])."""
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
