"""Columns that name rows or talk about them, and so say nothing of how alike two rows are."""

import re

import numpy as np
import polars as pl

from nearkin.columns.cells import FEW, Cells, Parsed
from nearkin.columns.personal import may_be_personal_numbers, why_personal
from nearkin.core.patterns import regex
from nearkin.core.text import fold, header_words

FEWEST_CASES = 20  # with fewer values, a column such as "customer_id" is a category of clients
_FEWEST_TO_JUDGE = 8  # fewer cells may all differ by chance
_FEWEST_UNLABELLED = 20  # with no header to say so, it takes more cells to call repeats slips
# The least share of an identifier's cells that are distinct. A few repeats are rows entered twice,
# and a header such as "ID" excuses more of them.
_DISTINCT_IF_LABELLED, _DISTINCT = 0.75, 0.9
_MOST_SEARCHED = 5000  # identifiers; more are slow to sort, and are left out whatever they are
_MOST_FOLDED = 1000  # distinct cells, which take about a millisecond
_PHRASE_BYTES, _PHRASE_SPACES = 24, 4  # in the mean, more than people's or products' names have
_ID_HEADER = regex(
    r".* id|(?:\S+ ){0,2}(?:u?ids?|no|nr|num|number|key|ref|uuid|guid|serial|ssn|identifier|#|№|n°)"
    r"|id .*|(?:no|nr)\.|index|idx|row|row ?names?|rownum|obs|record|reference|s n|sno"
    r"|phone|telephone|mobile|index level \d+|level 0"
    r"|(?:customer|cust|client|user|member|order|row|record|patient|employee|student|item"
    r"|product|account|person|passenger|loan|case|lead|contact|transaction|subject|sample|emp)"
    r"(?:id|no|nr|num|number)"
)
# These number a place or a time, which many rows may share.
_POSITION_HEADER = regex(
    r"(?:.* )?(?:street|house|building|door|flat|apartment|apt|floor|room|day|week|month|year)"
    r" (?:no|nr|num|number|#)"
)
_UNNAMED_HEADER = regex(r"(?i)[\s_:.]*(?:unnamed(?:[\s_:.]+\d+b*)*[\s_:.]*)?")
_PEOPLE = "customer|client|user|patient|employee|student|person|subject|participant|respondent"
_CASES = "cust|emp|member|account|household|case|claim|policy|loan|order|ticket|session"
_CASE_HEADER = regex(
    rf"id|(?:{_PEOPLE}|{_CASES}) ?(?:id|no|nr|num|number|#|key|ref|code)|(?:{_PEOPLE}|full) ?name"
)
# An at sign, four digits, a number and a street, or a header such as "Address".
_MAY_BE_PERSONAL = regex(r"@|\d(?:\D{0,3}\d){3}|\d\w?,? \w+ \w|[aA][dD][dD]?[rR]")
_NAME_HEADER = regex(r"(?:.* |sur|first|last|full|user|nick)?name|(?:.* )?e ?mail(?: .*)?")


def is_unnamed(header: str) -> bool:
    return _UNNAMED_HEADER.fullmatch(header) is not None


def is_id_header(header: str) -> bool:
    words = header_words(header)
    return is_unnamed(header) or bool(
        _ID_HEADER.fullmatch(words) and not _POSITION_HEADER.fullmatch(words)
    )


def names_cases(header: str, *, is_text: bool) -> bool:
    """Whether the rows that share a value are one person's or one case's.

    A manager, a shop or a product is something that different cases have in common.
    """
    words = header_words(header)
    return bool(_CASE_HEADER.fullmatch(words) or (is_text and re.fullmatch(_PEOPLE, words)))


def never_repeats(cells: Cells) -> bool:
    """Whether `why_not_compared` has found that no text of this column occurs twice."""
    return cells.memo.get("never repeats", False)


def has_many_cases(identifier: Cells) -> bool:
    """A few values that many rows share, as branches' telephones are, name no cases."""
    text = identifier.text
    enough = min(FEWEST_CASES, len(text) / 2)
    return text.head(FEW).n_unique() >= enough or text.n_unique() >= enough


def is_name_header(header: str) -> bool:
    return _NAME_HEADER.fullmatch(header_words(header)) is not None


def label_rank(name: str) -> tuple[bool, bool, bool, str]:
    """The identifier whose header ranks first names the rows."""
    return is_unnamed(name), not is_id_header(name), not is_name_header(name), fold(name)


def why_numbered(numbers: Parsed) -> str | None:
    """The reason, if this column of numbers only tells rows or people apart."""
    header, present = numbers.cells.header, numbers.present
    if len(present) < 2 or numbers.prefix or numbers.suffix or not numbers.are_whole:
        return None
    is_id, may_be_personal = is_id_header(header), may_be_personal_numbers(header, present.max())
    if not (is_id or may_be_personal):
        return None
    distinct = numbers.cells.typed.filter(~np.isnan(numbers.values)).unique()
    if is_id and _tells_apart(len(present), len(distinct), is_labelled=True):
        under = "no header" if is_unnamed(header) else "an identifier's header"
        how = "distinct" if len(distinct) == len(present) else "mostly distinct"
        return f"{how} whole numbers under {under}"
    return why_personal(header, distinct.sort(), len(present)) if may_be_personal else None


def why_not_compared(cells: Cells) -> tuple[str, str] | None:
    """The kind and the reason, if this column of text is an identifier or free text."""
    if "not compared" not in cells.memo:
        cells.memo["not compared"] = _why_not_compared(cells)
    return cells.memo["not compared"]


def _why_not_compared(cells: Cells) -> tuple[str, str] | None:
    filled, distinct = _count_texts(cells)
    cells.memo["never repeats"] = filled == distinct
    if distinct < 2:
        return None
    is_labelled = is_id_header(cells.header) or is_name_header(cells.header)
    tells_apart = _tells_apart(filled, distinct, is_labelled=is_labelled)
    is_varied = 2 * distinct > filled and (filled >= _FEWEST_TO_JUDGE or distinct == filled)
    is_free_text = is_varied and _are_phrases(cells.text, filled)
    is_settled = tells_apart and not is_free_text and distinct > _MOST_SEARCHED
    if not is_settled and (why := _why_personal(cells, filled)):
        return "identifier", why
    if is_free_text:
        return "text", "free text"
    if not tells_apart:
        return None
    if distinct == filled:
        return "identifier", "its text never repeats"
    return "identifier", "it names the rows" if is_labelled else "its text hardly ever repeats"


def _are_phrases(text: pl.Series, filled: int) -> bool:
    if text.str.len_bytes().cast(pl.Int64).sum() <= _PHRASE_BYTES * filled:
        return False
    return text.str.count_matches(" ", literal=True).sum() >= _PHRASE_SPACES * filled


def _tells_apart(filled: int, distinct: int, *, is_labelled: bool) -> bool:
    """Whether no value repeats, or so few that those are rows entered twice."""
    if distinct == filled:
        return is_labelled or filled >= _FEWEST_TO_JUDGE
    if is_labelled:
        return filled >= _FEWEST_TO_JUDGE and distinct > _DISTINCT_IF_LABELLED * filled
    return filled >= _FEWEST_UNLABELLED and distinct >= _DISTINCT * filled


def _count_texts(cells: Cells) -> tuple[int, int]:
    """How many cells are filled, and with how many values."""
    if cells.seldom_repeats:
        text = cells.text.str.strip_chars()
        hashes = np.sort(text.filter(text != "").hash().to_numpy())  # ten times as fast as n_unique
        return len(hashes), 1 + int((hashes[1:] != hashes[:-1]).sum())
    spellings = zip(cells.spellings.texts, cells.spellings.counts.tolist(), strict=True)
    counts = {cell: count for cell, count in spellings if cell.strip()}
    # Red and RED are one value. Among very many, that is slow to tell and changes little.
    same = fold if len(counts) <= _MOST_FOLDED else str.strip
    return sum(counts.values()), len(set(map(same, counts)))


def is_personal_text(cells: Cells) -> bool:
    return _why_personal(cells, len(cells.text) - cells.text.null_count()) is not None


def _why_personal(cells: Cells, filled: int) -> str | None:
    if cells.seldom_repeats:
        values = cells.text.unique()
    else:
        texts = cells.spellings.texts
        if len(texts) <= FEW and not _MAY_BE_PERSONAL.search("\n".join([cells.header, *texts])):
            return None
        values = pl.Series(texts)
    return why_personal(cells.header, values.filter(values.str.strip_chars() != "").sort(), filled)
