"""A column's cells as numbers."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from nearkin.columns.category_keys import YES_OR_NO
from nearkin.columns.cells import FEW, Cells, Parsed, Spellings
from nearkin.columns.decimal_mark import MARK_NAMES, Mark, settle_mark
from nearkin.columns.number_spelling import DIGITS, OTHER_MARK, Affix, Spelled, spell
from nearkin.columns.units import check_units, heed_affixes
from nearkin.core.advice import Option
from nearkin.core.text import fold
from nearkin.tables.value_labels import as_codes

if TYPE_CHECKING:
    from nearkin.columns.kinds.number import NumberEncoder

_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)")
SURE_DECIMALS = r"\.(?:[0-9]{1,2}|[0-9]{4,})"  # three of them may be thousands
_SURE_POINT = re.compile(f"-?[0-9]+{SURE_DECIMALS}")
_BARE = re.compile(r"[-+0-9.eE]+")
_SHAPE = re.compile(r"([^0-9.,]*)[0-9](?:.*[0-9])?([^0-9.,]*)")


def parse_numbers(cells: Cells, known: "NumberEncoder | None" = None) -> Parsed:
    """`known` is the column as the known rows had it, if these cells are new."""
    if isinstance(cells.dtype, pl.Duration):
        parsed = Parsed(cells, "number", (cells.typed.dt.total_microseconds() / 1e6).to_numpy())
    elif cells.dtype.is_numeric():
        parsed = Parsed(cells, "number", cells.typed.cast(pl.Float64).to_numpy())
    elif cells.value_labels:
        codes = as_codes(cells.typed, cells.value_labels)
        parsed = Parsed(cells, "number", codes.cast(pl.Float64).to_numpy())
        parsed.find_words()
    else:
        parsed = (
            _plain_numbers(cells, known)
            or _TextNumbers(cells, known, settle_mark(cells, known)).parse()
        )
    for text in cells.missing:
        # A stand-in such as -999 is a gap however it is spelled or typed.
        if (gap := _value_of(text, parsed.decimal or ".")) is not None:
            parsed.values = np.where(parsed.values == gap, np.nan, parsed.values)
    check_units(parsed, known)
    return parsed


def _plain_numbers(cells: Cells, known: "NumberEncoder | None") -> Parsed | None:
    """The short cut for text that a program wrote: all whole, or all with a plain decimal point."""
    if not isinstance(cells.dtype, pl.String):
        return None
    top = [cell for cell in cells.top if cell]
    # In new rows, an earlier batch may have shown a decimal comma.
    has_point = known is None and any(map(_SURE_POINT.fullmatch, top))
    if not has_point and not (top and top[0].lstrip("-").isdigit()):
        return None
    numbers = cells.typed.cast(pl.Float64 if has_point else pl.Int64, strict=False)
    if numbers.null_count() > cells.typed.null_count():
        return None
    values = numbers.to_numpy().astype(float, copy=False)
    parsed = Parsed(cells, "number", values, decimal="." * has_point)
    if not has_point:
        parsed.are_whole = True
    return parsed


def _value_of(text: str, mark: str) -> float | None:
    if _INFINITY.fullmatch(text):
        return -math.inf if text.startswith("-") else math.inf
    spelled = spell(text)
    return spelled and spelled.value(mark if mark == "," else ".")


@dataclass
class _TextNumbers:
    """`spell` says what each cell means. Polars only repeats its verdict on cells of one shape."""

    cells: Cells
    known: "NumberEncoder | None"
    mark: Mark
    affixes: dict[Affix, int] = field(default_factory=lambda: {Affix(): 0})

    def parse(self) -> Parsed:
        text = self.cells.text
        parsed = Parsed(self.cells, "number", np.full(len(text), np.nan), doubt=self.mark.doubt)
        # A cast that fails is slow, and whatever it would have read is read below.
        are_bare = not self.cells.sample or any(map(_BARE.fullmatch, self.cells.sample))
        if self.mark.mark == "." and are_bare:
            parsed.values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        is_left = np.isnan(parsed.values)
        rows = np.flatnonzero(
            is_left & text.is_not_null().to_numpy() if text.has_nulls() else is_left
        )
        affix_of = np.zeros(len(text), dtype=np.int16)
        if len(rows) > 4 * FEW:
            rows = self._parse_common_shapes(rows, parsed.values, affix_of)
        if len(rows):
            self._parse_each(rows, parsed, affix_of)
        heed_affixes(parsed, list(self.affixes), affix_of)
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
        matches = [match for cell in sample if spell(cell) and (match := _SHAPE.fullmatch(cell))]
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
            if not fits.any():
                continue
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
            is_contrary.append(spelled is not None and mark not in spelled.marks and value != 0)
        parsed.values[rows] = spellings.spread(values)
        affix_of[rows] = spellings.spread(affixes, int)
        parsed.words = rows[spellings.spread(is_word, bool)]
        if any(is_contrary):
            parsed.doubt = self._conflict(rows[spellings.spread(is_contrary, bool).argmax()])

    def _conflict(self, row: int) -> str:
        mark = self.mark.mark
        return (
            f"{self.cells.describe(row)} is not a number with a decimal {MARK_NAMES[mark]}, "
            f"which the cells before it have, so no {Option('decimal')} fits the whole column. "
            f"Correct the cell, or pass {self.cells.as_kind('category')}."
        )


def _value_or_nan(spelled: Spelled | None, folded: str, mark: str) -> float:
    if spelled is not None:
        return spelled.value(mark)
    return math.inf if _INFINITY.fullmatch(folded) else math.nan
