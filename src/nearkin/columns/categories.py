"""A column's cells as categories, or as codes, which are kept letter for letter."""

import re
from collections.abc import Iterable

import numpy as np

from nearkin.columns.cells import Cells
from nearkin.columns.column import Column
from nearkin.words import GAP_WORDS, count_of, fold, quote, quote_some

YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "✓", "✔", "ja", "oui", "sí", "wahr"), "yes"),
    **dict.fromkeys(("no", "n", "false", "f", "0", "✗", "✘", "nein", "non", "falsch"), "no"),
}
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0+")


def _keys(texts: Iterable[str], kind: str, missing: tuple[str, ...]) -> list[str]:
    """Texts with one key are one level. Blank has the empty key."""
    if kind == "code":
        return [text if text.strip() and fold(text) not in missing else "" for text in texts]
    keys = ("" if (key := fold(text)) in missing else key for text in texts)
    # pandas saves 1 as 1.0 in a column with gaps.
    return [key[: key.index(".")] if _WHOLE_FLOAT.fullmatch(key) else key for key in keys]


def _only_yes_or_no(keys: Iterable[str]) -> bool:
    return all(key in YES_OR_NO or key in GAP_WORDS for key in keys)


def is_yes_or_no(cells: Cells) -> bool:
    keys = set(_keys(cells.spellings.texts, "category", cells.missing))
    answers = {YES_OR_NO[key] for key in keys if key in YES_OR_NO}
    # N and F alone may be near and far.
    is_plain = len(answers) == 2 or any(len(key) > 1 for key in keys & YES_OR_NO.keys())
    return is_plain and _only_yes_or_no(keys)


def read_categories(cells: Cells, kind: str, reason: str) -> tuple[Column, np.ndarray]:
    spellings = cells.spellings
    texts, counts = spellings.texts, spellings.counts.tolist()
    keys = _keys(texts, kind, cells.missing)
    if kind == "category" and _only_yes_or_no(keys) and is_yes_or_no(cells):
        keys = [YES_OR_NO.get(key, key) for key in keys]
    groups: dict[str, list[str]] = {}
    for index in sorted(range(len(texts)), key=lambda index: (-counts[index], texts[index])):
        groups.setdefault(keys[index], []).append(texts[index])
    order = sorted(groups, key=lambda key: (key.casefold(), key))
    shown = (groups[key][0] if key else "" for key in order)
    levels = tuple(shown if kind == "code" else map(str.strip, shown))
    if merged := [groups[key] for key in order if key and len(groups[key]) > 1]:
        others = len(merged) - 1
        cells.note(
            "merged",
            f"{cells.place}: {quote_some(merged[0], 4)} count as one value"
            + (f", and so for {count_of(others, 'other')}" if others else "")
            + f". Pass {cells.flag('--kind', 'code')} to keep them apart.",
        )
    level_of = {key: level for level, key in enumerate(order)}
    gaps = sum(count for key, count in zip(keys, counts, strict=True) if not key)
    column = Column(cells.header, kind, reason, gaps, levels, missing=cells.missing)
    return column, spellings.spread(level_of[key] for key in keys)


def encode_categories(cells: Cells, known: Column) -> np.ndarray:
    """Each cell's level, or -1 for a value that the known rows never had."""
    level_of = _levels_by_key(cells, known)
    keys = _keys(cells.spellings.texts, known.kind, cells.missing)
    return cells.spellings.spread(level_of.get(key, -1) for key in keys)


def _levels_by_key(cells: Cells, known: Column) -> dict[str, int]:
    """Worked out once for all the batches of a file, since there may be very many levels."""
    memo = cells.table.settled
    column, level_of = memo.get(("levels", cells.header), (None, {}))
    if column is not known:
        level_of = {key: level for level, key in enumerate(_keys(known.levels, known.kind, ()))}
        if known.kind == "category" and _only_yes_or_no(level_of):
            answers = {YES_OR_NO.get(key): level for key, level in level_of.items()}
            level_of = {k: answers[a] for k, a in YES_OR_NO.items() if a in answers} | level_of
        memo["levels", cells.header] = known, level_of
    return level_of


def note_unseen(cells: Cells, levels: np.ndarray) -> None:
    spellings = cells.spellings
    if len(unseen := np.unique(spellings.codes[levels < 0])):
        texts = sorted({spellings.texts[index].strip() for index in unseen})
        listed = "a blank" if texts == [""] else quote_some(texts, 5)
        cells.note(
            "unseen",
            f"{cells.table.name}: no known row has {listed} in column {quote(cells.header)}. "
            "It matches none of the known values.",
        )
