"""Predicted rows, and the table and JSON that show them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearkin.columns import Known
from nearkin.predictor import Predictions
from nearkin.rows import Floats, Integers

MAX_PROBABILITY_COLUMNS = 50
PREFIX = "nearkin_"


@dataclass(frozen=True, eq=False)
class Result:
    """Some predicted rows. Every field has one entry for each of them."""

    cells: pl.DataFrame  # as typed
    row_numbers: Integers
    labels: pl.Series | None
    values: Floats
    predictions: Predictions
    evidence: Integers  # what reasons need of the vote; no columns unless the rows are ranked
    extras: dict[str, pl.Series] = field(default_factory=dict)  # such as unusual, rank and reason

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Integers) -> "Result":
        return Result(
            self.cells[rows],
            self.row_numbers[rows],
            None if self.labels is None else self.labels.gather(rows),
            self.values[rows],
            Predictions(*(array[rows] for array in vars(self.predictions).values())),
            self.evidence[rows],
            {name: column.gather(rows) for name, column in self.extras.items()},
        )

    def with_extras(self, **columns: pl.Series) -> "Result":
        return replace(self, extras=self.extras | columns)


def join_results(parts: Sequence[Result]) -> Result:
    labels = [part.labels for part in parts if part.labels is not None]
    arrays = zip(*(vars(part.predictions).values() for part in parts), strict=True)
    return Result(
        pl.concat([part.cells for part in parts], how="diagonal_relaxed"),
        np.concatenate([part.row_numbers for part in parts]),
        pl.concat(labels) if len(labels) == len(parts) else None,
        np.concatenate([part.values for part in parts]),
        Predictions(*map(np.concatenate, arrays)),
        np.concatenate([part.evidence for part in parts]),
        {name: pl.concat([part.extras[name] for part in parts]) for name in parts[0].extras},
    )


def added_columns(result: Result, known: Known) -> pl.DataFrame:
    """What follows the input's own columns in the result table."""
    predictions = result.predictions
    columns: dict[str, pl.Series | Floats]
    if known.class_values is None:
        columns = _number_columns(predictions)
    else:
        columns = {
            "prediction": known.class_values.gather(predictions.answers),
            "probability": predictions.probabilities[np.arange(len(result)), predictions.answers],
        }
        if len(known.class_values) <= MAX_PROBABILITY_COLUMNS:
            chances = zip(known.class_values, predictions.probabilities.T, strict=True)
            columns |= {f"probability_{value}": chance for value, chance in chances}
    columns |= {"distance": predictions.distances, **result.extras}
    taken, prefix = {name.casefold() for name in result.cells.columns}, ""
    while any((prefix + name).casefold() in taken for name in columns):
        prefix += PREFIX
    return pl.DataFrame({prefix + name: column for name, column in columns.items()})


def result_table(result: Result, known: Known) -> pl.DataFrame:
    return result.cells.hstack(added_columns(result, known))


def json_table(result: Result, known: Known) -> pl.DataFrame:
    """One object of `--format json` for each row."""
    predictions, classes = result.predictions, known.target.levels
    columns: dict[str, pl.Series | Floats | Integers] = {"row": result.row_numbers}
    if result.labels is not None:
        columns["id"] = result.labels
    if classes:
        chances = dict(zip(classes, predictions.probabilities.T, strict=True))
        columns["prediction"] = pl.Series(classes).gather(predictions.answers)
        columns["probabilities"] = pl.DataFrame(chances).to_struct()
    else:
        columns |= _number_columns(predictions)
    return pl.DataFrame(columns | {"distance": predictions.distances, **result.extras})


def _number_columns(predictions: Predictions) -> dict[str, pl.Series | Floats]:
    return {
        "prediction": predictions.answers,
        "low": pl.Series(predictions.low, nan_to_null=True),
        "high": pl.Series(predictions.high, nan_to_null=True),
    }
