"""What numbers and dates have in common."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.columns.cells import Cells, Parsed
from nearkin.columns.detection import read_values
from nearkin.columns.encoder import Column, Encoded, Encoder
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.core.parts import require_within


@dataclass(frozen=True)
class OrderedEncoder(Encoder):
    low: float = 0.0  # of the known values
    high: float = 0.0
    whole: bool = False

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        parsed = read_values(cells)
        if isinstance(parsed, str) or parsed.kind != cls.kind:
            return None
        if not len(parsed.present) and not len(parsed.words):
            return Encoded(Column(cells.header, "empty", "it has no values", len(parsed.values)))
        encoded = cls.from_parsed(parsed, "", [f"pass {cells.as_kind('category')}"])
        if encoded.column.gaps and parsed.present.min() == parsed.present.max():
            ticks = replace(cells, also_missing=tuple(cells.gap_words))
            return CategoryEncoder.fit(ticks, "one value, or blank")
        return encoded

    @classmethod
    def from_parsed(cls, parsed: Parsed, reason: str, fixes: list[str]) -> Encoded:
        """`fixes` are the ways to get past a word among the values, besides the usual ones."""
        values, present, cells = parsed.accept(fixes), parsed.present, parsed.cells
        low, high = (float(end(present)) + 0.0 if len(present) else 0.0 for end in (np.min, np.max))
        encoder = cls(low, high, parsed.are_whole, **cls.style_of(parsed))
        gaps, reason = len(values) - len(present), reason or encoder.description()
        return Encoded(Column(cells.header, cls.kind, reason, gaps, encoder, cells.missing), values)

    @classmethod
    def style_of(cls, parsed: Parsed) -> dict[str, Any]:
        """The fields that say how the values are written."""
        return {}

    def description(self) -> str:
        raise NotImplementedError

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    def extent(self) -> str:
        return f"{self.show(self.low)} to {self.show(self.high)}"

    def check(self) -> None:
        require_within(self.ends, "columns' ends")
