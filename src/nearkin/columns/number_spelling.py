"""How one number may be written. The public patterns are for Polars too."""

from functools import lru_cache
from typing import NamedTuple

from nearkin.core.patterns import regex
from nearkin.core.text import plain

_SYMBOL = r"[$€£¥₹₩₽₺₪₫₱₦฿¢]"
CURRENCY = (
    rf"(?:US|CA|AU|NZ|HK|MX|[ACRS])?{_SYMBOL}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN"
    r"|ZAR|SEK|NOK|DKK|PLN|CZK|HUF|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?"
)
_AFFIX = regex(
    rf"(?P<bound><=?|>=?|[≤≥])?(?P<open>\()?(?P<sign>[-+])?(?P<prefix>{CURRENCY})?"
    rf"(?P<late_open>\()?(?P<late_sign>[-+])?#(?P<close>\))?(?P<end_sign>[-+])?"
    rf"(?P<suffix>{CURRENCY}|%)?(?P<late_close>\))?(?P<last_sign>[-+])?"
)
_PARTS = regex(r"([^0-9]{0,9}?)([.,]?[0-9](?:[0-9.,' ]*[0-9])?)(\.|[eE][-+]?[0-9]+|)([^0-9]*)")
_ACCOUNTANTS_ZERO = regex(rf"({CURRENCY}) ?--?|--? ?({CURRENCY})")
_RAISED_DIGIT = regex("[²³¹⁰-₉①-⒛]")
_LONGEST = 400  # characters; room for the largest float written out
_LOOKALIKES = str.maketrans("−–‒’‘ʼ", "---'''")


def _digits_pattern(mark: str, thousands: str) -> str:
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?: [0-9]{{3}})+|(?:'[0-9]{{3}})+)"
    )
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    return rf"(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]+)?|[{mark}][0-9]+"


OTHER_MARK = {".": ",", ",": "."}
DIGITS = {mark: _digits_pattern(mark, other) for mark, other in OTHER_MARK.items()}
_DIGITS = {mark: regex(pattern) for mark, pattern in DIGITS.items()}
# Every number matches this, and few identifiers or dates do.
_AROUND = rf"(?:[^0-9A-Za-z]|{CURRENCY})*"
MAY_BE_NUMBER = rf"^{_AROUND}[0-9０-９][^A-Za-z:/-]*(?:[eE][-+]?[0-9]+)?{_AROUND}$"


class Affix(NamedTuple):
    """What the text around the digits means."""

    sign: int = 1
    prefix: str = ""
    suffix: str = ""
    is_bound: bool = False

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()

    @property
    def divisor(self) -> int:
        return self.sign * (100 if self.suffix == "%" else 1)


class Spelled(NamedTuple):
    affix: Affix
    digits: str
    exponent: str
    # The decimal marks under which the digits are a number: both for 12 and for 1,200.
    marks: str

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    def value(self, mark: str) -> float:
        mark = mark if mark in self.marks else self.marks
        digits = self.digits.replace(OTHER_MARK[mark], "").replace(" ", "").replace("'", "")
        return float(digits.replace(",", ".") + self.exponent) / self.affix.divisor


@lru_cache(maxsize=1024)
def _affix(before: str, after: str) -> Affix | None:
    match = _AFFIX.fullmatch(f"{before}#{after}".replace(" ", ""))
    if match is None or (match["prefix"] and match["suffix"]):
        return None
    leading = "".join(match[name] or "" for name in ("open", "sign", "late_open", "late_sign"))
    trailing = "".join(match[n] or "" for n in ("close", "end_sign", "late_close", "last_sign"))
    is_bound = bool(match["bound"]) or trailing == "+"
    signs = {"#": 1, "+#": 1, "#+": 1, "-#": -1, "#-": -1, "(#)": -1}
    sign = signs.get(f"{leading}#{trailing}")
    if sign is None:
        return None
    prefix, suffix = match["prefix"] or "", match["suffix"] or ""
    prefix += " " if prefix[-1:].isalpha() else ""
    return Affix(sign, prefix, suffix if suffix in ("", "%") else f" {suffix}", is_bound)


def spell(cell: str) -> Spelled | None:
    """The parts of a number, or None if the cell is not one."""
    if len(cell) > _LONGEST or (not cell.isascii() and _RAISED_DIGIT.search(cell)):
        return None
    text = plain(cell) if cell.isascii() else plain(cell).translate(_LOOKALIKES)
    match = _PARTS.fullmatch(text)
    if match is None:
        zero = _ACCOUNTANTS_ZERO.fullmatch(text)
        return spell(text.replace("--", "-").replace("-", "0")) if zero else None
    before, digits, exponent, after = match.groups()
    if before.endswith(("Rs", "kr", "Fr")) and digits.startswith("."):
        before, digits = before + ".", digits[1:]
    affix = _affix(before, after)
    marks = "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    if exponent == ".":
        marks, exponent = marks * digits.isdigit(), ""
    elif exponent:
        marks = next((mark for mark in marks if mark in digits), marks)
    return Spelled(affix, digits, exponent, marks) if affix and marks else None
