"""How each column was read and how much it counts, and the scaled table."""

import numpy as np
import polars as pl

from nearkin.columns.schema import Schema
from nearkin.core.advice import spelt
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tasks.voters import SCORE_TERM


def describe_columns(model: NeighbourModel) -> pl.DataFrame:
    """A row for each column of the known table."""
    read = columns_as_read(model.schema, model.target.name)
    shares = pl.Series("counts_for", map(model.importance.get, read["column"]), pl.Float64)
    return read.insert_column(3, shares)


def columns_as_read(schema: Schema, target: str) -> pl.DataFrame:
    """What can be said of each column before anything is learned."""
    untried = {column.name: column for column in schema.on_trial or ()}
    roles = dict.fromkeys(schema.order, "compared") | dict.fromkeys(untried, "if it helps")
    roles[target] = "target"
    return pl.DataFrame(
        {
            "column": column.name,
            "kind": column.kind,
            "role": roles.get(column.name, "left out"),
            "gaps": column.gaps,
            "range": column.encoder.extent(),
            "reason": spelt(untried.get(column.name, column).reason),
        }
        for column in schema.columns
    )


def scaled_table(model: NeighbourModel, cells: pl.DataFrame, rows: Dataset) -> pl.DataFrame:
    """The cells, with each compared column followed by what it is scaled to."""
    scaled, columns, taken = model.space.scaled_columns(rows), [], set(cells.columns)
    # What is derived from a cell, such as its words or its weekday, means nothing as a figure.
    for column, main, width in zip(
        rows.schema.order, rows.schema.features, model.space.widths, strict=False
    ):
        if column in scaled:
            scaled[column] = scaled[column][:, : width * main.is_plain]
    for name in [*cells.columns, None]:
        columns += [] if name is None else [cells[name]]
        coordinates = scaled[name].T if name in scaled else np.empty((0, 0))
        for place, numbers in enumerate(coordinates, start=1):
            header = SCORE_TERM if name is None else f"{name} scaled"
            header += f" {place}" if len(coordinates) > 1 else ""
            while header in taken:
                header += "_"
            taken.add(header)
            columns.append(pl.Series(header, numbers))
    return pl.DataFrame(columns)


def known_cells(model: NeighbourModel) -> tuple[pl.DataFrame, Dataset]:
    """The known rows in their file's order, as far as a model keeps them."""
    order = np.argsort(model.rows.row_numbers)
    rows, target = model.rows.take(order), model.target.take(order)
    cells = {name: rows.shown_column(place) for place, name in enumerate(rows.schema.order)}
    cells[target.name] = target.column.shown(target.values)
    if rows.schema.label is not None and rows.labels is not None:
        cells[rows.schema.label] = rows.labels
    names = [column.name for column in rows.schema.columns if column.name in cells]
    return pl.DataFrame({name: cells[name] for name in names}), rows
