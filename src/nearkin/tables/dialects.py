"""What separates the cells of a text file. Forms that are not CSV are rewritten, line for line."""

import itertools
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.patterns import regex
from nearkin.core.text import quote
from nearkin.tables.cell_shapes import Row, is_figure, is_footer, is_rule
from nearkin.tables.header import SAMPLE_ROWS
from nearkin.tables.header_signs import usual_width
from nearkin.tables.records import sample_rows, unwrapped

# In order of preference, since a comma is the likeliest to stand inside a cell.
DELIMITERS = "\t;|,"
_CELLS_JUDGED = 10  # of each row; enough to show stray delimiters, and quick in a wide table
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
# Any spaces, or else only wide gaps, which let a cell of an aligned table hold single spaces.
_ANY_GAP, _WIDE_GAP = regex(r"[ \t]+"), regex(r"[ \t]{2,}|\t")
_QUOTED_CELL = regex(r'((?<!\S)"(?:[^"\n]|(?<=\\)"|"")*"(?!\S))')
# One value with a space in it: 50 000, or a date and a time.
_SPACED_VALUE = regex(r"\W?\d{1,3}( \d{3})+([.,]\d+)?|\S+ \d\d?:\d\d\S*( \S+)?")


class Dialect(NamedTuple):
    delimiter: str
    rewrite: Callable[[str], str] = str  # of any whole lines
    is_spaced: bool = False  # if so, the delimiter stands for the spaces in the file

    def rows(self, head: str) -> list[list[str]]:
        return [row for _, row in sample_rows(self.rewrite(head), self.delimiter, SAMPLE_ROWS)]


_ONE_COLUMN = Dialect("\x1f")  # a control character, which no text holds


def given_dialect(text: str, head: str) -> Dialect:
    delimiter = _NAMES.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise InputError(
            f"{Option('delimiter')} takes one ASCII character, 'tab' or 'space', not {quote(text)}."
        )
    if delimiter != " ":
        return Dialect(delimiter)
    # Two spaces in a row hold an empty cell only if nothing is aligned.
    is_aligned = re.match(r"\n*(?: |.*  )", head)
    choices = [Dialect(" ")] * (not is_aligned) + _spaced_dialects(head)
    return max(choices, key=lambda dialect: _share_that_fits(dialect.rows(head)))


def sniff_dialect(head: str) -> Dialect:
    """The delimiter that best parts the first lines, unless spaces part more of them evenly."""
    lines = [line.strip() for line in head.split("\n", SAMPLE_ROWS)[:-1] if line.strip()]
    choices = _delimited_dialects(head, lines)
    if [one.delimiter for one in choices] == [","] and all("," in line for line in lines):
        return choices[0]
    scored = [(_score(rows := one.rows(head), one.delimiter), rows, one) for one in choices]
    score, rows, best = max(scored, key=lambda one: one[0], default=(0, [], _ONE_COLUMN))
    best, share = (best, _share_that_fits(rows)) if score else (_ONE_COLUMN, 0.0)
    # Numbers aligned by spaces, then a tab before a name, do not make two columns.
    if best.delimiter == "\t" and all(re.search(r"\d  +\d", row[0]) for row in rows[1:]):
        share = min(share, 0.5)
    for spaced in _spaced_dialects(head) if share < 1 else ():
        rows = spaced.rows(head)
        if (fitting := _share_that_fits(rows)) > share and _are_columns(rows, head):
            best, share = spaced, fitting
    return best


def _delimited_dialects(head: str, lines: list[str]) -> list[Dialect]:
    first = lines[0] if lines else ""
    if not set(first) & set(DELIMITERS) and all(map(_is_one_number, lines[1:])):
        return []  # one column of numbers such as 1,200
    choices = [Dialect(delimiter) for delimiter in DELIMITERS if delimiter in head]
    # Excel wraps a whole line in one pair of quotes, and doubles each pair inside.
    if first[:1] == first[-1:] == '"' and first.count('"') % 4 == 2:
        choices += [Dialect(plain.delimiter, _unwrap_lines) for plain in choices]
    return choices


def _gaps_as_tabs(gap: re.Pattern[str], text: str) -> str:
    parts = _QUOTED_CELL.split(text) if '"' in text else [text]
    parts[::2] = [gap.sub("\t", part) for part in parts[::2]]
    # NumPy marks its header as a comment.
    lines = (line.strip(" \t") for line in "".join(parts).split("\n"))
    return "\n".join(line.replace("#\t", "# ", line.startswith("#\t")) for line in lines)


def _cut_at(starts: list[int], text: str) -> str:
    """A line that does not keep to the columns is parted at its own wide gaps."""
    spans = list(itertools.pairwise([*starts, None]))
    return "\n".join(
        _gaps_as_tabs(_WIDE_GAP, line)
        if any(line[start - 1 : start].strip() for start in starts[1:])
        else "\t".join(line[start:end].strip() for start, end in spans)
        for line in text.split("\n")
    )


def _spaced_dialects(head: str) -> list[Dialect]:
    rewrites = [partial(_gaps_as_tabs, gap) for gap in (_ANY_GAP, _WIDE_GAP)]
    # Only its place in the line shows which cell of an aligned table is blank.
    # A line with no wide gap is a title or a footnote, which keeps to no columns.
    lines = (line for line in head.split("\n", SAMPLE_ROWS)[:-1] if "  " in line.strip())
    stacks = itertools.zip_longest(*(line for line in lines if line[:1] != "#"), fillvalue=" ")
    # An x marks each position at which some line has a character.
    ink = "".join("x" if "".join(stack).strip() else " " for stack in stacks)
    if starts := [gap.end() for gap in re.finditer(r"(?<=x)  +(?=x)", ink)]:
        rewrites.append(partial(_cut_at, [0, *starts]))
    return [Dialect("\t", rewrite, is_spaced=True) for rewrite in rewrites]


def _unwrap_lines(text: str) -> str:
    return "\n".join(unwrapped(line) or line for line in text.split("\n"))


def _is_one_number(text: str) -> bool:
    return is_figure(text) and "\t" not in text and not re.search(r",(?!\d{3}|\d\d,\d{3}).*,", text)


def _share_that_fits(rows: list[list[str]]) -> float:
    rows = [
        row for row in rows if not (row[0].startswith("#") or is_footer(row) or is_rule(row))
    ] or rows
    width = usual_width(rows)
    return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0


def _is_clean(cell: str, delimiter: str) -> bool:
    return set(DELIMITERS).intersection(cell) <= {delimiter} or _is_one_number(cell)


def _score(rows: list[list[str]], delimiter: str) -> float:
    """High if the rows come out equally long, and the cells free of the other delimiters."""
    width = usual_width(rows)
    fits = [len(row) == width for row in rows]
    if width == 1 or not (len(rows[0]) > 1 or any(map(all, itertools.pairwise(fits)))):
        return 0
    cells = [cell for row in itertools.compress(rows, fits) for cell in row[:_CELLS_JUDGED]]
    clean = sum(_is_clean(cell, delimiter) for cell in cells) / len(cells)
    return sum(fits) / len(rows) + clean / 2  # Real cells hold commas too, so that counts less.


def _are_columns(rows: list[list[str]], head: str) -> bool:
    """Whether spaces part cells here, rather than the words of names, sentences or amounts."""
    width = usual_width(rows)
    full: list[Row] = [row for row in rows if len(row) == width]
    cells = (cell for row in full for cell in row[:_CELLS_JUDGED])
    is_even = 3 * len(full) >= 2 * len(rows)  # a third may be titles and footnotes
    if not is_even or not all(_is_clean(cell, "\t") or f'"{cell}"' in head for cell in cells):
        return False
    body = full[1:] or full
    has_figures = any(is_figure(cell) for row in body for cell in row)
    is_under_one_name = sum(map(bool, rows[0])) == 1 and rows[0][0][:1] not in ("#", "")
    if is_under_one_name and (any(map(is_figure, rows[1] if rows[1:] else ())) or not has_figures):
        return False  # What follows is no header, but a value such as `800 cc`.
    if "  " in head or '" "' in head:
        return True
    if all(_SPACED_VALUE.fullmatch(" ".join(row)) for row in body):
        return False
    if not has_figures:  # Two words may be a name, and a few lines may be equally long by chance.
        return width > 2 and len(full) == len(rows) > 3
    has_one_unit = width == 2 and len({row[1] for row in body}) == 1 and not is_figure(body[0][1])
    return not has_one_unit
