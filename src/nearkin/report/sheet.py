"""A result for a workbook: its cells with the numbers and dates that the model read in them."""

from dataclasses import replace

import polars as pl

from nearkin.columns import Column, Known
from nearkin.columns.number_spelling import spell
from nearkin.results import Result, added_columns
from nearkin.tables import Table
from nearkin.tables.sheet_cells import TIME_FORMAT, Numbers, dates, no_numbers
from nearkin.tables.workbook_out import SheetBatch

# Cells that say more than their number does: codes, telephones, bounds and times in a zone.
_STAYS_TEXT = {
    "number": r"^\s*(?:0[0-9]+|\+[0-9][0-9 ]{6,}|[0-9]{16,})\s*$|[<>≤≥]|\+\s*$",
    "date": r":[0-9]{2}.*(?:[-+][0-9:]{2,5}|Z|UTC|GMT)\s*$",
}


def sheet_batch(result: Result, known: Known) -> SheetBatch:
    table, parsed = Table("", result.cells, result.row_numbers), {}
    for column, values in zip(known.compared, result.values.T, strict=True):
        header = table.find(column.name)
        if (typed := table.column(header)).dtype == pl.String:
            parsed[header] = _parsed(column, typed, pl.Series(values, nan_to_null=True))
    added = added_columns(result, known)
    prefix = added.columns[0].removesuffix("prediction")
    for numbers in added.select(pl.col(pl.Float64)):
        name = numbers.name.removeprefix(prefix)
        if name.startswith("probability"):
            parsed[numbers.name] = Numbers(numbers, "0.0%")
        elif name == "distance":
            parsed[numbers.name] = Numbers(numbers, "0.000")
        elif not known.target.is_category:
            parsed[numbers.name] = _predicted(known.target, numbers)
    return result.cells.hstack(added), parsed


def _parsed(column: Column, typed: pl.Series, values: pl.Series) -> Numbers:
    if column.is_category:
        return no_numbers(len(typed))
    values = values.set(typed.str.contains(_STAYS_TEXT[column.kind]).fill_null(False), None)
    if column.kind == "date":
        is_time = values.is_between(0, 1, closed="left").all() and not column.whole
        return Numbers(values, TIME_FORMAT) if is_time else dates(values)
    # The rows to predict may show a currency that the known rows left unsaid.
    sample = typed.filter(values.is_not_null()).head(50)
    units = {(one.affix.prefix, one.affix.suffix) for one in map(spell, sample) if one} - {("", "")}
    if len(units) == 1:
        prefix, suffix = units.pop()
        column = replace(column, prefix=prefix, suffix=suffix)
    shown = values * (100 if column.suffix == "%" else 1)
    decimals = next((n for n in range(7) if ((shown - shown.round(n)).abs() < 1e-9).all()), None)
    if decimals is None or (decimals and not column.prefix + column.suffix):
        return Numbers(values, _format(column, 6, grouped=False) * (column.suffix == "%"))
    grouped = bool(column.prefix) or typed.str.contains("[0-9][.,' ][0-9]{3}").any()
    is_money = decimals and column.suffix != "%"
    return Numbers(values, _format(column, max(decimals, 2) if is_money else decimals, grouped))


def _predicted(target: Column, numbers: pl.Series) -> Numbers:
    spread = ((target.high or 0) - (target.low or 0)) * (100 if target.suffix == "%" else 1)
    if spread < 1 and target.suffix != "%":
        return Numbers(numbers)
    return Numbers(numbers, _format(target, 0 if spread >= 1000 else 2, grouped=spread >= 1000))


def _format(column: Column, decimals: int, grouped: bool) -> str:
    def literal(text: str) -> str:
        return text if text in ("", "%") else '"' + text.replace('"', "") + '"'

    digits = ("#,##0" if grouped else "0") + ("." + "0" * decimals) * (decimals > 0)
    return literal(column.prefix) + digits + literal(column.suffix)
