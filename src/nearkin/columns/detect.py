"""Which kind a column is, judged by its known rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns.categories import is_yes_or_no, read_categories
from nearkin.columns.cells import FEW, Cells, Parsed, Spellings
from nearkin.columns.column import Column
from nearkin.columns.dates import MAY_BE_DATE, parse_dates
from nearkin.columns.identifiers import is_id_header, is_unnamed, why_not_compared
from nearkin.columns.number_spelling import MAY_BE_NUMBER, spell
from nearkin.columns.numbers import parse_numbers
from nearkin.words import count_of

# A column and its encoded values, which it has only if it can be compared.
Detected = tuple[Column, np.ndarray | None]

_MOST_LEVELS = 12
_TEXT = "text"


def detect(cells: Cells, kind: str | None) -> Detected:
    """`kind` is the one that the user asked for, if any."""
    if kind in ("category", "code"):
        return read_categories(cells, kind, "set by --kind")
    if kind is not None:
        parsed = parse_numbers(cells) if kind == "number" else parse_dates(cells, certain=True)
        return describe(parsed, "set by --kind", "or pass it to --missing to make it a gap.")
    dtype = cells.typed.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return Column(cells.header, "text", "its cells are not single values"), None
    found = read_values(cells)
    if isinstance(found, str):
        if left_out := why_not_compared(cells):
            return Column(cells.header, *left_out, gaps=cells.text.null_count()), None
        return read_categories(cells, "category", found)
    return _ordered(found)


def _ordered(parsed: Parsed) -> Detected:
    cells, count = parsed.cells, len(parsed.present)
    if not count and not len(parsed.words):
        return Column(cells.header, "empty", "it has no values", len(parsed.values)), None
    if parsed.kind == "number" and is_id_header(cells.header) and count > 1:
        filled = cells.typed.filter(~np.isnan(parsed.values))
        if _are_whole(parsed.present) and filled.n_unique() == count:
            header = "no header" if is_unnamed(cells.header) else "an identifier's header"
            reason = f"distinct whole numbers under {header}"
            return Column(cells.header, "identifier", reason, len(parsed.values) - count), None
    fix = f"pass it to --missing to make it a gap, or pass {cells.flag('--kind', 'category')}."
    if parsed.kind == "date":
        fix = "give its spelling with --date-format, " + fix
    column, values = describe(parsed, "", fix)
    if column.low == column.high and column.gaps:
        ticks = replace(cells, also_missing=tuple(cells.gap_words))
        return read_categories(ticks, "category", "one value, or blank")
    return column, values


def describe(parsed: Parsed, reason: str, fix: str) -> tuple[Column, np.ndarray]:
    values, present = parsed.accept(fix), parsed.present
    whole = _are_whole(present)
    unit = (parsed.prefix + parsed.suffix).strip()
    if parsed.kind == "date":
        usual = "dates" if whole else "times"
    elif unit:
        usual = "percentages" if unit == "%" else f"amounts in {unit}"
    else:
        usual = "whole numbers" if whole else "numbers"
    column = Column(
        parsed.cells.header,
        parsed.kind,
        reason or usual + (" with a decimal comma" if parsed.decimal == "," else ""),
        gaps=len(values) - len(present),
        low=float(present.min()) + 0.0 if len(present) else None,
        high=float(present.max()) + 0.0 if len(present) else None,
        prefix=parsed.prefix,
        suffix=parsed.suffix,
        whole=whole,
        decimal=parsed.decimal,
        missing=parsed.cells.missing,
    )
    return column, values


def _are_whole(values: np.ndarray) -> bool:
    return all((part == np.rint(part)).all() for part in (values[:FEW], values))


def repeats(counts: np.ndarray) -> bool:
    """Whether at least half of the cells have a value that occurs again."""
    return bool(2 * counts[counts > 1].sum() >= counts.sum())


def read_values(cells: Cells) -> Parsed | str:
    """The numbers or dates that the column holds, or else why it is a column of categories."""
    dtype = cells.typed.dtype
    if dtype == pl.Boolean:
        return "yes or no"
    if dtype in (pl.Categorical, pl.Enum) or cells.header in cells.table.categorical:
        return "declared as categories"
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return parse_dates(cells)
    if cells.reading.date_format and not dtype.is_float():
        dates = parse_dates(cells)
        if len(dates.present) > len(dates.words):
            return dates
    if dtype != pl.String:
        return parse_numbers(cells)
    reason: str | None = _TEXT
    if any(map(spell, cells.sample)) or _any_matches(cells, MAY_BE_NUMBER):
        numbers = parse_numbers(cells)
        if _has_leading_zeros(numbers):
            return "codes with leading zeros"
        if (reason := _why_categories(numbers)) is None:
            return numbers
    if reason == _TEXT and _any_matches(cells, MAY_BE_DATE):
        dates = parse_dates(cells)
        return _why_categories(dates) or dates
    return reason or _TEXT


def _any_matches(cells: Cells, pattern: str) -> bool:
    """A quick test that spares most columns of text from being parsed."""
    if cells.seldom_repeats:
        text = cells.text
    elif any(char.isdigit() for cell in cells.spellings.texts for char in cell):
        text = pl.Series(cells.spellings.texts)
    else:
        return not cells.sample
    return bool(text.head(FEW).str.contains(pattern).any() or text.str.contains(pattern).any())


def _why_categories(parsed: Parsed) -> str | None:
    """None if the column holds numbers or dates, and any word among them is a slip."""
    cells, values, words = parsed.cells, len(parsed.present), len(parsed.words)
    if not words and not len(parsed.bounds):
        return None
    if not values:
        return _TEXT
    counts = np.unique(parsed.present, return_counts=True)[1]
    word_counts = Spellings.of(cells.at(parsed.words)).counts
    if (levels := len(counts) + len(word_counts)) <= _MOST_LEVELS:
        if is_yes_or_no(cells):
            return "yes or no"
        # A word that occurs once is a slip, unless the column is half words anyway.
        are_levels = (word_counts > 1).all() or words >= values
        if are_levels and repeats(np.concatenate([counts, word_counts])):
            return count_of(levels, "repeated level")
    if words and is_id_header(cells.header):
        return _TEXT
    # Otherwise they are codes, of which some happen to be all digits.
    are_few = 4 * words < values or (words <= values and len(word_counts) <= 5)
    stand_for_none = len(counts) > _MOST_LEVELS and len(word_counts) <= 3
    return None if are_few or stand_for_none else _TEXT


def _has_leading_zeros(parsed: Parsed) -> bool:
    present = parsed.present
    if not len(present) or parsed.prefix or parsed.suffix or not _are_whole(present):
        return False
    text = parsed.cells.text
    if len(text) <= FEW:
        cells = (cell.strip() for cell in text.drop_nulls().to_list())
        return any(cell.startswith("0") and cell[1:].isdigit() for cell in cells)
    return bool(text.filter(text < "1").str.contains(r"^\s*0[0-9]+\s*$").any())
