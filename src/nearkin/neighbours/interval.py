"""The interval around a predicted number."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require_within

COVERAGE = 0.9


@dataclass(frozen=True)
class Interval(Part, tag="interval"):
    """How far below and above a predicted number the truth lies, in units of the voters' spread."""

    below: float
    above: float
    floor: float  # added to the spread, since voters can agree by chance

    @classmethod
    def calibrate(cls, residuals: Floats, spreads: Floats) -> "Interval":
        """Split conformal quantiles of held-out residuals."""
        floor = float(np.abs(residuals).mean() / 2)
        if floor == 0:
            return cls(0.0, 0.0, 0.0)
        tail = (1 - COVERAGE) / 2
        low, high = np.quantile(residuals / (spreads + floor), [tail, 1 - tail], method="weibull")
        return cls(below=max(-float(low), 0.0), above=max(float(high), 0.0), floor=floor)

    def around(self, numbers: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        unit = spreads + self.floor
        return numbers - self.below * unit, numbers + self.above * unit

    def check(self) -> None:
        require_within([self.below, self.above, self.floor], "interval's ends")
