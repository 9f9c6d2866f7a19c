"""Numbers, perhaps with a currency or a percent sign."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from nearkin.columns.cells import LARGEST, Cells, Parsed
from nearkin.columns.detection import NotNumbers, note_not_numbers, read_values
from nearkin.columns.encoder import Column, Encoded, OneCell
from nearkin.columns.identifiers import why_not_compared, why_numbered
from nearkin.columns.kinds.ordered import OrderedEncoder
from nearkin.columns.number_parsing import SURE_DECIMALS, parse_numbers
from nearkin.columns.number_spelling import spell
from nearkin.columns.quantity_parsing import Quantities
from nearkin.core.numeric import Floats
from nearkin.tables.sheet_cells import Numbers

# Cells that say more than their number does: codes, telephones and bounds.
_STAYS_TEXT = r"^\s*(?:0[0-9]+|\+[0-9][0-9 ]{6,}|[0-9]{16,})\s*$|[<>≤≥]|\+\s*$"
_PLAIN = re.compile(f"-?[0-9]+(?:{SURE_DECIMALS})?")


@dataclass(frozen=True)
class NumberEncoder(OrderedEncoder, tag="number"):
    kind = "number"
    prefix: str = ""  # what stands around a number, such as $ or %
    suffix: str = ""
    decimal: str = ""  # the mark that the known cells showed, or "assumed" if 1.200 became 1.2

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        parsed = read_values(cells)
        if isinstance(parsed, Parsed) and cls.takes(parsed) and (why := why_numbered(parsed)):
            gaps = len(parsed.values) - len(parsed.present)
            return Encoded(Column(cells.header, "identifier", why, gaps))
        if isinstance(parsed, NotNumbers) and not why_not_compared(cells):
            note_not_numbers(cells, parsed)
        return super().detect(cells)

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        return cls.from_parsed(parse_numbers(cells), reason)

    @classmethod
    def takes(cls, parsed: Parsed) -> bool:
        return parsed.kind == cls.kind and not isinstance(parsed, Quantities)

    @classmethod
    def style_of(cls, parsed: Parsed) -> dict[str, Any]:
        return {"prefix": parsed.prefix, "suffix": parsed.suffix, "decimal": parsed.decimal}

    def description(self) -> str:
        plain = "whole numbers" if self.whole else "numbers"
        unit = (self.prefix + self.suffix).strip()
        what = {"": plain, "%": "percentages"}.get(unit, f"amounts in {unit}")
        return what + (" with a decimal comma" if self.decimal == "," else "")

    @property
    def has_unit(self) -> bool:
        return True

    @property
    def _factor(self) -> int:
        """From a value to the figure that is written."""
        return 100 if self.suffix == "%" else 1

    def encode(self, cells: Cells) -> Floats:
        return self.accepted(parse_numbers(cells, self))

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        if cell is None or cell != cell:
            return math.nan
        if column.missing and any(map(spell, column.missing)):  # a number may stand for a gap
            return None
        if type(cell) is str:
            is_plain = _PLAIN.fullmatch(cell) and self.low <= float(cell) <= self.high
            return float(cell) if is_plain else None
        if type(cell) not in (int, float):
            return None
        # Past the known range, a percentage or a number with an assumed point may be refused.
        is_doubted = self.suffix == "%" or self.decimal == "assumed"
        low, high = self.ends if is_doubted else (-LARGEST, LARGEST)
        return float(cell) if low <= cell <= high else None

    def show(self, value: float) -> str:
        size = float(abs(value)) * self._factor
        is_year = 1000 <= self.low <= self.high <= 2200 and not self.prefix
        comma = "" if is_year else ","
        digits = f"{size:{comma}.0f}" if 1e11 <= size < 1e18 else f"{size:{comma}.12g}"
        if self.prefix and digits[-2:-1] == ".":
            digits += "0"
        return ("-" if value < 0 else "") + self.prefix + digits + self.suffix

    def sheet_numbers(self, typed: pl.Series, values: pl.Series) -> Numbers:
        values = values.set(typed.str.contains(_STAYS_TEXT).fill_null(False), None)
        # The rows to predict may show a currency that the known rows left unsaid.
        sample = filter(None, map(spell, typed.filter(values.is_not_null()).head(50)))
        units = {(one.affix.prefix, one.affix.suffix) for one in sample} - {("", "")}
        prefix, suffix = units.pop() if len(units) == 1 else (self.prefix, self.suffix)
        style = replace(self, prefix=prefix, suffix=suffix)
        shown = values * style._factor
        places = next((n for n in range(7) if ((shown - shown.round(n)).abs() < 1e-9).all()), None)
        if places is None or (places and not prefix + suffix):
            return Numbers(values, style._format(6, grouped=False) if suffix == "%" else "")
        grouped = bool(prefix) or typed.str.contains("[0-9][.,' ][0-9]{3}").any()
        is_money = places and suffix != "%"
        return Numbers(values, style._format(max(places, 2) if is_money else places, grouped))

    def sheet_predictions(self, numbers: pl.Series) -> Numbers:
        """Predicted numbers for a workbook, to the decimals that the known range calls for."""
        spread = (self.high - self.low) * self._factor
        if spread < 1 and self.suffix != "%":
            return Numbers(numbers)
        return Numbers(numbers, self._format(0 if spread >= 1000 else 2, grouped=spread >= 1000))

    def _format(self, decimals: int, grouped: bool) -> str:
        def literal(text: str) -> str:
            return text if text in ("", "%") else '"' + text.replace('"', "") + '"'

        digits = ("#,##0" if grouped else "0") + ("." + "0" * decimals) * (decimals > 0)
        return literal(self.prefix) + digits + literal(self.suffix)
