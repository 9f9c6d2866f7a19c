"""Numbers with a unit, a magnitude or both, and durations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Parsed
from nearkin.columns.detection import read_as_numbers
from nearkin.columns.encoder import Column, Encoded, Feature, OneCell
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.quantity_parsing import Quantities, parse_quantities
from nearkin.columns.unit_names import LENGTH
from nearkin.core.numeric import Floats
from nearkin.core.parts import require, require_within
from nearkin.core.text import quote_some
from nearkin.tables.sheet_cells import Numbers, durations, no_numbers

_SMALLEST_UNIT, _LARGEST_UNIT = 1e-30, 1e30  # far beyond any that is listed


@dataclass(frozen=True)
class QuantityEncoder(NumberEncoder, tag="quantity"):
    """To users it is a number. Where units do not convert, the unit is compared as well.

    The fields are those of `Quantities`.
    """

    converts_units = True

    families: tuple[str, ...] = ("",)
    sizes: tuple[float, ...] = (1.0,)
    names: tuple[str, ...] = ("",)
    sense: str = LENGTH
    spellings: tuple[str, ...] = ("",)
    worths: tuple[float, ...] = (1.0,)  # the value of one of each of those
    is_compound: bool = False

    @classmethod
    def takes(cls, parsed: Parsed) -> bool:
        return isinstance(parsed, Quantities)

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        return encode_numbers(read_as_numbers(cells), reason)

    @classmethod
    def from_parsed(cls, parsed: Parsed, reason: str = "", *, as_target: bool = False) -> Encoded:
        assert isinstance(parsed, Quantities)
        if len(parsed.families) > 1 and as_target:
            parsed = parsed.in_first_family()
        column = super().from_parsed(parsed, reason, as_target=as_target).column
        if len(parsed.families) > 1:
            parsed.cells.note(
                "units",
                f"{parsed.cells.place} mixes {quote_some(parsed.names)}, which cannot be "
                "converted. Its unit is compared too, as a category.",
            )
        return Encoded(column, _features(parsed, len(parsed.families)))

    @classmethod
    def style_of(cls, parsed: Parsed) -> dict[str, Any]:
        assert isinstance(parsed, Quantities)
        names = ("families", "sizes", "names", "sense", "is_compound")
        spellings, worths = zip(*parsed.written, strict=True)
        style = {name: getattr(parsed, name) for name in names}
        return super().style_of(parsed) | style | {"spellings": spellings, "worths": worths}

    @property
    def written(self) -> list[tuple[str, float]]:
        return list(zip(self.spellings, self.worths, strict=True))

    @property
    def _is_clock(self) -> bool:
        return ":" in self.spellings and len(self.families) == 1 and self.sizes[0] == 1

    @property
    def _has_hours(self) -> bool:
        return max(self.worths) > 60

    @property
    def features(self) -> tuple[Feature, ...]:
        count = len(self.families)
        return (Feature(), Feature(count)) if count > 1 else (Feature(),)

    @property
    def row_units(self) -> tuple[str, ...]:
        named = (name if name[:1] in "/" else f" {name}" for name in self.names)
        return tuple(named) if len(self.families) > 1 else ()

    def description(self) -> str:
        if self._is_clock:
            return "durations in seconds"
        units = [f"{self.prefix}{self.suffix} {name}".strip() for name in self.names]
        if units[0].startswith("/"):
            return "numbers out of " + " or ".join(unit.strip("/") for unit in units)
        return "amounts in " + " or ".join(units) if any(units) else "numbers"

    def encode(self, cells: Cells) -> Floats:
        parsed = parse_quantities(cells, self)
        self.accepted(parsed)
        return _features(parsed, len(self.families))

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        """Only a gap, or a short figure in the unit that the values are in."""
        if len(self.families) > 1 or self._is_clock or self.prefix + self.suffix:
            return None
        if cell is None or cell != cell:
            return np.nan
        unit = next((name for name, worth in self.written if worth == 1), "")
        if unit and type(cell) is str and cell.endswith(unit) and len(cell) < 14:
            return super().encode_one(cell.removesuffix(unit), column)
        return None

    def show(self, value: float) -> str:
        size, sign = abs(float(value)), "-" * bool(value < 0)
        if len(self.families) > 1:  # the second feature says which unit follows
            return super().show(value)
        if self._is_clock:
            return sign + _clock(size, has_hours=self._has_hours)
        if self.is_compound:
            return sign + self._in_parts(size)
        fitting = [unit for unit in self.written if unit[1] <= size]
        is_plain = not self.families[0] and size < self.worths[0] / 1000
        name, worth = fitting[-1] if fitting else ("", 1) if is_plain else self.written[0]
        # Whoever writes in millions does not want the last euro.
        figure = round(size / worth, 3) if worth > 1 and not self.families[0] else size / worth
        return f"{sign}{self.prefix}{_digits(figure)}{name}{self.suffix}"

    def _in_parts(self, size: float) -> str:
        parts, left = [], round(size, 6)
        for name, worth in reversed(self.written[1:]):
            count = int(left / worth + 1e-9)  # 12 inches are a foot, however 0.3048 is rounded
            left = max(round(left - count * worth, 6), 0)
            parts += [f"{count:,}{name}"] * bool(count)
        if left or not parts:
            parts.append(_digits(left / self.worths[0]) + self.spellings[0])
        return " ".join(parts)

    def sheet_numbers(self, typed: pl.Series, values: pl.Series) -> Numbers:
        """A sheet has durations, but no other units, so other cells stay as they were typed."""
        return durations(values) if self._is_clock and self._has_hours else no_numbers(len(typed))

    def sheet_predictions(self, numbers: pl.Series) -> Numbers:
        if self._is_clock and self._has_hours:
            return durations(numbers)
        unit = f" {self.names[0]}".rstrip() if self.families[0] else ""
        plain = NumberEncoder(self.low, self.high, prefix=self.prefix, suffix=unit + self.suffix)
        return plain.sheet_predictions(numbers)

    def check(self) -> None:
        super().check()
        require(0 < len(self.families) == len(self.sizes) == len(self.names), "its units disagree")
        require(0 < len(self.spellings) == len(self.worths), "its units disagree")
        require_within(self.sizes + self.worths, "units", _SMALLEST_UNIT, _LARGEST_UNIT)


def encode_numbers(parsed: Parsed, reason: str = "", *, as_target: bool = False) -> Encoded:
    """The column of these numbers, with units or without."""
    kind = QuantityEncoder if QuantityEncoder.takes(parsed) else NumberEncoder
    return kind.from_parsed(parsed, reason, as_target=as_target)


def _features(parsed: Quantities, families: int) -> Floats:
    if families == 1:
        return parsed.values
    return np.column_stack([parsed.values, np.where(np.isnan(parsed.values), 0, parsed.family_of)])


def _digits(size: float) -> str:
    return f"{size:,.10g}"


def _clock(seconds: float, *, has_hours: bool) -> str:
    minutes, thousandths = divmod(round(seconds * 1000), 60_000)
    last = f"{thousandths / 1000:06.3f}".rstrip("0").removesuffix(".")
    return f"{minutes // 60}:{minutes % 60:02}:{last}" if has_hours else f"{minutes}:{last}"
