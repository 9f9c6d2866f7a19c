"""Which texts are one value of a category."""

import re
from collections.abc import Iterable

from nearkin.columns.cells import SHEET_ERRORS, Cells
from nearkin.core.text import GAP_WORDS, fold

YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "✓", "✔", "ja", "oui", "sí", "wahr"), "yes"),
    **dict.fromkeys(("no", "n", "false", "f", "0", "✗", "✘", "nein", "non", "falsch"), "no"),
}
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0+")


def category_keys(texts: Iterable[str], missing: tuple[str, ...]) -> list[str]:
    """Texts with one key are one value. Blank has the empty key."""
    gaps = SHEET_ERRORS.union(missing)
    keys = ("" if (key := fold(text)) in gaps else key for text in texts)
    # pandas saves 1 as 1.0 in a column with gaps.
    return [key[: key.index(".")] if _WHOLE_FLOAT.fullmatch(key) else key for key in keys]


def only_yes_or_no(keys: Iterable[str]) -> bool:
    return all(key in YES_OR_NO or key in GAP_WORDS for key in keys)


def is_yes_or_no(cells: Cells) -> bool:
    keys = set(category_keys(cells.spellings.texts, cells.missing))
    answers = {YES_OR_NO[key] for key in keys if key in YES_OR_NO}
    # N and F alone may be near and far.
    is_plain = len(answers) == 2 or any(len(key) > 1 for key in keys & YES_OR_NO.keys())
    return is_plain and only_yes_or_no(keys)
