"""Whether a column holds numbers, dates or categories, judged by its known rows."""

import numpy as np
import polars as pl

from nearkin.columns.category_keys import is_yes_or_no
from nearkin.columns.cells import FEW, Cells, Parsed, Spellings
from nearkin.columns.date_parsing import MAY_BE_DATE, parse_dates
from nearkin.columns.identifiers import is_id_header
from nearkin.columns.number_parsing import parse_numbers
from nearkin.columns.number_spelling import MAY_BE_NUMBER, spell
from nearkin.core.errors import InputError
from nearkin.core.text import count_of

_MOST_LEVELS = 12  # as many as a rating scale or the months have
_TEXT = "text"
_LARGEST_EXACT = 2**53  # past this, a float cannot hold every whole number


def repeats(counts: np.ndarray) -> bool:
    """Whether at least half of the cells have a value that occurs again."""
    return bool(2 * counts[counts > 1].sum() >= counts.sum())


def read_values(cells: Cells) -> Parsed | str:
    """The numbers or dates that the column holds, or else why it is a column of categories."""
    if "values" not in cells.memo:
        cells.memo["values"] = _read_values(cells)
    return cells.memo["values"]


def ordered_values(cells: Cells) -> np.ndarray:
    """A column as numbers or dates, whatever its role, with NaN for gaps."""
    found = read_values(cells)
    if isinstance(found, str):
        # Months 01 to 12 are categories to compare by, but still have an order.
        found = parse_numbers(cells)
        if len(found.words):
            raise InputError(
                f"{cells.describe(found.words[0])} is neither a number nor a date, so the rows "
                "cannot be put in order by this column."
            )
    return found.accept([])


def _read_values(cells: Cells) -> Parsed | str:
    dtype = cells.typed.dtype
    if dtype == pl.Boolean:
        return "yes or no"
    if cells.are_declared_categories:
        return "declared as categories"
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return parse_dates(cells)
    if cells.reading["date_format"] and not dtype.is_float():
        dates = parse_dates(cells)
        if len(dates.present) > len(dates.words):
            return dates
    if dtype != pl.String:
        numbers = parse_numbers(cells)
        return _why_codes(numbers) or numbers
    reason: str | None = _TEXT
    if any(map(spell, cells.sample)) or _any_matches(cells, MAY_BE_NUMBER):
        numbers = parse_numbers(cells)
        if why := _why_codes(numbers):
            return why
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


def _why_codes(parsed: Parsed) -> str | None:
    """The reason, if reading these whole numbers as numbers would lose some of their digits."""
    present, dtype = parsed.present, parsed.cells.typed.dtype
    if not len(present) or parsed.prefix or parsed.suffix or dtype.is_float():
        return None
    if not parsed.are_whole:
        return None
    if present.max() > _LARGEST_EXACT:
        # Zeros at the end lose nothing, and one long cell among short ones is a slip.
        are_long = parsed.cells.text.str.contains(r"^\s*-?[0-9]{15,}[1-9]0*\s*$")
        if 2 * are_long.sum() >= len(present):
            return "codes too long to be numbers"
    return "codes with leading zeros" if dtype == pl.String and _has_zeros(parsed.cells) else None


def _has_zeros(cells: Cells) -> bool:
    text = cells.text
    if len(text) <= FEW:
        stripped = (cell.strip() for cell in text.drop_nulls().to_list())
        return any(cell.startswith("0") and cell[1:].isdigit() for cell in stripped)
    return bool(text.filter(text < "1").str.contains(r"^\s*0[0-9]+\s*$").any())
