"""The overall score: a weighted sum of members, each a model of the target."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Self

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.data.dataset import Dataset
from nearkin.space.derived import Derived, Deriver
from nearkin.space.grids import Grid, Gridded, Grids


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

    @property
    def form(self) -> Hashable:
        """Members of one form can be `summed`."""
        return id(self)

    def thinned(self, weight: float) -> Self:
        """A quicker member that serves as well, given how much of the score it makes."""
        return self

    @classmethod
    def summed(cls, members: Sequence[Self], weights: Sequence[float]) -> Self:
        """One member with the weighted sum of their outputs, which is quicker to work out."""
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

    @classmethod
    def of(cls, weighted: Sequence[tuple[Member, float]], derived: Sequence[Derived]) -> "Score":
        """With one member of each form."""
        alike: dict[Hashable, list[tuple[Member, float]]] = {}
        for member, weight in weighted:
            alike.setdefault(member.form, []).append((member.thinned(weight), weight))
        merged = [
            (first[0].summed(*zip(first, *others, strict=True)), 1.0) if others else first
            for first, *others in alike.values()
        ]
        members, weights = zip(*merged, strict=True)
        return cls(members, np.array(weights), tuple(derived))

    def grids(self, of_features: Sequence[Grid]) -> Grids:
        return Grids([*of_features, *(one.grid for one in self.derived)])

    def inputs(self, rows: Dataset, grids: Grids) -> Gridded:
        """What `totals` and `parts` take: the features and the derived inputs, on their `grids`."""
        values, derived = rows.values.T, [derive(rows) for derive in self._derivers]
        return grids.locate(rows, np.concatenate([values, *derived]) if derived else values)

    @cached_property
    def _derivers(self) -> list[Deriver]:
        runs = [list(inputs) for _, inputs in groupby(self.derived, type)]
        return [inputs[0].deriver(inputs) for inputs in runs]

    def totals(self, inputs: Gridded) -> Floats:
        """Outputs × rows."""
        return reduce(np.add, (w * member.totals(inputs) for member, w in self._weighted()))

    def parts(self, inputs: Gridded, direction: Floats) -> Floats:
        """Features × rows: each one's part of `direction @ totals`, measured from the average."""
        parts = np.zeros(inputs.places.shape)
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
