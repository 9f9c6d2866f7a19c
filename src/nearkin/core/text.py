"""Users' text: when two texts are the same, what marks a gap, and how a message quotes it."""

import math
import re
import unicodedata
from collections.abc import Iterable

GAP_WORDS = frozenset(
    {"", "?", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "unknown"}
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def plain(text: str) -> str:
    """The text in one Unicode form, with single spaces and nothing invisible."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    """One form for texts that differ only in case, spacing or Unicode form."""
    return plain(text).casefold()


def name_key(name: str) -> str:
    """One form for the headers that name the same column."""
    return fold(name).replace(" ", "").replace("_", "")


def header_words(header: str) -> str:
    """`customerID` and `Customer_Id` are both `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("№", "no")
    return " ".join(re.findall(r"[^\W_]+°?|#", fold(spaced)))


def printable(text: str) -> str:
    """The text with no character that a terminal would obey."""
    if text.isprintable():
        return text
    # The two spaces that group digits are harmless, though Python counts them unprintable.
    return "".join(c if c.isprintable() or c in "\xa0\u202f" else repr(c)[1:-1] for c in text)


def quote(text: object) -> str:
    shown = str(text)
    return f'"{printable(shown if len(shown) <= 60 else shown[:57] + "...")}"'


def quote_some(texts: Iterable[object], most: int = 8) -> str:
    listed = list(texts)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quote, listed[:most])) + more


def figure(number: float, digits: int = 5) -> str:
    """A number to that many significant digits, unrounded if it is short or in its whole part."""
    if number == 0 or not 1e-5 <= abs(number) < 1e15:
        return f"{number + 0.0:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0)
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
