"""The known rows nearest to a row, with every tie found and rounding counted as a tie."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.rows import Floats, Integers, hash_rows, sample_rows, take_rows
from nearkin.search import Index
from nearkin.search.threads import share, usable_threads
from nearkin.space import EPSILON, Rounding, Space

BLOCK_ENTRIES = 1 << 20  # neighbours held at once, whatever the number of rows asked about
SLICE_ENTRIES = 1 << 16


@dataclass(frozen=True)
class Neighbours:
    """The nearest points of some rows, nearest first, reaching past all ties for the k-th place.

    Each array but `rows` and `slack` is rows × neighbours.
    """

    rows: Integers  # which of the rows asked about these are
    points: Integers
    distances: Floats  # those that differ only by rounding are exactly equal
    counts: Integers  # how many known rows lie at the point
    slack: Floats  # each row's bound on the rounding in its distances

    def take(self, rows: slice | np.ndarray) -> "Neighbours":
        return Neighbours(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Placement:
    """The distinct points of some rows, in the order of their first rows."""

    points: Floats
    point_of_row: Integers


class KnownPoints:
    """The known rows as points. Rows at the same place are one point with a count."""

    def __init__(
        self,
        space: Space,
        values: Floats,
        threads: int | None = None,
        placement: Placement | None = None,
    ) -> None:
        self.space, self.threads = space, usable_threads(threads)
        self.placement = placement or _collapse(space.points(values))
        self.points, self.point_of_row = self.placement.points, self.placement.point_of_row
        self.counts = np.bincount(self.point_of_row)
        self.starts = np.r_[0, np.cumsum(self.counts)]
        self.index = Index(self.points, space.metric, threads, caps=space.caps)

    @cached_property
    def members(self) -> Integers:
        """The known rows, point after point."""
        return np.argsort(self.point_of_row, kind="stable")

    def rows_at(self, points: Integers) -> Integers:
        """The known rows at these points, one point's after another's."""
        return self.members[ranges(self.starts[points], self.counts[points])]

    def usual_reach(self) -> float:
        """The distance within which 99 in 100 known points have another."""
        if len(self.points) == 1:
            return 0.0
        distances, _ = self.index.query(self.points[sample_rows(len(self.points), 1000)], 2)
        return float(np.quantile(distances[:, 1], 0.99))

    def nearest(
        self, values: Floats, k: int, block_rows: int = BLOCK_ENTRIES
    ) -> Iterator[Neighbours]:
        """Blocks that hold each row once. Rows with many ties come later, in wider blocks."""
        # Where rows repeat, most have ties, and a few spare neighbours save searching twice.
        spare = 4 if len(self.points) < 0.99 * len(self.point_of_row) else 1
        pending, asked = np.arange(len(values)), k + spare
        while len(pending):
            asked = min(asked, len(self.points))
            step = max(1, min(block_rows, BLOCK_ENTRIES // max(asked, len(self.space.owners))))
            unfinished = []
            for start in range(0, len(pending), step):
                rows = pending[start : start + step]
                found = self._search(take_rows(values, rows), rows, asked)
                done = found.distances[:, -1] > kth_distance(found, k)
                if asked == len(self.points) or done.all():
                    yield found
                    continue
                unfinished.append(rows[~done])
                if done.any():
                    yield found.take(done)
            pending, asked = np.concatenate([pending[:0], *unfinished]), 2 * asked + 8

    def _search(self, values: Floats, rows: Integers, asked: int) -> Neighbours:
        queries = self.space.points(values)
        distances, points = self.index.query(queries, asked)
        found = Neighbours(rows, points, distances, np.empty_like(points), np.empty(len(rows)))

        def complete(some: slice) -> None:
            rounding = self.space.rounding(values[some])
            found.slack[some] = self._level(distances[some], points[some], queries[some], rounding)
            found.counts[some] = self.counts.take(points[some])

        self.in_slices(complete, found)
        return found

    def in_slices(self, task: Callable[[slice], None], found: Neighbours) -> None:
        """Run a task on threads, on slices of the rows small enough to stay in the cache."""
        count, width = found.points.shape
        span = range(0, count, max(1, SLICE_ENTRIES // width))
        share(lambda start, stop: task(slice(start, stop)), span, self.threads)

    def _level(
        self, distances: Floats, points: Integers, queries: Floats, rounding: Rounding
    ) -> Floats:
        """Make distances equal, in place, where they differ only by rounding."""
        summing = EPSILON * (queries.shape[1] + 4)
        if self.space.metric == "cosine":
            lengths = np.hypot.reduce(queries, axis=1, initial=0.0)
            turn = rounding.absolute.sum(axis=1) / np.where(lengths > 0, lengths, np.inf)
            slack = 2 * (turn + rounding.relative.max()) + summing
        else:
            stretch = rounding.relative.sum() + summing
            slack = rounding.absolute.sum(axis=1) + stretch * distances[:, -1]
        gaps = np.diff(distances, axis=1, prepend=0.0)
        row, place = np.nonzero((gaps <= 2 * slack[:, None]) & (gaps > 0))
        if not len(row):
            return slack

        def error(place: Integers) -> Floats:
            if self.space.metric == "cosine":
                return slack[row]
            # Equal cells differ by exactly nothing, however large they are.
            apart = self.space.differences(queries[row], self.points[points[row, place]])
            cells = np.where(apart > 0, rounding.absolute[row], 0) + rounding.relative * apart
            return cells.sum(axis=1) + summing * distances[row, place]

        allowed = np.zeros_like(distances)
        allowed[row, place] = error(place) + error(np.maximum(place - 1, 0))
        run_start = np.maximum.accumulate(np.where(gaps > allowed, distances, 0), axis=1)
        # Small steps must not chain into a large one.
        near_start = distances - run_start <= 2 * allowed.max(axis=1, keepdims=True)
        np.copyto(distances, run_start, where=near_start)
        return slack


def kth_distance(neighbours: Neighbours, k: int) -> Floats:
    """The distance of each row's k-th nearest known row."""
    counts = neighbours.counts
    # Usually the first k points hold a row each. Only the other rows need counting through.
    place = np.full(len(counts), min(k, counts.shape[1]) - 1)
    uneven = np.flatnonzero((counts[:, :k] != 1).any(axis=1))
    place[uneven] = (np.cumsum(counts[uneven, :-1], axis=1) < k).sum(axis=1)
    return neighbours.distances[np.arange(len(place)), place]


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The runs start, start + 1, ... of the given lengths, one after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def _collapse(points: Floats) -> Placement:
    """Make equal points one. Hashing is far faster than sorting rows."""
    hashes, rows = hash_rows(points), np.arange(len(points))
    ordered = np.sort(hashes)
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
    if len(starts) == len(rows):
        return Placement(points, rows)
    by_hash, first = np.argsort(hashes), rows.copy()
    first[by_hash] = np.minimum.reduceat(by_hash, starts).repeat(np.diff(starts, append=len(rows)))
    copies = np.flatnonzero(first != rows)
    for coordinate in points.T:  # rows whose hashes merely collide stay points of their own
        different = copies[coordinate[copies] != coordinate[first[copies]]]
        first[different] = different
    return Placement(take_rows(points, first == rows), (np.cumsum(first == rows) - 1)[first])
