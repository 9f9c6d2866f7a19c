"""From a table to its known rows as numbers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.column import Column
from nearkin.columns.detect import Detected, detect
from nearkin.columns.encoding import labels_of
from nearkin.columns.identifiers import is_unnamed, label_rank
from nearkin.columns.target import choose_target, read_target
from nearkin.errors import InputError
from nearkin.notices import collect_notes, note
from nearkin.settings import Reading, Settings
from nearkin.tables.read import AS_DETECTED
from nearkin.tables.table import Table
from nearkin.words import name_key, quote, quote_some

_ROWS_WORTH_THREADS = 50_000


@dataclass(frozen=True, eq=False)
class Known:
    # Every column in the table's order, and those that are compared in the order of their names.
    columns: tuple[Column, ...]
    compared: tuple[Column, ...]
    weights: np.ndarray
    # Known rows by compared columns, in Fortran order, with NaN for a missing number.
    values: np.ndarray
    target: Column
    # Class indices or numbers. `class_values` are the classes in the source's own type.
    targets: np.ndarray
    class_values: pl.Series | None
    identifier: Column | None
    labels: pl.Series | None
    row_numbers: np.ndarray
    # Positions in the table.
    known_indices: np.ndarray
    unknown_indices: np.ndarray


def understand(
    table: Table, settings: Settings, reading: Reading = AS_DETECTED, new: Table | None = None
) -> Known:
    """`new` holds the rows to predict, and only helps to choose the target."""
    if not len(table):
        raise InputError(f"{table.name} is empty: it has column names but no rows.")
    kinds = {table.find(name): kind for name, kind in settings.kind.items()}
    weights = {table.find(name): weight for name, weight in settings.weight.items()}
    left_out = _left_out_by_options(table, settings, weights)
    header, why = choose_target(table, settings, reading, new, set(left_out))
    if header in left_out:
        raise InputError(
            f"{quote(header)} is the column to predict, so it cannot be {left_out[header].reason}."
        )
    target = read_target(table, header, why, kinds.get(header), settings, reading)
    rows = table.take(target.rows)

    others = [name for name in table.cells.columns if name != header and name not in left_out]
    detected, values = _detect_all(rows, others, kinds, settings, reading)
    compared = [column for column in detected if column.is_compared]
    if not compared:
        raise _nothing_to_compare(table, header, [*detected, *left_out.values()])
    _note_left_out(detected)

    columns = {column.name: column for column in detected} | left_out | {header: target.column}
    named = [column for column in columns.values() if column.kind == "identifier"]
    identifier = min(named, key=lambda c: (c.name not in left_out, label_rank(c)), default=None)
    is_unknown = np.ones(len(table), dtype=bool)
    is_unknown[target.rows] = False
    return Known(
        columns=tuple(columns[name] for name in table.cells.columns),
        compared=tuple(compared),
        weights=np.array([weights.get(column.name, 1.0) for column in compared]),
        values=values,
        target=target.column,
        targets=target.values,
        class_values=target.class_values,
        identifier=identifier,
        labels=labels_of(identifier, rows),
        row_numbers=rows.row_numbers,
        known_indices=target.rows,
        unknown_indices=np.flatnonzero(is_unknown),
    )


def _left_out_by_options(
    table: Table, settings: Settings, weights: dict[str, float]
) -> dict[str, Column]:
    columns = [Column(name, "ignored", "given --weight 0") for name in weights if not weights[name]]
    if settings.id is not None:
        columns.append(Column(table.find(settings.id), "identifier", "named by --id"))
    # Last, so that an ignored column is never shown, even if it is the --id too.
    columns += [
        Column(table.find(name), "ignored", "named by --ignore") for name in settings.ignore
    ]
    return {column.name: column for column in columns}


def _detect_all(
    rows: Table, headers: list[str], kinds: dict[str, str], settings: Settings, reading: Reading
) -> tuple[list[Column], np.ndarray]:
    """The columns in the order of their names, and the values of those that are compared."""
    headers = sorted(headers, key=lambda header: (name_key(header), header))
    keeps_constants = settings.scale == "none" and settings.metric == "cosine"

    def detect_one(header: str) -> tuple[Detected, list[str]]:
        with collect_notes(silent=True) as notes:
            return _detect(Cells(rows, header, reading), kinds.get(header), keeps_constants), notes

    columns, values, count = [], np.empty((len(rows), len(headers)), order="F"), 0
    with ThreadPoolExecutor(settings.threads or pl.thread_pool_size()) as pool:
        is_long = len(rows) >= _ROWS_WORTH_THREADS
        found = pool.map(detect_one, headers) if is_long else map(detect_one, headers)
        for (column, encoded), notes in found:
            columns.append(column)
            if encoded is not None:
                values[:, count], count = encoded, count + 1
            for text in notes:
                note(text)
    return columns, values[:, :count]


def _detect(cells: Cells, kind: str | None, keeps_constants: bool) -> Detected:
    column, values = detect(cells, kind)
    if values is None:
        return column, None
    if column.gaps == len(values):
        return Column(column.name, "empty", "it has no values", column.gaps), None
    if kind is None and is_unnamed(column.name) and 2 * column.gaps > len(values):
        return Column(column.name, "text", "remarks beside the table", column.gaps), None
    has_one_value = len(column.levels) == 1 if column.is_category else column.low == column.high
    if has_one_value and not column.gaps and not keeps_constants:
        return Column(column.name, "constant", "it has one value in every known row"), None
    return column, values


def _note_left_out(columns: list[Column]) -> None:
    groups: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        if not column.is_compared:
            groups.setdefault((column.kind, column.reason), []).append(column.name)
    for (kind, reason), names in groups.items():
        what = f"an identifier: {reason}" if kind == "identifier" else reason
        can_compare = kind in ("identifier", "text")
        note(
            f"Not comparing {quote_some(names)} ({what})."
            + (" Pass --kind COLUMN=KIND to compare such a column." if can_compare else "")
        )


def _nothing_to_compare(table: Table, target: str, others: list[Column]) -> InputError:
    if not others:
        return InputError(
            f"{table.name} has no usable column: its only column is {quote(target)}. If it should "
            "have more, pass --delimiter with the character between its cells."
        )
    reasons = "; ".join(f"{quote(column.name)}: {column.reason}" for column in others[:6])
    return InputError(
        f"{table.name} has no usable column to compare rows by ({reasons}). "
        "Add one, or pass --kind COLUMN=KIND to compare one that was taken for an identifier."
    )
