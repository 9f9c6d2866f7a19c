"""Where a table begins, among the first rows of a file or sheet, and its columns' names."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.text import GAP_WORDS, count_of, fold, quote, quote_some
from nearkin.tables import limits

SAMPLE_ROWS = 60
_MOST_TITLE_ROWS = 40
_FIGURE = re.compile(r"[-+−(<>$€£¥₹ ]*[.,]?\d[\d.,:/'’\sTZ+-]*(?:[eE][-+]?\d+)?[)%$€£¥₹ ]*")
_BAND = re.compile(r"\d{1,3} ?- ?\d{1,3}")
_YEAR = r"(19|20)\d\d"
_UNIT = re.compile(
    r"[(\[][^\d()]+[)\]]|in \w+|[%$€£¥]|°[cf]|usd|eur|gbp|chf|years|yrs|months|weeks|days|hours|min"
    r"|[kcm]?[gml][23]?(?:/[a-z]+)?|lbs?|ft"
)
_RULE = re.compile(r"(?=.*(?:--|==|:-|-:))[-=+:| ]*")

Row = Sequence[str]


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return len(cell) < 50 and bool(_FIGURE.fullmatch(cell)) and not _BAND.fullmatch(cell)


def is_word(cell: str) -> bool:
    return not is_figure(cell) and fold(cell) not in GAP_WORDS


def is_rule(row: Row) -> bool:
    """Whether a row is a drawn line, such as Markdown's under the header."""
    return all(_RULE.fullmatch(cell) for cell in row if cell)


@dataclass(frozen=True)
class Header:
    """`names` has one entry for each position, empty where the column has no name.

    Rows of data begin at `first_line` or later, and have at most `width` cells.
    """

    names: list[str]
    line: int
    first_line: int
    width: int
    is_ruled: bool = False


def find_header(sample: Sequence[tuple[int, Row]], place: str, *, no_header: bool) -> Header:
    """`sample` holds the first rows that are not empty; `place` precedes a line's number."""
    lines, rows = zip(*[row for row in sample if not is_rule(row[1])] or sample, strict=True)
    start = _first_full_row(rows, no_header)
    if not no_header:
        start = _past_details(rows, lines, start)
        if start and _is_data(rows[start:]) and _is_wordy(rows[start - 1], at_least=2):
            start -= 1  # The true header is too short for its rows, which will be refused.
    row, body = rows[start], rows[start + 1 :]
    limits.check_columns(len(row), f"{place} {lines[start]}")
    titles = [" ".join(filter(None, title)) for title in rows[:start]]
    if titles := [title for title in titles if not title.startswith("```")]:
        left_out = f"{count_of(len(titles), 'row')} above it ({quote_some(titles, 2)})"
        note(
            "title",
            f"{place} {lines[start]} begins the table; left out {left_out}.",
            place,
            (),
            titles,
        )
    if no_header:
        return Header([""] * len(row), lines[start], lines[start], len(row))
    if _is_data(rows[start:]):
        raise InputError(
            f"{place} {lines[start]} looks like data, not column names: {quote_some(row, 4)}. "
            f"Pass {Option('no_header', True)}, or put a word in each of these cells "
            "if they are names."
        )
    _check_repeats(row, f"{place} {lines[start]}")
    first_line = lines[start] + 1
    after = [other for other in sample if other[0] > lines[start]]
    is_ruled = bool(after) and is_rule(after[0][1])
    if is_ruled:
        first_line = after[0][0] + 1
    if body and _is_units(body[0], body[1:]):
        units = list(filter(None, body[0]))
        said = f"{place} {lines[start + 1]} holds units ({quote_some(units, 3)}), and is left out."
        note("units", said, place, (), units)
        first_line = lines[start + 1] + 1
    return Header(list(row), lines[start], first_line, _body_width(row, body), is_ruled)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_wordy(row: Row, at_least: int) -> bool:
    return _filled(row) >= at_least and all(map(is_word, filter(None, row)))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, leaving aside rows of one cell unless all are."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _first_full_row(rows: Sequence[Row], no_header: bool) -> int:
    """A title fills at most half as many cells as the table's rows do."""
    width = usual_width(rows)
    # Not the fullest row, which may have remarks beside it.
    counts = sorted(_filled(row) for row in rows if len(row) == width)
    full = counts[3 * len(counts) // 4]
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        has_unnamed_index = len(row) == 2 and not row[0]
        is_sparse_data = no_header and len(row) == width and any(map(is_figure, row))
        if 2 * _filled(row) > full or has_unnamed_index or is_sparse_data:
            return position
    return 0


def _past_details(rows: Sequence[Row], lines: Sequence[int], start: int) -> int:
    """Skip `Exported, 2024-03-01` and names of column groups, if a better header follows."""
    width = usual_width(rows)
    for position in range(start + 1, min(len(rows) - 1, _MOST_TITLE_ROWS)):
        row, above = rows[position], rows[start:position]
        if len(row) != width or row == rows[start] or not _is_wordy(row, at_least=2):
            continue
        # Only the first column, an index, often lacks a name.
        is_fuller = all(_filled(other) < _filled(row) for other in above) and (
            list(map(bool, rows[start][1:])) != list(map(bool, row[1:]))
        )
        is_apart = lines[position] > lines[position - 1] + 1
        has_figures = any(map(is_figure, rows[position + 1]))
        are_labels = all(other[0] and not is_figure(other[0]) for other in above)
        if (is_fuller and (has_figures or is_apart)) or (
            is_apart and are_labels and is_figure(rows[position + 1][0]) and _is_wordy(row, width)
        ):
            return position
    return start


def _holds_figures(body: Sequence[Row], position: int) -> bool:
    cells = (row[position] for row in body if position < len(row))
    values = list(itertools.islice((cell for cell in cells if fold(cell) not in GAP_WORDS), 9))
    return 2 * sum(map(is_figure, values)) > len(values)


def _is_data(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows is like the others, rather than their header."""
    first, body = rows[0], rows[1:]
    figures = []
    for position, cell in enumerate(first):
        if is_figure(cell):
            figures.append(position)
        elif fold(cell) not in GAP_WORDS and _holds_figures(body, position):
            return False
    recurring = sum(
        is_word(cell) and any(cell in row[position : position + 1] for row in body)
        for position, cell in enumerate(first)
    )
    if any(not body or _holds_figures(body, position) for position in figures):
        return recurring > 0 or not _is_numbered(first, body, figures)
    has_gap = any(cell and _holds_figures(body, position) for position, cell in enumerate(first))
    return (has_gap and recurring > 0) or (recurring >= 2 and 2 * recurring > len(first))


def _is_numbered(header: Row, body: Sequence[Row], positions: list[int]) -> bool:
    """Whether the figures in a header are names: 0, 1, 2, or years, or a long rising run."""
    try:
        numbers = [float(header[position]) for position in positions]
    except ValueError:
        cells = [header[position] for position in positions]
        return len(cells) >= 3 and all(a < b and "-" in a for a, b in itertools.pairwise(cells))
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if len(numbers) >= 8 and min(steps) > 0:
        return True
    is_count = steps == {1} and numbers[0] in (0, 1)
    is_years = all(re.fullmatch(_YEAR, header[position]) for position in positions)
    below = [row[position] for row in body for position in positions if position < len(row)]
    alike = sum(bool(re.fullmatch(r"\d+" if is_count else _YEAR, cell)) for cell in below)
    return (is_count or is_years) and (len(numbers) >= 4 or 4 * alike < 3 * len(below))


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    """Only the usual units count. Any other word may be a slip in a row of data."""
    filled = [position for position, cell in enumerate(row) if cell not in ("", "-")]
    return len(filled) >= 2 and all(
        _UNIT.fullmatch(fold(row[position])) and _holds_figures(body, position)
        for position in filled
    )


def _body_width(header: Row, body: Sequence[Row]) -> int:
    """Rows may be wider than the header if nearly all of them end in a spare delimiter."""
    named, width = len(header), usual_width(body)
    wide = [row for row in body if len(row) == width]
    if width <= named or 4 * len(wide) < 3 * len(body) or any(any(row[named:]) for row in wide):
        return named
    # `50,80,000,` under three names is an unquoted 80,000 and a blank.
    splits_number = all(re.fullmatch(r"\d{3}", row[named - 1]) for row in wide)
    return named if splits_number else width


def _check_repeats(names: Row, place: str) -> None:
    seen: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        earlier = seen.setdefault(fold(name), position)
        if name and earlier != position:
            raise InputError(
                f"{place}: columns {earlier} and {position} are both named {quote(name)}. "
                "Rename one of them."
            )
