"""JSON Lines, one JSON array of objects, or one object of columns as pandas writes it."""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.errors import InputError
from nearkin.tables.files import File
from nearkin.tables.frames import from_mapping, from_records
from nearkin.tables.table import Table

# JSON Lines has a line that begins an object right after one that ends another.
_SECOND_RECORD = re.compile(r"\}\s*\n\s*[\[{]")


def read_json(file: File, encoding: str | None) -> Table:
    text, lines = "".join(file.blocks(encoding)), None
    if text.lstrip().startswith("{") and _SECOND_RECORD.search(text):
        numbered = [pair for pair in enumerate(text.split("\n"), start=1) if pair[1].strip()]
        parsed: Any = [_parse(record, file.name, line) for line, record in numbered]
        lines = np.array([line for line, _ in numbered])
    else:
        parsed = _parse(text, file.name, 1)
    if isinstance(parsed, dict) and all(isinstance(one, dict | list) for one in parsed.values()):
        cells = from_mapping(parsed, file.name)
    else:
        cells = _from_objects(parsed if isinstance(parsed, list) else [parsed], lines, file.name)
    if not cells.width:
        raise InputError(f"{file.name} is empty.")
    return Table(file.name, cells, np.arange(1, cells.height + 1), lines)


def _from_objects(records: list[Any], lines: np.ndarray | None, name: str) -> pl.DataFrame:
    for position, record in enumerate(records):
        if not isinstance(record, dict):
            where = f"item {position + 1}" if lines is None else f"line {lines[position]}"
            raise InputError(f'{name}, {where} is not a JSON object such as {{"Age": 23}}.')
    return from_records(records, name)


def _parse(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {line + error.lineno - 1}, character {error.colno} is not valid JSON "
            f"({error.msg}). A table in JSON has one object to a line, or is one array of objects."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}, line {line} is too deeply nested or too long.") from None
