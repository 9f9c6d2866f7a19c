"""Columns that name rows or talk about them, and so say nothing of how alike two rows are."""

import re

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.column import Column
from nearkin.words import fold

_FEWEST_TO_JUDGE = 8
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


def _words(header: str) -> str:
    """`customerID` and `Customer_Id` are both `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("№", "no")
    return " ".join(re.findall(r"[^\W_]+°?|#", fold(spaced)))


def is_unnamed(header: str) -> bool:
    return _UNNAMED_HEADER.fullmatch(_words(header)) is not None and not re.search(
        r"[^\w :]", header
    )


def is_id_header(header: str) -> bool:
    return is_unnamed(header) or _ID_HEADER.fullmatch(_words(header)) is not None


def is_name_header(header: str) -> bool:
    return _NAME_HEADER.fullmatch(_words(header)) is not None


def label_rank(column: Column) -> tuple[bool, bool, bool, str]:
    """The identifier that ranks first names the rows."""
    name = column.name
    return is_unnamed(name), not is_id_header(name), not is_name_header(name), fold(name)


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
