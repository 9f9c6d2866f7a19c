"""The marks of an xlsx sheet. Patterns find them many times faster than an XML parser would."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from nearkin.tables.number_formats import BUILT_IN, meaning_of
from nearkin.tables.sheet_marks import SHORT_TEXT, Marks, Size, letters_of, whole_rows

_FILLED_COLUMN = re.compile(rb'<c r="([A-Z]{1,3})[^>/]*>(?!</c>)')
_LAST_FILLED_LINE = re.compile(rb'(?s).*<c r="[A-Z]+(\d{1,9})"[^>/]*>(?!</c>)')
_FAILED_CELL = re.compile(
    rb'<c r="([A-Z]+\d+)"(?:[^>]* t="e"'
    rb'|(?: s="\d+")?(?: t="n")?><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>)'
)
_SHARED_TEXT = re.compile(rb't="s"[^>]*>\s*<v>(\d+)')
_LONG_TEXT = re.compile(rb">([^<]{%d,})" % (SHORT_TEXT + 1))
_MERGE = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d{1,9}):[A-Z]+(\d{1,9})"')
_NUMBER_IN_STYLES = (
    r'<c r="([A-Z]{{1,3}})(\d+)"(?: t="n")? s="({})"(?: t="n")?(?: [cv]m="\d+")*>'
    r"\s*(?:<f[^<]*(?:</f>\s*)?)?<v>([^<]+)<"
)
_ROW_OR_CELL = re.compile(rb"<(row|c)((?:\s[^>]*?)?)(/?)>")
_ATTRIBUTE = re.compile(rb"""\s([rst])=["']([^"']*)""")
_ADDRESS = re.compile(rb"([A-Z]{0,3})(\d{1,9})")


@cache
def _column_of(letters: bytes) -> int:
    return sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters))) - 1


def xlsx_marks(archive: ZipFile, sheet: str, name: str) -> Marks:
    """A sheet that is too large is refused."""
    marks, size = Marks(), Size(name)
    size.begin_sheet(sheet)
    try:
        stream = archive.open(_part_of(archive, sheet))
    except (KeyError, StopIteration):
        return marks  # such as an xlsb file
    formats, shared = _formats(archive), _long_shared_texts(archive)
    numbers = _NUMBER_IN_STYLES.format("|".join(map(str, formats)))
    with stream:
        for piece in _in_usual_form(stream):
            if last := _LAST_FILLED_LINE.match(piece):
                filled = set(_FILLED_COLUMN.findall(piece))
                size.reach(int(last[1]), max(map(_column_of, filled), default=0) + 1)
            if shared:
                size.add_text(sum(filter(None, map(shared.get, _SHARED_TEXT.findall(piece)))))
            if b'tr"' in piece:  # cells of the types inlineStr and str have their own text
                size.add_text(sum(map(len, _LONG_TEXT.findall(piece))))
            if b"<f" in piece or b't="e"' in piece:
                marks.failed.update(_FAILED_CELL.findall(piece))
            for letters, top, bottom in _MERGE.findall(piece):
                marks.merges.append((_column_of(letters), int(top), int(bottom)))
            if formats:
                marks.add_numbers(_numbers_in(piece, numbers), formats)
    return marks


def _numbers_in(piece: bytes, pattern: str) -> pl.DataFrame:
    found = pl.Series([piece.decode(errors="replace")]).str.extract_all(pattern)[0]
    letters, line, style, number = found.str.extract_groups(pattern).struct.unnest()
    columns = {one: _column_of(one.encode()) for one in letters.unique()}
    return pl.DataFrame(
        {
            "column": letters.replace_strict(columns, return_dtype=pl.Int32),
            "line": line.cast(pl.Int32, strict=False),
            "style": style.cast(pl.Int32),
            "number": number.cast(pl.Float64, strict=False),
        }
    )


def _part_of(archive: ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    part = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return posixpath.join("/xl", part).lstrip("/")


def _long_shared_texts(archive: ZipFile) -> dict[bytes, int]:
    """Their sizes, by number. The file has each once, but fastexcel copies it for every cell."""
    sizes: list[int] = []
    if "xl/sharedStrings.xml" in archive.namelist():
        with archive.open("xl/sharedStrings.xml") as stream:
            for piece in whole_rows(stream, b"si>"):
                texts = re.split(rb"</(?:\w+:)?si>", piece)[:-1]
                sizes += (len(text.rpartition(b"si>")[2]) for text in texts)
    markup = len("<t></t>")
    return {b"%d" % i: size - markup for i, size in enumerate(sizes) if size > markup + SHORT_TEXT}


def _formats(archive: ZipFile) -> dict[int, str]:
    """The number format of each style that has a meaning."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = BUILT_IN | {
        int(one.get("numFmtId", 0)): one.get("formatCode", "")
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (formats.get(int(one.get("numFmtId", 0))) for one in styles.iterfind("{*}cellXfs/{*}xf"))
    return {style: format for style, format in enumerate(used) if format and meaning_of(format)}


def _in_usual_form(stream: IO[bytes]) -> Iterator[bytes]:
    """Some programs put prefixes on tags, or put a cell's address last, or leave it out."""
    line = column = 0

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal line, column
        given = dict(_ATTRIBUTE.findall(tag[2]))
        address = _ADDRESS.fullmatch(given.get(b"r", b""))
        if tag[1] == b"row":
            line, column = int(address[2]) if address else line + 1, -1
            return tag[0]
        line, column = (int(address[2]), _column_of(address[1])) if address else (line, column + 1)
        given[b"r"] = f"{letters_of(column)}{line}".encode()
        return b"<c%b%b>" % (b"".join(b' %b="%b"' % pair for pair in sorted(given.items())), tag[3])

    for piece in whole_rows(stream, b"row>"):
        if b":row>" in piece or b":mergeCell" in piece:
            piece = re.sub(rb"<(/?)\w+:", rb"<\1", piece)
        is_odd = re.search(rb'<c(?! r=")[\s>]', piece)
        yield _ROW_OR_CELL.sub(addressed, piece) if is_odd else piece
