"""Whether parsed values can be used: what is refused, and when words among them are gaps."""

import numpy as np
import polars as pl

from nearkin.columns.cells import LARGEST, Cells, Parsed
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.text import count_of, quote_some

ENOUGH_VALUES = 100  # so many numbers or dates show what a column is, whatever else it holds
_MOST_STRAY_WORDS = 20  # more, with no value among them, are values in some other spelling


def accept(parsed: Parsed, *, forgiving: bool = False, as_target: bool = False) -> np.ndarray:
    """The values, unless anything is wrong. Among enough of them, words are gaps.

    They are so among any number, if it is `forgiving`.
    """
    cells = parsed.cells
    # Kept with the source, so that its last few rows are read as the others were.
    enough = ("enough", parsed.kind, cells.header)
    if len(parsed.present) >= ENOUGH_VALUES:
        cells.table.settled[enough] = True
    faults = [parsed.doubt, _too_large(parsed)]
    if len(parsed.words):
        is_all_words = not len(parsed.present) and len(parsed.word_counts) > _MOST_STRAY_WORDS
        if is_all_words or not (forgiving or enough in cells.table.settled):
            faults.append(_refuse_words(parsed, as_target))
    if any(faults):
        raise InputError("\n".join(filter(None, faults)))
    if len(parsed.words):
        cells.note("words", _note_words(parsed, as_target))
    for code, text in parsed.notes.items():
        cells.note(code, text)
    return parsed.values


def _refuse_words(parsed: Parsed, as_target: bool) -> str:
    cells, count, more = parsed.cells, len(parsed.present), len(parsed.words) - 1
    first = cells.text[int(parsed.words[0])]
    others = "1 other cell is" if count == 1 else f"{count:,} other cells are"
    said = f"{cells.describe(parsed.words[0])} is not a {parsed.kind}"
    said += f", though {others}" if count else ""
    if more:
        rest = quote_some((word.strip() for word in parsed.word_counts if word != first), 4)
        said += f" ({more:,} more {'is' if more == 1 else 'are'} not{rest and ': '}{rest})"
    ways = ["Correct the cell", *parsed.fixes]
    if as_target:
        ways.append(f"pass {Option('unknown', first.strip())} if it marks a row to predict")
    # Never the option `missing`, which would blank the word in every other column too.
    effect = "leave out such rows" if as_target else "make such cells gaps"
    ways.append(f"fit with {cells.as_kind(parsed.kind)} to {effect}")
    other = Option("task", "category") if as_target else cells.as_kind("category")
    return f"{said}. {', '.join(ways)}, or with {other}."


def _note_words(parsed: Parsed, as_target: bool) -> str:
    cells, words = parsed.cells, quote_some(map(str.strip, parsed.word_counts), 5)
    # A streamed file is noted once, at its first batch with a word.
    count = "at least " * bool(cells.table.stream) + count_of(len(parsed.words), "cell")
    said = f"{cells.place} has {count} with no {parsed.kind} ({words})."
    if as_target:
        return (
            f"{said} Such rows are left out. Pass {Option('unknown', 'TEXT')} if a word marks "
            f"the rows to predict, or {Option('task', 'category')} if the words are classes."
        )
    return f"{said} Such cells are gaps."


def _too_large(parsed: Parsed) -> str | None:
    if parsed.ends[0] >= -LARGEST and parsed.ends[1] <= LARGEST:
        return None
    row = int(np.nanargmax(np.abs(parsed.values)))
    what = f"is past the limit of {LARGEST:g}"
    if np.isinf(parsed.values[row]):
        what = "is infinite, so no distance to it can be measured"
    text = parsed.cells.text[row].strip()
    fix = f"pass {Option('missing', text)} to make it a gap"
    if _is_a_value_elsewhere(text, parsed.cells):
        fix = "leave it blank"
    return f"{parsed.cells.describe(row)} {what}. Correct the cell, or {fix}."


def _is_a_value_elsewhere(text: str, cells: Cells) -> bool:
    """Whether a column that holds no finite number has this text, as a category may have inf."""
    require_polars()
    for column in cells.table.cells.select(pl.col(pl.String)):
        stripped = column.alias("cell").str.strip_chars().str.to_lowercase()
        has_numbers = stripped.cast(pl.Float64, strict=False).is_finite().any()
        if column.name != cells.header and not has_numbers and (stripped == text.lower()).any():
            return True
    return False
