"""The interval around a predicted number."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require_within
from nearkin.data.dataset import Dataset

if TYPE_CHECKING:
    from nearkin.space.noise import Noise

COVERAGE = 0.9  # the manual promises it
DEVIATIONS = 1.8  # to either end; a little over the normal 1.64, since a deviation is estimated


@dataclass(frozen=True)
class Interval(Part, tag="interval"):
    """How far below and above a predicted number the truth lies, in units of the voters' spread."""

    below: float
    above: float
    floor: float  # added to the spread, since voters can agree by chance
    noise: "Noise | None" = None

    @classmethod
    def calibrate(
        cls, residuals: Floats, spreads: Floats, factors: Floats | float = 1
    ) -> "Interval":
        """Split conformal quantiles of held-out residuals."""
        floor = cls.floor_of(residuals)
        if floor == 0:
            return cls(0.0, 0.0, 0.0)
        tail = (1 - COVERAGE) / 2
        low, high = np.quantile(
            residuals / (spreads + floor) / factors, [tail, 1 - tail], method="weibull"
        )
        return cls(below=max(-float(low), 0.0), above=max(float(high), 0.0), floor=floor)

    @staticmethod
    def floor_of(residuals: Floats) -> float:
        return float(np.abs(residuals).mean() / 2)

    def widen(self, spreads: Floats, rows: Dataset, doubts: Floats | None) -> None:
        """In place, for the rows' own noise and for the doubt that their unknown cells leave."""
        if self.noise:
            spreads[:] = (spreads + self.floor) * self.noise.factors(rows) - self.floor
        if doubts is not None and (ends := self.below + self.above):
            spreads[:] = np.hypot(spreads + self.floor, 2 * DEVIATIONS / ends * doubts) - self.floor

    def around(self, numbers: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        unit = spreads + self.floor
        return numbers - self.below * unit, numbers + self.above * unit

    def check(self) -> None:
        require_within([self.below, self.above, self.floor], "interval's ends")
