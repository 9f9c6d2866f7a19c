"""What the text after a number means: which unit it is, and which others it converts to."""

import re
from functools import lru_cache
from typing import NamedTuple

from nearkin.core.patterns import regex
from nearkin.core.text import plain

Written = tuple[tuple[str, float], ...]
TIME, LENGTH = "time", "length"
# The units that convert for certain, with their sizes. Plurals, full stops and case are ignored,
# except that a lone letter must be as it is here.
_FAMILIES: dict[str, dict[str, float]] = {
    TIME: {
        "ms msec millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h H hr hour": 3600,
        "d day": 86_400,
        "w wk week": 604_800,
    },
    "calendar": {"mo mth month": 1, "y yr year": 12},
    "mass": {
        "mg": 0.001,
        "g gm gram": 1,
        "kg kilo kilogram": 1000,
        "tonne": 1e6,
        "oz ounce": 28.349523125,
        "lb pound": 453.59237,
    },
    LENGTH: {
        "mm": 0.001,
        "cm": 0.01,
        "m meter metre": 1,
        "km kilometer kilometre": 1000,
        'in inch inche "': 0.0254,
        "ft foot feet '": 0.3048,
        "yd yard": 0.9144,
        "mi mile": 1609.344,
    },
    "area": {
        "m2 sqm sqmeter sqmetre": 1,
        "ft2 sqft sqfeet": 0.09290304,
        "sqyd sqyard": 0.83612736,
        "acre": 4046.8564224,
        "ha hectare": 1e4,
        "km2 sqkm": 1e6,
    },
    "volume": {"ml cc cm3": 1, "cl": 10, "l L ltr liter litre": 1000, "m3": 1e6},
    "bytes": {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "power": {"W watt": 1, "kw": 1000},
    "energy": {"wh": 1, "kwh": 1000},
    "voltage": {"V volt": 1, "kv": 1000},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
}
_SIZES = {
    name: (family, size)
    for family, units in _FAMILIES.items()
    for names, size in units.items()
    for name in names.split()
}
_SCALES = {
    **dict.fromkeys(("k", "K", "thousand"), 1e3),
    **dict.fromkeys(("lakh", "lac"), 1e5),
    **dict.fromkeys(("M", "mn", "mio", "million"), 1e6),
    **dict.fromkeys(("cr", "crore"), 1e7),
    **dict.fromkeys(("bn", "billion"), 1e9),
    **dict.fromkeys(("tn", "trillion"), 1e12),
}
# These are magnitudes only beside a currency or one of those above. 12B alone is a seat.
_LIKELY_SCALES = {"m": 1e6, "mm": 1e6, "B": 1e9, "b": 1e9, "T": 1e12}
_NO_UNITS = regex(
    r"st|nd|rd|th|am|pm|(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
    r"|(?:january|february|march|april|june|july|august|september|october|november|december)"
    r"|street|road|avenue|ave|lane|drive|close|blvd"
)
_WORD = r"(?:[^\W\d_]|[°%/\"'])(?:[^\W\d_]|[°/.·-]|(?<=m)[23]|(?<=ft)2|(?<=/)100 ?)*"
_UNIT = regex(rf"{_WORD}(?: {_WORD}){{0,2}}")
_OUT_OF = regex(r"(?:/|out of) ?(5|10|20|100)(?:\.0)?(?: stars?)?")
_CLOCK = regex(r":([0-5]\d)(?::([0-5]\d))?(\.\d+)?")
_FURTHER_PART = regex(r"([^\W\d_]+\.?|'),? ?(?:and )?(\d+(?:\.\d+)?)(.*)")


class Unit(NamedTuple):
    """A cell is (its figure × `scale` × `size` + `rest`) of its family's smallest measure."""

    family: str  # an unlisted unit is a family of its own, and a bare number's is empty
    size: float = 1.0
    scale: float = 1.0  # as K is 1,000
    rest: float = 0.0  # as the 50m of 2h 50m is
    # Each unit that is written, with what one of it comes to. A clock's are colons.
    written: Written = ()
    may_be_code: bool = False  # letters stuck to the digits, and no listed unit


def is_listed(family: str) -> bool:
    return family in _FAMILIES


def sense_of(units: list[Unit], has_currency: bool) -> str:
    """The family that settles whether m is minutes, millions or metres, given a column's units."""
    if any(unit.family == TIME for unit in units):
        return TIME
    return "" if has_currency or any(unit.scale != 1 for unit in units) else LENGTH


@lru_cache(maxsize=4096)
def unit_of(tail: str, sense: str = LENGTH) -> Unit | None:
    """What follows a cell's figure, or None if that is no unit."""
    text, space = plain(tail), " " * tail[:1].isspace()
    if not text:
        return Unit("")
    if clock := _CLOCK.fullmatch(text):
        size, rest = (3600, 60 * int(clock[1]) + int(clock[2])) if clock[2] else (60, int(clock[1]))
        return Unit(TIME, size, 1, rest + float(clock[3] or 0), ((":", size), (":", 1)))
    if out_of := _OUT_OF.fullmatch(text.casefold()):
        return Unit(f"/{out_of[1]}", written=((space + text, 1),))
    if _UNIT.fullmatch(text):
        return _simple(text, space, sense)
    return _compound(text, space)


def _key(name: str) -> str:
    key = name.replace(".", "").replace(" ", "")
    # mW is not MW, though MB is mb.
    if len(key) == 1 or re.fullmatch("[mM][WVJA]h?", key):
        return key
    key = key.casefold()
    # A last s marks a plural, except in a unit of two letters such as ps.
    return key if key in _SIZES or (len(key) == 2 and key[0] != "k") else key.removesuffix("s")


def _simple(text: str, space: str, sense: str) -> Unit | None:
    first, after = re.split(r"(?=[ /])|$", text, maxsplit=1)
    scale = (_SCALES | (_LIKELY_SCALES if sense == "" else {})).get(_key(first), 1)
    key = _key(after if scale != 1 else text)
    if any(_NO_UNITS.fullmatch(word.replace(".", "")) for word in text.casefold().split()):
        return None
    family, size = (TIME, 60) if key == "m" and sense == TIME else _SIZES.get(key, (key, 1))
    may_be_code = not space and scale == 1 and key.isalpha() and not is_listed(family)
    return Unit(family, size, scale, 0, ((space + text, size * scale),), may_be_code)


def _compound(text: str, space: str) -> Unit | None:
    """2h 50m, 5'10" or 1 day, 2:00:00."""
    if (match := _FURTHER_PART.fullmatch(text)) is None:
        return None
    name, figure, tail = match.groups()
    for sense in (TIME, LENGTH):
        first, later = unit_of(space + name, sense), unit_of(tail or '"' * (name == "'"), sense)
        if first and later and first.family == later.family and first.size > later.size:
            rest = float(figure) * later.size + later.rest
            return first._replace(rest=rest, written=first.written + later.written)
    return None
