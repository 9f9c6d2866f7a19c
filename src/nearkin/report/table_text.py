"""Frames as aligned text."""

import textwrap
from dataclasses import replace
from typing import Any

import polars as pl
import polars.selectors as cs

from nearkin.fitted import Fitted, find_class, row_names
from nearkin.report.words import aligned, clipped, column_widths, figure
from nearkin.results import Result, added_columns, result_table
from nearkin.words import printable

WIDEST_TEXT = 200
_LONG = ("reason", "similar_rows")


def frame_text(frame: pl.DataFrame, digits: int = 6) -> str:
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    return "\n".join(aligned(_cells(frame, digits), numeric))


def result_text(result: Result, fitted: Fitted, positive: str | None, width: int) -> str:
    """The result table. If it is too wide, rows go by name and reasons go under their rows."""
    table = result_table(result, fitted.known)
    if sum(column_widths(_cells(table.head(100), 5))) + 2 * (table.width - 1) <= width:
        return frame_text(table, 5)
    added = added_columns(replace(result, cells=pl.DataFrame()), fitted.known)
    brief = added.select(~cs.starts_with("probability_") - cs.by_name(_LONG, require_all=False))
    if positive is not None:
        index = find_class(fitted.known, positive)
        brief = brief.with_columns(probability=result.predictions.probabilities[:, index])
        brief = brief.rename({"probability": f"chance of {fitted.classes[index]}"})
    brief.insert_column(0, row_names(result.row_numbers, result.labels).alias(""))
    header, *lines = frame_text(brief, 5).split("\n")
    if "reason" in result.extras:
        wrapper = textwrap.TextWrapper(width, "    ", "    ")
        lines = [
            f"{line}\n{wrapper.fill(printable(f'{reason} Most like {similar}.'))}"
            for line, reason, similar in zip(lines, *(result.extras[n] for n in _LONG), strict=True)
        ]
    return "\n".join([header, *lines])


def _cells(frame: pl.DataFrame, digits: int) -> list[list[str]]:
    def shown(value: Any) -> str:
        if isinstance(value, float):
            return figure(value, digits)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else clipped(str(value), WIDEST_TEXT)

    return [[shown(value) for value in row] for row in (frame.columns, *frame.iter_rows())]
