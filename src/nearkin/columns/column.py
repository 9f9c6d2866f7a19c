"""What is known of one column. A saved model stores these fields as JSON."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

COMPARED_KINDS = ("number", "date", "category", "code")


@dataclass(frozen=True)
class Column:
    """A date is encoded as days since 1970, and a category as its index in `levels`."""

    name: str
    # One of COMPARED_KINDS, or else identifier, text, constant, empty or ignored.
    kind: str
    reason: str = ""
    gaps: int = 0
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    # What stands around a number, such as $ or %.
    prefix: str = ""
    suffix: str = ""
    whole: bool = False
    # The decimal mark that the known cells showed, or "assumed" if 1.200 was taken for 1.2.
    decimal: str = ""
    # Texts that mark a gap in this column, besides the usual ones.
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(self.levels))
        object.__setattr__(self, "missing", tuple(self.missing))

    @property
    def is_category(self) -> bool:
        return self.kind in ("category", "code")

    @property
    def is_compared(self) -> bool:
        return self.kind in COMPARED_KINDS

    def show(self, value: float) -> str:
        """An encoded value in the user's own terms."""
        if math.isnan(value):
            return "blank"
        if self.is_category:
            return "a new value" if value < 0 else self.levels[int(value)] or "blank"
        return self._show_date(value) if self.kind == "date" else self._show_number(value)

    def _show_number(self, value: float) -> str:
        size = float(abs(value)) * (100 if self.suffix == "%" else 1)
        is_year = 1000 <= (self.low or 0) <= (self.high or 0) <= 2200 and not self.prefix
        comma = "" if is_year else ","
        digits = f"{size:{comma}.0f}" if 1e11 <= size < 1e18 else f"{size:{comma}.12g}"
        if self.prefix and digits[-2:-1] == ".":
            digits += "0"
        return ("-" if value < 0 else "") + self.prefix + digits + self.suffix

    def _show_date(self, value: float) -> str:
        try:
            moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(value * 86_400_000))
        except OverflowError:
            return f"day {value:,.0f}"
        day, time = moment.isoformat(" ").removesuffix("000").split()
        if not self.whole and 0 <= (self.low or 0) <= (self.high or 0) < 1 and 0 <= value < 1:
            return time
        return day if time == "00:00:00" else f"{day} {time}"
