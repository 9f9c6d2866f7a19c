"""The overall score: a weighted sum of members, each a model of the target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require, require_array
from nearkin.space.grids import Gridded


class Member(Part):
    """A row's outputs must not depend, even in their last bit, on the rows that come with it."""

    def totals(self, rows: Gridded) -> Floats:
        """Outputs × rows."""
        raise NotImplementedError

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """Features × rows: each one's part of `direction @ totals`, measured from the average."""
        raise NotImplementedError

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        """Raise `DamageError` unless the member suits grids of these sizes."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Score(Part, tag="score"):
    """It has an output for each class, or one for two classes or a number."""

    members: tuple[Member, ...]
    weights: Floats

    def totals(self, rows: Gridded) -> Floats:
        """Outputs × rows."""
        return np.add.reduce([w * member.totals(rows) for member, w in self._weighted()])

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """Features × rows: each one's part of `direction @ totals`, measured from the average."""
        parts = np.zeros((len(rows.located), len(rows.dataset)))
        for member, weight in self._weighted():
            parts += member.parts(rows, weight * direction)
        return parts

    def _weighted(self) -> list[tuple[Member, float]]:
        return list(zip(self.members, self.weights.tolist(), strict=True))

    def check(self) -> None:
        require(self.members, "its score has no members")
        require_array(self.weights, "members' weights", (len(self.members),))
