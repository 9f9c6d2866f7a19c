"""Signs that a column's numbers are not all in one unit, or not in the known rows' unit."""

from typing import TYPE_CHECKING

import numpy as np

from nearkin.columns.cells import Parsed
from nearkin.columns.number_spelling import Affix
from nearkin.core.advice import Option
from nearkin.core.text import quote

if TYPE_CHECKING:
    from nearkin.columns.kinds.number import NumberEncoder

# The currencies that each sign may stand for.
_CODES = {
    "$": "USD CAD AUD NZD MXN BRL HK$ S$",
    **{"US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "NZ$": "NZD"},
    **{"MX$": "MXN", "R$": "BRL", "€": "EUR", "£": "GBP", "¥": "JPY CNY", "₹": "INR", "Rs": "INR"},
    **{"Fr": "CHF", "kr": "SEK NOK DKK", "zł": "PLN", "Kč": "CZK", "Ft": "HUF"},
}
_ROOM = 1.5  # times the largest percentage; a bare number past that, and past 1, is no fraction
# Factors of 1/100 and of 1,000 from the largest known value, with room for smaller and larger ones.
_HUNDREDTH, _THOUSANDFOLD = 0.03, (100, 3000)


def heed_affixes(parsed: Parsed, affixes: list[Affix], affix_of: np.ndarray) -> None:
    """Take the bounds and the unit from what stood around the digits of each cell."""
    cells = parsed.cells

    def rows_where(chosen: list[bool]) -> np.ndarray:
        return np.flatnonzero(np.array(chosen).take(affix_of))

    if any(is_bound := [affix.is_bound for affix in affixes]):
        parsed.bounds = rows_where(is_bound)
        parsed.notes["bound"] = (
            f"{cells.describe(parsed.bounds[0])} is a bound. It counts as its number, as do "
            f"any others. Pass {cells.as_kind('category')} to compare them as text."
        )
    units = {affix.unit: affix for affix in sorted(affixes) if affix.unit}
    rows_in = {unit: rows_where([affix.unit == unit for affix in affixes]) for unit in units}
    order = sorted(units, key=lambda unit: rows_in[unit][0])
    if len(order) > 1:
        parsed.doubt = parsed.doubt or (
            f"{cells.describe(rows_in[order[1]][0])} is in {order[1]}, but cells before it are "
            f"in {order[0]}. Convert them to one unit, or pass {Option('ignore', cells.header)}."
        )
    elif order:
        parsed.prefix, parsed.suffix = units[order[0]].prefix, units[order[0]].suffix
        parsed.with_unit = rows_in[order[0]]


def check_units(parsed: Parsed, known: "NumberEncoder | None") -> None:
    cells = parsed.cells
    unit = (parsed.prefix + parsed.suffix).strip()
    known_unit = unit if known is None else (known.prefix + known.suffix).strip()
    if unit and known_unit and not _may_be_one(unit, known_unit):
        parsed.doubt = parsed.doubt or (
            f"{cells.describe(parsed.with_unit[0])} is in {unit}, but the known rows are in "
            f"{known_unit}. Convert the column, or pass {Option('ignore', cells.header)}."
        )
    if "%" in (unit, known_unit):
        _check_percent(parsed, known)
    if known is not None and not cells.reading["decimal"]:
        _check_thousands(parsed, known)


def _may_be_one(unit: str, other: str) -> bool:
    """A bare $ may be any dollar, but US$ is not AU$."""
    codes, other_codes = (set(_CODES.get(one.rstrip("."), one).split()) for one in (unit, other))
    return bool(codes & other_codes)


def _check_percent(parsed: Parsed, known: "NumberEncoder | None") -> None:
    """Beside 12%, a bare 0.15 is 15%, but a bare 15 has most likely lost its sign."""
    sizes = np.abs(parsed.values)
    is_signed = np.zeros(len(sizes), dtype=bool)
    is_signed[parsed.with_unit] = True
    usual = float(np.fmax.reduce(sizes[is_signed])) if known is None else _size(known)
    if known is None or known.suffix == "%":
        is_odd, others = ~is_signed & (sizes > max(1, _ROOM * usual)), "a"
    else:
        is_odd, others = is_signed & (usual > 1) & (sizes > 0) & (sizes <= _HUNDREDTH * usual), "no"
    if is_odd.any():
        cells, row = parsed.cells, is_odd.argmax()
        value = float(parsed.values[row])
        parsed.doubt = parsed.doubt or (
            f"{cells.describe(row)} would count as {value * 100:g}%, that is "
            f"{value:g}, where the other values of {quote(cells.header)} have "
            f"{others} percent sign. Write it as they are written."
        )


def _check_thousands(parsed: Parsed, known: "NumberEncoder") -> None:
    """One file's 1.200 or 1,200 may have been taken for 1.2, and the other's for 1200."""
    low, high, values = known.low, known.high, parsed.values
    extent = f"the known values ({known.show(low)} to {known.show(high)})"
    if known.decimal == "assumed":
        least, most = _THOUSANDFOLD
        is_odd = (np.abs(values) > least * _size(known)) & (np.abs(values) < most * _size(known))
        if is_odd.any():
            parsed.doubt = parsed.doubt or (
                f"{parsed.cells.describe(is_odd.argmax())} is about 1,000 times {extent}, whose "
                f"points were read as decimal. Pass {Option('decimal', ',')} if they mark "
                f"thousands, or else {Option('decimal', '.')}"
            )
    elif parsed.decimal and low > 0:
        is_odd = (low / 1000 <= values) & (values <= min(high / 1000, low / 10))
        if is_odd.any():
            parsed.notes["thousands"] = (
                f"{parsed.cells.describe(is_odd.argmax())} is read as {values[is_odd][0]:g}, a "
                f"thousandth of {extent}, since the decimal mark there is {quote(parsed.decimal)}."
            )


def _size(known: "NumberEncoder") -> float:
    return max(abs(known.low), abs(known.high))
