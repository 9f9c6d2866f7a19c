"""Totals and footnotes below a table."""

import math
import re

import polars as pl

from nearkin.tables.header import is_figure, is_rule, is_word
from nearkin.words import fold

MOST_FOOTER_ROWS = 30
_TOTAL = r"(?:grand |sub ?-?)?totals?|sum|summe|gesamt|totale|totaal"
_TOTAL_LABEL = re.compile(rf"\W*(?:{_TOTAL})(?: \(.*\))?\W*")
_SUMMARY_LABEL = re.compile(rf"\b(?:{_TOTAL}|average|avg|mean|all|overall)\b")
_NOTE_LABEL = re.compile(r"(?:data )?(?:sources?|notes?|footnotes?|quelle|n\.?b\.?) ?:")
_NOTE_MARK = re.compile(r"[*†‡©]|#+ |```|\(\d+ rows?\)|\[?\d[)\]] \w")


def find_footer(cells: pl.DataFrame, widths: list[int], named: int) -> list[str]:
    """The text of each row at the end of `cells` that is no part of the table.

    `widths` ends with how many cells the last rows had, and a whole row has at least `named`.
    """
    tail = [[(cell or "").strip() for cell in row] for row in cells.tail(MOST_FOOTER_ROWS).rows()]
    footer: list[str] = []
    for row, width in zip(reversed(tail), reversed(widths), strict=False):
        above = cells.head(cells.height - len(footer) - 1)
        if not any(row) or not (
            (is_rule(row) and len("".join(row)) > 2)
            or _is_remark(row, above, is_short=width < named, named=named)
            or _is_total(row, above)
        ):
            break
        footer.append(" ".join(filter(None, row)))
    return footer[::-1]


def _is_remark(row: list[str], above: pl.DataFrame, *, is_short: bool, named: int) -> bool:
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
    is_prose = words >= 3 and words > 1 + max((len(cell.split()) for cell in top), default=0)
    is_loose = is_alone and is_short and words > 1
    return (is_prose or is_loose) and not any(map(is_figure, row))


def _is_total(row: list[str], above: pl.DataFrame) -> bool:
    """A row labelled as a total, or one whose figures are those of the columns above."""
    words = [(position, cell) for position, cell in enumerate(row) if is_word(cell)]
    figures = [position for position, cell in enumerate(row) if is_figure(cell)]
    if len(words) > 1 or above.height < 2:
        return False
    if not words:
        return (
            above.height >= 4
            and above.height * len(figures) >= 10
            and all(_sums_up(row[position], above.to_series(position)) for position in figures)
        )
    position, label = words[0]
    if not _SUMMARY_LABEL.search(fold(label)):
        return False
    if (above.to_series(position).str.strip_chars() == label).any():
        return False
    if _TOTAL_LABEL.fullmatch(fold(label)) and not any(row[:position]):
        return True
    return bool(figures) and all(
        _sums_up(row[position], above.to_series(position), or_mean=True) for position in figures
    )


def _sums_up(cell: str, column: pl.Series, *, or_mean: bool = False) -> bool:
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
