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

    def shares(self, neighbours: Neighbours) -> Floats:
        """The share of the whole vote that each unit of weight at a point holds."""
        distances, counts = neighbours.distances, neighbours.counts
        kth = neighbours.kth_distance(self.k)[:, None]
        shares = self._by_distance(neighbours, kth)
        # One vote for each row closer than the k-th distance; those at it share the rest.
        shares *= (within := distances <= kth)
        surplus = (counts * within).sum(axis=1) - self.k
        if len(rows := (surplus > 0).nonzero()[0]):
            tied = distances[rows] == kth[rows]
            tied_rows = (counts[rows] * tied).sum(axis=1)
            shares[rows] *= np.where(tied, ((tied_rows - surplus[rows]) / tied_rows)[:, None], 1)
        if neighbours.left_out is not None:
            shares *= counts > 0
        shares /= (shares * neighbours.weights).sum(axis=1, keepdims=True) / (1 - self.rest_share)
        return shares

    def _by_distance(self, neighbours: Neighbours, kth: Floats) -> Floats:
        """Each point's say beside that of the nearest known row."""
        distances, nearest = neighbours.distances, neighbours.kth_distance(1)[:, None]
        if self.weighing == "equal":
            return np.ones_like(distances)
        if self.weighing == "distance":  # a row at distance 0 leaves nothing for the others
            farther = distances > nearest
            return np.divide(nearest, distances, out=np.ones_like(distances), where=farther)
        width = self.width + self.span_share * (kth - nearest)
        exponents = nearest - distances
        if neighbours.left_out is not None:  # an empty point may be nearer still
            np.minimum(exponents, 0, out=exponents)
        exponents /= width if self.width else np.where(width > 0, width, 1)
        return np.exp(exponents, out=exponents)

    def check(self) -> None:
        require(self.weighing in ("equal", "distance", "kernel"), "its vote is of no known kind")
        require_within([self.width, self.span_share, self.k - 1], "vote's settings", low=0)
        require_within(self.rest_share, "vote's settings", 0, 0.5)
