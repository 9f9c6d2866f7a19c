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
        # One vote for each row closer than the k-th distance; those at it share the rest.
        kth = neighbours.kth_distance(self.k)[:, None]
        closer, tied = distances < kth, distances == kth
        tied_rows = np.einsum("ij,ij->i", counts, tied)
        remaining = np.minimum(self.k - np.einsum("ij,ij->i", counts, closer), tied_rows)
        shares = np.where(tied, (remaining / np.maximum(tied_rows, 1))[:, None], closer)
        if neighbours.left_out is not None:
            shares *= counts > 0
        if self.weighing != "equal":
            nearest = neighbours.kth_distance(1)[:, None]
            if self.weighing == "distance":
                # Relative to the nearest: at distance 0, that leaves nothing for the others.
                farther = distances > nearest
                shares *= np.divide(nearest, distances, out=np.ones_like(shares), where=farther)
            else:
                width = self.width + self.span_share * (kth - nearest)
                exponents = np.minimum(nearest - distances, 0)
                exponents /= np.where(width > 0, width, 1)
                shares *= np.exp(exponents, out=exponents)
        shares /= np.einsum("ij,ij->i", shares, neighbours.weights)[:, None] / (1 - self.rest_share)
        return shares

    def check(self) -> None:
        require(self.weighing in ("equal", "distance", "kernel"), "its vote is of no known kind")
        require_within([self.width, self.span_share, self.k - 1], "vote's settings", low=0)
        require_within(self.rest_share, "vote's settings", 0, 0.5)
