"""A column's cells as the text that is compared, shown and saved."""

import polars as pl

from nearkin.columns.cells import Cells
from nearkin.core.forks import require_polars
from nearkin.core.text import count_of

MOST_LETTERS = 10_000  # several pages; a model keeps every cell, so one must not be a whole book


def wording(cells: Cells) -> pl.Series:
    """Trimmed, cut to the limit, and empty for a gap. A list of tags is joined with commas."""
    if "wording" not in cells.memo:
        cells.memo["wording"] = _wording(cells)
    return cells.memo["wording"]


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
