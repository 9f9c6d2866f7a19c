"""The number formats of xlsx and xls that change what a cell means: times, durations and codes."""

import operator
import re
from functools import lru_cache
from typing import Literal

Meaning = Literal["time", "duration", "code"]

# Those that a workbook names by number alone, and that have a meaning.
BUILT_IN = dict.fromkeys((18, 19, 20, 21), "h:mm") | dict.fromkeys((45, 46, 47), "[h]:mm")
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=?|>=?|=)(\d+)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DIGITS = ("0", "#")


@lru_cache(maxsize=1000)
def _sections(format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def meaning_of(format: str) -> Meaning | None:
    tokens = _sections(format)[0]
    if any(re.fullmatch(r"\[(h+|m+|s+)\]", token.lower()) for token in tokens):
        return "duration"
    bare = "".join(token for token in tokens if len(token) == 1).lower()
    if re.search("[hs]", bare) and not re.search("[dye]|mmm", bare):
        return "time" if "h" in bare else "duration"
    if re.search(r"[.,%/?@1-9bdegmy]", bare):  # decimals, fractions, dates and General
        return None
    shape = "".join(token if token in _DIGITS else _literal(token) for token in tokens)
    is_padded = "0" in re.sub("[^0#]", "", bare)[:-1]
    return "code" if is_padded or re.search("[0#]-[0#]", shape) else None


def _literal(token: str) -> str:
    if token[0] in "[_*":  # colours, conditions and spacing
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def spell_code(number: float, format: str) -> str | None:
    """What a sheet shows for a whole number, such as 02134-0001 under 00000-0000."""
    if number < 0 or not number.is_integer():
        return None
    digits, shown = list(str(int(number))), []
    tokens = next((one for one in _sections(format) if _applies(one, number)), [])
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return None
    first_zero = tokens.index("0") if "0" in tokens else len(tokens)
    for index, token in reversed(list(enumerate(tokens))):
        if token not in _DIGITS:
            shown.append(_literal(token))
        elif not digits:
            shown.append("0" if index >= first_zero else "")
        else:
            shown.append("".join(digits) if index == places[0] else digits.pop())
    return "".join(reversed(shown)).strip()


def _applies(section: list[str], number: float) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, section))
    return all(_TESTS.get(one[1], operator.eq)(number, int(one[2])) for one in conditions)
