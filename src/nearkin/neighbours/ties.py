"""The nearest points of some rows, with distances that differ only by rounding made equal."""

from dataclasses import dataclass, replace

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
    left_out: Integers | None  # for each row, the known row that it is, or −1

    def take(self, rows: slice | np.ndarray) -> "Neighbours":
        return Neighbours(*(a if a is None else a[rows] for a in vars(self).values()))  # type: ignore[arg-type]

    def narrowed(self, k: int) -> "Neighbours":
        """Without the points that lie past every row's k-th."""
        within = (self.distances <= self.kth_distance(k)[:, None]).any(axis=0)
        near = np.s_[:, : np.count_nonzero(within)]
        wide = ("points", "distances", "counts", "weights")
        return replace(self, **{name: getattr(self, name)[near] for name in wide})

    def kth_distance(self, k: int) -> Floats:
        """The distance of each row's k-th nearest known row, or of its last if it has fewer."""
        counts = self.counts
        # Usually the first k points hold a row each. Only the other rows need counting through.
        place = np.full(len(counts), min(k, counts.shape[1]) - 1)
        uneven = np.flatnonzero((counts[:, :k] != 1).any(axis=1))
        place[uneven] = (np.cumsum(counts[uneven, :-1], axis=1) < k).sum(axis=1)
        return self.distances[np.arange(len(place)), place]


def level_ties(
    found: Neighbours, queries: Floats, known: Floats, space: Space, rounding: Rounding
) -> None:
    """Make distances equal, in place, where they differ only by rounding. Fill in the slack."""
    distances, points, slack = found.distances, found.points, found.slack
    summing = EPSILON * (queries.shape[1] + 4)
    if space.metric == "cosine":
        lengths = np.hypot.reduce(queries, axis=1, initial=0.0)
        turn = rounding.absolute.sum(axis=1) / np.where(lengths > 0, lengths, np.inf)
        slack[:] = 2 * (turn + rounding.relative.max()) + summing
    else:
        stretch = rounding.relative.sum() + summing
        slack[:] = rounding.absolute.sum(axis=1) + stretch * distances[:, -1]
    gaps = np.diff(distances, axis=1, prepend=0.0)
    row, place = np.nonzero((gaps <= 2 * slack[:, None]) & (gaps > 0))
    if not len(row):
        return

    def error(place: Integers) -> Floats:
        if space.metric == "cosine":
            return slack[row]
        # Equal cells differ by exactly nothing, however large they are.
        apart = space.differences(queries[row], known[points[row, place]])
        cells = np.where(apart > 0, rounding.absolute[row], 0) + rounding.relative * apart
        return cells.sum(axis=1) + summing * distances[row, place]

    allowed = np.zeros_like(distances)
    allowed[row, place] = error(place) + error(np.maximum(place - 1, 0))
    run_start = np.maximum.accumulate(np.where(gaps > allowed, distances, 0), axis=1)
    # Small steps must not chain into a large one.
    near_start = distances - run_start <= 2 * allowed.max(axis=1, keepdims=True)
    np.copyto(distances, run_start, where=near_start)
