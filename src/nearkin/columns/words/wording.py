"""A column's cells as the text that is compared, shown and saved."""

from typing import Any

import polars as pl

from nearkin.columns.cells import Cells, text_of_one
from nearkin.core.forks import require_polars
from nearkin.core.text import count_of

MOST_LETTERS = 10_000  # several pages; a model keeps every cell, so one must not be a whole book


def wording(cells: Cells) -> pl.Series:
    """Trimmed, cut to the limit, and empty for a gap. A list of tags is joined with commas."""
    if "wording" not in cells.memo:
        cells.memo["wording"] = _wording(cells)
    return cells.memo["wording"]


def wording_of_one(cell: Any, missing: tuple[str, ...]) -> pl.Series | None:
    """As `wording` for a Python value. None if it is of an odd type, or too long."""
    is_list = isinstance(cell, list) and all(isinstance(tag, str) for tag in cell)
    text = text_of_one(", ".join(cell) if is_list else cell)
    if text is None or len(text := text.strip()) > MOST_LETTERS:
        return None
    return pl.Series("", ["" if text.lower() in missing else text], pl.String)


def are_tags(cells: Cells) -> bool:
    return cells.typed.dtype == pl.List(pl.String)


def _wording(cells: Cells) -> pl.Series:
    require_polars()
    text = cells.typed.list.join(", ") if are_tags(cells) else cells.text
    text = text.fill_null("").str.strip_chars()
    if cells.missing:
        text = text.set(text.str.to_lowercase().is_in(cells.missing), "")
    if long := int((text.str.len_chars() > MOST_LETTERS).sum()):
        cells.note(
            "cut",
            f"{cells.place}: only the first {MOST_LETTERS:,} characters of a text are compared, "
            f"which shortens {count_of(long, 'cell')}.",
        )
        text = text.str.head(MOST_LETTERS)
    return text
