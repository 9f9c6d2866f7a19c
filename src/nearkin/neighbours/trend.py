"""What time adds to a number after the last known date, where no voter can show it."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require_within
from nearkin.data.dataset import Dataset
from nearkin.data.tallies import Predictions
from nearkin.neighbours.interval import DEVIATIONS


@dataclass(frozen=True)
class Trend(Part, tag="trend"):
    """Time is counted in spans of the known dates. A level is a logarithm if it `multiplies`."""

    column: str
    latest: float
    span: float
    multiplies: bool
    offset: float  # of the level at the latest date from the voters', who lag behind it
    slope: float  # 0 unless the later known rows bore it out
    wander: float  # the deviation that the level gains in one span, as a random walk
    slope_doubt: float  # the deviation of the true slope from `slope`

    def carry(self, rows: Dataset, outcome: Predictions, lowest: float) -> Floats:
        """Move the numbers and their intervals, in place. Return what was added to the numbers."""
        dates = rows.values[:, rows.schema.order.index(self.column)]
        ahead = np.clip(np.nan_to_num((dates - self.latest) / self.span), 0, 100)
        # Past as long again as was seen, the trend only widens the interval.
        change = (ahead > 0) * self.offset + self.slope * np.minimum(ahead, 1)
        doubt = np.hypot(self.wander * np.sqrt(ahead), self.slope_doubt * ahead)
        before = np.array([outcome.low, outcome.answers, outcome.high])
        low, numbers, high = before * np.exp(change) if self.multiplies else before + change
        doubt *= DEVIATIONS * (np.abs(numbers) if self.multiplies else 1)
        low, high = (
            numbers - np.hypot(numbers - low, doubt),
            numbers + np.hypot(high - numbers, doubt),
        )
        after = np.where(ahead > 0, np.maximum([low, numbers, high], lowest), before)
        outcome.low[:], outcome.answers[:], outcome.high[:] = after
        return after[1] - before[1]

    def check(self) -> None:
        require_within([self.latest, self.wander, self.slope_doubt], "trend's settings")
        require_within(self.span, "trend's settings", low=np.finfo(float).tiny)
        limit = 50 if self.multiplies else 1e150
        require_within([self.offset, self.slope], "trend's settings", -limit, limit)
