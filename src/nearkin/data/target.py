"""What is predicted: classes or numbers, each with its tally and its loss."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.encoder import Column
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.core.advice import Option
from nearkin.core.caching import cached_property
from nearkin.core.errors import InputError
from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part, require, require_array
from nearkin.core.text import fold, quote, quote_some
from nearkin.data.outliers import without_outliers
from nearkin.data.tallies import ClassTally, NumberTally, Predictions, Tally

MAX_CLASSES = 5000  # every predicted row holds a probability for each
MAX_PROBABILITY_COLUMNS = 50  # more would bury the rest of a result
LARGEST_TARGET = 1e140  # errors are squared and added up


@dataclass(frozen=True, eq=False)
class Target(Part):
    column: Column
    values: np.ndarray  # for each row, its class's place or its number

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for a number."""
        return ()

    @property
    def varies(self) -> bool:
        return bool(self.values.min() < self.values.max())

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, values=self.values[rows])

    def check_limits(self) -> None:
        raise NotImplementedError

    def encode(self, cells: Cells) -> np.ndarray:
        """The values of other rows. One past the last class stands for a class never seen."""
        raise NotImplementedError

    def tally(
        self, point_of_row: Integers, weights: Floats | None, baselines: Floats | None
    ) -> Tally:
        """The target's statistics at each point, with which votes are counted."""
        raise NotImplementedError

    def without_outliers(self) -> Self:
        """For tuning, which one mistyped number must not steer."""
        return self

    def squared_errors(self, estimates: Floats) -> Floats:
        """For each row: of a number, or of all the classes' probabilities (the Brier score)."""
        raise NotImplementedError

    def variance(self, weights: Floats | None = None) -> float:
        """The mean squared error of predicting these rows' own average."""
        raise NotImplementedError

    def skill(self, errors: Floats, weights: Floats | None = None) -> float:
        """1 − squared error ÷ that of the average; 0 if there is nothing to tell apart."""
        variance = self.variance(weights) if self.varies else 0
        return float(1 - np.average(errors, weights=weights) / variance) if variance else 0.0

    def average(self, count: int, weights: Floats | None = None) -> Predictions:
        """The prediction for that many rows that knows nothing of them."""
        raise NotImplementedError

    def answer(self, value: float) -> str | float:
        """A value as users get it: a class's name, or a number."""
        raise NotImplementedError

    def show(self, answer: str | float) -> str:
        return str(answer)

    def find_class(self, name: str | int | None) -> int | None:
        """The class that the option `positive` names, if it is given."""
        raise NotImplementedError

    def merits(self, predictions: Predictions, positive: int | None) -> Floats:
        """What rows are ranked by: the chance of that class, else of their own, or the number."""
        raise NotImplementedError

    def result_columns(self, predictions: Predictions, as_json: bool) -> dict[str, Any]:
        raise NotImplementedError

    def result_row(self, predictions: Predictions) -> dict[str, Any]:
        """The first row of `result_columns`, in Python's own types."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class ClassTarget(Target, tag="classes"):
    typed: pl.Series  # the classes in their source's own type

    @property
    def encoder(self) -> CategoryEncoder:
        assert isinstance(self.column.encoder, CategoryEncoder)
        return self.column.encoder

    @property
    def classes(self) -> tuple[str, ...]:
        return self.encoder.levels

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.values, minlength=len(self.classes))

    def check_limits(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"Column {quote(self.name)} has {len(self.classes):,} different values, and the "
                f"limit is {MAX_CLASSES:,} classes. Name another column with {Option('target')}."
            )

    def encode(self, cells: Cells) -> Integers:
        codes = cells.spellings.spread(
            self.encoder.codes(cells.spellings.texts, cells.missing), int
        )
        return np.where(codes < 0, len(self.classes), codes)

    def tally(
        self, point_of_row: Integers, weights: Floats | None, baselines: Floats | None
    ) -> Tally:
        return ClassTally(self.values, len(self.classes), point_of_row, weights)

    def squared_errors(self, estimates: Floats) -> Floats:
        is_known = self.values < len(self.classes)
        right = estimates[np.arange(len(estimates)), self.values * is_known] * is_known
        return np.einsum("ij,ij->i", estimates, estimates) - 2 * right + 1

    def variance(self, weights: Floats | None = None) -> float:
        return float(1 - (self._shares(weights) ** 2).sum())

    def _shares(self, weights: Floats | None) -> Floats:
        """The last is that of classes never seen."""
        sizes = np.bincount(self.values, weights, len(self.classes) + 1)
        return sizes / sizes.sum()

    def average(self, count: int, weights: Floats | None = None) -> Predictions:
        predictions = Predictions.empty(count, len(self.classes))
        predictions.probabilities[:] = shares = self._shares(weights)[:-1]
        predictions.answers[:] = shares.argmax()
        return predictions

    def answer(self, value: float) -> str:
        return self.classes[int(value)]

    def find_class(self, name: str | int | None) -> int | None:
        if name is None:
            return None
        for spelling in (str, fold):
            for names in (self.classes, self.typed):
                if spelling(str(name)) in (spelt := [spelling(str(other)) for other in names]):
                    return spelt.index(spelling(str(name)))
        raise InputError(
            f"{Option('positive', name)} is not a class of {quote(self.name)}. "
            f"Its classes are {quote_some(self.classes)}."
        )

    def merits(self, predictions: Predictions, positive: int | None) -> Floats:
        chances = predictions.probabilities
        return chances.max(axis=1, initial=0) if positive is None else chances[:, positive]

    def result_columns(self, predictions: Predictions, as_json: bool) -> dict[str, Any]:
        answers, chances = predictions.answers, predictions.probabilities
        if as_json:
            by_class = pl.DataFrame(dict(zip(self.classes, chances.T, strict=True))).to_struct()
            return {
                "prediction": pl.Series(self.classes).gather(answers),
                "probabilities": by_class,
            }
        own = chances[np.arange(len(answers)), answers]
        columns = {"prediction": self.typed.gather(answers), "probability": own}
        return columns | dict(zip(self._chance_headers, chances.T, strict=False))

    def result_row(self, predictions: Predictions) -> dict[str, Any]:
        answer, chances = predictions.answers.item(0), predictions.probabilities[0].tolist()
        row = {"prediction": self._typed_classes[answer], "probability": chances[answer]}
        return row | dict(zip(self._chance_headers, chances, strict=False))

    @cached_property
    def _typed_classes(self) -> list[Any]:
        return self.typed.to_list()

    @cached_property
    def _chance_headers(self) -> list[str]:
        shown = self._typed_classes if len(self.classes) <= MAX_PROBABILITY_COLUMNS else []
        return [f"probability_{value}" for value in shown]

    def check(self) -> None:
        require(isinstance(self.column.encoder, CategoryEncoder), "its target has no classes")
        count = len(self.classes)
        require(count <= MAX_CLASSES and self.values.dtype == np.int64, "its classes are wrong")
        require_array(self.values, "targets", (self.values.size,), 0, count - 1)
        require(self.sizes.all(), "a class has no rows")
        require(len(self.typed) == len(set(self._typed_classes)) == count, "its classes disagree")


@dataclass(frozen=True, eq=False)
class NumberTarget(Target, tag="numbers"):
    @property
    def encoder(self) -> NumberEncoder:
        assert isinstance(self.column.encoder, NumberEncoder)
        return self.column.encoder

    def check_limits(self) -> None:
        if np.abs(self.values).max() > LARGEST_TARGET:
            raise InputError(
                f"Column {quote(self.name)} has numbers past {LARGEST_TARGET:g}, whose errors "
                "are too large to square. Give it in a larger unit."
            )

    def encode(self, cells: Cells) -> Floats:
        return self.encoder.encode(cells)

    def tally(
        self, point_of_row: Integers, weights: Floats | None, baselines: Floats | None
    ) -> Tally:
        return NumberTally(self.values, baselines, point_of_row, weights)

    def without_outliers(self) -> Self:
        return replace(self, values=without_outliers(self.values))

    def squared_errors(self, estimates: Floats) -> Floats:
        return (estimates - self.values) ** 2

    def variance(self, weights: Floats | None = None) -> float:
        mean = np.average(self.values, weights=weights)
        return float(np.average((self.values - mean) ** 2, weights=weights))

    def average(self, count: int, weights: Floats | None = None) -> Predictions:
        predictions = Predictions.empty(count, 0)
        predictions.answers[:] = np.average(self.values, weights=weights)
        return predictions

    def answer(self, value: float) -> float:
        return float(value)

    def show(self, answer: str | float) -> str:
        # Digits finer than a hundred-thousandth of the known range say nothing.
        spread = self.encoder.high - self.encoder.low
        decimals = 4 - math.floor(math.log10(spread)) if 0 < spread < math.inf else 15
        return self.column.show(round(float(answer), max(decimals, 0)))

    def find_class(self, name: str | int | None) -> None:
        if name is not None:
            raise InputError(
                f"{Option('positive')} names a class, but {quote(self.name)} is a number. "
                f"Pass {Option('top')} to rank by that number, or {Option('task', 'category')}."
            )

    def merits(self, predictions: Predictions, positive: int | None) -> Floats:
        return predictions.answers

    def result_columns(self, predictions: Predictions, as_json: bool) -> dict[str, Any]:
        return {
            "prediction": predictions.answers,
            "low": pl.Series(predictions.low, nan_to_null=True),
            "high": pl.Series(predictions.high, nan_to_null=True),
        }

    def result_row(self, predictions: Predictions) -> dict[str, Any]:
        ends = {"low": predictions.low.item(0), "high": predictions.high.item(0)}
        row = {"prediction": predictions.answers.item(0)}
        return row | {name: None if math.isnan(end) else end for name, end in ends.items()}

    def check(self) -> None:
        is_number = isinstance(self.column.encoder, NumberEncoder) and self.values.dtype == float
        require(is_number, "its target is not a number")
        require_array(self.values, "targets", (self.values.size,), -LARGEST_TARGET, LARGEST_TARGET)
