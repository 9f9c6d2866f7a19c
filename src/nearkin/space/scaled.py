"""The textbook's spaces: each number scaled on its own, each category equal or not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearkin.columns.encoder import Column, Feature
from nearkin.columns.schema import Schema
from nearkin.core.advice import Option
from nearkin.core.caching import cached_property
from nearkin.core.errors import InputError
from nearkin.core.numeric import EPSILON, Floats
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.core.settings import METRICS
from nearkin.core.text import figure
from nearkin.data.dataset import Dataset
from nearkin.space.base import Placed, Rounding, Space
from nearkin.space.scalings import SCALINGS, Linear, Rank, fit_block
from nearkin.space.text_axis import TextAxis

MAX_ONE_HOT_CELLS = 500_000_000  # 4 GB


@dataclass(frozen=True)
class NumberAxis(Part, tag="number axis"):
    """A number's coordinate, and a second that marks a gap if the known rows have any."""

    scaling: Linear | Rank
    median: float
    marks_gaps: bool

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    def filled(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), self.median, numbers)

    def check(self) -> None:
        require_within(self.median, "medians")


@dataclass(frozen=True)
class CategoryAxis(Part, tag="category axis"):
    """A category's code, whose differences are capped at 1. Cosine needs it one-hot instead."""

    width: int


@dataclass(frozen=True)
class NoAxis(Part, tag="no axis"):
    """For a feature that only a learned space uses."""

    width = 0


Axis = NumberAxis | CategoryAxis | TextAxis | NoAxis


@dataclass(frozen=True, eq=False)
class ScaledSpace(Space, tag="scaled space"):
    is_checkable, saves_points = True, False

    scale: str
    axes: tuple[Axis, ...]  # for each feature
    weights: Floats

    @classmethod
    def fit(cls, rows: Dataset, scale: str, metric: str) -> "ScaledSpace":
        axes = tuple(_axes(rows, scale, metric))
        width = sum(axis.width for axis in axes if not isinstance(axis, TextAxis))
        if (
            metric == "cosine"
            and rows.schema.levels.any()
            and width * len(rows) > MAX_ONE_HOT_CELLS
        ):
            raise InputError(
                f"Cosine gives each category value a coordinate, and {width:,} coordinates for "
                f"{len(rows):,} rows are past the limit of {MAX_ONE_HOT_CELLS:,} in all. Pass "
                f"another {Option('metric')}, or {Option('ignore')} the category with most values."
            )
        return cls(metric, scale, axes, rows.schema.weights)

    @property
    def description(self) -> str:
        return SCALINGS[self.scale].description

    @cached_property
    def widths(self) -> list[int]:
        return [*(axis.width for axis in self.axes), 0]

    @cached_property
    def caps(self) -> Floats | None:
        is_category = [isinstance(axis, CategoryAxis) for axis in self.axes]
        if self.metric == "cosine" or not any(is_category):
            return None
        return np.where(is_category, self.weights, np.inf).repeat(self.widths[:-1])

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *self.widths[:-2]]).tolist()

    def place(self, rows: Dataset) -> Placed:
        points = np.zeros((len(rows), sum(self.widths)), order="F")
        for place, (axis, first) in enumerate(zip(self.axes, self._starts, strict=True)):
            values = rows.values[:, place]
            if isinstance(axis, NoAxis):
                continue
            if isinstance(axis, TextAxis):
                points[:, first : first + axis.width] = axis.coordinates(
                    rows.text(place), self.metric
                )
            elif isinstance(axis, NumberAxis):
                points[:, first] = self._coordinate(axis, axis.filled(values))
                if axis.marks_gaps:
                    points[:, first + 1] = np.isnan(values)
            elif self.metric == "cosine":  # the first place is for values never seen
                points[np.arange(len(rows)), first + 1 + values.astype(int)] = 1
            else:
                points[:, first] = values
        points *= self.weights.repeat(self.widths[:-1])
        return Placed(points)

    def _coordinate(self, axis: NumberAxis, numbers: Floats) -> Floats:
        if self.metric != "cosine":
            return axis.scaling.placed(numbers)
        # Zero has no direction, so rounding must not lend it one.
        scaled = axis.scaling.scaled(numbers)
        noise = axis.scaling.error(numbers) + axis.scaling.span_error
        return np.where(np.abs(scaled) > noise, scaled, 0)

    def rounding(self, rows: Dataset) -> Rounding:
        absolute = np.zeros((len(rows), sum(self.widths)), order="F")
        relative = np.full(sum(self.widths), 4 * EPSILON)
        for axis, values, first in zip(self.axes, rows.values.T, self._starts, strict=True):
            if isinstance(axis, NumberAxis):
                absolute[:, first] = axis.scaling.error(axis.filled(values))
                relative[first] += axis.scaling.span_error
            elif isinstance(axis, TextAxis):  # its coordinates are at most 1
                absolute[:, first : first + axis.width] = EPSILON
            elif isinstance(axis, CategoryAxis) and self.metric != "cosine":
                # A weighted code is rounded like any other number.
                absolute[:, first] = EPSILON * np.abs(values)
        absolute *= self.weights.repeat(self.widths[:-1])
        return Rounding(absolute, relative)

    def importance(self, schema: Schema) -> Floats:
        weights = self.weights[: len(schema.order)]
        return weights / weights.sum()

    def _numbers(self, rows: Dataset) -> list[tuple[Column, NumberAxis, Floats]]:
        each = zip(rows.schema.compared, self.axes, rows.main_values.T, strict=False)
        return [
            (column, axis, cells) for column, axis, cells in each if isinstance(axis, NumberAxis)
        ]

    def scaled_columns(self, rows: Dataset) -> dict[str | None, Floats]:
        return {
            column.name: axis.scaling.scaled(axis.filled(values))[:, None]
            for column, axis, values in self._numbers(rows)
        }

    def formulas(self, row: Dataset) -> tuple[str, dict[str, str]]:
        rule = SCALINGS[self.scale].rule
        numbers = self._numbers(row) if rule else []
        formulas = {one[0].name: self._formula(*one) for one in numbers}
        return f"Each number is scaled {rule}:", formulas

    def _formula(self, column: Column, axis: NumberAxis, cell: Floats) -> str:
        def operand(number: float) -> str:
            return f"({column.show(number)})" if number < 0 else column.show(number)

        filled = axis.filled(cell)
        working = axis.scaling.working(operand(filled[0]), operand, self.scale == "minmax")
        gap = "blank counts as the median: " if np.isnan(cell[0]) else ""
        weighted = f", then times its weight of {figure(column.weight)}" * (column.weight != 1)
        return f"{gap}{working} {figure(axis.scaling.scaled(filled)[0], 6)}{weighted}"

    def contrast(self, rows: Dataset) -> Space | None:
        if len(rows.schema.order) == 1 or not self._numbers(rows):
            return None
        return ScaledSpace.fit(rows, "minmax" if self.scale == "none" else "none", self.metric)

    def check(self) -> None:
        require(self.scale in SCALINGS and self.metric in METRICS, "its space is of no known kind")
        require_array(self.weights, "weights", (len(self.axes),), low=0)

    def check_against(self, rows: Dataset, classes: int) -> None:
        levels = rows.schema.levels
        wanted = np.where(levels > 0, levels + 1 if self.metric == "cosine" else 1, -1).tolist()
        found = [max(axis.width, 0) if isinstance(axis, CategoryAxis) else -1 for axis in self.axes]
        kinds = list(map(_kind_of_axis, rows.schema.features))
        fit = found == wanted and kinds == list(map(type, self.axes)) and sum(self.widths)
        require(fit, "its axes do not match its columns")
        if max(self.widths) > 2:  # one-hot or text, so the points are far larger than the file
            require(sum(self.widths) * len(rows) <= MAX_ONE_HOT_CELLS, "its points are too many")


def _kind_of_axis(feature: Feature) -> type[Axis]:
    if feature.learned_only:
        return NoAxis
    return TextAxis if feature.is_text else CategoryAxis if feature.levels else NumberAxis


def _axes(rows: Dataset, scale: str, metric: str) -> Iterator[Axis]:
    features, owners = rows.schema.features, rows.schema.owners
    in_block = np.array([one.in_block and not one.learned_only for one in features])
    blocks = {
        owner: fit_block(rows.values[:, in_block & (owners == owner)], scale, metric)
        for owner in np.unique(owners[in_block])
    }
    for place, (feature, values) in enumerate(zip(features, rows.values.T, strict=True)):
        if (kind := _kind_of_axis(feature)) is NoAxis:
            yield NoAxis()
        elif kind is TextAxis:
            yield TextAxis.fit(rows.text(place), sum(one.is_text for one in features))
        elif kind is CategoryAxis:
            yield CategoryAxis(feature.levels + 1 if metric == "cosine" else 1)
        elif feature.in_block:
            median = _number_axis(values, "none").median
            yield NumberAxis(blocks[owners[place]], median, marks_gaps=False)
        else:
            yield _number_axis(values, scale)


def _number_axis(values: Floats, scale: str) -> NumberAxis:
    filled = values[~np.isnan(values)]
    ordered = np.sort(filled) if len(filled) else np.zeros(1)
    median = ordered[len(ordered) // 2] / 2 + ordered[(len(ordered) - 1) // 2] / 2
    return NumberAxis(SCALINGS[scale].fit(ordered), float(median), len(filled) < len(values))
