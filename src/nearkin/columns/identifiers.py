"""Columns that name rows or talk about them, and so say nothing of how alike two rows are."""

import re

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Parsed
from nearkin.columns.personal import has_personal_header
from nearkin.core.text import fold, header_words

_FEWEST_TO_JUDGE = 8  # fewer cells may all differ by chance
_PERSONAL_DIGITS = 7  # as many as the shortest telephone number has
_ID_HEADER = re.compile(
    r".* id|(?:\S+ ){0,2}(?:u?ids?|no|nr|num|number|key|ref|uuid|guid|serial|ssn|identifier|#|№|n°)"
    r"|id .*|(?:no|nr)\.|index|idx|row|row ?names?|rownum|obs|record|reference|s n|sno"
    r"|phone|telephone|mobile|index level \d+"
    r"|(?:customer|cust|client|user|member|order|row|record|patient|employee|student|item"
    r"|product|account|person|passenger|loan|case|lead|contact|transaction|subject|sample|emp)"
    r"(?:id|no|nr|num|number)"
)
_ADDRESS = r"^\s*[^@ ]+@[^@ ]+\.[^@ ]+\s*$"
_UNNAMED_HEADER = re.compile(r"(?:unnamed(?: \d+b*)?)?")
_NAME_HEADER = re.compile(r"(?:.* |sur|first|last|full|user|nick)?name|(?:.* )?e ?mail(?: .*)?")


def is_unnamed(header: str) -> bool:
    return _UNNAMED_HEADER.fullmatch(header_words(header)) is not None and not re.search(
        r"[^\w :]", header
    )


def is_id_header(header: str) -> bool:
    return is_unnamed(header) or _ID_HEADER.fullmatch(header_words(header)) is not None


def is_name_header(header: str) -> bool:
    return _NAME_HEADER.fullmatch(header_words(header)) is not None


def label_rank(name: str) -> tuple[bool, bool, bool, str]:
    """The identifier whose header ranks first names the rows."""
    return is_unnamed(name), not is_id_header(name), not is_name_header(name), fold(name)


def why_numbered(numbers: Parsed) -> str | None:
    """The reason, if this column of numbers only tells rows apart."""
    header, present = numbers.cells.header, numbers.present
    is_id, is_personal = is_id_header(header), has_personal_header(header)
    if not (is_id or is_personal) or len(present) < 2 or not numbers.are_whole:
        return None
    distinct = numbers.cells.typed.filter(~np.isnan(numbers.values)).n_unique()
    if is_id and distinct == len(present):
        under = "no header" if is_unnamed(header) else "an identifier's header"
        return f"distinct whole numbers under {under}"
    # A header such as "Card spend" may also stand over amounts, which are shorter.
    is_long = np.quantile(present, 0.05) >= 10 ** (_PERSONAL_DIGITS - 1)
    is_bare = not numbers.prefix + numbers.suffix
    if is_personal and is_long and is_bare and 2 * distinct > len(present):
        return "contact details or personal numbers"
    return None


def why_not_compared(cells: Cells) -> tuple[str, str] | None:
    """The kind and the reason, if this column of text is an identifier or free text."""
    filled, distinct = _count_texts(cells)
    if distinct < 2:
        return None
    if _are_addresses(cells):
        return "identifier", "e-mail addresses"
    is_labelled = is_id_header(cells.header) or is_name_header(cells.header)
    if 2 * distinct <= filled and not (is_labelled and distinct > 100):
        return None
    if filled < _FEWEST_TO_JUDGE and distinct < filled:
        return None
    text = cells.text.filter(cells.text.str.len_bytes() > 0)
    if _mean(text.str.len_bytes()) > 24 and _mean(text.str.count_matches(" ", literal=True)) >= 4:
        return "text", "free text"
    if filled < _FEWEST_TO_JUDGE and not is_labelled:
        return None
    if distinct == filled:
        return "identifier", "its text never repeats"
    if is_labelled and (4 * distinct > 3 * filled or is_id_header(cells.header) or distinct > 100):
        return "identifier", "it names the rows"
    if filled >= 20 and 10 * distinct >= 9 * filled:
        return "identifier", "its text hardly ever repeats"
    return None


def _count_texts(cells: Cells) -> tuple[int, int]:
    """How many cells are filled, and with how many values."""
    if cells.seldom_repeats:
        text = cells.text.filter(cells.text.str.strip_chars() != "")
        hashes = np.sort(text.hash().to_numpy())  # Ten times as fast as n_unique.
        return len(text), 1 + int((hashes[1:] != hashes[:-1]).sum())
    spellings = zip(cells.spellings.texts, cells.spellings.counts.tolist(), strict=True)
    counts = {cell: count for cell, count in spellings if cell.strip()}
    # Red and RED are one value. Among very many, that is slow to tell and changes little.
    return sum(counts.values()), len(set(map(fold, counts)) if len(counts) <= 1000 else counts)


def _are_addresses(cells: Cells) -> bool:
    """Many that seldom repeat are identifiers anyway, and are not searched."""
    if cells.seldom_repeats or not any("@" in text for text in cells.spellings.texts):
        return False
    text = cells.text.filter(cells.text.str.len_bytes() > 0)
    return _mean(text.str.contains(_ADDRESS)) > 0.8


def _mean(values: pl.Series) -> float:
    return float(values.to_numpy().mean())
