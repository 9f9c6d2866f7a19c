"""A result for a workbook: its cells with the numbers and dates that the model read in them."""

import polars as pl

from nearkin.data.target import NumberTarget, Target
from nearkin.tables import Table
from nearkin.tables.sheet_cells import Numbers
from nearkin.tables.workbook_out import SheetBatch
from nearkin.tasks.results import Result, added_columns


def sheet_batch(result: Result, target: Target) -> SheetBatch:
    rows, parsed = result.rows, {}
    table = Table("", result.cells, rows.row_numbers)
    for column, values in zip(rows.schema.compared, rows.main_values.T, strict=True):
        header = table.find(column.name)
        if (typed := table.column(header)).dtype == pl.String:
            parsed[header] = column.encoder.sheet_numbers(
                typed, pl.Series(values, nan_to_null=True)
            )
    added = added_columns(result, target)
    prefix = added.columns[0].removesuffix("prediction")
    for numbers in added.select(pl.col(pl.Float64)):
        name = numbers.name.removeprefix(prefix)
        if name.startswith("probability"):
            parsed[numbers.name] = Numbers(numbers, "0.0%")
        elif name == "distance":
            parsed[numbers.name] = Numbers(numbers, "0.000")
        elif isinstance(target, NumberTarget):
            parsed[numbers.name] = target.encoder.sheet_predictions(numbers)
    return result.cells.hstack(added), parsed
