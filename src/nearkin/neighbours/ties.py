"""The nearest points of some rows, with distances that differ only by rounding made equal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.core.numeric import EPSILON, Floats, Integers
from nearkin.space.base import Rounding, Space


@dataclass(frozen=True)
class Neighbours:
    """Nearest first, reaching past all ties for the k-th place."""

    rows: Integers  # which of the rows asked about these are
    # This and the next three are rows × neighbours. Past the last eligible point it is −1.
    points: Integers
    distances: Floats
    counts: Integers  # how many known rows may vote at the point
    weights: np.ndarray  # how many rows those stand for
    slack: Floats  # each row's bound on the rounding in its distances
    baselines: Floats | None  # the rows' own
    doubts: Floats | None  # of those baselines
    left_out: Integers | None  # the known row that each row is, if these are known rows
    k: int
    kth: Floats  # `kth_distance(k)`

    def take(self, rows: slice | np.ndarray) -> "Neighbours":
        taken: Any = (a[rows] if isinstance(a, np.ndarray) else a for a in vars(self).values())
        return Neighbours(*taken)

    def narrowed(self, k: int) -> "Neighbours":
        """Without the points that lie past every row's k-th."""
        kth = self.kth_distance(k)
        near = np.s_[:, : np.count_nonzero((self.distances <= kth[:, None]).any(axis=0))]
        wide = ("points", "distances", "counts", "weights")
        return replace(self, k=k, kth=kth, **{name: getattr(self, name)[near] for name in wide})

    def kth_distance(self, k: int) -> Floats:
        """The distance of each row's k-th nearest known row, or of its last if it has fewer."""
        if k == 1 and self.left_out is None:
            return self.distances[:, 0]
        return self.kth if k == self.k else self.count_to(k)

    def count_to(self, k: int) -> Floats:
        counts, width = self.counts, min(k, self.counts.shape[1])
        if not np.count_nonzero(counts[:, :width] != 1):
            return self.distances[:, width - 1]
        if self.left_out is None:  # only the last points can be empty, so k of them are enough
            counts = counts[:, :width]
        places = (counts[:, :-1].cumsum(axis=1) < k).sum(axis=1)
        return self.distances[np.arange(len(places)), places]


def level_ties(
    found: Neighbours, queries: Floats, known: Floats, space: Space, rounding: Rounding
) -> None:
    """Make distances equal, in place, where they differ only by rounding. Fill in the slack."""
    distances, points, slack = found.distances, found.points, found.slack
    summing = EPSILON * (queries.shape[1] + 4)
    if space.metric == "cosine":
        lengths = np.hypot.reduce(queries, axis=1, initial=0.0)
        turn = rounding.whole_absolute / np.where(lengths > 0, lengths, np.inf)
        slack[:] = 2 * (turn + rounding.relative.max()) + summing
    else:
        slack[:] = rounding.whole_absolute + (rounding.whole_relative + summing) * distances[:, -1]
    gaps = distances.copy()
    gaps[:, 1:] -= distances[:, :-1]
    is_slight = gaps <= 2 * slack[:, None]
    is_slight &= gaps > 0
    if not np.count_nonzero(is_slight):
        return
    row, place = np.nonzero(is_slight)
    absolute = np.broadcast_to(rounding.absolute, queries.shape)

    def error(place: Integers) -> Floats:
        if space.metric == "cosine":
            return slack[row]
        # Equal cells differ by exactly nothing, however large they are.
        apart = space.differences(queries[row], known[points[row, place]])
        cells = np.where(apart > 0, absolute[row], 0) + rounding.relative * apart
        return cells.sum(axis=1) + summing * distances[row, place]

    allowed = np.zeros_like(distances)
    allowed[row, place] = error(place) + error(np.maximum(place - 1, 0))
    run_start = np.maximum.accumulate(np.where(gaps > allowed, distances, 0), axis=1)
    # Small steps must not chain into a large one.
    near_start = distances - run_start <= 2 * allowed.max(axis=1, keepdims=True)
    np.copyto(distances, run_start, where=near_start)
