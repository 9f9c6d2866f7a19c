"""The scalings that shift and divide: minmax, standard and none."""

from dataclasses import dataclass

import numpy as np

from nearkin.rows import Floats
from nearkin.space.space import EPSILON


@dataclass(frozen=True)
class Linear:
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


def _linear(origin: float, span: float, ordered: Floats, magnitude: float) -> Linear:
    if ordered[0] == ordered[-1]:  # no spread to divide by, so the numbers cannot count
        return Linear(float(ordered[0]), np.inf, float(ordered[0]), 0.0)
    anchor = float(np.clip(0, ordered[0], ordered[-1]))
    return Linear(float(origin), float(span), anchor, float(EPSILON * magnitude / span))


def fit_minmax(ordered: Floats) -> Linear:
    low, high = ordered[0], ordered[-1]
    return _linear(low, high - low, ordered, abs(low) + abs(high))


def fit_standard(ordered: Floats) -> Linear:
    # A power of two keeps the squares in range and changes no digits.
    unit = 2.0 ** (np.frexp(max(-ordered[0], ordered[-1]))[1] - 1)
    mean, deviation = (ordered / unit).mean() * unit, (ordered / unit).std() * unit
    return _linear(mean, deviation, ordered, abs(mean) + 4 * deviation)


def fit_unscaled(ordered: Floats) -> Linear:
    return Linear(origin=0.0, span=1.0, anchor=0.0, span_error=0.0)
