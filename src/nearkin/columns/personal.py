"""Contact details, and national, card and bank numbers. They never label rows by default."""

import re

from nearkin.columns.cells import Cells
from nearkin.core.numeric import sample_rows
from nearkin.core.text import header_words, plain

_CONTACT = (
    r"e ?mail\w*|mail|\w*phone\w*|tel|telefon\w*|téléphone|teléfono|mobile|mob|cell|fax|whatsapp"
    r"|msisdn|address\w*|addr|adresse|street|ip|contact (?:no|nr|num|number|details|info)"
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
_HEADER = re.compile(rf"(?<!\S)(?:{_CONTACT}|{_NATIONAL}|{_MONEY})(?: ?\d)?(?!\S)")
_SHAPES = [
    r".*[^@ ]@[^@ ]+\.[^@ ]+.*",  # e-mail
    r"(?:\+|00[1-9])[\d ()./-]{7,20}",  # an international telephone number
    r"\(?0[1-9](?:[ ()./-]{0,2}\d){7,10}",  # a national one, with its leading zero
    r"(?:1[ .-])?\(?\d{3}[ ).-]{1,2}\d{3}[ .-]?\d{4}(?: ?(?:x|ext\.?) ?\d+)?",  # North America
    r"[2-9]\d\d[2-9]\d{6}|\d{3}-\d{4}",  # the same with no marks, or with no area code
    r"\d{3}[ -]\d{2}[ -]\d{4}|\d{3}[ -]\d{3}[ -]\d{3}",  # social security or insurance
    r"[A-Z]{2}(?: ?\d\d){3} ?[A-D]",  # British national insurance
    r"\d{3}\.\d{3}\.\d{3}-\d\d|\d{6,8}-\d{4}|\d{8}-?[A-Z]|\d{17}[\dX]",  # other national numbers
    r"[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}",  # IBAN
    r"[2-6]\d{14,15}|[\d*xX]{4}(?:[ -][\d*xX]{4,6}){2,3}",  # a card, perhaps partly hidden
    r"(?:\d{1,3}\.){3}\d{1,3}",  # an IP address
    r"(?i:\d+\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|close|blvd)\b.*)",
]
_SHAPE = re.compile("|".join(_SHAPES))
_CELLS_TRIED = 200
_SHARE = 0.3  # well under half, since a column may mix shapes that are not listed here


def has_personal_header(header: str) -> bool:
    return _HEADER.search(header_words(header)) is not None


def is_personal(cells: Cells) -> bool:
    """For a column that seldom repeats: whether its header or its cells' shape says so."""
    if has_personal_header(cells.header):
        return True
    filled = cells.text.drop_nulls()
    tried = [plain(cell) for cell in filled.gather(sample_rows(len(filled), _CELLS_TRIED))]
    tried = [cell for cell in tried if cell]
    return sum(bool(_SHAPE.fullmatch(cell[:200])) for cell in tried) > _SHARE * len(tried)
