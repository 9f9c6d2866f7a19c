"""Predicted rows, and the table and JSON that show them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.numeric import Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.data.tallies import Predictions
from nearkin.data.target import Target
from nearkin.tables.table import stacked

PREFIX = "nearkin_"
_NEVER_EMPTY = {"rank", "reason", "file"}  # even for a row with no eligible neighbour


@dataclass(frozen=True, eq=False)
class Result:
    """Some predicted rows. Every field has one entry for each of them."""

    cells: pl.DataFrame  # as typed
    rows: Dataset
    predictions: Predictions
    merits: Floats  # what they would be ranked by, unless `expected` is among the extras
    evidence: Integers  # what reasons need of the vote; no columns unless the rows are ranked
    extras: dict[str, pl.Series] = field(default_factory=dict)  # such as unusual, rank and reason

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Integers | slice) -> "Result":
        return Result(
            self.cells[rows],
            self.rows.take(rows),
            self.predictions.take(rows),
            self.merits[rows],
            self.evidence[rows],
            {name: column[rows] for name, column in self.extras.items()},
        )

    def with_extras(self, **columns: pl.Series) -> "Result":
        return replace(self, extras=self.extras | columns)


def join_results(parts: Sequence[Result]) -> Result:
    arrays = zip(*(vars(part.predictions).values() for part in parts), strict=True)
    rows = [part.rows for part in parts]
    if any(some.known_as is not None for some in rows):  # or joining would drop the marks
        rows = [
            replace(some, known_as=np.full(len(some), -1)) if some.known_as is None else some
            for some in rows
        ]
    return Result(
        stacked([part.cells for part in parts]),
        Dataset.joined(rows),
        Predictions(*map(np.concatenate, arrays)),
        np.concatenate([part.merits for part in parts]),
        np.concatenate([part.evidence for part in parts]),
        {name: pl.concat([part.extras[name] for part in parts]) for name in parts[0].extras},
    )


def prefix_for(added: Collection[str], taken: Iterable[str]) -> str:
    """If the name of any added column is taken, all of them get a prefix."""
    names, prefix = set(map(str.casefold, taken)), ""
    while not names.isdisjoint([(prefix + name).casefold() for name in added]):
        prefix += PREFIX
    return prefix


def prefixed(columns: Mapping[str, Any], taken: Sequence[str]) -> pl.DataFrame:
    """Columns to add to a table."""
    prefix = prefix_for(columns, taken)
    return pl.DataFrame({prefix + name: column for name, column in columns.items()})


def added_columns(result: Result, target: Target) -> pl.DataFrame:
    """What follows the input's own columns in the result table."""
    return prefixed(_columns(result, target, as_json=False), result.cells.columns)


def result_table(result: Result, target: Target) -> pl.DataFrame:
    return result.cells.hstack(added_columns(result, target))


def json_table(result: Result, target: Target) -> pl.DataFrame:
    """One object of `--format json` for each row."""
    labels = {} if result.rows.labels is None else {"id": result.rows.labels}
    columns = _columns(result, target, as_json=True)
    return pl.DataFrame({"row": result.rows.row_numbers, **labels, **columns})


def _columns(result: Result, target: Target, as_json: bool) -> dict[str, Any]:
    own = target.result_columns(result.predictions, as_json)
    columns: dict[str, Any] = own | {"distance": result.predictions.distances, **result.extras}
    if (is_empty := result.predictions.is_empty).any():
        has_answer = pl.Series(~is_empty)
        for name in columns.keys() - _NEVER_EMPTY:
            columns[name] = pl.select(
                pl.when(has_answer).then(pl.Series(columns[name]))
            ).to_series()
    return columns
