"""Whether a row holds names or data, judged by the rows below it."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from nearkin.core.text import GAP_WORDS, fold
from nearkin.tables.cell_shapes import Row, is_figure, is_unit, is_word

YEAR = r"(19|20)\d\d"
_CELLS_JUDGED = 9  # of a column; a majority of these outvotes a row of units and some slips
_LONG_RUN = 8  # so many values rise from left to right by chance one time in 40,000
_SHORT_RUN = 4  # so many make 0, 1, 2, 3, or are all years, only as names


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


def is_wordy(row: Row, at_least: int) -> bool:
    return count_filled(row) >= at_least and all(map(is_word, filter(None, row)))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, leaving aside rows of one cell unless all are."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def has_values(rows: Sequence[Row]) -> bool:
    """Whether these rows begin with data, which shows that the row above them is the header."""
    return has_figures(rows) or is_data(rows)


def has_figures(rows: Sequence[Row]) -> bool:
    """Whether the first row has any, or else the second, if the first holds units."""
    return any(is_figure(cell) for row in rows[: 1 + any(map(is_unit, rows[0]))] for cell in row)


def is_new(rows: Sequence[Row]) -> bool:
    """Whether no cell of the first row occurs again in its column."""
    return not any(a == b for row in rows[1:] for a, b in zip(rows[0], row, strict=False))


def holds_figures(body: Sequence[Row], position: int) -> bool:
    cells = (row[position] for row in body if position < len(row))
    filled = (cell for cell in cells if fold(cell) not in GAP_WORDS)
    values = list(itertools.islice(filled, _CELLS_JUDGED))
    return 2 * sum(map(is_figure, values)) > len(values)


def is_data(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows is like the others, rather than their header."""
    first = rows[0]
    body = [row for row in rows if row != first]  # A header may come again.
    figures = []
    for position, cell in enumerate(first):
        if is_figure(cell):
            figures.append(position)
        elif fold(cell) not in GAP_WORDS and holds_figures(body, position):
            return False
    recurring = sum(
        is_word(cell) and any(cell in row[position : position + 1] for row in body)
        for position, cell in enumerate(first)
    )
    if any(not body or holds_figures(body, position) for position in figures):
        return recurring > 0 or not _is_numbered(first, body, figures)
    has_gap = any(cell and holds_figures(body, position) for position, cell in enumerate(first))
    return (has_gap and recurring > 0) or (recurring >= 2 and 2 * recurring > len(first))


def _is_numbered(header: Row, body: Sequence[Row], positions: list[int]) -> bool:
    """Whether the figures in a header are names: 0, 1, 2, or years, or a long rising run."""
    try:
        numbers = [float(header[position]) for position in positions]
    except ValueError:  # They may be months or days in order, such as 2024-01.
        cells = [header[position] for position in positions]
        return len(cells) >= 3 and all(a < b and "-" in a for a, b in itertools.pairwise(cells))
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if len(numbers) >= _LONG_RUN and min(steps) > 0:
        return True
    is_count = steps == {1} and numbers[0] in (0, 1)
    is_years = all(re.fullmatch(YEAR, header[position]) for position in positions)
    below = [row[position] for row in body for position in positions if position < len(row)]
    alike = sum(bool(re.fullmatch(r"\d+" if is_count else YEAR, cell)) for cell in below)
    are_unlike_below = 4 * alike < 3 * len(below)  # a quarter is more than slips and gaps explain
    return (is_count or is_years) and (len(numbers) >= _SHORT_RUN or are_unlike_below)
