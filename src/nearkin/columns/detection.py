"""Whether a column holds numbers, dates or categories, judged by its known rows."""

import re

import numpy as np
import polars as pl

from nearkin.columns.acceptance import ENOUGH_VALUES, accept
from nearkin.columns.category_keys import is_yes_or_no
from nearkin.columns.cells import FEW, Cells, Parsed
from nearkin.columns.date_parsing import MAY_BE_DATE, parse_dates
from nearkin.columns.identifiers import is_id_header, is_personal_text
from nearkin.columns.number_parsing import parse_numbers
from nearkin.columns.number_spelling import MAY_BE_NUMBER, spell
from nearkin.columns.quantity_parsing import HAS_UNIT, Quantities, durations_of, find_quantities
from nearkin.core.errors import InputError
from nearkin.core.numeric import sample_rows
from nearkin.core.patterns import regex
from nearkin.core.text import count_of

_MOST_LEVELS = 12  # as many as a rating scale or the months have
_TEXT = "text"
_LARGEST_EXACT = 2**53  # past this, a float cannot hold every whole number
_FEW_WORDS = 0.1  # of the cells; rarer words among levels such as 1 to 5 stand for no answer
# People have a few words for "no value", such as none and tbd. Among varied numbers, those are gaps
# however common they are. In up to half of the cells, a few more are.
_MOST_STAND_INS, _MOST_REMARKS = 3, 5
_NOTABLE_NUMBERS = 0.2  # of the cells; text with fewer numbers is plainly text
# A random sample with so many different words and no value has under one chance in a billion of
# coming from a column with a notable share of values.
_ENOUGH_WORDS = 100
_PLAIN = regex(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGIT = regex(r"\d")
_LEADING_ZERO = r"(?m)^\s*0[0-9]+\s*$"
_LEVEL = regex(r"\s*(?:\d.*|\w\w?)\s*")  # such as "5 or more", or K among the grades
_CODE = regex(r"\s*(?=\S*\d)\S+\s*")  # one word with a digit in it, such as 12B


class NotNumbers(str):
    """Why a column is one of categories though much of it is numbers, which users must be told."""


def note_not_numbers(cells: Cells, reason: str, kind: str = "number") -> None:
    cells.note(
        "not numbers",
        f"{cells.place} is not read as {kind}s, since it holds {reason}. "
        f"Pass {cells.as_kind(kind)} if it should be.",
    )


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
    return accept(found)


def _read_values(cells: Cells) -> Parsed | str:
    dtype = cells.dtype
    if isinstance(dtype, pl.Boolean):
        return "yes or no"
    if cells.are_declared_categories:
        return "declared as categories"
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
        return parse_dates(cells)
    if cells.reading["date_format"] and not dtype.is_float():
        dates = parse_dates(cells)
        if len(dates.present) > len(dates.words):
            return dates
    if isinstance(dtype, pl.Duration):
        return read_as_numbers(cells)
    if not isinstance(dtype, pl.String):
        numbers = parse_numbers(cells)
        return _why_codes(numbers) or numbers
    return _read_text(cells)


def read_as_numbers(cells: Cells) -> Parsed:
    """A column that is known to hold numbers, with their units if they have any."""
    numbers = parse_numbers(cells)
    if cells.typed.dtype == pl.Duration:
        return durations_of(numbers)
    quantities = find_quantities(cells, certain=True) if len(numbers.words) else None
    return _better(numbers, quantities) or numbers


def _read_text(cells: Cells) -> Parsed | str:
    """Numbers, dates or quantities: whichever leaves the fewest cells unread."""
    best = None
    if _is_plainly_text(cells):
        return _TEXT
    if _may_hold_numbers(cells):
        best = parse_numbers(cells)
        if why := _why_codes(best):
            is_notable = len(best.present) >= _NOTABLE_NUMBERS * (
                len(best.present) + len(best.words)
            )
            return why if is_notable else _TEXT
    if _is_mostly_unread(best) and _any_matches(cells, MAY_BE_DATE):
        best = _better(best, parse_dates(cells))
    if best is None or len(best.words):
        quantities = None if is_id_header(cells.header) else find_quantities(cells)
        # Some addresses and reference numbers have the shape of a quantity.
        if quantities and not _is_mostly_unread(quantities) and not is_personal_text(cells):
            best = _better(best, quantities)
    return _TEXT if best is None else _why_categories(best) or best


def _is_plainly_text(cells: Cells) -> bool:
    """A quick test that spares a long column of names or identifiers from being searched."""
    if _begins_with_number(cells) or not cells.seldom_repeats:
        return False
    some = cells.text.gather(sample_rows(len(cells.text), FEW))
    may_be_value = some.str.contains(f"{MAY_BE_NUMBER}|{MAY_BE_DATE}|{HAS_UNIT}")
    return some.n_unique() > _ENOUGH_WORDS and not may_be_value.any()


def _begins_with_number(cells: Cells) -> bool:
    return bool(cells.top and _PLAIN.fullmatch(cells.top[0] or ""))


def _may_hold_numbers(cells: Cells) -> bool:
    if _begins_with_number(cells):
        return True
    return any(map(spell, cells.sample)) or _any_matches(cells, MAY_BE_NUMBER)


def _is_mostly_unread(parsed: Parsed | None) -> bool:
    return parsed is None or len(parsed.words) > len(parsed.present)


def _better(first: Parsed | None, second: Parsed | None) -> Parsed | None:
    if first is None or second is None:
        return first or second
    return second if len(second.words) < len(first.words) else first


def _any_matches(cells: Cells, pattern: str) -> bool:
    """A quick test that spares most columns of text from being parsed."""
    if cells.seldom_repeats:
        text = cells.text
    elif _DIGIT.search("".join(cells.spellings.texts)):
        text = pl.Series(cells.spellings.texts)
    else:
        return not cells.sample
    return text.head(FEW).str.contains(pattern).any() or text.str.contains(pattern).any()


def repeated_levels(parsed: Parsed) -> NotNumbers | None:
    """Says so if the numbers and the words are a few levels, as 2, 4 and "more" are."""
    counts = np.unique(parsed.present, return_counts=True)[1]
    word_counts = np.array(list(parsed.word_counts.values()), dtype=int)
    levels = len(counts) + len(word_counts)
    # A word that occurs once is a slip, unless the column is half words anyway.
    are_levels = (word_counts > 1).all() or len(parsed.words) >= len(parsed.present)
    if levels <= _MOST_LEVELS and are_levels and repeats(np.concatenate([counts, word_counts])):
        return NotNumbers(count_of(levels, "repeated level"))
    return None


def _why_categories(parsed: Parsed) -> str | None:
    """None if the column holds numbers or dates, and any word among them is a slip."""
    cells, values, words = parsed.cells, len(parsed.present), len(parsed.words)
    if not words and not len(parsed.bounds):
        return None
    if not values:
        return _TEXT
    counts = np.unique(parsed.present, return_counts=True)[1]
    word_counts = parsed.word_counts
    is_mostly_values = values > words
    why = NotNumbers if parsed.kind == "number" and values > len(parsed.bounds) else str
    if len(counts) + len(word_counts) <= _MOST_LEVELS:
        if is_yes_or_no(cells):
            return "yes or no"
        if isinstance(parsed, Quantities) and words and values < ENOUGH_VALUES:
            return why("a few labels")  # such as 2WD, 4WD and FWD
        are_rare = values >= ENOUGH_VALUES and words < _FEW_WORDS * (values + words)
        are_gaps = are_rare and not all(map(_LEVEL.fullmatch, word_counts))
        if not are_gaps and (levels := repeated_levels(parsed)):
            return why(levels)
    if words and is_id_header(cells.header):
        return _TEXT
    are_few = 4 * words < values or (words <= values and len(word_counts) <= _MOST_REMARKS)
    stand_for_none = len(counts) > _MOST_LEVELS and len(word_counts) <= _MOST_STAND_INS
    if are_few or stand_for_none or (is_mostly_values and values >= ENOUGH_VALUES):
        return None
    # In a small table, many words such as 12B are codes, of which some are all digits.
    if is_mostly_values and not all(map(_CODE.fullmatch, word_counts)):
        return None
    if values < _NOTABLE_NUMBERS * (values + words) or why is str:
        return _TEXT
    return why(f"text in {words:,} of {values + words:,} cells")


def _why_codes(parsed: Parsed) -> str | None:
    """The reason, if reading these whole numbers as numbers would lose some of their digits."""
    present, dtype = parsed.present, parsed.cells.dtype
    if (
        not parsed.are_whole
        or not len(present)
        or parsed.prefix
        or parsed.suffix
        or dtype.is_float()
    ):
        return None
    if parsed.ends[1] > _LARGEST_EXACT:
        # Zeros at the end lose nothing, and one long cell among short ones is a slip.
        are_long = parsed.cells.text.str.contains(r"^\s*-?[0-9]{15,}[1-9]0*\s*$")
        if 2 * are_long.sum() >= len(present):
            return NotNumbers("codes too long to be numbers")
    if dtype == pl.String and _has_zeros(parsed.cells):
        return NotNumbers("codes with leading zeros")
    return None


def _has_zeros(cells: Cells) -> bool:
    text = cells.text
    if len(text) <= 4 * FEW:
        return bool(re.search(_LEADING_ZERO, "\n".join(filter(None, text.to_list()))))
    return text.filter(text < "1").str.contains(_LEADING_ZERO).any()
