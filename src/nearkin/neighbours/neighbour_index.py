"""The known rows in their space, and the search for those nearest to other rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Integers, Mask, keep_freed_memory, sample_rows, slices
from nearkin.core.parts import Part, not_stored, require
from nearkin.core.threads import share, usable_threads
from nearkin.data.dataset import Dataset
from nearkin.data.restriction import Restriction
from nearkin.neighbours.placement import Placement
from nearkin.neighbours.ties import Neighbours, level_ties
from nearkin.search import Index
from nearkin.space.base import Placed, Space

if TYPE_CHECKING:
    from nearkin.space.donors import Donors

BLOCK_ENTRIES = 1 << 20  # neighbours held at once, whatever the number of rows asked about
SLICE_ENTRIES = 1 << 17  # in one NumPy call: fewer are mostly overhead, and more leave the cache
MOST_LEFT_OUT = 256  # rows of one group; searching past a larger group would be slow


@dataclass(frozen=True, eq=False)
class NeighbourIndex(Part, tag="index"):
    """It needs no target. Points and the search are built when they are first needed."""

    rows: Dataset
    space: Space
    given_placement: Placement | None = None  # the rows' points, if they are at hand already
    threads: int | None = not_stored()
    # It applies to the rows asked about that have attributes. Others may have any neighbour.
    restriction: Restriction | None = not_stored()

    @cached_property
    def placement(self) -> Placement:
        whole = self.given_placement or Placement.of(self.space.place(self.rows))
        return whole.split_by(self.restriction.of_known(self.rows)) if self.restriction else whole

    @cached_property
    def search(self) -> Index:
        placement, space, own = self.placement, self.space, None
        if self.restriction:
            own = self.restriction.of_known(self.rows)[placement.members[placement.starts]]
        return Index(
            placement.points,
            space.metric,
            self.threads,
            caps=space.caps,
            attributes=own,
            copy=False,
        )

    @cached_property
    def donors(self) -> "Donors | None":
        return self.space.donors(self.rows)

    def unknown(self, rows: Dataset) -> Mask:
        """Rows × compared columns: the cells that donors stand in for."""
        cells = self.donors.unknown(rows) if self.donors else np.zeros(rows.values.shape, bool)
        return cells[:, : len(rows.schema.order)]

    def effects(self, rows: Dataset, class_index: int) -> Floats | None:
        """As the space has them, except that an unknown cell is no reason for anything."""
        effects = self.space.effects(rows, class_index)
        return None if effects is None else np.where(self.unknown(rows), 0, effects)

    def place(self, rows: Dataset) -> Placed:
        """Where rows lie. A known row's place owes nothing to its own target."""
        placed = (self.donors or self.space).place(rows.conformed(self.rows.schema))
        if rows.known_as is not None:
            known = rows.known_as >= 0
            placed.put(known, self.placement.unseen(rows.known_as[known]))
        return placed

    def nearest(
        self, rows: Dataset, k: int, block_rows: int = BLOCK_ENTRIES
    ) -> Iterator[Neighbours]:
        """Blocks that hold each row once. Rows with many ties come later, in wider blocks."""
        rows, everyone = rows.conformed(self.rows.schema), np.arange(len(rows))
        if rows.known_as is None:
            yield from self._nearest(rows, everyone, k, block_rows)
            return
        is_known = rows.known_as >= 0
        yield from self._nearest(replace(rows, known_as=None), everyone[~is_known], k, block_rows)
        yield from self._nearest(rows, everyone[is_known], k, block_rows)

    def _nearest(
        self, rows: Dataset, pending: Integers, k: int, block_rows: int
    ) -> Iterator[Neighbours]:
        keep_freed_memory()
        points = len(self.placement.points)
        # Where rows repeat, most have ties, and a few spare neighbours save searching twice.
        asked = k + (4 if points < 0.99 * len(self.rows) else 1) + (rows.known_as is not None)
        while len(pending):
            asked, unfinished = min(asked, points), []
            step = min(block_rows, BLOCK_ENTRIES // max(asked, sum(self.space.widths)))
            for some in slices(len(pending), step):
                block = rows.take(some if len(pending) == len(rows) else pending[some])
                found = self._search(block, pending[some], k, asked)
                done = found.distances[:, -1] > found.kth
                if self.restriction:
                    done |= found.points[:, -1] < 0
                if asked == points or done.all():
                    yield found
                    continue
                unfinished.append(found.rows[~done])
                if done.any():
                    yield found.take(done)
            pending, asked = (
                np.concatenate(unfinished) if unfinished else pending[:0],
                2 * asked + 8,
            )

    def usual_reach(self) -> float:
        """The distance within which 99 in 100 known points have another."""
        points = self.placement.points
        if len(points) == 1:
            return 0.0
        distances, _ = self.search.query(points[sample_rows(len(points), 1000)], 2)
        return float(np.quantile(distances[:, 1], 0.99))

    def in_slices(self, task: Callable[[slice, Neighbours], None], found: Neighbours) -> None:
        """Run a task on threads, on a few of the rows at a time."""
        count, width = found.points.shape
        span = range(0, count, max(1, SLICE_ENTRIES // width))
        if len(span) == 1:
            task(slice(None), found)
            return

        def run(start: int, stop: int) -> None:
            task(some := slice(start, stop), found.take(some))

        share(run, span, usable_threads(self.threads))

    def _query(self, rows: Dataset, queries: Floats, asked: int) -> tuple[Floats, Integers]:
        if self.restriction is None or rows.attributes is None:
            return self.search.query(queries, asked)
        rule = self.restriction.rule(rows.attributes)
        distances, points = self.search.query(queries, asked, rule)
        # The places that are left over lie with the last neighbour, and hold no rows.
        farthest = distances.max(axis=1, where=points >= 0, initial=0, keepdims=True)
        return np.minimum(distances, farthest), points

    def _search(self, rows: Dataset, positions: Integers, k: int, asked: int) -> Neighbours:
        queries, baselines, doubts = self.place(rows)
        distances, points = self._query(rows, queries, asked)
        counts, (slack, kth, part) = np.empty(points.shape, np.int32), np.empty((3, len(rows)))
        weights = counts if self._weights is None else self._weights.take(points)
        by_point, cut = (points, distances, counts, weights), (kth, part, np.empty_like(positions))
        found = Neighbours(positions, *by_point, slack, baselines, doubts, rows.known_as, *cut)

        def complete(some: slice, near: Neighbours) -> None:
            rounding = self.space.rounding(rows.take(some))
            level_ties(near, queries[some], self.placement.points, self.space, rounding)
            if len(self.placement.points) == len(self.rows):
                near.counts.fill(1)
            else:
                self._counts.take(near.points, out=near.counts, mode="wrap")
            if self.restriction:
                near.counts[near.points < 0] = near.weights[near.points < 0] = 0
            if near.left_out is not None:
                self._leave_out(near, near.left_out[:, None])
            near.kth[:], near.kth_part[:], near.kth_start[:] = near.cut_at(k)

        self.in_slices(complete, found)
        return found

    def _leave_out(self, found: Neighbours, own: Integers) -> None:
        """A known row gets no vote on itself, and nor do the points that hold only its group."""
        counts, at_home = found.counts, found.points == self.placement.point_of_row[own]
        if self.rows.groups is not None:
            in_group = self._group_of_point[found.points] == self.rows.groups[own]
            most = min(MOST_LEFT_OUT, len(self.rows) - 1)
            counts[in_group & (np.cumsum(in_group * counts, axis=1) <= most)] = 0
        counts -= at_home & (counts > 0)
        if self.rows.weights is not None:
            found.weights[:] = (found.weights - at_home * self.rows.weights[own]) * (counts > 0)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.placement.counts.astype(np.int32)  # a block then moves less memory

    @cached_property
    def _weights(self) -> np.ndarray | None:
        weights = self.rows.weights
        return None if weights is None else np.bincount(self.placement.point_of_row, weights)

    @cached_property
    def _group_of_point(self) -> Integers:
        """−1 where rows of several groups lie."""
        groups, starts = self.rows.group_of_row[self.placement.members], self.placement.starts
        lowest = np.minimum.reduceat(groups, starts)
        return np.where(lowest == np.maximum.reduceat(groups, starts), lowest, -1)

    def __getstate__(self) -> dict[str, Any]:
        """A restriction may hold ignored cells, so a pickle leaves it out."""
        return super().__getstate__() | {"restriction": None}

    def to_state(self) -> dict[str, Any]:
        saved = {"given_placement": self.placement} if self.space.saves_points else {}
        return super().to_state() | saved

    def check(self) -> None:
        given = self.given_placement
        require(bool(given) == self.space.saves_points, "its points are missing, or not its own")
        if given:
            shape = len(given.point_of_row), given.points.shape[1]
            require(shape == (len(self.rows), sum(self.space.widths)), "its points do not fit")
