"""The known rows as points. Rows at the same place are one point, so copies are not ties."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Integers, hash_rows, take_rows
from nearkin.core.parts import Part, require, require_array
from nearkin.space.base import Placed


@dataclass(frozen=True, eq=False)
class Placement(Part, tag="placement"):
    points: Floats  # distinct, in the order of their first rows
    point_of_row: Integers
    baselines: Floats | None = None  # for each row
    # If the rows' scores have seen their own targets: the score's coordinates, and then the
    # baseline, that each row has by a score that has not.
    held_out: Floats | None = None

    @classmethod
    def of(cls, placed: Placed) -> "Placement":
        """Hashing finds equal points far faster than sorting them would."""
        points, baselines, _ = placed
        hashes, rows = hash_rows(points), np.arange(len(points))
        ordered = np.sort(hashes)
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        if len(starts) == len(rows):
            return cls(points, rows, baselines)
        by_hash, first = np.argsort(hashes), rows.copy()
        lengths = np.diff(starts, append=len(rows))
        first[by_hash] = np.minimum.reduceat(by_hash, starts).repeat(lengths)
        copies = np.flatnonzero(first != rows)
        for coordinate in points.T:  # rows whose hashes merely collide stay points of their own
            different = copies[coordinate[copies] != coordinate[first[copies]]]
            first[different] = different
        is_first = first == rows
        return cls(take_rows(points, is_first), (np.cumsum(is_first) - 1)[first], baselines)

    def split_by(self, attributes: Floats) -> "Placement":
        """The rows at a point are eligible all together, so they must share these values too."""
        if len(self.points) == len(self.point_of_row):
            return self
        keys = np.c_[self.point_of_row, np.nan_to_num(attributes, nan=np.finfo(float).max)]
        split = Placement.of(Placed(keys, None))
        points = self.points[split.points[:, 0].astype(np.int64)]
        return replace(self, points=points, point_of_row=split.point_of_row)

    def unseen(self, rows: Integers) -> Placed:
        """Where these rows lie by what was learned without them."""
        points = self.points[self.point_of_row[rows]]
        if self.held_out is None:
            return Placed(points, None if self.baselines is None else self.baselines[rows])
        own = self.held_out[rows]
        points[:, 1 - own.shape[1] :] = own[:, :-1]
        return Placed(points, own[:, -1])

    @cached_property
    def counts(self) -> Integers:
        """How many rows lie at each point."""
        return np.bincount(self.point_of_row, minlength=len(self.points))

    @cached_property
    def starts(self) -> Integers:
        """Where each point's rows begin among `members`."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def members(self) -> Integers:
        """The rows, point after point."""
        return np.argsort(self.point_of_row, kind="stable")

    def check(self) -> None:
        count, rows = len(self.points), self.point_of_row.size
        require_array(self.points, "points", (count, self.points.shape[-1]))
        require_array(self.point_of_row, "rows' points", (rows,), 0, count - 1)
        require(self.counts.all(), "a point has no rows")
        if self.baselines is not None:
            require_array(self.baselines, "baselines", (rows,))
        if self.held_out is not None:
            width = np.clip(self.held_out.shape[-1], 2, self.points.shape[-1] + 1)
            require_array(self.held_out, "held-out scores", (rows, width))
