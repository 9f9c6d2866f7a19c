"""The overall score: a weighted sum of members, each a model of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.space.derived import Derived
from nearkin.space.grids import Gridded


class Member(Part):
    """Its inputs are the features, followed by the score's derived inputs.

    A row's outputs must not depend, even in their last bit, on the rows that come with it.
    """

    def totals(self, rows: Gridded) -> Floats:
        """Outputs × rows."""
        raise NotImplementedError

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        """Inputs × rows: each one's part of `direction @ totals`, measured from the average.

        Inputs at the end that have no part may be left off.
        """
        raise NotImplementedError

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        """Raise `DamageError` unless the member suits inputs whose grids have these sizes."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Score(Part, tag="score"):
    """It has an output for each class, or one for two classes or a number."""

    members: tuple[Member, ...]
    weights: Floats
    derived: tuple[Derived, ...] = ()

    def inputs(self, rows: Gridded) -> Gridded:
        """What `totals` and `parts` take: the rows with their derived inputs."""
        further = [one.grid.locate(one.values(rows.dataset)) for one in self.derived]
        return Gridded(rows.dataset, [*rows.located, *further])

    def totals(self, inputs: Gridded) -> Floats:
        """Outputs × rows."""
        return reduce(np.add, (w * member.totals(inputs) for member, w in self._weighted()))

    def parts(self, inputs: Gridded, direction: Floats) -> Floats:
        """Features × rows: each one's part of `direction @ totals`, measured from the average."""
        parts = np.zeros((len(inputs.located), len(inputs.dataset)))
        for member, weight in self._weighted():
            own = member.parts(inputs, weight * direction)
            parts[: len(own)] += own
        features = len(parts) - len(self.derived)
        for one, part in zip(self.derived, parts[features:], strict=True):
            parts[list(one.sources)] += part / len(one.sources)
        return parts[:features]

    def _weighted(self) -> list[tuple[Member, float]]:
        return list(zip(self.members, self.weights.tolist(), strict=True))

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require(self.members, "its score has no members")
        require_array(self.weights, "members' weights", (len(self.members),))
        for one in self.derived:
            require(one.sources, "a derived input has no sources")
            require_within(one.sources, "derived inputs", 0, len(sizes) - 1)
        for member in self.members:
            member.check_against([*sizes, *(one.grid.size for one in self.derived)], outputs)
