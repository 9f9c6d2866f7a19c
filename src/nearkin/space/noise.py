"""Which rows are harder to predict than their voters show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require_within
from nearkin.data.dataset import Dataset
from nearkin.space.grids import Grid, Grids
from nearkin.space.score import Score

WIDEST = 5.0  # logarithm of the factor, either way
CAUTION = 1.3  # the score blurs a noisy group's edges, so high scores count for more


@dataclass(frozen=True, eq=False)
class Noise(Part, tag="noise"):
    grids: tuple[Grid, ...]
    score: Score  # of the size of the errors
    growth: float  # of the factor's logarithm, for each unit of the score

    def factors(self, rows: Dataset) -> Floats:
        """By which each row's interval is widened, or narrowed."""
        return self.of_scores(self.score.totals(self.score.inputs(rows, self._input_grids))[0])

    @cached_property
    def _input_grids(self) -> Grids:
        return self.score.grids(self.grids)

    def of_scores(self, scores: Floats) -> Floats:
        scores = np.maximum(scores, CAUTION * scores)
        return np.exp((self.growth * scores).clip(-WIDEST, WIDEST))

    def check(self) -> None:
        require_within(self.growth, "noise's settings")
        self.score.check_against([grid.size for grid in self.grids], outputs=1)
