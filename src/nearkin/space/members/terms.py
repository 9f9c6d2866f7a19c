"""An additive model: a term for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.core.parts import require, require_array
from nearkin.space.grids import Gridded
from nearkin.space.score import Member


@dataclass(frozen=True, eq=False)
class Terms(Member, tag="terms"):
    intercept: Floats  # for each output
    terms: tuple[Floats, ...]  # for each feature, outputs × places; centred on the known rows

    def totals(self, rows: Gridded) -> Floats:
        totals = np.repeat(self.intercept[:, None], len(rows.dataset), axis=1)
        for term, located in zip(self.terms, rows.located, strict=False):
            totals += located.read(term)
        return totals

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        pairs = zip(self.terms, rows.located, strict=False)
        return np.array([located.read(direction @ term) for term, located in pairs])

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require_array(self.intercept, "intercepts", (outputs,))
        require(0 < len(self.terms) <= len(sizes), "its terms do not match its columns")
        for term, size in zip(self.terms, sizes, strict=False):
            require_array(term, "terms", (outputs, size))
