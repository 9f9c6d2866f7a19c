"""The column to predict: which rows know it, and what it holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Parsed
from nearkin.columns.detection import (
    NotNumbers,
    read_as_numbers,
    read_values,
    repeated_levels,
    repeats,
)
from nearkin.columns.encoder import Column
from nearkin.columns.inference import columns_left_out, infer_schema, learns_space
from nearkin.columns.kinds.category import CategoryEncoder, CodeEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.kinds.quantity import encode_numbers
from nearkin.columns.number_parsing import parse_numbers
from nearkin.columns.number_spelling import spell
from nearkin.columns.refusals import refuse_all
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note
from nearkin.core.numeric import Integers
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import GAP_WORDS, count_of, fold, quote
from nearkin.data.dataset import Dataset
from nearkin.data.lone_values import without_lone_values
from nearkin.data.row_weights import are_counts, column_weights, row_weights, untallied
from nearkin.data.target import ClassTarget, NumberTarget, Target
from nearkin.data.target_choice import choose_target, is_unknown
from nearkin.tables.table import Table

_MOST_WHOLE_CLASSES = 10  # enough for ratings and digits; more are usually counts
_TASK_OF_KIND = {"category": "category", "code": "category", "number": "number"}


def read_known(
    table: Table,
    settings: Settings,
    reading: Reading,
    new: Table | None = None,
    *,
    asks: bool = False,
) -> tuple[Dataset, Target]:
    """The rows that have a target. `new` holds the rows to predict, and helps to choose it.

    A job `asks` if it has come to predict rows of this same table.
    """
    if not len(table):
        raise InputError(f"{table.name} is empty: it has column names but no rows.")
    left_out = columns_left_out(table, settings)
    header, why = choose_target(table, settings, reading, new, set(left_out), asks)
    if header in left_out:
        raise InputError(
            f"{quote(header)} is the column to predict, so it cannot be {left_out[header].reason}."
        )
    cells = Cells(table, header, reading)
    try:
        known, target = _read_target(cells, why, settings)
    except InputError as error:
        refuse_all([error, *column_faults(cells, settings)])
        raise
    table = table.take(known)
    rows = Dataset.infer(table, settings, reading, target.column)
    rows = replace(rows, weights=row_weights(table, target, settings, reading))
    cases = len(rows) if rows.weights is None else int(rows.weights.sum())
    if are_counts(rows, target) and learns_space(cases, settings):
        return untallied(rows, target)
    return (
        without_lone_values(rows, target) if learns_space(len(rows), settings) else (rows, target)
    )


def column_faults(target: Cells, settings: Settings) -> list[InputError]:
    """What is wrong with the columns beside the target."""
    rows = np.flatnonzero(~is_unknown(target, settings["unknown"]))
    try:
        with collect_notices(silent=True):
            if len(rows):
                stand_in = Column(target.header, "ignored")
                infer_schema(target.table.take(rows), settings, target.reading, stand_in)
    except InputError as error:
        return [error]
    return []


def rows_to_predict(
    table: Table, known: Dataset, target: Target, settings: Settings, reading: Reading
) -> Table | None:
    """The rows of the known table that ask for an answer. A word among numbers asks for none."""
    rest = table.take(np.delete(np.arange(len(table)), known.row_numbers - 1))
    cells = Cells(rest, target.name, reading, tuple(GAP_WORDS))
    if len(rest) and not (is_asked := is_unknown(cells, settings["unknown"])).all():
        rest = rest.take(np.flatnonzero(is_asked | _are_gaps(cells)))
    return rest if len(rest) else None


def _are_gaps(cells: Cells) -> np.ndarray:
    """Also for a stand-in such as -999 that is spelled otherwise than in the option."""
    parsed = parse_numbers(cells)
    return np.isnan(parsed.values) & ~np.isin(np.arange(len(parsed.values)), parsed.words)


def read_truths(
    target: Target, table: Table, reading: Reading, unknown: str | None
) -> tuple[Integers, Target]:
    """The rows of a test table that have a target, and their values."""
    header, missing = table.find(target.name), target.column.missing
    rows = np.flatnonzero(~is_unknown(Cells(table, header, reading, missing), unknown))
    values = target.encode(Cells(table.take(rows), header, reading, missing))
    return rows[~np.isnan(values)], replace(target, values=values[~np.isnan(values)])


def _read_target(cells: Cells, why: str, settings: Settings) -> tuple[Integers, Target]:
    """The positions of the known rows, and their target."""
    table, header = cells.table, cells.header
    kind = {table.find(name): kind for name, kind in settings["kind"].items()}.get(header, "")
    encoder = CodeEncoder if kind == CodeEncoder.kind else CategoryEncoder
    task = settings["task"] or _TASK_OF_KIND.get(kind)
    rows = np.flatnonzero(~is_unknown(cells, settings["unknown"]))
    rows = _without_remarks(cells, rows)
    if len(rows) and settings["row_weight"] is not None:
        rows = rows[column_weights(table.take(rows), settings["row_weight"], cells.reading) > 0]
    if len(rows) < len(table):
        cells = replace(cells, table=table.take(rows))
    found: Parsed | str = "it holds text"
    if task == "number":
        found = read_as_numbers(cells)
    elif task is None and len(rows):
        found = read_values(cells)
        if isinstance(found, Parsed) and found.kind != NumberEncoder.kind:
            lengths = read_as_numbers(cells)  # 1:30:00 is no time of day here
            found = found if len(lengths.words) > len(lengths.present) else lengths
        if isinstance(found, Parsed) and len(found.words):
            found = repeated_levels(found) or found  # a rare class is a class all the same
    target: Target
    is_text = False
    if isinstance(found, Parsed) and found.kind == NumberEncoder.kind:
        # Among numbers, NA and its like are gaps, and so mark rows to predict.
        present, target = _numbers(found, is_chosen=kind == NumberEncoder.kind)
        rows = rows[present]
        are_whole = found.are_whole and cells.typed.dtype != pl.Duration
        if task is None and are_whole and _are_few_and_repeat(target.values):
            known = Cells(cells.table.take(present), header, cells.reading, tuple(GAP_WORDS))
            target = _classes(known, encoder, "a few whole numbers that repeat")
    else:
        is_text = not isinstance(found, NotNumbers)
        reason = "text" if is_text else str(found)
        target = _classes(cells, encoder, reason if task is None else "set by an option")
    if not len(rows):
        raise InputError(
            f"{table.name} has no known rows: column {quote(header)} is blank or unknown in every "
            f"row. Fill it in for the rows to learn from, or pass {Option('target')} with another "
            "column."
        )
    _note_choices(target.column, why, is_task_detected=task is None, is_text=is_text)
    return rows, target


def _without_remarks(cells: Cells, rows: Integers) -> Integers:
    """Text that is alone on its row, and is no other row's target, is a footnote and no class."""
    table, alone = cells.table, rows
    others = [header for header in table.cells.columns if header != cells.header]
    if cells.typed.dtype != pl.String or len(others) < 2:
        return rows
    for header in others:
        column = table.column(header)
        column = column if len(alone) == len(table) else column.gather(alone)
        is_blank = column.is_null() | (column == "" if column.dtype == pl.String else False)
        if not len(alone := alone[is_blank.to_numpy()]):
            return rows
    texts = cells.at(alone)
    is_usual = texts.is_in(cells.at(np.setdiff1d(rows, alone)).implode())
    remarks = alone[~is_usual.to_numpy() & [spell(text) is None for text in texts]]
    if len(remarks):
        said = f"{cells.describe(remarks[0])} is alone on its row, so is left out as a remark"
        more = f", with {count_of(len(remarks) - 1, 'other')}" if len(remarks) > 1 else ""
        cells.note("remarks", f"{said}{more}.")
    return np.setdiff1d(rows, remarks)


def _numbers(parsed: Parsed, *, is_chosen: bool) -> tuple[Integers, NumberTarget]:
    reason = f"set by {Option('kind')}" if is_chosen else ""
    column, values = encode_numbers(parsed, reason, as_target=True)
    assert values is not None
    present = np.flatnonzero(~np.isnan(values))
    return present, NumberTarget(replace(column, gaps=0), values[present])


def _are_few_and_repeat(values: np.ndarray) -> bool:
    if len(np.unique(values[:1000])) > _MOST_WHOLE_CLASSES:
        return False
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) <= _MOST_WHOLE_CLASSES and repeats(counts)


def _classes(cells: Cells, kind: type[CategoryEncoder], reason: str) -> ClassTarget:
    column, codes = kind.fit(cells, reason)
    assert isinstance(column.encoder, CategoryEncoder)
    # Spellings of yes and no sort by their meaning, but classes sort as they are shown.
    levels = column.encoder.levels
    order = sorted(range(len(levels)), key=lambda code: (fold(levels[code]), code))
    classes = tuple(levels[code] for code in order)
    typed = pl.Series(classes, dtype=pl.String)
    if cells.typed.dtype != pl.String:
        spellings = cells.spellings
        row_of_text = np.empty(len(spellings.texts), dtype=np.int64)
        row_of_text[spellings.codes] = np.arange(len(spellings.codes))
        row_of = dict(zip(spellings.texts, row_of_text.tolist(), strict=True))
        row_of = {text.strip(): row for text, row in row_of.items()} | row_of
        typed = cells.typed.gather([row_of[name] for name in classes])
    values = np.argsort(order).take(np.asarray(codes, np.int64))
    return ClassTarget(replace(column, encoder=kind(classes)), values, typed)


def _note_choices(target: Column, why: str, *, is_task_detected: bool, is_text: bool) -> None:
    task, other = ("category", "number") if target.is_category else ("number", "category")
    said, fixes = f"Predicting {quote(target.name)}", []
    if why:
        said += f", {why}" + ("," if is_task_detected else "")
        fixes.append(f"{Option('target')} for another column")
    if is_task_detected:
        said += f" as a {task}"
        if target.encoder.converts_units:
            said += f" ({target.reason})"
        if not is_text:
            said += f", since it holds {target.reason}" if target.is_category else ""
            fixes.append(f"{Option('task', other)} to predict it as a {other}")
    if why or is_task_detected:
        text = f"{said}." + (f" Pass {', or '.join(fixes)}." if fixes else "")
        note("target", text, columns=[target.name])
