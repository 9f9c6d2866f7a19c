"""Frames as aligned text."""

import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl
import polars.selectors as cs

from nearkin.core.phrases import percent
from nearkin.core.text import figure, printable
from nearkin.data.target import Target
from nearkin.report.layout import aligned, clipped, column_widths
from nearkin.tables.table import stacked
from nearkin.tasks.results import Result, added_columns, result_table

WIDEST_TEXT = 200  # a whole reason fits
DIGITS = 5  # enough to check a distance by hand
WHY = pl.col("reason") + pl.format(" Most like {}.", "similar_rows").fill_null("")


def frame_text(frame: pl.DataFrame, digits: int = 6) -> str:
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    return "\n".join(aligned(_cells(frame, digits), numeric))


def result_text(results: Iterable[Result], target: Target, positive: int | None, width: int) -> str:
    """The result table. If it is too wide, rows go by name and reasons go under their rows."""
    parts = [(result_table(part, target), _brief(part, target, positive)) for part in results]
    table, brief = map(stacked, zip(*parts, strict=True))
    if sum(column_widths(_cells(table.head(100), DIGITS))) + 2 * (table.width - 1) <= width:
        return frame_text(table, DIGITS)
    if "reason" not in brief.columns:
        return frame_text(brief, DIGITS)
    brief = brief.with_columns(sentence=WHY).drop("reason", "similar_rows")
    return with_sentences(brief, DIGITS, width)


def with_sentences(frame: pl.DataFrame, digits: int, width: int) -> str:
    """The frame, with its column `sentence` under each row."""
    header, *lines = frame_text(frame.drop("sentence"), digits).split("\n")
    wrapper = textwrap.TextWrapper(width, "    ", "    ", break_on_hyphens=False)
    sentences = (wrapper.fill(printable(sentence)) for sentence in frame["sentence"])
    return "\n".join([header, *map("{}\n{}".format, lines, sentences)])


def _brief(result: Result, target: Target, positive: int | None) -> pl.DataFrame:
    brief = added_columns(replace(result, cells=pl.DataFrame()), target)
    brief = brief.select(~cs.starts_with("probability_"))
    if positive is not None:
        chances = pl.Series(map(percent, result.merits.tolist()), dtype=pl.String)
        brief = brief.with_columns(
            probability=pl.when(pl.col("distance").is_not_null()).then(chances)
        )
        brief = brief.rename({"probability": f"chance of {target.classes[positive]}"})
    return brief.insert_column(0, result.rows.names().alias(""))


def _cells(frame: pl.DataFrame, digits: int) -> list[list[str]]:
    def shown(value: Any) -> str:
        if isinstance(value, float):
            return figure(value, digits)
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else clipped(str(value), WIDEST_TEXT)

    return [[shown(value) for value in row] for row in (frame.columns, *frame.iter_rows())]
