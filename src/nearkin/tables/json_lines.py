"""JSON Lines, or one JSON array of objects."""

import json
from typing import Any

import numpy as np

from nearkin.core.errors import InputError
from nearkin.tables.files import File
from nearkin.tables.frames import from_records
from nearkin.tables.table import Table


def read_json(file: File, encoding: str | None) -> Table:
    text = "".join(file.blocks(encoding))
    if text.lstrip().startswith("["):
        records, lines = _parse(text, file.name, 1), None
    else:
        numbered = [pair for pair in enumerate(text.split("\n"), start=1) if pair[1].strip()]
        records = [_parse(record, file.name, line) for line, record in numbered]
        lines = np.array([line for line, _ in numbered])
    for position, record in enumerate(records):
        if not isinstance(record, dict):
            where = f"item {position + 1}" if lines is None else f"line {lines[position]}"
            raise InputError(f'{file.name}, {where} is not a JSON object such as {{"Age": 23}}.')
    cells = from_records(records, file.name)
    if not cells.width:
        raise InputError(f"{file.name} is empty.")
    return Table(file.name, cells, np.arange(1, len(records) + 1), lines)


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
