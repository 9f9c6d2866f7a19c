"""The ways to scale one number: min-max, standard, rank and none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import EPSILON, Floats
from nearkin.core.parts import Part, require, require_array, require_ascending, require_within
from nearkin.core.text import figure

Show = Callable[[float], str]
NORMS = {"manhattan": 1, "chebyshev": np.inf}  # the other metrics go by the Euclidean norm


@dataclass(frozen=True)
class Linear(Part, tag="linear"):
    """(x − origin) ÷ span."""

    origin: float
    span: float
    # The value nearest to zero in the known range. Measuring from it loses no digits, whether the
    # column lies far from zero or an outlier has dragged the origin away.
    anchor: float
    span_error: float

    def scaled(self, numbers: Floats) -> Floats:
        return (numbers - self.origin) / self.span

    def placed(self, numbers: Floats) -> Floats:
        """As `scaled` but for a shift, so it gives the same differences."""
        return (numbers - self.anchor) / self.span

    def error(self, numbers: Floats) -> Floats:
        return 2 * EPSILON / self.span * np.maximum(np.abs(numbers), abs(self.anchor))

    def working(self, value: str, show: Show, by_range: bool) -> str:
        if by_range:
            low, high = show(self.origin), show(self.origin + self.span)
            return f"({value} - {low}) / ({high} - {low}) ="
        return f"({value} - {show(float(f'{self.origin:.7g}'))}) / {figure(self.span, 7)} ="

    def check(self) -> None:
        require_within([self.origin, self.anchor, self.span_error], "scalings")
        require(self.span > 0, "its scalings are out of range")


@dataclass(frozen=True, eq=False)
class Rank(Part, tag="rank"):
    """The share of known values below x, counting equal ones as half; interpolated between."""

    knots: Floats
    shares: Floats
    span_error: float = 0.0

    def scaled(self, numbers: Floats) -> Floats:
        order = np.argsort(numbers)  # interpolation is several times faster in ascending order
        shares = np.empty(len(numbers))
        shares[order] = np.interp(numbers[order], self.knots, self.shares)
        return shares

    placed = scaled

    def error(self, numbers: Floats) -> Floats:
        step = 2 * EPSILON * np.abs(numbers)
        return self.scaled(numbers + step) - self.scaled(numbers - step) + 2 * EPSILON

    def working(self, value: str, show: Show, by_range: bool) -> str:
        return f"{value} becomes"

    def check(self) -> None:
        require_ascending(self.knots, "knots")
        require_array(self.shares, "ranks", self.knots.shape, 0, 1)
        require_within(self.span_error, "scalings")


def _linear(origin: float, span: float, ordered: Floats, magnitude: float) -> Linear:
    if ordered[0] == ordered[-1]:  # no spread to divide by, so the numbers cannot count
        return Linear(float(ordered[0]), np.inf, float(ordered[0]), 0.0)
    anchor = float(np.clip(0, ordered[0], ordered[-1]))
    return Linear(float(origin), float(span), anchor, float(EPSILON * magnitude / span))


def _fit_minmax(ordered: Floats) -> Linear:
    low, high = ordered[0], ordered[-1]
    return _linear(low, high - low, ordered, abs(low) + abs(high))


def _fit_standard(ordered: Floats) -> Linear:
    # A power of two keeps the squares in range and changes no digits.
    unit = 2.0 ** (np.frexp(max(-ordered[0], ordered[-1]))[1] - 1)
    mean, deviation = (ordered / unit).mean() * unit, (ordered / unit).std() * unit
    return _linear(mean, deviation, ordered, abs(mean) + 4 * deviation)


def _fit_rank(ordered: Floats) -> Rank:
    knots, below, equal = np.unique(ordered, return_index=True, return_counts=True)
    return Rank(knots, (below + equal / 2) / len(ordered))


def fit_block(block: Floats, scale: str, metric: str) -> Linear:
    """One span for all coordinates of a vector, by which two rows typically differ by 1.

    Nothing is shifted, so directions stay as they were.
    """
    whole = block[~np.isnan(block).any(axis=1)]
    unit = np.abs(whole).max(initial=0)  # keeps the squares in range
    if scale == "none" or not unit:
        return Linear(0.0, 1.0, 0.0, 0.0)
    # Sorted, so that the sums do not depend on the order of the rows.
    deviations = np.array([np.sort(column / unit).std() for column in whole.T])
    span = np.linalg.norm(np.sqrt(2) * deviations, NORMS.get(metric, 2)) or 1.0
    return Linear(0.0, float(span * unit), 0.0, 4 * EPSILON)


class Scaling(NamedTuple):
    fit: Callable[[Floats], Linear | Rank]  # given a column's known numbers in ascending order
    description: str
    rule: str


SCALINGS = {
    "minmax": Scaling(
        _fit_minmax, "min-max scaling", "as (value - min) / (max - min), by the known rows' range"
    ),
    "standard": Scaling(
        _fit_standard, "standard scaling", "as (value - mean) / deviation, by the known rows"
    ),
    "rank": Scaling(
        _fit_rank, "rank scaling", "to the share of known values below it, equal ones as half"
    ),
    "none": Scaling(lambda ordered: Linear(0.0, 1.0, 0.0, 0.0), "no scaling", ""),
}
