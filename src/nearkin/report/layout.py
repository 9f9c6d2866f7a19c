"""Figures and cells laid out for people to read."""

import shutil
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from nearkin.core.text import figure, printable

WIDEST_CELL = 40


def text_width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 30)


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width, break_on_hyphens=False)


def distance_figure(distance: float) -> str:
    """Large distances keep three decimals, in which the smaller columns show."""
    return f"{distance:.3f}".rstrip("0").rstrip(".") if 10 <= distance < 1e9 else figure(distance)


def percent(share: float) -> str:
    """Never rounds a doubt up to certainty, or a chance down to nothing."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def clipped(text: str, width: int = WIDEST_CELL) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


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
