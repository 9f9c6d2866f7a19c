"""Totals and footnotes below a table."""

import math
import re

import polars as pl

from nearkin.core.text import fold
from nearkin.tables.header import is_figure, is_rule, is_word

MOST_FOOTER_ROWS = 30
_TOTAL = r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt|totale|totaal"
_TOTAL_LABEL = re.compile(rf"\W*(?:{_TOTAL})(?: \(.*\))?\W*")
_SUMMARY_LABEL = re.compile(rf"\b(?:{_TOTAL}|average|avg|mean|all|overall)\b")
_NOTE_LABEL = re.compile(r"(?:data )?(?:sources?|notes?|footnotes?|quelle|n\.?b\.?) ?:")
_NOTE_MARK = re.compile(r"[*†‡©]|#+ |```|\(\d+ rows?\)|\[?\d[)\]] \w")


def find_footer(cells: pl.DataFrame, widths: list[int], lines: list[int], named: int) -> list[str]:
    """The text of each row at the end of `cells` that is no part of the table.

    `widths` and `lines` end with the last rows', and a whole row has at least `named` cells.
    """
    tail = [[(cell or "").strip() for cell in row] for row in cells.tail(MOST_FOOTER_ROWS).rows()]
    apart = _rows_set_apart(tail, lines)
    footer: list[str] = []
    for row, width in zip(reversed(tail), reversed(widths), strict=False):
        above = cells.head(cells.height - len(footer) - 1)
        if not any(row) or not (
            (is_rule(row) and len("".join(row)) > 2)
            or _is_remark(row, above, named, is_short=width < named, is_apart=len(footer) < apart)
            or _is_total(row, above)
        ):
            break
        footer.append(" ".join(filter(None, row)))
    return footer[::-1]


def _rows_set_apart(tail: list[list[str]], lines: list[int]) -> int:
    """How many rows of one cell each follow the last empty line."""
    for count in range(1, len(tail)):
        if sum(map(bool, tail[-count])) > 1:
            break
        if lines[-count] > lines[-count - 1] + 1:
            return count
    return 0


def _is_remark(
    row: list[str], above: pl.DataFrame, named: int, *, is_short: bool, is_apart: bool
) -> bool:
    position, first = next((position, cell) for position, cell in enumerate(row) if cell)
    if not is_word(first) or position > 1:
        return False
    is_alone = named > 1 and not any(row[position + 1 :])
    is_labelled = _NOTE_LABEL.match(fold(first)) is not None
    if not (is_alone or is_short or is_labelled or first == "```"):
        return False
    # Rows just above may be remarks themselves, so the column is judged by its top.
    column = above.to_series(position)
    top = column.head(min(200, max(1, len(column) // 2))).drop_nulls().str.strip_chars().to_list()
    if first in top:
        return False
    if is_labelled:
        return not any(_NOTE_LABEL.match(fold(cell)) for cell in top)
    if _NOTE_MARK.match(first):
        return True
    words = len(first.split())
    if any(map(is_figure, top)) and not any(map(is_word, top)):
        # Unlike a remark, `about 5` may be a slip in a row to predict.
        has_digit = any(map(str.isdigit, first))
        return words > 1 + (has_digit and not is_short) or (
            not has_digit and (is_short or named > 2)
        )
    # Of two columns, a row to predict fills only one, however long its text.
    longest = max((len(cell.split()) for cell in top), default=0)
    is_prose = words >= (3 if named > 2 or is_short or is_apart else 6) and words > 1 + longest
    is_loose = is_alone and ((is_short and words > 1) or (is_apart and named > 2))
    return (is_prose or is_loose) and not any(map(is_figure, row))


def _is_total(row: list[str], above: pl.DataFrame) -> bool:
    """A row labelled as a total, or one whose figures are those of the columns above."""
    words = [(position, cell) for position, cell in enumerate(row) if is_word(cell)]
    figures = [position for position, cell in enumerate(row) if is_figure(cell)]
    if not above.height or "?" in row:
        return False

    def sums_up(*, or_mean: bool = False) -> bool:
        return bool(figures) and all(
            _sums_up(row[position], above.to_series(position), or_mean) for position in figures
        )

    if not words:
        # Small counts add up by chance: a 2 may well follow two 1s and many 0s.
        is_large = any(_rough_number(row[position]) > 2 * above.height for position in figures)
        return is_large and above.height >= 4 and above.height * len(figures) >= 10 and sums_up()
    position, label = words[0]
    column = above.to_series(position)
    if not _SUMMARY_LABEL.search(fold(label)) or (column.str.strip_chars() == label).any():
        return False
    if len(words) == 1 and _TOTAL_LABEL.fullmatch(fold(label)) and not any(row[:position]):
        return True
    # Below Good and Poor, Average is one more grade, even if its figures are the mean.
    top = column.drop_nulls().head(200).to_list()
    names_rows = len(set(top)) == len(top) >= 8 or not any(map(is_word, top))
    return sums_up(or_mean=names_rows and len(words) == 1)


def _sums_up(cell: str, column: pl.Series, or_mean: bool) -> bool:
    stated = _rough_number(cell)
    values = []
    for other in column:
        value = _rough_number(other or "")
        if not (or_mean or value < stated or math.isnan(value)):
            return False  # An ordinary last row is soon told from a sum.
        values += [] if math.isnan(value) else [value]
    if len(values) < 2:
        return False
    is_mean = math.isclose(sum(values) / len(values), stated, rel_tol=0.01)
    return math.isclose(sum(values), stated, rel_tol=1e-6) or (or_mean and is_mean)


def _rough_number(cell: str) -> float:
    """Enough to spot a total: a mark before three digits is dropped, and any other is decimal."""
    try:
        return float(re.sub(r"[^\d.,-]|[.,](?=\d{3}\b)", "", cell).replace(",", "."))
    except ValueError:
        return math.nan
