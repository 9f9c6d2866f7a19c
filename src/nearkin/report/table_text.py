"""Frames as aligned text."""

from typing import Any

import polars as pl

from nearkin.fitted import Fitted, row_names
from nearkin.report.words import aligned, clipped, column_widths, figure
from nearkin.results import Result, added_columns

WIDEST_TEXT = 200


def frame_text(frame: pl.DataFrame, digits: int = 6) -> str:
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    return "\n".join(aligned(_cells(frame, digits), numeric))


def result_text(result: Result, fitted: Fitted, width: int) -> str:
    """The result table. If it is too wide, rows are shown by name and only the answer is kept."""
    added = added_columns(result, fitted.known)
    table = result.cells.hstack(added)
    if sum(column_widths(_cells(table.head(100), 5))) + 2 * (table.width - 1) > width:
        ranked = "rank" in result.extras
        kept = [name for name in added.columns if ranked or "probability_" not in name]
        table = pl.DataFrame({"": row_names(result.row_numbers, result.labels)}).hstack(added[kept])
    return frame_text(table, 5)


def _cells(frame: pl.DataFrame, digits: int) -> list[list[str]]:
    def shown(value: Any) -> str:
        if isinstance(value, float):
            return figure(value, digits)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else clipped(str(value), WIDEST_TEXT)

    return [[shown(value) for value in row] for row in (frame.columns, *frame.iter_rows())]
