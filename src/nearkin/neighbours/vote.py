"""The one vote, which predicting, tuning and explaining all call."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require, require_within
from nearkin.neighbours.ties import Neighbours


@dataclass(frozen=True)
class Vote(Part, tag="vote"):
    k: int
    weighing: str  # equal, distance or kernel
    # The kernel's width is `width` plus this share of the span from the nearest to the k-th.
    width: float = 0.0
    span_share: float = 1 / 3  # the k-th then counts a twentieth as much as the nearest
    # The share that the rows beyond the voters keep, each class alike, so that none is impossible.
    rest_share: float = 0.0

    def weigh(self, neighbours: Neighbours, says: Floats) -> None:
        """Write the say of each unit of weight at a point, beside that of the nearest known row."""
        kth, last = neighbours.kth[:, None], np.s_[:, neighbours.kth_start.min() :]
        self._by_distance(neighbours, says)
        # One vote for each row closer than the k-th distance; those at it share the rest.
        distances = neighbours.distances[last]
        is_tied = (distances == kth) & (neighbours.counts[last] > 0)
        says[last] *= np.where(is_tied, neighbours.kth_part[:, None], distances < kth)
        if neighbours.left_out is not None:
            says *= neighbours.counts > 0

    def _by_distance(self, neighbours: Neighbours, says: Floats) -> None:
        distances, nearest = neighbours.distances, neighbours.nearest[:, None]
        if self.weighing != "kernel":
            says.fill(1)
            if self.weighing == "distance":  # a row at distance 0 leaves nothing for the others
                np.divide(nearest, distances, out=says, where=distances > nearest)
            return
        width = self.width + self.span_share * (neighbours.kth[:, None] - nearest)
        np.subtract(nearest, distances, out=says)
        if neighbours.left_out is not None:  # an empty point may be nearer still
            np.minimum(says, 0, out=says)
        says /= width if self.width else np.where(width > 0, width, 1)
        np.exp(says, out=says)

    def check(self) -> None:
        require(self.weighing in ("equal", "distance", "kernel"), "its vote is of no known kind")
        require_within([self.width, self.span_share, self.k - 1], "vote's settings", low=0)
        require_within(self.rest_share, "vote's settings", 0, 0.5)
