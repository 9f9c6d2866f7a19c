"""Contact details, and national, card and bank numbers. By default no model holds them."""

import re
from collections import Counter

import polars as pl

from nearkin.columns.cells import Cells, text_of
from nearkin.core.numeric import sample_rows
from nearkin.core.patterns import regex
from nearkin.core.text import header_words, plain

_CONTACT = (
    r"e ?mail\w*|mail|\w*phone\w*|tel|telefon\w*|téléphone|teléfono|mobile|mob|cell|fax|whatsapp"
    r"|msisdn|landline|handy|celular|address\w*|addr|adresse|street"
    r"|contact (?:no|nr|num|number|details|info)"
)
_NATIONAL = (
    r"ssn|sin|nino|nin|nhs|itin|tin|bsn|cpf|dni|nif|nric|pesel|aadhaa?r|personnummer|passport\w*"
    r"|social (?:security|insurance)|national|medicare|(?:ni|tax|vat) (?:id|no|nr|num|number)"
    r"|taxpayer|(?:drivers?|driver s|driving) licen[cs]e|licen[cs]e (?:no|nr|num|number)"
)
_MONEY = (
    r"card|creditcard|cardnumber|cc|ccn|pan|iban|bban|bank|routing|sort code"
    r"|(?:account|acct|acc) ?(?:no|nr|num|number|#)"
)
_OTHER = rf"{_NATIONAL}|{_MONEY}|ip"
_DETAIL = rf"(?:{_CONTACT}|{_OTHER})"
_MENTION = regex(rf"(?<!\S){_DETAIL}(?: ?\d)?(?!\S)")
_QUALIFIERS = (
    r"(?: ?(?:no|nr|num|number|nummer|#|id|code|account|line|home|work|office|primary|\d))*"
    r"(?: of .*)?"
)
# "Home phone 2" is the detail itself. "Phone minutes" and "Paid by card" only mention one.
_NAMING = regex(rf"(?:(?!(?:by|on|in|at|per|via) )\S+ )*(?:{_DETAIL}|contact){_QUALIFIERS}")
_ADDRESS = regex(rf"(?:\S+ )*(?:address\w*|addr|adresse){_QUALIFIERS}")
_EMAIL = regex(r"[^@ ]+@[^@ ]+\.[^@ ]+")
_CONTACT_SHAPES = [
    r".*[^@ ]@[^@ ]+\.[^@ ]+.*",  # e-mail
    r"(?:\+|00[1-9])[\d ()./-]{7,20}",  # an international telephone number
    r"\(?0[1-9](?:[ ()./-]{0,2}\d){7,10}",  # a national one, with its leading zero
    r"(?:1[ .-])?\(?\d{3}[ ).-]{1,2}\d{3}[ .-]?\d{4}(?: ?(?:x|ext\.?) ?\d+)?",  # North America
    r"[2-9]\d\d[2-9]\d{6}|\d{3}-\d{4}",  # the same with no marks, or with no area code
    r"(?i:\d+\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|close|blvd)\b.*)",
]
_OTHER_SHAPES = [
    r"\d{3}[ -]\d{2}[ -]\d{4}|\d{3}[ -]\d{3}[ -]\d{3}",  # social security or insurance
    r"[A-Z]{2}(?: ?\d\d){3} ?[A-D]",  # British national insurance
    r"\d{3}\.\d{3}\.\d{3}-\d\d|\d{6,8}-\d{4}|\d{8}-?[A-Z]|\d{17}[\dX]",  # other national numbers
    r"[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}",  # IBAN
    r"[2-6]\d{14,15}|[\d*xX]{4}(?:[ -][\d*xX]{4,6}){2,3}",  # a card, perhaps partly hidden
    r"(?:\d{1,3}\.){3}\d{1,3}",  # an IP address
]
_SHAPE = regex("|".join(_CONTACT_SHAPES + _OTHER_SHAPES))
_CONTACT_SHAPE = regex(f"(?!(?:{'|'.join(_OTHER_SHAPES)})$)(?:{'|'.join(_CONTACT_SHAPES)})")
_CELLS_TRIED = 200  # a share is then known to about 3%
_LONGEST = 200  # characters; no detail is longer, and the patterns are slow on long text
_SHARE = 0.3  # well under half, since a column may mix shapes that are not listed here
_MOST = 0.8  # the rest may be slips, or stand-ins such as "none"
_NEARLY_ALL = 0.95  # amounts of ten digits look like telephone numbers four times in five
_SHORTEST, _SHORTEST_IN_FULL = 7, 9  # digits in a telephone number without and with its area
_LEAST_BARE = 2e9  # the lowest number that has a shape above with no marks in it
_FEWEST_BY_SHAPE = 8  # fewer cells may have a shape by chance
_MOST_SHARED = 20  # with no more values than this, they are branches' details and not people's


def is_personal(cells: Cells) -> bool:
    """Whether the header or the cells of a column that seldom repeats hint at personal details."""
    if _MENTION.search(header_words(cells.header)):
        return True
    return _share(_SHAPE, _some(cells.text.drop_nulls())) > _SHARE


def is_contact(cells: Cells) -> bool:
    """Whether these are ways to reach someone, and not national, card or bank numbers."""
    words = header_words(cells.header)
    if _MENTION.search(words):
        return not re.search(rf"(?<!\S)(?:{_OTHER})(?: ?\d)?(?!\S)", words)
    return _share(_CONTACT_SHAPE, _some(cells.text.drop_nulls())) > _SHARE


def may_be_personal_numbers(header: str, largest: float) -> bool:
    """A quick test that spares most columns of whole numbers a closer look."""
    if largest < 10 ** (_SHORTEST - 1):
        return False
    words = header_words(header)
    return largest >= _LEAST_BARE or bool(_MENTION.search(words) or _NAMING.fullmatch(words))


def why_personal(header: str, values: pl.Series, filled: int) -> str | None:
    """The reason, if these distinct values of that many cells are personal, repeated or not."""
    tried, words = _some(values), header_words(header)
    if _share(_EMAIL, tried) > _MOST:
        return "e-mail addresses"
    seldom_repeats = 2 * len(values) > filled
    are_many = len(values) > _MOST_SHARED or (seldom_repeats and filled >= _FEWEST_BY_SHAPE)
    # A comma or a round end marks an amount.
    lengths = Counter(
        sum(map(str.isdigit, cell)) for cell in tried if "," not in cell and cell[-3:] != "000"
    )
    if _NAMING.fullmatch(words):
        long = sum(count for digits, count in lengths.items() if digits >= _SHORTEST)
        is_so = 2 * long > len(tried) or (are_many and bool(_ADDRESS.fullmatch(words)))
    elif _MENTION.search(words):
        alike = (count for digits, count in lengths.items() if digits >= _SHORTEST_IN_FULL)
        is_so = max(alike, default=0) > _NEARLY_ALL * len(tried)
    else:
        is_so = False
    if not is_so and are_many and len(values) >= _FEWEST_BY_SHAPE:
        is_bare = all(cell.replace(" ", "").isdigit() for cell in tried)
        share = _share(_SHAPE, tried)
        is_so = seldom_repeats and share > _NEARLY_ALL if is_bare else share > _MOST
    return "contact details or personal numbers" if is_so else None


def _some(cells: pl.Series) -> list[str]:
    tried = text_of(cells.gather(sample_rows(len(cells), _CELLS_TRIED)))
    return [cell for cell in (plain(cell[:_LONGEST]) for cell in tried.to_list()) if cell]


def _share(pattern: re.Pattern[str], cells: list[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
