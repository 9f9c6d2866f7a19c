"""What every space offers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns.schema import Schema
from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part
from nearkin.data.dataset import Dataset

if TYPE_CHECKING:
    from nearkin.space.donors import Donors


class Placed(NamedTuple):
    points: Floats
    # A number for each row. A voter's target is moved by the difference between the two rows'.
    baselines: Floats | None = None
    doubts: Floats | None = None  # the deviation of each baseline, where cells are unknown

    def put(self, rows: np.ndarray, part: "Placed") -> None:
        self.points[rows] = part.points
        if self.baselines is not None:
            self.baselines[rows] = part.baselines


class Rounding:
    """Bounds on the float64 error in a coordinate's difference between a row and a known row."""

    def __init__(self, absolute: Floats, relative: Floats) -> None:
        self.absolute = absolute  # rows × coordinates, or one row for all: from the cells
        self.relative = relative  # for each coordinate, a share of the difference: from the scale
        self.whole_absolute, self.whole_relative = absolute.sum(axis=1), float(relative.sum())


@dataclass(frozen=True, eq=False)
class Space(Part):
    """Turns rows into points, in which similar rows lie close together."""

    is_checkable: ClassVar[bool]  # whether a reader could work its distances out by hand
    saves_points: ClassVar[bool]  # whether a model file holds the known rows' points

    metric: str

    @property
    def description(self) -> str:
        """As in "with min-max scaling"."""
        raise NotImplementedError

    @property
    def widths(self) -> list[int]:
        """How many coordinates each feature has, and last how many the overall score has."""
        raise NotImplementedError

    @property
    def caps(self) -> Floats | None:
        """The most that each coordinate can differ by, if any has a limit."""
        return None

    def place(self, rows: Dataset) -> Placed:
        raise NotImplementedError

    def rounding(self, rows: Dataset) -> Rounding:
        raise NotImplementedError

    def importance(self, schema: Schema) -> Floats:
        """How much each compared column counts. The shares add up to 1."""
        raise NotImplementedError

    def donors(self, known: Dataset) -> "Donors | None":
        """What completes a row's unknown cells, unless the space has a fixed rule for gaps."""
        return None

    def effects(self, rows: Dataset, class_index: int) -> Floats | None:
        """Rows × columns: each one's push towards that class or a high number, if that is known."""
        return None

    def causes(self, rows: Dataset, place: int, class_index: int) -> pl.Series | None:
        """What in each of a column's cells has its effect, if more can be said than the cell.

        As in '"refund" in Text' or 'Sent = Friday, 17:00'; null where the cell says it best.
        """
        return None

    def scaled_columns(self, rows: Dataset) -> dict[str | None, Floats]:
        """Rows × coordinates, by the column that they come from; the overall score is None."""
        raise NotImplementedError

    def formulas(self, row: Dataset) -> tuple[str, dict[str, str]]:
        """The rule by which numbers are scaled, and its working for each of the row's."""
        return "", {}

    def contrast(self, rows: Dataset) -> "Space | None":
        """A space of the same rows that shows what scaling does, if it does anything."""
        return None

    def check_against(self, rows: Dataset, classes: int) -> None:
        """Raise `DamageError` unless the space suits these rows."""
        raise NotImplementedError

    def owners(self, schema: Schema) -> Integers:
        """Each coordinate's compared column; one past the last stands for the overall score."""
        return np.repeat(np.r_[schema.owners, len(schema.order)], self.widths)

    def differences(self, points: Floats, others: Floats) -> Floats:
        """How far apart pairs of points are in each coordinate."""
        apart = np.abs(points - others)
        return apart if self.caps is None else np.minimum(apart, self.caps)

    def terms(self, schema: Schema, points: Floats, others: Floats) -> Floats:
        """Pairs × columns, then the overall score: what each adds to the pair's distance.

        The terms add up to the distance, or for Euclidean to its square. For Chebyshev the largest
        is the distance.
        """
        if self.metric == "cosine":
            parts = _cosine_parts(np.broadcast_to(points, others.shape), others)
        else:
            parts = self.differences(points, others) ** (2 if self.metric == "euclidean" else 1)
        terms = np.zeros((len(schema.order) + (self.widths[-1] > 0), len(others)))
        combine = np.maximum if self.metric == "chebyshev" else np.add
        for owner, part in zip(self.owners(schema).tolist(), parts.T, strict=True):
            combine(terms[owner], part, out=terms[owner])  # five times as fast as `combine.at`
        return terms.T


def _cosine_parts(points: Floats, others: Floats) -> Floats:
    """1 − cosine is half the squared distance between the two directions."""
    both = np.stack([points, others])
    lengths = np.hypot.reduce(both, axis=2, keepdims=True, initial=0.0)
    directions = both / np.where(lengths > 0, lengths, 1)
    # An all-zero row is at 1 from every row; its own half is spread evenly.
    halves = (lengths == 0).sum(axis=0) / (2 * both.shape[2])
    return (directions[1] - directions[0]) ** 2 / 2 + halves
