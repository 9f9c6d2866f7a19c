"""What the jobs with no target give, as text for a terminal and as a sheet."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.report.sheet import DISTANCE_FORMAT, parsed_cells
from nearkin.report.table_text import WHY, frame_text, with_sentences
from nearkin.tables.sheet_cells import Numbers
from nearkin.tables.workbook_out import SheetBatch
from nearkin.tasks.answers import Answer

DIGITS = 3  # of a score or a distance, which only puts rows in order
ALL_DIGITS = 15  # of a table's own numbers


def answers_text(answers: Sequence[Answer], width: int) -> str:
    """A filled table is shown whole. Other rows go by name, each with its sentence under it."""
    if "filled" in answers[0].added:
        return frame_text(answers[0].table, ALL_DIGITS)
    return with_sentences(pl.concat(map(_brief, answers)), DIGITS, width)


def _brief(answer: Answer) -> pl.DataFrame:
    added = pl.DataFrame(answer.added).with_columns(name=answer.rows.names())
    if "reason" in answer.added:
        return added.select("rank", pl.col("name").alias("row"), pl.col(pl.Float64), sentence=WHY)
    return added.select(
        pl.coalesce(pl.col("id").replace("", None), pl.format("row {}", "row")).alias("row"),
        "rank",
        pl.col("name").alias("similar row"),
        "distance",
        sentence=pl.format("Differs in {}.", "differs_in"),
    )


def answer_sheet(answer: Answer) -> SheetBatch:
    parsed = parsed_cells(answer.cells, answer.rows)
    for numbers in answer.added_columns.select(pl.col(pl.Float64)):
        parsed[numbers.name] = Numbers(numbers, DISTANCE_FORMAT)
    own = np.arange(len(answer.rows))
    coloured = {name: pl.Series(donors != own) for name, donors in answer.donors.items()}
    return SheetBatch(answer.table, parsed, coloured)
