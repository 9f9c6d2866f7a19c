"""A file's format, told by its content, and the reader for each."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nearkin.core.addresses import is_address
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.patterns import regex
from nearkin.core.reading import Reading
from nearkin.tables import limits
from nearkin.tables.delimited import Delimited
from nearkin.tables.files import File
from nearkin.tables.folders import find_parts
from nearkin.tables.round_trip import record_mark, unguarded
from nearkin.tables.table import Table

# How each format begins. A header may begin with the same letters, but has no control bytes.
_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "Arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "SQLite": rb"SQLite format 3\x00",
    "DuckDB": rb"(?s).{8}DUCK..\x00",
    "SPSS": rb"\$FL[23]@\(#\)",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_DATABASES = ("SQLite", "DuckDB")
_JSON_START = regex(r'(?:(?://|```).*\n)?\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_DOCUMENT_START = regex(r"\s*(%PDF-|\{\\rtf|<(!doctype|html|\?xml|table|svg)\b)", re.I)
_CONTROL = regex(r"[\x00-\x08\x0e-\x1a]")
_MOST_CONTROL = 0.02  # of the characters; random bytes have 9%, and text only strays
_SAMPLE_BYTES = 1 << 18  # hundreds of rows, to estimate a file's size in cells from
_ALWAYS_FITS = 1 << 22  # bytes; even as empty cells, so few take under 300 MB
_JSON_GROWTH = 4  # as Python's objects, JSON takes this many times the memory of other text


def read_blocks(source: File | str, reading: Reading, rows: int | None) -> Iterator[Table]:
    """A file, or the database at an address: the whole table if `rows` is None, else blocks."""
    format = "PostgreSQL" if isinstance(source, str) else _format_of(source)
    if isinstance(source, str) or format in _DATABASES:
        from nearkin.tables.databases import read_database

        return read_database(source, format, reading, rows)
    if format == "text":
        return _read_text(source, reading, rows)
    if format == "workbook":
        from nearkin.tables.workbook import read_workbook

        return iter([read_workbook(source, reading)])
    if format in ("Parquet", "Arrow"):
        from nearkin.tables.parquet import read_arrow, read_parquet

        return (read_parquet if format == "Parquet" else read_arrow)(source, rows)
    from nearkin.tables.statistical import read_statistical

    return iter([read_statistical(source, format)])


def refuse_unused_choice(
    options: Mapping[str, Any], sources: Sequence[Any], names: Sequence[str] = ("table", "query")
) -> None:
    """A plain file takes no notice of a table or a query, so some source must be a database."""
    for name in names:
        if options.get(name) is not None and not any(map(_may_be_database, sources)):
            raise InputError(
                f"{Option(name)} says what to read from a SQLite or DuckDB file or a postgresql:// "
                f"address, and none is given for it. For a workbook, pass {Option('sheet')}."
            )


def _may_be_database(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    paths = [os.path.expanduser(part.name) for part in find_parts(source)]
    return any(
        is_address(path)
        or not os.path.isfile(path)  # a look into a pipe would use up its first bytes
        or _format_of(File.named(path)) in _DATABASES
        for path in paths
    )


def _format_of(file: File) -> str:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, file.start)), "text")


def _read_text(file: File, reading: Reading, rows: int | None) -> Iterator[Table]:
    start = _text_start(file, reading["encoding"])
    if file.marked_encoding:
        record_mark()
    if _JSON_START.match(start):
        from nearkin.tables.json_lines import read_json

        _check_memory(file, _JSON_GROWTH)
        yield read_json(file, reading["encoding"])
        return
    if rows is None:
        _check_memory(file)
    text = Delimited.sniff(file, reading)
    for block in [text.whole()] if rows is None else text.blocks():
        yield unguarded(block) if file.has_apostrophes else block


def _check_memory(file: File, growth: int = 1) -> None:
    if file.size < _ALWAYS_FITS:
        return
    sample = file.read(_SAMPLE_BYTES)
    lines = max(sample.count(b"\n"), sample.count(b"\r"), 1)
    columns = (max(map(sample.count, b",;\t|")) or len(sample.split())) / lines + 1
    rows = lines * file.size / max(len(sample), 1)
    limits.check_memory(rows, columns, file.size * growth, file.name)


def _text_start(file: File, given: str | None) -> str:
    """The first characters, unless they show that this is no table."""
    try:
        text = file.start.decode(file.marked_encoding or given or "utf-8", "replace")
    except (LookupError, UnicodeError):
        raise InputError(
            f"{Option('encoding', given)} cannot read text. Try cp1252 or utf-16."
        ) from None
    text = text.removeprefix("\ufeff")
    if _DOCUMENT_START.match(text) or len(_CONTROL.findall(text)) > max(
        2, _MOST_CONTROL * len(text)
    ):
        raise InputError(
            f"{file.name} is not a table that can be read. Save it as CSV, a workbook, Parquet or "
            f"JSON Lines. If it is text in UTF-16, pass {Option('encoding', 'utf-16-le')}."
        )
    return text
