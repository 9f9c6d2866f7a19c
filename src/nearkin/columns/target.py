"""The column to predict: which it is, which rows know it, and what it holds."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.columns.categories import read_categories
from nearkin.columns.cells import Cells, Parsed
from nearkin.columns.column import Column
from nearkin.columns.detect import describe, read_values, repeats
from nearkin.columns.identifiers import is_id_header, is_name_header, is_unnamed
from nearkin.columns.numbers import parse_numbers
from nearkin.errors import InputError
from nearkin.notices import note
from nearkin.settings import Reading, Settings
from nearkin.tables.table import Table
from nearkin.words import GAP_WORDS, fold, quote, quote_some

_MOST_WHOLE_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Target:
    column: Column
    # The positions of the known rows in the table, and their class indices or numbers.
    rows: np.ndarray
    values: np.ndarray
    class_values: pl.Series | None = None


def is_unknown(cells: Cells, unknown: str | None) -> np.ndarray:
    marks = {"", "?", fold(unknown or ""), *cells.missing}
    if cells.typed.dtype.is_numeric():
        numbers = cells.typed.cast(pl.Float64).to_numpy()
        stand_ins = pl.Series(list(marks)).cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        return np.isnan(numbers) | np.isin(numbers, stand_ins)
    if len(set(cells.sample)) > _MOST_WHOLE_CLASSES and marks == {"", "?"}:
        return cells.text.str.contains(r"^\s*[?？]?\s*$").fill_null(True).to_numpy()
    return cells.spellings.spread((fold(text) in marks for text in cells.spellings.texts), bool)


def choose_target(
    table: Table, settings: Settings, reading: Reading, new: Table | None, left_out: set[str]
) -> tuple[str, str]:
    """The target's header, and why it was chosen unless the user named it."""
    if settings.target is not None:
        return table.find(settings.target), ""
    headers = [header for header in table.cells.columns if header not in left_out]
    if not headers:
        raise InputError(f"Every column of {table.name} is left out by --id, --ignore or --weight.")
    headers = [header for header in headers if not is_unnamed(header)] or headers
    lacking = [] if new is None else _lacking(table, headers, new, settings, reading)
    if new is None or not lacking:
        return headers[-1], "the last column"
    if len(lacking) > 1:
        raise InputError(
            f"{new.name} lacks or leaves blank the columns {quote_some(lacking)}. "
            "Pass --target to say which one to predict."
        )
    return lacking[0], f"the column that {new.name} lacks or leaves blank"


def _lacking(
    table: Table, headers: list[str], new: Table, settings: Settings, reading: Reading
) -> list[str]:
    def is_blank(rows: Table, header: str) -> bool:
        name = rows.match(header)
        if name is None or not len(rows):
            return name is None
        parts = (rows.take(np.arange(1)), rows)
        return all(is_unknown(Cells(p, name, reading), settings.unknown).all() for p in parts)

    def names_rows(header: str) -> bool:
        cells = table.column(header)
        return (is_id_header(header) or is_name_header(header)) and cells.n_unique() == len(cells)

    lacking = [header for header in headers if is_blank(new, header)]
    lacking = [header for header in lacking if not names_rows(header)]
    lacking = [header for header in lacking if not is_blank(table, header)] or lacking[-1:]
    if new.stream and any(new.match(header) for header in lacking):
        for batch in new.all_batches():
            lacking = [header for header in lacking if is_blank(batch, header)]
    return lacking


def read_target(
    table: Table, header: str, why: str, kind: str | None, settings: Settings, reading: Reading
) -> Target:
    """`kind` is what --kind says of the target. The note on the choices made is given here."""
    cells = Cells(table, header, reading)
    rows = np.flatnonzero(~is_unknown(cells, settings.unknown))
    task = settings.task or {"category": "category", "code": "category", "number": "number"}.get(
        kind or ""
    )
    if len(rows) < len(table):
        cells = Cells(table.take(rows), header, reading)
    found: Parsed | str = "it holds text"
    if task == "number":
        found = parse_numbers(cells)
    elif task is None and len(rows):
        found = read_values(cells)
    if isinstance(found, Parsed) and found.kind == "number":
        target = _numbers(found, rows, may_be_classes=task is None, kind=kind)
    else:
        target = _classes(cells, rows, kind, "text" if task is None else "set by an option")
    if not len(target.rows):
        raise InputError(
            f"{table.name} has no known rows: column {quote(header)} is blank or unknown in every "
            "row. Fill it in for the rows to learn from, or pass --target with another column."
        )
    _note_choices(target.column, why, is_task_detected=task is None)
    return target


def _numbers(parsed: Parsed, rows: np.ndarray, *, may_be_classes: bool, kind: str | None) -> Target:
    cells = parsed.cells
    word = cells.text[int(parsed.words[0])].strip() if len(parsed.words) else ""
    fix = f"pass --unknown {quote(word)} if it marks a row to predict, or pass --task category."
    column, values = describe(parsed, "", fix)
    # Among numbers, NA and its like are gaps, and so mark rows to predict.
    present = np.flatnonzero(~np.isnan(values))
    rows, values = rows[present], values[present]
    if may_be_classes and column.whole and len(np.unique(values[:1000])) <= _MOST_WHOLE_CLASSES:
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) <= _MOST_WHOLE_CLASSES and repeats(counts):
            known = Cells(cells.table.take(present), cells.header, cells.reading, tuple(GAP_WORDS))
            return _classes(known, rows, kind, "a few whole numbers that repeat")
    return Target(replace(column, gaps=0), rows, values)


def _classes(cells: Cells, rows: np.ndarray, kind: str | None, reason: str) -> Target:
    column, levels = read_categories(cells, "code" if kind == "code" else "category", reason)
    # Spellings of yes and no sort by their meaning, but classes sort as they are shown.
    order = sorted(range(len(column.levels)), key=lambda i: (fold(column.levels[i]), i))
    column = replace(column, levels=tuple(column.levels[level] for level in order))
    indices = np.argsort(order).take(levels.astype(np.int64))
    if cells.typed.dtype == pl.String:
        return Target(column, rows, indices, pl.Series(column.levels, dtype=pl.String))
    spellings = cells.spellings
    row_of_text = np.empty(len(spellings.texts), dtype=np.int64)
    row_of_text[spellings.codes] = np.arange(len(rows))
    row_of = dict(zip(spellings.texts, row_of_text.tolist(), strict=True))
    row_of = {text.strip(): row for text, row in row_of.items()} | row_of
    return Target(column, rows, indices, cells.typed.gather([row_of[x] for x in column.levels]))


def _note_choices(target: Column, why: str, *, is_task_detected: bool) -> None:
    task, other = ("category", "number") if target.is_category else ("number", "category")
    said, fixes = f"Predicting {quote(target.name)}", []
    if why:
        said += f", {why}" + ("," if is_task_detected else "")
        fixes.append("--target for another column")
    if is_task_detected:
        said += f" as a {task}"
        if target.reason != "text":
            said += f", since it holds {target.reason}" if target.is_category else ""
            fixes.append(f"--task {other} to predict it as a {other}")
    if why or is_task_detected:
        note(f"{said}." + (f" Pass {', or '.join(fixes)}." if fixes else ""))
