"""What a cell or a column looks like. Rough, since it only tells the table from its frame."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from nearkin.core.patterns import regex
from nearkin.core.text import GAP_WORDS, fold

_FIGURE = regex(r"[-+−(<>$€£¥₹ ]*[.,]?\d[\d.,:/'’\sTZ+-]*(?:[eE][-+]?\d+)?[)%$€£¥₹ ]*")
_DIGITS = regex(r"[0-9]+")
_BAND = regex(r"\d{1,3} ?- ?\d{1,3}")
_UNIT = regex(
    r"[(\[](?:.*[^\W\d].*|\W+)[)\]]|in \w+|\S+ per \w+|[km]?[%$€£¥](?:[km]|/\w+)?|°[cf]|percent"
    r"|usd|eur|gbp|chf|dollars|euros|years|yrs?|months|weeks|days|hours|min|lbs?|ft"
    r"|[kcm]?[gml][23]?(?:/[a-z]+)?"
)
_SCALE = regex(r"[x×'’]?(?:1[,.'’ ]?)?000(?:[,.'’ ]?000)*s?")
_RULE = regex(r"(?=.*(?:--|==|:-|-:))[-=+:| ]*")
FIGURE_START = r"^\s*[-+−(<>$€£¥₹ ]*[.,]?[0-9]"
_FIGURE_START = regex(FIGURE_START)
# How a comment or a footnote begins. #7 and #N/A are cells.
REMARK_START = regex(
    r"#(?!\d|[a-z/0]+[!?]$|n/a$)|[*†‡©]|\[?\d[)\]] \w"
    r"|(?P<label>(?:data )?(?:sources?|notes?|footnotes?|quelle|n\.?b\.?) ?:)"
)
_FOOTER = regex(
    r"\(?\d[\d,]* (?:rows?|records?|row\(s\)) ?(?:\)|[a-z]{2,}ed\b|found|in set)|page \d+ of \d+$"
)
_NAME_WORDS = 4  # A name or a label seldom has more.
_TELLING_CELLS = 30  # enough to tell a column of figures from one of words
_LONGEST_FIGURE = 50  # characters; the pattern is slow to reject longer runs of digits

Row = Sequence[str]


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return (
        len(cell) < _LONGEST_FIGURE and bool(_FIGURE.fullmatch(cell)) and not _BAND.fullmatch(cell)
    )


def is_word(cell: str) -> bool:
    return not is_figure(cell) and fold(cell) not in GAP_WORDS


def is_unit(cell: str) -> bool:
    """A phrase in brackets or a common unit. Any other word may be a slip in a row of data."""
    return _UNIT.fullmatch(fold(cell)) is not None


def is_scale(cell: str) -> bool:
    """Such as 1000 or '000s, which is a unit only beside other units."""
    return _SCALE.fullmatch(cell) is not None


def is_rule(row: Row) -> bool:
    """Whether a row is a drawn line, such as Markdown's under the header."""
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def is_footer(row: Row) -> bool:
    """Whether a line is a database's count of rows or a page number, however it was cut up."""
    return _FOOTER.match(fold(" ".join(row))) is not None


@lru_cache(maxsize=1 << 12)
def is_amount(cell: str) -> bool:
    """A figure, perhaps with a unit."""
    return bool(_FIGURE_START.match(cell)) and (cell.count(" ") < 2 or is_figure(cell))


def word_count(cell: str) -> int:
    return len(cell.split())


def _first_digits(amount: str) -> int:
    return len(_DIGITS.findall(amount)[0])


@dataclass(frozen=True)
class Profile:
    """What one column holds in the first rows, gaps aside.

    Its tests leave room for a few cells of the other sort: slips, and the rows to be judged.
    Words among figures are common, so a fifth are allowed. Figures among words are rare.
    """

    values: Counter[str]

    @cached_property
    def _figures_and_words(self) -> tuple[int, int]:
        step = self.values.total() // _TELLING_CELLS + 1
        cells = list(itertools.islice(self.values.elements(), 0, None, step))
        figures = sum(map(is_amount, cells))
        return figures, len(cells) - figures

    @property
    def holds_figures(self) -> bool:
        figures, words = self._figures_and_words
        return words < figures and words <= max(2, figures // 4)

    @property
    def holds_words(self) -> bool:
        figures, words = self._figures_and_words
        return figures < words and figures <= max(1, words // 10)

    @property
    def repeats(self) -> bool:
        """Whether a third of the cells are repeats, as in a category and not in a list of names."""
        return 3 * len(self.values) <= 2 * self.values.total()

    @property
    def counts_rows(self) -> bool:
        """Whether it is a running number, from 0 or from 1."""
        numbers = range(self.values.total())
        return any(all(str(n + first) in self.values for n in numbers) for first in (0, 1))

    def has_figures_like(self, cell: str) -> bool:
        """Whether several of its figures have as many digits before their first mark."""
        return self.holds_figures and is_amount(cell) and self._digits[_first_digits(cell)] > 1

    @cached_property
    def _digits(self) -> Counter[int]:
        return Counter(map(_first_digits, filter(is_amount, self.values.elements())))

    @cached_property
    def most_words(self) -> int:
        return max((word_count(cell) for cell in self.values if not is_amount(cell)), default=0)

    @property
    def holds_sentences(self) -> bool:
        return self.holds_words and self.most_words > _NAME_WORDS and not self.repeats

    @cached_property
    def is_marked(self) -> bool:
        """Whether cells that begin as footnotes do are usual here, as hashtags would be."""
        marked = sum(count for cell, count in self.values.items() if REMARK_START.match(fold(cell)))
        return marked > 1 and 4 * marked >= self.values.total()
