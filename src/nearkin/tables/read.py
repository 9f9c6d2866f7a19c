"""The one way in for every kind of source."""

import codecs
import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import collect_notices
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.tables.delimited import Delimited
from nearkin.tables.files import File
from nearkin.tables.frames import is_one_cell, read_frame
from nearkin.tables.json_lines import read_json
from nearkin.tables.parquet import read_parquet
from nearkin.tables.table import Table

BATCH_ROWS = 100_000
_PART_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'(?:(?://|```).*\n)?\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_DOCUMENT_START = re.compile(r"\s*(%PDF-|\{\\rtf|<(!doctype|html|\?xml|table|svg)\b)", re.I)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_table(source: Any, reading: Reading = AS_DETECTED) -> Table:
    """Read a path, `-` for standard input, a frame, a dict or a list of dicts."""
    if isinstance(source, Table):
        return source
    if not (isinstance(source, Mapping) and all(map(is_one_cell, source.values()))):
        require_polars()  # one row is read in plain Python
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    return next(_read(File.named(os.fspath(source)), reading, rows=None))


def read_batches(
    source: Any, reading: Reading = AS_DETECTED, rows: int = BATCH_ROWS
) -> Iterator[Table]:
    """At least one table, each of at most `rows` rows. Delimited text and Parquet are streamed.

    A batch is encoded like any table, and gives the values that the whole file would.
    """
    if not isinstance(source, str | os.PathLike):
        yield from _slices(read_table(source, reading), rows)
        return
    require_polars()
    file = File.named(os.fspath(source))
    again = partial(_read_again, file, reading)
    first = None
    # Parquet is sliced in no fewer rows than usual, since each slice decodes whole pages.
    for block in _read(file, reading, max(rows, BATCH_ROWS)):
        first = block if first is None else first
        yield from _slices(replace(block, origin=first, stream=again, settled=first.settled), rows)


def find_parts(source: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or a folder's or a pattern's parts, with part 2 before part 10."""
    name = os.fspath(source)
    path = Path(name).expanduser()
    if os.path.isdir(path):
        parts = [
            part
            for part in path.rglob("*")
            if part.name.lower().endswith(_PART_SUFFIXES)
            and not any(step.startswith((".", "_")) for step in part.relative_to(path).parts)
        ]
    elif os.path.exists(path) or not re.search(r"[*?\[]", name):
        return [path]
    else:
        parts = [Path(match) for match in glob.glob(str(path), recursive=True)]
    if not (files := [part for part in parts if part.is_file()]):
        raise InputError(f"{name}: there is no such file, and no CSV or Parquet part there.")
    return sorted(files, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(p)), p))


def _slices(table: Table, rows: int) -> Iterator[Table]:
    for start in range(0, len(table) or 1, rows):
        yield table.take(np.arange(start, min(start + rows, len(table))))


def _read_again(file: File, reading: Reading) -> Iterator[Table]:
    blocks = _read(file, reading, BATCH_ROWS)
    while True:
        with collect_notices(silent=True):
            block = next(blocks, None)
        if block is None:
            return
        yield block


def _read(file: File, reading: Reading, rows: int | None) -> Iterator[Table]:
    """The whole table if `rows` is None, else blocks. The content tells the format."""
    start = file.read(4096)
    is_workbook = start.startswith(_WORKBOOK_MARKS)
    is_parquet = start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable()
    is_json = not (is_workbook or is_parquet) and _is_json(file.name, start, reading["encoding"])
    if rows is None or is_workbook or is_parquet or is_json:
        file.check_unpacked_size()
    if is_workbook:
        from nearkin.tables.workbook import read_workbook

        yield read_workbook(file, reading)
    elif is_parquet:
        yield from read_parquet(file, rows)
    elif is_json:
        yield read_json(file, reading["encoding"])
    elif rows is None:
        yield Delimited.sniff(file, reading).whole()
    else:
        yield from Delimited.sniff(file, reading).blocks()


def _is_json(name: str, start: bytes, encoding: str | None) -> bool:
    """Tell JSON from delimited text, and refuse what is neither."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and encoding is None:
        raise InputError(f"{name} is UTF-16 text, not UTF-8. Pass {Option('encoding', 'utf-16')}.")
    try:
        text = start.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise InputError(
            f"{Option('encoding', encoding)} cannot read text. Try cp1252 or utf-16."
        ) from None
    if _DOCUMENT_START.match(text) or len(_CONTROL.findall(text)) > max(2, len(text) / 50):
        raise InputError(
            f"{name} is not a table that can be read. Save it as CSV, a workbook, Parquet or "
            f"JSON Lines. If it is text in UTF-16, pass {Option('encoding', 'utf-16-le')}."
        )
    return _JSON_START.match(text) is not None
