"""The textbook's spaces: each number scaled on its own, each category equal or not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearkin.errors import InputError
from nearkin.rows import Floats, KnownRows
from nearkin.space.linear import Linear, fit_minmax, fit_standard, fit_unscaled
from nearkin.space.rank import Rank, fit_rank
from nearkin.space.space import EPSILON, Rounding, Space

SCALINGS: dict[str, Callable[[Floats], Linear | Rank]] = {
    "minmax": fit_minmax,
    "standard": fit_standard,
    "rank": fit_rank,
    "none": fit_unscaled,
}
MAX_ONE_HOT_CELLS = 500_000_000


@dataclass(frozen=True)
class NumberAxis:
    """A number's coordinate, and a second that marks a gap if the known rows have any."""

    scaling: Linear | Rank
    median: float
    marks_gaps: bool

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps

    def filled(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), self.median, numbers)


@dataclass(frozen=True)
class CategoryAxis:
    """A category's code, whose differences are capped at 1. Cosine needs it one-hot instead."""

    width: int


@dataclass(frozen=True)
class ScaledSpace(Space):
    axes: tuple[NumberAxis | CategoryAxis, ...]
    weights: Floats

    def points(self, values: Floats) -> Floats:
        cosine = self.metric == "cosine"
        points = np.zeros((len(values), len(self.owners)), order="F")
        for axis, column, first in zip(self.axes, values.T, self._starts(), strict=True):
            if isinstance(axis, NumberAxis):
                points[:, first] = self._coordinate(axis, axis.filled(column))
                if axis.marks_gaps:
                    points[:, first + 1] = np.isnan(column)
            elif cosine:  # the first place is for values never seen
                points[np.arange(len(values)), first + 1 + column.astype(int)] = 1
            else:
                points[:, first] = column
        points *= self.weights[self.owners]
        return points

    def _coordinate(self, axis: NumberAxis, numbers: Floats) -> Floats:
        if self.metric != "cosine":
            return axis.scaling.placed(numbers)
        # Zero has no direction, so rounding must not lend it one.
        scaled = axis.scaling.scaled(numbers)
        noise = axis.scaling.error(numbers) + axis.scaling.span_error
        return np.where(np.abs(scaled) > noise, scaled, 0)

    def rounding(self, values: Floats) -> Rounding:
        absolute = np.zeros((len(values), len(self.owners)), order="F")
        relative = np.full(len(self.owners), 4 * EPSILON)
        for index, (axis, first) in enumerate(zip(self.axes, self._starts(), strict=True)):
            if isinstance(axis, NumberAxis):
                absolute[:, first] = axis.scaling.error(axis.filled(values[:, index]))
                relative[first] += axis.scaling.span_error
            elif self.metric != "cosine":  # a weighted code is rounded like any other number
                absolute[:, first] = EPSILON * np.abs(values[:, index])
        absolute *= self.weights[self.owners]
        return Rounding(absolute, relative)

    def _starts(self) -> list[int]:
        return np.searchsorted(self.owners, np.arange(len(self.axes))).tolist()


def fit_scaled_space(rows: KnownRows, scale: str, metric: str) -> ScaledSpace:
    cosine = metric == "cosine"
    axes = tuple(
        CategoryAxis(int(levels) + 1 if cosine else 1) if levels else _number_axis(column, scale)
        for column, levels in zip(rows.values.T, rows.levels, strict=True)
    )
    owners = np.repeat(np.arange(len(axes)), [axis.width for axis in axes])
    if cosine and rows.levels.any() and len(owners) * len(rows) > MAX_ONE_HOT_CELLS:
        raise InputError(
            f"Cosine gives each category value a coordinate, and {len(owners):,} coordinates for "
            f"{len(rows):,} rows are past the limit of {MAX_ONE_HOT_CELLS:,} in all. "
            "Pass another --metric, or --ignore the category with the most values."
        )
    caps = np.where(rows.levels > 0, rows.weights, np.inf)[owners]
    return ScaledSpace(
        scale=scale,
        metric=metric,
        owners=owners,
        caps=caps if rows.levels.any() and not cosine else None,
        importance=rows.weights / rows.weights.sum(),
        axes=axes,
        weights=rows.weights,
    )


def _number_axis(column: Floats, scale: str) -> NumberAxis:
    filled = column[~np.isnan(column)]
    ordered = np.sort(filled) if len(filled) else np.zeros(1)
    median = ordered[len(ordered) // 2] / 2 + ordered[(len(ordered) - 1) // 2] / 2
    return NumberAxis(SCALINGS[scale](ordered), float(median), len(filled) < len(column))
