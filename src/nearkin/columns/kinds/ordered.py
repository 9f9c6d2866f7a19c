"""What numbers and dates have in common."""

from dataclasses import dataclass, replace
from typing import Any

from nearkin.columns.acceptance import accept
from nearkin.columns.cells import SHEET_ERRORS, Cells, Parsed
from nearkin.columns.detection import note_not_numbers, read_values
from nearkin.columns.encoder import Column, Encoded, Encoder
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.core.numeric import Floats
from nearkin.core.parts import require_within


@dataclass(frozen=True)
class OrderedEncoder(Encoder):
    low: float = 0.0  # of the known values
    high: float = 0.0
    whole: bool = False
    forgiving: bool = False  # whether words were gaps in the known rows, and so are in new ones

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        parsed = read_values(cells)
        if isinstance(parsed, str) or not cls.takes(parsed):
            return None
        if not len(parsed.present) and not len(parsed.words):
            return Encoded(Column(cells.header, "empty", "it has no values", len(parsed.values)))
        encoded = cls.from_parsed(parsed)
        if encoded.column.gaps and parsed.present.min() == parsed.present.max():
            if len(parsed.words):
                return encoded
            ticks = replace(cells, also_missing=tuple(cells.gap_words - SHEET_ERRORS))
            note_not_numbers(cells, "one value, or blank", cls.kind)
            return CategoryEncoder.fit(ticks, "one value, or blank")
        return encoded

    @classmethod
    def takes(cls, parsed: Parsed) -> bool:
        return parsed.kind == cls.kind

    @classmethod
    def from_parsed(cls, parsed: Parsed, reason: str = "", *, as_target: bool = False) -> Encoded:
        """A `reason` says that the user chose this kind, and so that words are gaps."""
        present, cells = parsed.present, parsed.cells
        is_chosen = bool(reason and len(present))
        values = accept(parsed, forgiving=is_chosen, as_target=as_target)
        low, high = parsed.ends
        forgiving = is_chosen or bool(len(parsed.words))
        encoder = cls(low, high, parsed.are_whole, forgiving, **cls.style_of(parsed))
        gaps, reason = len(values) - len(present), reason or encoder.description()
        return Encoded(Column(cells.header, cls.kind, reason, gaps, encoder, cells.missing), values)

    @classmethod
    def style_of(cls, parsed: Parsed) -> dict[str, Any]:
        """The fields that say how the values are written."""
        return {}

    def accepted(self, parsed: Parsed) -> Floats:
        """The values of new rows."""
        return accept(parsed, forgiving=self.forgiving)

    def description(self) -> str:
        raise NotImplementedError

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    def extent(self) -> str:
        return f"{self.show(self.low)} to {self.show(self.high)}"

    def check(self) -> None:
        require_within(self.ends, "columns' ends")
