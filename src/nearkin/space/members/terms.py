"""An additive model: a term for each feature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, sum_in_order
from nearkin.core.parts import require, require_array
from nearkin.space.grids import Gridded, Tables
from nearkin.space.score import Member


@dataclass(frozen=True, eq=False)
class Terms(Member, tag="terms"):
    intercept: Floats  # for each output
    terms: tuple[Floats, ...]  # for each feature, outputs × places; centred on the known rows

    form = "terms"

    @classmethod
    def summed(cls, members: Sequence[Self], weights: Sequence[float]) -> Self:
        def total(arrays: Iterable[Floats]) -> Floats:
            return np.sum([w * array for w, array in zip(weights, arrays, strict=True)], axis=0)

        terms = zip(*(one.terms for one in members), strict=True)
        return cls(total(one.intercept for one in members), tuple(map(total, terms)))

    @cached_property
    def _tables(self) -> Tables:
        return Tables(self.terms)

    def totals(self, rows: Gridded) -> Floats:
        totals = np.empty((len(self.intercept), len(rows.dataset)))
        for some in self._tables.blocks(rows):
            terms = self._tables.read(rows, some).reshape(len(self.terms), len(totals), -1)
            totals[:, some] = sum_in_order(terms) + self.intercept[:, None]
        return totals

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        return Tables([direction[None] @ term for term in self.terms]).read(rows)

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require_array(self.intercept, "intercepts", (outputs,))
        require(0 < len(self.terms) <= len(sizes), "its terms do not match its columns")
        for term, size in zip(self.terms, sizes, strict=False):
            require_array(term, "terms", (outputs, size))
