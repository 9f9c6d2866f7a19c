"""New rows as numbers, read as the known rows were."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.columns.categories import encode_categories, note_unseen
from nearkin.columns.cells import Cells, text_of
from nearkin.columns.column import Column
from nearkin.columns.dates import parse_dates
from nearkin.columns.detect import read_values
from nearkin.columns.numbers import parse_numbers
from nearkin.columns.target import is_unknown
from nearkin.errors import InputError
from nearkin.settings import Reading
from nearkin.tables.read import AS_DETECTED
from nearkin.tables.table import GIVEN_ROW, Table
from nearkin.words import quote, quote_some

_FIX = "or pass it to --missing to make it a gap."


def encode(compared: Sequence[Column], table: Table, reading: Reading = AS_DETECTED) -> np.ndarray:
    """Rows by columns, in Fortran order: NaN for a gap, and -1 for a category never seen."""
    check_columns(compared, table)
    values = np.empty((len(table), len(compared)), order="F")
    for position, column in enumerate(compared):
        cells = Cells(table, table.find(column.name), reading, column.missing)
        values[:, position] = _encode(cells, column)
        if column.is_category:
            note_unseen(cells, values[:, position])
    return values


def check_columns(compared: Sequence[Column], table: Table) -> None:
    lacking = [column.name for column in compared if table.match(column.name) is None]
    if not lacking:
        return
    add = "Give it with --set COLUMN=VALUE" if table.name == GIVEN_ROW else "Add it"
    raise InputError(
        f"{table.name} has no column {quote_some(lacking)}, which the known rows are compared on. "
        f"Its columns are {quote_some(table.cells.columns, 20)}. "
        f"{add}, blank if it is not known, or pass --ignore {quote(lacking[0])}."
    )


def _encode(cells: Cells, column: Column) -> np.ndarray:
    if column.is_category:
        return encode_categories(cells, column)
    if column.kind == "date":
        dates = parse_dates(cells, certain=True)
        return dates.accept(f"give its spelling with --date-format, {_FIX}")
    return parse_numbers(cells, column).accept(_FIX)


def encode_target(
    target: Column, table: Table, reading: Reading = AS_DETECTED, unknown: str | None = None
) -> np.ndarray:
    """The true answers of a test table: NaN where unknown, and -1 for a class never seen."""
    header = table.find(target.name)
    rows = np.flatnonzero(~is_unknown(Cells(table, header, reading, target.missing), unknown))
    values = np.full(len(table), np.nan)
    values[rows] = _encode(Cells(table.take(rows), header, reading, target.missing), target)
    return values


def encode_ordered(table: Table, name: str, reading: Reading = AS_DETECTED) -> np.ndarray:
    """A column as numbers or dates, whatever its role, with NaN for gaps."""
    cells = Cells(table, table.find(name), reading)
    found = read_values(cells)
    if isinstance(found, str):
        # Months 01 to 12 are categories to compare by, but still have an order.
        found = parse_numbers(cells)
        if len(found.words):
            raise InputError(
                f"{cells.describe(found.words[0])} is neither a number nor a date, so the rows "
                "cannot be put in order by this column."
            )
    return found.accept(_FIX)


def labels_of(identifier: Column | None, table: Table) -> pl.Series | None:
    """What names each row, if the table has that column. A blank label is empty text."""
    header = None if identifier is None else table.match(identifier.name)
    if header is None:
        return None
    return text_of(table.column(header)).str.strip_chars().fill_null("")
