"""Which columns may be compared as text without being asked for."""

import re

import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.identifiers import is_id_header
from nearkin.columns.personal import is_personal
from nearkin.columns.words.wording import are_tags
from nearkin.core.numeric import sample_rows
from nearkin.core.patterns import regex
from nearkin.core.text import header_words

WORD = regex(r"[^\W\d_]{4}|[^\W\x00-\u07ff]{2}")  # unlike a code such as B12 or JFK
# Several words or tags, or a script that has no spaces, or emoji.
_WORDS = regex(r"[^\W\d_]{2}\W*[ ,;|].*[^\W\d_]{2}|[\u0e00-\U0010ffff]{4}", re.DOTALL)
_CONTACT = regex(r"\w@\w+\.\w|\d(?:[ ().-]{0,2}\d){8}")  # within a longer text
_THINGS = regex(
    r"\b(?:product|item|article|model|brand|company|business|organi[sz]ation|shop|store|job"
    r"|position|role|occupation|title|headline|subject|description|film|movie|book|song|course"
    r"|dish|recipe|listing|project|event|category|genre|tag|keyword|skill|place)s?\b"
)
_PEOPLE = regex(
    r"(?:.* )?(?:\w*name|nom|prénom|nombre|nome|naam|имя|фио|姓名|氏名|名前|customer|client|contact"
    r"|person|people|patient|employee|student|member|user|passenger|guest|owner|holder|host|buyer"
    r"|applicant|candidate|author|actor|cast|director|manager|agent|doctor|by)s?(?: \d+)?"
)
_PARTICLES = frozenset(["al", "bin", "da", "de", "del", "der", "di", "du", "la", "van", "von"])
_CELLS_TRIED = 200  # a share is then good to a few hundredths
_SOME, _MOST = 0.3, 0.7  # of the cells; real columns are too untidy for stricter shares


def may_be_text(cells: Cells) -> bool:
    """Whether a column that was left out holds words, and nothing that tells who a row is."""
    if not (are_tags(cells) or cells.typed.dtype == pl.String):
        return False
    if is_id_header(cells.header) or is_personal(cells) or names_people(cells):
        return False
    tried = _some(cells)
    if _share([bool(_CONTACT.search(cell)) for cell in tried]) > _SOME:
        return False
    is_thing = _THINGS.search(header_words(cells.header))
    if not is_thing and _share(list(map(_is_like_a_name, tried))) > _MOST:
        return False
    return are_tags(cells) or _share([bool(_WORDS.search(cell)) for cell in tried]) > _SOME


def names_people(cells: Cells) -> bool:
    """By the header. Under a bare "Name", many digits mark products."""
    words = header_words(cells.header)
    if not _PEOPLE.fullmatch(words) or (_THINGS.search(words) and words.endswith("name")):
        return False
    has_digits = [any(map(str.isdigit, cell)) for cell in _some(cells)]
    return words.split()[-1] != "name" or _share(has_digits) <= _SOME


def _is_like_a_name(cell: str) -> bool:
    """A few words with capitals and no digits, leaving aside what is in brackets."""
    words = [word for word in re.findall(r"\w+", cell.split("(")[0]) if word not in _PARTICLES]
    return 2 <= len(words) <= 5 and all(word[0].isupper() and word.isalpha() for word in words)


def _some(cells: Cells) -> list[str]:
    """Distinct cells, whatever their order."""
    texts = cells.text.drop_nulls().str.head(1000).unique().sort()
    return [text for text in texts.gather(sample_rows(len(texts), _CELLS_TRIED)) if text.strip()]


def _share(flags: list[bool]) -> float:
    return sum(flags) / max(len(flags), 1)
