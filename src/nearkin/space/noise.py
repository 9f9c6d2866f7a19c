"""Which rows are harder to predict than their voters show."""

from dataclasses import dataclass

import numpy as np

from nearkin.columns.schema import Schema
from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require, require_array, require_ascending
from nearkin.data.dataset import Dataset
from nearkin.space.grids import Grid, Grids
from nearkin.space.members.word_weights import check_words
from nearkin.space.score import Score

WIDEST = 100.0  # the factor, either way; it keeps a few exact answers from closing an interval


@dataclass(frozen=True, eq=False)
class Noise(Part, tag="noise"):
    grids: tuple[Grid, ...]
    score: Score  # of the size of the errors
    knots: Floats  # scores
    factor_at_knot: Floats

    def factors(self, rows: Dataset) -> Floats:
        """By which each row's interval is widened, or narrowed."""
        return self.of_scores(self.score.totals(self.score.inputs(rows, self._input_grids))[0])

    def of_scores(self, scores: Floats) -> Floats:
        return np.interp(scores, self.knots, self.factor_at_knot)

    @cached_property
    def _input_grids(self) -> Grids:
        return self.score.grids(self.grids)

    def check_against(self, schema: Schema) -> None:
        levels = [grid.levels for grid in self.grids]
        require(levels == schema.levels.tolist(), "its noise does not match its columns")
        check_words(self.score, schema)

    def check(self) -> None:
        require_ascending(self.knots, "knots")
        require_array(self.factor_at_knot, "noise's factors", self.knots.shape, 1 / WIDEST, WIDEST)
        self.score.check_against([grid.size for grid in self.grids], outputs=1)
