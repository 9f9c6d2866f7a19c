"""A column's cells as numbers."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nearkin.columns.categories import YES_OR_NO
from nearkin.columns.cells import FEW, Cells, Parsed, Spellings
from nearkin.columns.column import Column
from nearkin.columns.decimal_mark import MARK_NAMES, Mark, settle_mark
from nearkin.columns.number_spelling import DIGITS, OTHER_MARK, Affix, Spelled, spell
from nearkin.tables.words import fold, quote

_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)")
_AROUND_DIGITS = re.compile(r"([^0-9.,]*)[0-9](?:.*[0-9])?([^0-9.,]*)")


def parse_numbers(cells: Cells, known: Column | None = None) -> Parsed:
    """`known` is the column as the known rows had it, if these cells are new."""
    typed = cells.typed
    if typed.dtype == pl.Duration:
        typed = typed.dt.total_microseconds() / 1e6
    elif typed.dtype == pl.String and cells.sample and cells.sample[0].isdigit():
        whole = typed.cast(pl.Int64, strict=False)
        typed = whole if whole.null_count() == typed.null_count() else typed
    if typed.dtype.is_numeric():
        parsed = Parsed(cells, "number", typed.cast(pl.Float64).to_numpy())
    else:
        parsed = _TextNumbers(cells, known, settle_mark(cells, known)).parse()
    for text in cells.missing:
        # A stand-in such as -999 is a gap however it is spelled or typed.
        if (gap := _value_of(text, parsed.decimal or ".")) is not None:
            parsed.values = np.where(parsed.values == gap, np.nan, parsed.values)
    if known is not None and known.decimal == "assumed" and not cells.reading.decimal:
        _doubt_assumed_point(parsed, known)
    return parsed


def _value_of(text: str, mark: str) -> float | None:
    if _INFINITY.fullmatch(text):
        return -math.inf if text.startswith("-") else math.inf
    spelled = spell(text)
    return spelled and spelled.value(mark if mark == "," else ".")


def _fits_only_if_scaled(values: np.ndarray, factor: float, low: float, high: float) -> np.ndarray:
    """Which values lie far outside a range that they would lie near if multiplied."""
    scaled, span = values * factor, high - low
    size = max(abs(low), abs(high))
    is_far = np.abs(values) > 3 * size if factor < 1 else np.abs(values) * 3 < low
    return is_far & (low - span / 2 <= scaled) & (scaled <= high + span / 2) & (scaled >= low / 3)


def _doubt_assumed_point(parsed: Parsed, known: Column) -> None:
    is_odd = _fits_only_if_scaled(parsed.values, 1e-3, known.low or 0, known.high or 0)
    if is_odd.any():
        parsed.doubt = parsed.doubt or (
            f"{parsed.cells.describe(is_odd.argmax())} is about 1,000 times the known values "
            f"({known.show(known.low or 0)} to {known.show(known.high or 0)}), whose points were "
            "read as decimal. Pass --decimal , if they mark thousands, or else --decimal ."
        )


@dataclass
class _TextNumbers:
    """`spell` says what each cell means. Polars only repeats its verdict on cells of one shape."""

    cells: Cells
    known: Column | None
    mark: Mark
    affixes: dict[Affix, int] = field(default_factory=lambda: {Affix(): 0})

    def parse(self) -> Parsed:
        text = self.cells.text
        parsed = Parsed(self.cells, "number", np.full(len(text), np.nan), doubt=self.mark.doubt)
        if self.mark.mark == ".":
            parsed.values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        rows = np.flatnonzero(np.isnan(parsed.values))
        if text.has_nulls():
            rows = rows[self.cells.at(rows).is_not_null().to_numpy()]
        affix_of = np.zeros(len(text), dtype=np.int16)
        if len(rows) > 4 * FEW:
            rows = self._parse_common_shapes(rows, parsed.values, affix_of)
        if len(rows):
            self._parse_each(rows, parsed, affix_of)
        if len(self.affixes) > 1 or (self.known and self.known.suffix == "%"):
            self._heed_affixes(parsed, affix_of)
        shown = self.mark.mark if self.mark.is_shown else ""
        parsed.decimal = "assumed" if self.mark.is_assumed else shown
        if self.mark.note:
            parsed.notes["decimal"] = self.mark.note
        return parsed

    def _index_of(self, affix: Affix) -> int:
        return self.affixes.setdefault(affix, len(self.affixes))

    def _parse_common_shapes(
        self, rows: np.ndarray, values: np.ndarray, affix_of: np.ndarray
    ) -> np.ndarray:
        """Returns the rows that are left."""
        mark = self.mark.mark
        sample = self.cells.at(rows[:: len(rows) // FEW]).to_list()
        matches = [match for cell in sample if spell(cell) and (match := _shape(cell))]
        marks = {char for match in matches for char in match[0] if not char.isdigit()}
        grouping = sorted(marks & {OTHER_MARK[mark], " ", "'", "\u00a0", "\u202f", "’"})
        for (before, after), _ in Counter(match.groups() for match in matches).most_common(4):
            spelled = spell(f"{before}1{after}")
            if spelled is None or spelled.exponent or len(rows) <= FEW:
                continue
            pattern = DIGITS[mark].replace(" ", "[ \u00a0\u202f]").replace("'", "['’]")
            text = self.cells.at(rows)
            fits = text.str.contains(
                f"^{pl.escape_regex(before)}(?:{pattern}){pl.escape_regex(after)}$"
            )
            digits = text.filter(fits)
            digits = digits.str.strip_prefix(before) if before else digits
            digits = digits.str.strip_suffix(after) if after else digits
            for char in grouping:
                if char not in before + after or digits.str.contains(char, literal=True).any():
                    digits = digits.str.replace_all(char, "", literal=True)
            digits = digits.str.replace(",", ".", literal=True) if mark == "," else digits
            done = rows[fits.to_numpy()]
            values[done] = digits.cast(pl.Float64, strict=False).to_numpy() / spelled.affix.divisor
            affix_of[done] = self._index_of(spelled.affix)
            rows = rows[np.isnan(values[rows])]
        return rows

    def _parse_each(self, rows: np.ndarray, parsed: Parsed, affix_of: np.ndarray) -> None:
        spellings = Spellings.of(self.cells.at(rows))
        mark, gap_words = self.mark.mark, self.cells.gap_words
        takes_yes = self.known is not None and (self.known.low, self.known.high) == (0, 1)
        values, affixes, is_word, is_contrary = [], [], [], []
        for text in spellings.texts:
            folded = fold(text)
            spelled = None if folded in gap_words else spell(text)
            if takes_yes and folded in YES_OR_NO:
                spelled = spell("1" if YES_OR_NO[folded] == "yes" else "0")
            value = _value_or_nan(spelled, folded, mark)
            values.append(value)
            affixes.append(self._index_of(spelled.affix) if spelled else 0)
            is_word.append(math.isnan(value) and folded not in gap_words)
            is_contrary.append(spelled is not None and mark not in spelled.marks)
        parsed.values[rows] = spellings.spread(values)
        affix_of[rows] = spellings.spread(affixes, int)
        parsed.words = rows[spellings.spread(is_word, bool)]
        if any(is_contrary):
            parsed.doubt = self._conflict(rows[spellings.spread(is_contrary, bool).argmax()])

    def _conflict(self, row: int) -> str:
        mark = self.mark.mark
        return (
            f"{self.cells.describe(row)} is not a number with a decimal {MARK_NAMES[mark]}, "
            f"which the cells before it have, so no --decimal fits the whole column. "
            f"Correct the cell, or pass {self.cells.flag('--kind', 'category')}."
        )

    def _heed_affixes(self, parsed: Parsed, affix_of: np.ndarray) -> None:
        cells, known = self.cells, self.known
        is_bound = np.array([affix.is_bound for affix in self.affixes])
        if is_bound.any():
            parsed.bounds = np.flatnonzero(is_bound[affix_of])
            parsed.notes["bound"] = (
                f"{cells.describe(parsed.bounds[0])} is a bound. It counts as its number, as do "
                f"any others. Pass {cells.flag('--kind', 'category')} to compare them as text."
            )
        units = {affix.unit: affix for affix in sorted(self.affixes, reverse=True) if affix.unit}
        if len(units) > 1:
            first, second = sorted(units, key=lambda unit: self._rows_in(unit, affix_of)[0])[:2]
            parsed.doubt = parsed.doubt or (
                f"{cells.describe(self._rows_in(second, affix_of)[0])} is in {second}, but cells "
                f"before it are in {first}. Convert them to one unit, or pass "
                f"{cells.flag('--ignore')}."
            )
        unit, affix = next(iter(units.items()), ("", Affix()))
        parsed.prefix, parsed.suffix = affix.prefix, affix.suffix
        known_unit = (known.prefix + known.suffix).strip() if known else unit
        if unit and known_unit and unit != known_unit:
            parsed.notes["unit"] = (
                f"{cells.place} is in {unit} and the known rows are in {known_unit}. "
                "The figures are compared as they stand."
            )
        if "%" in (unit, known_unit):
            self._doubt_percent(parsed, affix_of, known_unit == "%")

    def _rows_in(self, unit: str, affix_of: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.array([affix.unit == unit for affix in self.affixes])[affix_of])

    def _doubt_percent(self, parsed: Parsed, affix_of: np.ndarray, expects_sign: bool) -> None:
        """Beside 12%, a bare 0.15 is 15%, but a bare 15 has most likely lost its sign."""
        signed = self._rows_in("%", affix_of)
        rows = self._rows_in("", affix_of) if expects_sign else signed
        if self.known is None:
            low, high = parsed.values[signed].min(), parsed.values[signed].max()
        else:
            low, high = self.known.low or 0, self.known.high or 0
        size, values = max(abs(low), abs(high)), np.abs(parsed.values[rows])
        if expects_sign:
            is_odd = values > max(1, 5 * size)
        else:
            is_odd = (size > 1) & (values > 0) & (values * 100 <= 3 * size)
        if is_odd.any():
            row = rows[is_odd.argmax()]
            others = "have a percent sign" if expects_sign else "have no percent sign"
            parsed.doubt = parsed.doubt or (
                f"{self.cells.describe(row)} would count as {parsed.values[row] * 100:g}%, that "
                f"is {parsed.values[row]:g}, where the other values of {quote(self.cells.header)} "
                f"{others}. Write it as they are written."
            )


def _shape(cell: str) -> re.Match[str] | None:
    return _AROUND_DIGITS.fullmatch(cell)


def _value_or_nan(spelled: Spelled | None, folded: str, mark: str) -> float:
    if spelled is not None:
        return spelled.value(mark)
    return math.inf if _INFINITY.fullmatch(folded) else math.nan
