"""The nearest points of some rows, with distances that differ only by rounding made equal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.core.numeric import EPSILON, Floats, Integers
from nearkin.space.base import Rounding, Space

LAST_PLACES = 4  # before the k-th, which a tie for it seldom runs past


@dataclass(frozen=True)
class Neighbours:
    """Nearest first, reaching past all ties for the k-th place."""

    rows: Integers  # which of the rows asked about these are
    # This and the next three are rows × neighbours. Past the last eligible point it is −1.
    points: Integers
    distances: Floats
    counts: np.ndarray  # how many known rows may vote at the point
    weights: np.ndarray  # how many rows those stand for
    slack: Floats  # each row's bound on the rounding in its distances
    baselines: Floats | None  # the rows' own
    doubts: Floats | None  # of those baselines
    left_out: Integers | None  # the known row that each row is, if these are known rows
    kth: Floats  # the distance of each row's k-th nearest known row, or its last if it has fewer
    kth_part: Floats  # of a vote, for each row at that distance: they share the places left over
    kth_start: Integers  # a place before which every row has a whole vote

    def take(self, rows: slice | np.ndarray) -> "Neighbours":
        taken: Any = [None if array is None else array[rows] for array in vars(self).values()]
        return Neighbours(*taken)

    def narrowed(self, k: int) -> "Neighbours":
        """For a lower k, without the points that lie past every row's k-th."""
        cut = self.with_k(k)
        near = np.s_[:, : np.count_nonzero((self.distances <= cut.kth[:, None]).any(axis=0))]
        wide = ("points", "distances", "counts", "weights")
        return replace(cut, **{name: getattr(self, name)[near] for name in wide})

    def with_k(self, k: int) -> "Neighbours":
        """The same points, for a lower k."""
        kth, part, start = self.cut_at(k)
        parts, starts = np.full(len(kth), part), np.full(len(kth), start)
        return replace(self, kth=kth, kth_part=parts, kth_start=starts)

    @property
    def nearest(self) -> Floats:
        """The distance of each row's nearest known row."""
        if self.left_out is None:
            return self.distances[:, 0]
        return self.distances[np.arange(len(self.rows)), (self.counts > 0).argmax(axis=1)]

    def cut_at(self, k: int) -> tuple[Floats, Floats | float, int]:
        """`kth`, `kth_part` and one `kth_start` for all rows."""
        width = min(k, self.counts.shape[1])
        kth, following = self.distances[:, width - 1], self.distances[:, width : width + 1]
        are_single = not np.count_nonzero(self.counts[:, :width] != 1)
        if are_single and not np.count_nonzero(following == kth[:, None]):
            return kth, 1.0, width
        held = np.add.reduce(self.counts[:, :width], axis=1, dtype=np.int32)
        # With hundreds of voters, the last few places nearly always settle it.
        for start in max(width - LAST_PLACES - max(int(held.max()) - k, 0), 0), 0:
            distances, counts = self.distances[:, start:], self.counts[:, start:]
            reached = counts.cumsum(axis=1)
            reached += (held - reached[:, width - start - 1])[:, None]
            places = (reached >= np.minimum(reached[:, -1:], k)).argmax(axis=1)
            kth = distances[np.arange(len(places)), places]
            if not start or not np.count_nonzero(distances[:, 0] == kth):
                break
        tied = (counts * (distances == kth[:, None])).sum(axis=1)
        surplus = (reached * (distances <= kth[:, None])).max(axis=1, initial=k) - k
        return kth, (tied - surplus) / np.maximum(tied, 1), start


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
    gaps, flat = np.empty(distances.shape), distances.ravel()
    np.subtract(flat[1:], flat[:-1], out=gaps.ravel()[1:])  # three times as fast as row by row
    gaps[:, 0] = distances[:, 0]
    is_slight = gaps <= 2 * slack.max()
    if np.count_nonzero(is_slight):
        is_slight &= (gaps > 0) & (gaps <= 2 * slack[:, None])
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
