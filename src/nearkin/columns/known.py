"""From a table to its known rows as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.columns.column import Column
from nearkin.errors import InputError
from nearkin.notices import note
from nearkin.settings import Reading, Settings
from nearkin.tables.read import AS_DETECTED
from nearkin.tables.table import Table, name_key, quote, quote_some


@dataclass(frozen=True, eq=False)
class Known:
    columns: tuple[Column, ...]
    compared: tuple[Column, ...]
    weights: np.ndarray
    values: np.ndarray
    target: Column
    targets: np.ndarray
    class_values: pl.Series | None
    identifier: Column | None
    labels: pl.Series | None
    row_numbers: np.ndarray
    known_indices: np.ndarray
    unknown_indices: np.ndarray


def _text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).fill_null("").str.strip_chars()


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        cells = cells.str.replace_all("[$, ]", "")
    return cells.cast(pl.Float64, strict=False)


def _detect(cells: pl.Series, kind: str | None) -> Column:
    text = _text(cells)
    gaps = int(text.is_in(["", "?", "NA"]).sum())
    if kind in (None, "number") and cells.dtype not in (pl.Categorical, pl.Enum, pl.Boolean):
        values = _numbers(cells).drop_nulls().to_numpy()
        if len(values) and len(values) + gaps == len(cells):
            low, high = float(values.min()), float(values.max())
            return Column(cells.name, "number", "numbers", gaps, low=low, high=high)
    return Column(cells.name, "category", "text", gaps, tuple(text.unique().sort()))


def _encode(column: Column, table: Table) -> np.ndarray:
    cells = table.cells[table.find(column.name)]
    if not column.is_category:
        return _numbers(cells).to_numpy()
    text = _text(cells)
    codes = text.cast(pl.Enum(column.levels), strict=False).to_physical().cast(pl.Float64)
    if codes.has_nulls():
        unseen = quote_some(text.filter(codes.is_null()).unique().sort())
        note(f"No known row has {unseen} in column {quote(column.name)}.")
    return codes.fill_null(-1).to_numpy()


def encode(compared: Sequence[Column], table: Table, reading: Reading = AS_DETECTED) -> np.ndarray:
    return np.array([_encode(column, table) for column in compared]).T


def encode_target(target: Column, table: Table, reading: Reading = AS_DETECTED) -> np.ndarray:
    return _encode(target, table)


def labels_of(identifier: Column | None, table: Table) -> pl.Series | None:
    header = identifier and table.match(identifier.name)
    return _text(table.cells[header]) if header else None


def understand(
    table: Table, settings: Settings, reading: Reading = AS_DETECTED, new: Table | None = None
) -> Known:
    headers = table.cells.columns
    lacking = [name for name in headers if new is not None and not new.match(name)]
    name = table.find(settings.target or (lacking or headers)[-1])
    unknown = _text(table.cells[name]).is_in(["", "?", settings.unknown or ""]).to_numpy()
    rows = table.take(np.flatnonzero(~unknown))
    if not len(rows):
        raise InputError(f"{table.name} has no known rows.")
    target = _detect(rows.cells[name], settings.task)
    if not settings.task and rows.cells[name].n_unique() <= min(10, len(rows) - 1):
        target = _detect(rows.cells[name], "category")
    kinds = {table.find(key): kind for key, kind in settings.kind.items()}
    weights = {table.find(key): weight for key, weight in settings.weight.items()}
    weights |= {table.find(key): 0 for key in settings.ignore}
    identifier = Column(table.find(settings.id), "identifier") if settings.id else None
    columns = []
    for header in headers:
        if header == name:
            columns.append(target)
        elif identifier and header == identifier.name:
            columns.append(identifier)
        elif weights.get(header) == 0:
            columns.append(Column(header, "ignored"))
        elif rows.cells[header].n_unique() == 1:
            columns.append(Column(header, "constant"))
        else:
            columns.append(_detect(rows.cells[header], kinds.get(header)))
    compared = [c for c in columns if c.kind in ("number", "category") and c is not target]
    compared.sort(key=lambda column: name_key(column.name))
    targets = _encode(target, rows)
    class_values = None
    if target.is_category:
        targets = targets.astype(np.int64)
        class_values = rows.cells[name].gather(np.unique(targets, return_index=True)[1])
    return Known(
        tuple(columns),
        tuple(compared),
        np.array([weights.get(column.name, 1.0) for column in compared]),
        encode(compared, rows),
        target,
        targets,
        class_values,
        identifier,
        labels_of(identifier, rows),
        rows.row_numbers,
        np.flatnonzero(~unknown),
        np.flatnonzero(unknown),
    )
