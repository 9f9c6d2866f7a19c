"""Where a table begins, among the first rows of a file or sheet, and its columns' names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.patterns import regex
from nearkin.core.text import count_of, fold, quote, quote_some
from nearkin.tables import limits
from nearkin.tables.cell_shapes import Row, is_figure, is_rule, is_unit, is_word
from nearkin.tables.header_signs import (
    YEAR,
    count_filled,
    has_figures,
    has_values,
    holds_figures,
    is_data,
    is_new,
    is_wordy,
    usual_width,
)

SAMPLE_ROWS = 60  # enough for a page of titles and the first rows
_MOST_TITLE_ROWS = 40  # leaves a third of the sample for the table
_MOST_WIDE_TITLES = 2  # More full rows with no gap below them are the table itself.
_DATED = regex(
    rf"\b(?:{YEAR}|q[1-4]|january|february|march|april|may|june|july|august|september|october"
    r"|november|december)\b|:$"
)

Sample = list[tuple[int, list[str]]]  # the first rows that are not empty, each with its line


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
    is_declared: bool = False  # by the format, which then has no place for remarks or totals

    @cached_property
    def least(self) -> int:
        """The fewest cells that a row may have: it need not have those after the last name."""
        named = [position for position, name in enumerate(self.names, start=1) if name]
        return named[-1] if named else self.width

    def is_ragged(self, widths: np.ndarray) -> np.ndarray:
        return (widths < self.least) | (widths > self.width)


def find_header(sample: Sequence[tuple[int, Row]], place: str, *, no_header: bool) -> Header:
    """`sample` holds the first rows that are not empty; `place` precedes a line's number."""
    lines, rows = zip(*[row for row in sample if not is_rule(row[1])] or sample, strict=True)
    start = _past_comments(rows, no_header)
    start += _first_full_row(rows[start:], no_header)
    if not no_header:
        start = _past_details(rows, lines, start)
        if start and is_data(rows[start:]) and is_wordy(rows[start - 1], at_least=2):
            start -= 1  # The true header is too short for its rows, which will be refused.
    row, body = rows[start], rows[start + 1 :]
    limits.check_columns(len(row), f"{place} {lines[start]}")
    titles = [" ".join(filter(None, title)) for title in rows[:start]]
    if titles := [title for title in titles if not title.startswith("```")]:
        left_out = f"{count_of(len(titles), 'row')} above it ({quote_some(titles, 2)})"
        said = f"{place} {lines[start]} begins the table; left out {left_out}."
        note("title", said, place, cells=titles)
    if no_header:
        return Header([""] * len(row), lines[start], lines[start], len(row))
    if is_data(rows[start:]):
        raise InputError(
            f"{place} {lines[start]} looks like data, not column names: {quote_some(row, 4)}. "
            f"Pass {Option('no_header', True)}, or put a word in each of these cells "
            "if they are names."
        )
    check_names(row, f"{place} {lines[start]}")
    first_line = lines[start] + 1
    after = [other for other in sample if other[0] > lines[start]]
    is_ruled = bool(after) and is_rule(after[0][1])
    if is_ruled:
        first_line = after[0][0] + 1
    return Header(list(row), lines[start], first_line, _body_width(row, body), is_ruled)


def with_titles_whole(sample: Sample, text: str) -> Sample:
    """Make one cell of a title such as `Sales, by region`. A header's commas have no spaces."""
    lines = text.split("\n", sample[-1][0])
    rows = [row for _, row in sample]
    start = next(
        (at for at, (line, _) in enumerate(sample) if re.search(r",\S", lines[line - 1])), 0
    )
    if not 0 < start < len(rows) - 1 or ", " in lines[sample[start][0] - 1]:
        return sample
    is_header = is_wordy(rows[start], len(rows[start]) - 1) and is_new(rows[start:])
    if is_header and has_values(rows[start + 1 :]):
        return [(line, [", ".join(row)]) for line, row in sample[:start]] + sample[start:]
    return sample


def with_row_names(sample: Sample, place: str, is_likely: bool) -> Sample:
    """R gives its column of row names no cell in the header, so an empty one is put there.

    An unquoted comma in each row looks the same. So unless the file's form `is_likely` R's,
    the first cells must count the rows, or be names with a figure after each.
    """
    rows = [row for _, row in sample]
    width = usual_width(rows)
    start = next((at for at, row in enumerate(rows) if len(row) == width), 0)
    names, body = rows[start - 1], [row for row in rows[start:] if len(row) == width]
    if not start or len(names) != width - 1 or not is_wordy(names, len(names)):
        return sample
    firsts = [row[0] for row in body]
    are_counted = firsts in ([str(n + base) for n in range(len(body))] for base in (0, 1))
    are_names = len(set(firsts)) == len(firsts) and any(row[-1] for row in body)
    is_title = is_wordy(body[0], 1) and not is_data(body)
    splits_number = all(re.fullmatch(r"\d{3}", row[1]) for row in body) and not is_likely
    are_shown = are_counted or all(is_word(row[0]) and not is_word(row[1]) for row in body)
    if is_title or not are_names or splits_number or not (is_likely or (are_shown and body[1:])):
        return sample
    line = sample[start - 1][0]
    said = "has one name too few, so the first cell of each row is its name, as R writes it."
    note("row names", f"{place} {line} {said}", place)
    return [*sample[: start - 1], (line, ["", *names]), *sample[start:]]


def _past_comments(rows: Sequence[Row], no_header: bool) -> int:
    """Leading `#` lines are comments, but for the last if the rows below it need a header."""
    start = next((at for at, row in enumerate(rows) if not re.match(r"#(?!\d)", row[0])), 0)
    if start == 0 or no_header or len(rows[start - 1]) != usual_width(rows):
        return 0 if no_header and not rows[0][0].startswith("# ") else start
    is_header = is_wordy(rows[start], 1) and len(rows) > start + 1 and not is_data(rows[start:])
    return start if is_header and has_values(rows[start + 1 :]) else start - 1


def _first_full_row(rows: Sequence[Row], no_header: bool) -> int:
    """A title fills at most half as many cells as the table's rows do."""
    width = usual_width(rows)
    # Not the fullest row, which may have remarks beside it.
    counts = sorted(count_filled(row) for row in rows if len(row) == width)
    full = counts[3 * len(counts) // 4]
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        has_unnamed_index = len(row) == 2 and not row[0]
        is_sparse_data = no_header and len(row) == width and any(map(is_figure, row))
        if 2 * count_filled(row) > full or has_unnamed_index or is_sparse_data:
            return position
    return 0


def _past_details(rows: Sequence[Row], lines: Sequence[int], start: int) -> int:
    """Skip `Exported, 2024-03-01` and names of column groups, if a better header follows."""
    width = usual_width(rows)
    for position in range(start + 1, min(len(rows) - 1, _MOST_TITLE_ROWS)):
        row, above = rows[position], rows[start:position]
        if len(row) != width or row == rows[start] or not is_wordy(row, at_least=2):
            continue
        # Only the first column, an index, often lacks a name.
        is_fuller = all(count_filled(other) < count_filled(row) for other in above) and (
            list(map(bool, rows[start][1:])) != list(map(bool, row[1:]))
        )
        is_apart = lines[position] > lines[position - 1] + 1
        are_labels = all(other[0] and not is_figure(other[0]) for other in above)
        if is_fuller and (has_figures(rows[position + 1 :]) or is_apart):
            return position
        if are_labels and _is_header_under(above, rows[position:], is_apart):
            return position
    return start


def _is_header_under(titles: Sequence[Row], rows: Sequence[Row], is_apart: bool) -> bool:
    """Whether rows as wide as the table are titles, rather than its header and a first row."""
    names, body = rows[0], rows[1:]
    are_names = all(names) and len(set(names)) == len(names) and not any(map(is_unit, names))
    if not (are_names and is_new(rows) and has_values(body)):
        return False
    shape = list(map(is_figure, body[0]))
    if is_wordy(titles[0], len(names)) and any(
        list(map(is_figure, t)) == shape for t in titles[1:]
    ):
        return False  # The table has already begun.
    clashes = sum(holds_figures(body, position) for position in range(len(names)))
    if is_apart or len(titles) > _MOST_WIDE_TITLES:
        return is_apart and clashes > 0
    is_dated = all(sum(bool(_DATED.search(fold(cell))) for cell in row) == 1 for row in titles)
    # Names are shorter than a title above them, and than a row of descriptions below them.
    is_shorter = len("".join(names)) < len("".join(titles[0])) * (1 + is_dated)
    return is_shorter and (clashes > 1 or (is_dated and (clashes > 0 or len(names) > 2)))


def _body_width(header: Row, body: Sequence[Row]) -> int:
    """Rows may be wider than the header if nearly all of them end in a spare delimiter."""
    named, width = len(header), usual_width(body)
    wide = [row for row in body if len(row) == width]
    if width <= named or 4 * len(wide) < 3 * len(body) or any(any(row[named:]) for row in wide):
        return named
    # `50,80,000,` under three names is an unquoted 80,000 and a blank.
    splits_number = all(re.fullmatch(r"\d{3}", row[named - 1]) for row in wide)
    return named if splits_number else width


def check_names(names: Row, place: str) -> None:
    limits.check_columns(len(names), place)
    seen: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        earlier = seen.setdefault(fold(name), position)
        if name and earlier != position:
            raise InputError(
                f"{place}: columns {earlier} and {position} are both named {quote(name)}. "
                "Rename one of them."
            )
