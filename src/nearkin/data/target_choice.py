"""Which column is to be predicted, and which of its cells ask for an answer."""

import re

import numpy as np
import polars as pl

from nearkin.columns.cells import SHEET_ERRORS, Cells
from nearkin.columns.identifiers import is_id_header, is_name_header, is_unnamed
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import fold, header_words, quote_some
from nearkin.tables.table import GIVEN_ROW, Table

_VARIED = 10  # with more values than this at its top, a column is quicker searched than listed
_BLANK = rf"(?i)^\s*(?:[?？]|{'|'.join(map(re.escape, sorted(SHEET_ERRORS)))})?\s*$"
_OUTCOME_HEADER = re.compile(r"(?:.* )?(?:class|target|label|outcome|result|response|y)")


def is_unknown(cells: Cells, unknown: str | None) -> np.ndarray:
    marks = {"", "?", fold(unknown or ""), *cells.missing}
    if cells.typed.dtype.is_numeric():
        numbers = cells.typed.cast(pl.Float64).to_numpy()
        stand_ins = pl.Series(list(marks)).cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        return np.isnan(numbers) | np.isin(numbers, stand_ins)
    if len(set(cells.sample)) > _VARIED and marks == {"", "?"}:
        return cells.text.str.contains(_BLANK).fill_null(True).to_numpy()
    marks |= SHEET_ERRORS
    return cells.spellings.spread((fold(text) in marks for text in cells.spellings.texts), bool)


def choose_target(
    table: Table,
    settings: Settings,
    reading: Reading,
    new: Table | None,
    left_out: set[str],
    asks: bool,
) -> tuple[str, str]:
    """The target's header, and why it was chosen unless the user named it."""
    if settings["target"] is not None:
        return table.find(settings["target"]), ""
    headers = [header for header in table.cells.columns if header not in left_out]
    if not headers:
        raise InputError(f"The options leave out every column of {table.name}.")
    headers = [header for header in headers if not is_unnamed(header)] or headers
    lacking = [] if new is None else _lacking(table, headers, new, settings, reading)
    if new is None and (marked := _marked(table, headers, settings, reading, asks)):
        return marked, "the column with the marks for rows to predict"
    # A row that is typed in may leave out any column.
    if new is None or not lacking or (new.name == GIVEN_ROW and headers[-1] in lacking[1:]):
        return headers[-1], "the last column"
    if len(lacking) > 1:
        raise InputError(
            f"{new.name} lacks or leaves blank the columns {quote_some(lacking)}. "
            f"Pass {Option('target')} to say which one to predict."
        )
    return lacking[0], "the column that the new rows lack or leave blank"


def _marked(
    table: Table, headers: list[str], settings: Settings, reading: Reading, asks: bool
) -> str | None:
    """The only column with a ? in it, unless those are more likely its gaps.

    Marks above the last rows are gaps, unless the job `asks` for rows of this table to predict.
    """
    marks = list({"?", fold(settings["unknown"] or "?")}.difference(map(fold, reading["missing"])))
    last, final_cells = headers[-1], table.cells.row(-1)
    ends_marked = any(
        isinstance(cell, str) and cell.strip().lower() in marks for cell in final_cells
    )
    if not (asks or ends_marked) or _OUTCOME_HEADER.fullmatch(header_words(last)):
        return None
    is_mark = pl.col(pl.String).str.strip_chars().str.to_lowercase().is_in(marks).fill_null(False)
    names = set(headers)
    marked = [one for one in table.cells.select(is_mark) if one.name in names and one.any()]
    if len(marked) != 1 or marked[0].name == last:
        return None
    if marked[0].tail(int(marked[0].sum())).all():
        return marked[0].name
    final = table.take([len(table) - 1])
    last_asks = is_unknown(Cells(final, last, reading), settings["unknown"]).all()
    return marked[0].name if asks and not last_asks and not reading["no_header"] else None


def _lacking(
    table: Table, headers: list[str], new: Table, settings: Settings, reading: Reading
) -> list[str]:
    def is_blank(rows: Table, header: str) -> bool:
        name = rows.match(header)
        if name is None or not len(rows):
            return name is None
        parts = (rows.take(np.arange(1)), rows)
        return all(is_unknown(Cells(p, name, reading), settings["unknown"]).all() for p in parts)

    def names_rows(header: str) -> bool:
        cells = table.column(header)
        return (is_id_header(header) or is_name_header(header)) and cells.n_unique() == len(cells)

    lacking = [header for header in headers if is_blank(new, header)]
    lacking = [header for header in lacking if not names_rows(header)]
    lacking = [header for header in lacking if not is_blank(table, header)] or lacking[-1:]
    if new.stream and any(new.match(header) for header in lacking):
        for batch in new.all_batches():
            lacking = [header for header in lacking if is_blank(batch, header)]
    return lacking
