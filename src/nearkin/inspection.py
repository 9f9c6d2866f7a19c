"""How each column was read and how much it counts, and the scaled table."""

import numpy as np
import polars as pl

from nearkin.accounts import SCORE_TERM
from nearkin.columns import Column
from nearkin.fitted import Fitted
from nearkin.rows import Floats
from nearkin.space.scaled import NumberAxis, ScaledSpace

LEVELS_LISTED = 6


def describe_columns(fitted: Fitted) -> pl.DataFrame:
    """A row for each column of the known table."""
    known = fitted.known
    names = [column.name for column in known.compared]
    importance = dict(zip(names, fitted.rule.space.importance.tolist(), strict=True))
    return pl.DataFrame(
        [
            {
                "column": column.name,
                "kind": column.kind,
                "role": "target"
                if column.name == known.target.name
                else "compared"
                if column.name in importance
                else "left out",
                "counts_for": importance.get(column.name),
                "gaps": column.gaps,
                "range": _range(column),
                "reason": column.reason,
            }
            for column in known.columns
        ],
        schema_overrides={"counts_for": pl.Float64},
    )


def _range(column: Column) -> str:
    if column.is_category:
        shown = [column.show(code) for code in range(min(len(column.levels), LEVELS_LISTED))]
        more = len(column.levels) - len(shown)
        return ", ".join(shown) + (f" and {more:,} more" if more else "")
    if column.low is None or column.high is None:
        return ""
    return f"{column.show(column.low)} to {column.show(column.high)}"


def scaled_table(fitted: Fitted, cells: pl.DataFrame, values: Floats) -> pl.DataFrame:
    """The cells, with each compared column followed by what it is scaled to."""
    scaled = _scaled_columns(fitted, values)
    columns, taken = [], set(cells.columns)
    for name in [*cells.columns, None]:
        if name is not None:
            columns.append(cells[name])
        for header, numbers in scaled.get(name, {}).items():
            while header in taken:
                header += "_"
            taken.add(header)
            columns.append(pl.Series(header, numbers))
    return pl.DataFrame(columns)


def _scaled_columns(fitted: Fitted, values: Floats) -> dict[str | None, dict[str, Floats]]:
    """Coordinates by the column they come from; those of the overall score are under None."""
    space, names = fitted.rule.space, [column.name for column in fitted.known.compared]
    if isinstance(space, ScaledSpace):
        return {
            name: {f"{name} scaled": axis.scaling.scaled(axis.filled(cells))}
            for name, axis, cells in zip(names, space.axes, values.T, strict=True)
            if isinstance(axis, NumberAxis)
        }
    points, scaled = space.points(values), {}
    for owner, name in enumerate([*names, None]):
        own = np.flatnonzero(space.owners == owner)
        header = SCORE_TERM if name is None else f"{name} scaled"
        scaled[name] = {
            f"{header} {place + 1}" if len(own) > 1 else header: points[:, coordinate]
            for place, coordinate in enumerate(own)
        }
    return scaled


def known_cells(fitted: Fitted) -> tuple[pl.DataFrame, Floats]:
    """The known rows in their file's order, as far as a model keeps them, and their values."""
    known = fitted.known
    order = np.argsort(known.row_numbers)
    kept = dict(zip([column.name for column in known.compared], known.values.T, strict=True))
    kept[known.target.name] = known.targets
    cells = {}
    for column in known.columns:
        if column.name in kept:
            distinct, inverse = np.unique(kept[column.name][order], return_inverse=True)
            cells[column.name] = pl.Series(map(column.show, distinct.tolist())).gather(inverse)
        elif known.labels is not None and column == known.identifier:
            cells[column.name] = known.labels.gather(order)
    return pl.DataFrame(cells), known.values[order]
