"""The sides of a plot: where a column's values lie along one, and which value lies at a place."""

import math
from dataclasses import dataclass

import numpy as np

from nearkin.columns.encoder import Column
from nearkin.core.numeric import Floats
from nearkin.report.layout import told_apart

MOST_CATEGORIES = 12  # more names do not fit along a side
MOST_WHOLE_NUMBERS = 18  # more fit, as they are shorter than names
CROWD = 60  # rows, from which those with equal whole numbers would hide each other
MARGIN = 0.07  # of the span on each side, so that a star at the edge is drawn whole
OUTLIER_SHARE = 0.005  # of the known rows at each end, which would squash the rest into a corner
LABEL_WIDTH = 22  # longer ones would take the room of the plot itself

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class SlotAxis:
    """A slot for each of a few values: a category's, or a short run of whole numbers."""

    column: Column
    slots: Floats
    jitter = 0.33  # of a slot each way, which leaves a clear gap between slots

    @property
    def limits(self) -> tuple[float, float]:
        return -0.5, len(self.slots) - 0.5

    def places(self, values: Floats) -> Floats:
        """NaN for a value that has no slot."""
        same = np.isclose(values[:, None], self.slots, rtol=0, atol=0, equal_nan=True)
        return np.where(same.any(axis=1), same.argmax(axis=1), np.nan)

    def values(self, places: Floats) -> Floats:
        return self.slots.take(np.round(places).astype(np.intp), mode="clip")

    def dividers(self) -> list[float]:
        return [slot + 0.5 for slot in range(len(self.slots) - 1) if self.column.is_category]

    def ticks(self) -> Ticks:
        labels = [self.column.show(value) for value in self.slots.tolist()]
        return list(enumerate(told_apart(labels, LABEL_WIDTH)))


@dataclass(frozen=True)
class RangeAxis:
    """Numbers or dates in their own units, after a band for blanks if there are any."""

    column: Column
    low: float
    high: float
    band: float  # its width
    jitter = 0.0

    @property
    def limits(self) -> tuple[float, float]:
        return self.low - self.band, self.high

    def places(self, values: Floats) -> Floats:
        """NaN for a value past the ends."""
        inside = np.where((values >= self.low) & (values <= self.high), values, np.nan)
        return np.where(np.isnan(values), self.low - self.band / 2, inside)

    def values(self, places: Floats) -> Floats:
        return np.where(places < self.low, np.nan, places)

    def dividers(self) -> list[float]:
        return [self.low] if self.band else []

    def ticks(self) -> Ticks:
        marks = self.column.encoder.ticks(self.low, self.high)
        marks = marks[(marks >= self.low + self.band / 2) & (marks <= self.high)]
        blank = [(self.low - self.band / 2, "blank")] if self.band else []
        return blank + [(mark, self.column.show(mark + 0.0)) for mark in marks.tolist()]


Axis = SlotAxis | RangeAxis


def fit_axis(column: Column, known: Floats, needed: Floats) -> Axis:
    """An axis for most of the known values and all the needed ones, the most needed first."""
    if column.is_category:
        codes, sizes = np.unique(known, return_counts=True)
        wanted = dict.fromkeys([*needed.tolist(), *codes[np.argsort(-sizes, kind="stable")]])
        return SlotAxis(column, np.sort(list(wanted)[:MOST_CATEGORIES]))
    both = np.r_[known, needed]
    filled, has_gaps = both[~np.isnan(both)], bool(np.isnan(both).any())
    if not len(filled):
        return SlotAxis(column, np.array([np.nan]))
    low, high = filled.min(), filled.max()
    if len(known) > CROWD and high - low < MOST_WHOLE_NUMBERS and (filled == filled.round()).all():
        return SlotAxis(column, np.r_[[np.nan] * has_gaps, np.arange(low, high + 1)])
    ends = np.quantile(filled, [OUTLIER_SHARE, 1 - OUTLIER_SHARE], method="inverted_cdf")
    if 0 < ends[1] - ends[0] < (high - low) / 2:
        low, high = np.nanmin(np.r_[ends, needed]), np.nanmax(np.r_[ends, needed])
    margin = MARGIN * (high - low) or max(1.0, math.fabs(high) * MARGIN)
    return RangeAxis(column, low - margin, high + margin, 1.5 * margin * has_gaps)
