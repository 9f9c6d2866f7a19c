"""A result for a workbook: its cells with the numbers and dates that the model read in them."""

import polars as pl

from nearkin.data.dataset import Dataset
from nearkin.data.target import NumberTarget, Target
from nearkin.tables import Table
from nearkin.tables.sheet_cells import Numbers
from nearkin.tables.workbook_out import SheetBatch
from nearkin.tasks.results import Result, added_columns

SHARE_FORMAT, DISTANCE_FORMAT = "0.0%", "0.000"


def parsed_cells(cells: pl.DataFrame, rows: Dataset) -> dict[str, Numbers]:
    """The numbers and dates that were read in those compared columns that `cells` has as text."""
    table, parsed = Table("", cells, rows.row_numbers), {}
    names = {column.name for column in rows.schema.columns}
    for column, values in zip(rows.schema.compared, rows.main_values.T, strict=True):
        header = table.match(column.name, names)
        if header is not None and (typed := table.column(header)).dtype == pl.String:
            parsed[header] = column.encoder.sheet_numbers(
                typed, pl.Series(values, nan_to_null=True)
            )
    return parsed


def sheet_batch(result: Result, target: Target) -> SheetBatch:
    added, parsed = added_columns(result, target), parsed_cells(result.cells, result.rows)
    prefix = added.columns[0].removesuffix("prediction")
    for numbers in added.select(pl.col(pl.Float64)):
        name = numbers.name.removeprefix(prefix)
        if name.startswith("probability"):
            parsed[numbers.name] = Numbers(numbers, SHARE_FORMAT)
        elif name == "distance":
            parsed[numbers.name] = Numbers(numbers, DISTANCE_FORMAT)
        elif isinstance(target, NumberTarget):
            parsed[numbers.name] = target.encoder.sheet_predictions(numbers)
    return SheetBatch(result.cells.hstack(added), parsed)
