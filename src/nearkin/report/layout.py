"""Figures and cells laid out for people to read."""

import shutil
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from nearkin.core.text import figure, printable

WIDEST_CELL = 40  # leaves most of a terminal's line to the other columns
NARROWEST_CELL = 12  # most figures and words fit, so they are not broken


def text_width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 30)


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False)


def distance_figure(distance: float) -> str:
    """A large distance keeps three decimals, or its smaller terms would seem to add nothing."""
    return f"{distance:.3f}".rstrip("0").rstrip(".") if 10 <= distance < 1e9 else figure(distance)


def clipped(text: str, width: int = WIDEST_CELL) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


def told_apart(names: Sequence[str], width: int) -> list[str]:
    """Clipped, except that names which would then read alike lose their common start instead."""
    alike: dict[str, set[str]] = {}
    for name in names:
        alike.setdefault(clipped(name, width), set()).add(name)
    shown: dict[str, str] = {}
    for short, group in alike.items():
        letters = enumerate(zip_longest(min(group), max(group)))
        start = next((place for place, (one, other) in letters if one != other), 0)
        if start:  # go back to the start of the word, if it is near
            start = min(group).rfind(" ", max(start - width // 3, 0), start) + 1 or start
            ends = told_apart([name[start:] for name in group], width)
            pairs = zip(group, ends, strict=True)
            shown |= {name: "..." + end.removeprefix("...") for name, end in pairs}
        else:
            shown |= dict.fromkeys(group, short)
    return [shown[name] for name in names]


def column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool] = ()) -> list[str]:
    """Lines of a table of printable cells, to the left except in the columns marked `right`."""
    widths = column_widths(rows)
    right = [*right, *[False] * len(widths)]

    def padded(cell: str, column: int) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if right[column] else cell + padding

    return ["  ".join(map(padded, row, range(len(row)))).rstrip() for row in rows]


def folded(text: str, width: int) -> list[str]:
    """The whole text, printable, on lines of that width in a terminal."""
    if cell_len(text := printable(text)) <= width:
        return [text]
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return [piece for line in lines for piece in chop_cells(line, width)]


def fitted(
    rows: Sequence[Sequence[str]], width: int, right: Sequence[bool] = (), widest: int | None = None
) -> list[str]:
    """As `aligned`, but long cells go on over further lines until the table fits the width."""
    widths = column_widths([list(map(printable, row)) for row in rows])
    widest = widest or max(widths)
    room = width - 2 * (len(widths) - 1)
    while widest > NARROWEST_CELL and sum(min(own, widest) for own in widths) > room:
        widest = min(widest - 1, room)
    widest = max(widest, NARROWEST_CELL)
    lines = (zip_longest(*(folded(cell, widest) for cell in row), fillvalue="") for row in rows)
    return aligned([line for several in lines for line in several], right)
