"""Delimited text cut into records, each with its line and its true number of cells.

Polars parses the cells, but pads short rows silently and knows nothing of lines.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.core.patterns import regex
from nearkin.tables import limits

_QUOTE, _LINE_FEED = b'"\n'
# Stands for a quote that is never closed. Unicode sets this noncharacter aside for such use.
OPEN_QUOTE = "\ufdd3"
_FORMULA = re.compile(rb'(?<![^\n,;|\t])(?:="([^"\n]*)"|"=""([^"\n]*)""")(?=[\n,;|\t])')
_WRAPPED = regex(r'"((?:[^"]|"")*+)"[,;]*\s*')


@dataclass(frozen=True)
class Records:
    """Complete records with regular quoting. `ends` are offsets just past each one.

    A record that had an open quote has a width of 0.
    """

    data: bytes
    ends: np.ndarray
    widths: np.ndarray
    lines: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return _steps(self.ends)

    def text_of(self, record: int) -> bytes:
        return self.data[self.ends[record - 1] if record else 0 : self.ends[record]]

    def where(self, keep: np.ndarray) -> "Records":
        if keep.all():
            return self
        sizes = self.sizes
        if keep[first := keep.argmax()] and keep[first:].all():  # Mostly only the header goes.
            data = self.data[self.ends[first] - sizes[first] :]
        else:
            data = np.frombuffer(self.data, np.uint8)[np.repeat(keep, sizes)].tobytes()
        return Records(data, np.cumsum(sizes[keep]), self.widths[keep], self.lines[keep])

    def cells(self, delimiter: str, width: int) -> pl.DataFrame:
        # Polars takes the width from the first line, and the compression from the first bytes.
        header = '"' + f'"{delimiter}"'.join(map(str, range(width))) + '"\n'
        return pl.read_csv(
            header.encode() + self.data,
            separator=delimiter,
            infer_schema=False,
            truncate_ragged_lines=True,
        )


def sample_rows(text: str, delimiter: str, most: int) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with its line. Lenient, and only for sniffing."""
    if '="' in text or '\\"' in text:
        text = _unescaped(text.encode(errors="replace"), delimiter).decode()
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows: list[tuple[int, list[str]]] = []
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                rows.append((line, cells))
            if len(rows) == most:
                break
            line = reader.line_num + 1
    except csv.Error:
        pass  # A very long cell ends the sample; `read_records` judges it.
    return rows


def unwrapped(line: str) -> str | None:
    """What is inside, if Excel has taken the whole line for one cell and quoted it."""
    wrapped = _WRAPPED.fullmatch(line)
    return wrapped and wrapped[1].replace('""', '"')


def read_records(blocks: Iterable[str], delimiter: str, line: int) -> Iterator[Records]:
    """Cut blocks of text that start at `line`. An open quote carries over to the next block."""
    rest = b""
    for block in itertools.chain(blocks, [""]):
        data, unclosed = rest + _unescaped(block.encode(errors="replace"), delimiter), b""
        may_go_on = bool(block) and len(rest) <= limits.MOST_ROW_BYTES
        if not _has_regular_quotes(data, delimiter, may_go_on):
            data, unclosed = _requote(data, delimiter, may_go_on)
        records = _cut(data, delimiter, line)
        rest = data[len(records.data) :] + unclosed
        if len(records.ends):
            line = int(records.lines[-1]) + records.text_of(len(records.ends) - 1).count(b"\n")
            yield records


def _unescaped(data: bytes, delimiter: str) -> bytes:
    r"""Excel's ="007" as "007", and a database's \" as "", unless that quote can end its cell."""
    if b'"' not in data:
        return data
    if b"=" in data:
        data = _FORMULA.sub(rb'"\1\2"', data)
    if b"\\" in data and b'\\"' in data and not _has_regular_quotes(data, delimiter, False):
        doubled = re.sub(rb'\\\\|\\"', lambda pair: b'""' if b'"' in pair[0] else b"\\", data)
        if _has_regular_quotes(doubled, delimiter, True):
            return doubled
    return data


def _cut(data: bytes, delimiter: str, first_line: int) -> Records:
    """Works on one bit for each byte, which is five times as fast as masks of booleans."""
    chars = np.frombuffer(data, np.uint8)
    feeds = np.flatnonzero(chars == _LINE_FEED)
    delimiters = _bits(chars == ord(delimiter))
    ends_record = np.arange(len(feeds))
    if b'"' in data:
        quotes = _bits(chars == _QUOTE)
        ends_record = np.flatnonzero(_count_before(quotes, feeds) % 2 == 0)
        delimiters &= ~_between_pairs(quotes)
    ends = feeds[ends_record] + 1
    widths = _steps(_count_before(delimiters, ends - 1)) + 1
    if len(ends) and not data.isascii():
        marks = [mark.start() for mark in re.finditer(OPEN_QUOTE.encode(), data[: ends[-1]])]
        widths[np.searchsorted(ends, marks, "right")] = 0
    lines = first_line + np.concatenate([[0], ends_record + 1])[:-1]
    return Records(data[: ends[-1] if len(ends) else 0], ends, widths, lines)


def _steps(totals: np.ndarray) -> np.ndarray:
    """The reverse of `cumsum`."""
    return totals - np.concatenate([[0], totals[:-1]])


def _bits(mask: np.ndarray) -> np.ndarray:
    packed = np.packbits(mask, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _count_before(bits: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """How many bits are set before each position."""
    word, bit = positions >> 6, (positions & 63).astype(np.uint64)
    through_word = np.cumsum(np.bitwise_count(bits), dtype=np.int64)
    return through_word[word] - np.bitwise_count(bits[word] >> bit)


def _between_pairs(bits: np.ndarray) -> np.ndarray:
    """Set from the first set bit up to the second, from the third up to the fourth, and so on."""
    inside = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    starts_inside = np.bitwise_xor.accumulate(inside >> 63)[:-1]
    inside[1:] ^= -starts_inside
    return inside


def _has_regular_quotes(data: bytes, delimiter: str, may_go_on: bool) -> bool:
    """Whether quotes stand only at the edges of cells, or doubled within them."""
    if b'"' not in data:
        return True
    chars = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(chars == _QUOTE)
    if len(quotes) % 2 and not may_go_on:
        return False
    is_edge = np.zeros(256, dtype=bool)
    is_edge[[_QUOTE, _LINE_FEED, ord(delimiter)]] = True
    # The data ends in a line feed, so index -1 serves as what precedes the first byte.
    return bool(is_edge[chars[quotes[0::2] - 1]].all() and is_edge[chars[quotes[1::2] + 1]].all())


def _requote(data: bytes, delimiter: str, may_go_on: bool) -> tuple[bytes, bytes]:
    """Mend `5" nail` and spaces around a quoted cell. Also returns a last cell that may go on."""
    edge = re.escape(delimiter) + r"\n"
    pad = "" if delimiter == " " else " *+"
    cell_with_quote = re.compile(
        rf"""(?<![^{edge}])(?:
            (?-x:{pad})(?P<quoted>"(?:[^"]++|"")*+")(?-x:{pad})(?=[{edge}])
          | (?P<unclosed>{"" if may_go_on else "(?!)"}(?-x:{pad})"(?:[^"]++|"")*+\Z)
          | (?P<open>(?-x:{pad})"(?:[^"{edge}]++|"")*+(?=[{edge}]).*)
          | (?P<stray>[^"{edge}]*+"[^{edge}]*+)
        )""".encode(),
        re.VERBOSE,
    )
    unclosed = b""

    def mend(match: re.Match[bytes]) -> bytes:
        nonlocal unclosed
        if match["stray"]:
            return b'"' + match["stray"].replace(b'"', b'""') + b'"'
        if match["open"]:
            return match["open"].replace(b'"', OPEN_QUOTE.encode())
        unclosed = match["unclosed"] or b""
        return match["quoted"] or b""

    return cell_with_quote.sub(mend, data), unclosed
