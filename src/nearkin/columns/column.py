"""What is known of one column. A saved model stores these fields as JSON."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    reason: str = ""
    gaps: int = 0
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(self.levels))

    @property
    def is_category(self) -> bool:
        return self.kind in ("category", "code")

    def show(self, value: float) -> str:
        """An encoded value in the user's own terms."""
        if math.isnan(value):
            return "blank"
        if self.is_category:
            return "a new value" if value < 0 else self.levels[int(value)] or "blank"
        return f"{value:,.12g}"
