"""Compared cells as the reader knows them, with what the row to predict adds to the known rows."""

import polars as pl

from nearkin.columns.cells import text_of
from nearkin.core.numeric import Integers
from nearkin.data.dataset import Dataset
from nearkin.tables.table import Table
from nearkin.tasks.results import Result

Positions = Integers | slice
_CURRENCY = r"([A-Z]{0,2}\p{Sc})"


class OwnCells:
    """The cells of a result's rows, by each compared column's place and the rows' positions."""

    def __init__(self, result: Result) -> None:
        self.rows, self.table = result.rows, Table("", result.cells, result.rows.row_numbers)

    def of(self, place: int, positions: Positions = slice(None)) -> pl.Series:
        """A value that no known row has is given as it was typed."""
        rows = self.rows.take(positions)
        shown = self.beside(place, positions, rows)
        if rows.schema.compared[place].is_category and (is_new := rows.values[:, place] < 0).any():
            typed = self._typed(place, positions).str.strip_chars().replace("", "blank")
            return typed.zip_with(pl.Series(is_new), shown)
        return shown

    def beside(self, place: int, positions: Positions, others: Dataset) -> pl.Series:
        """The cells of other rows, with a currency sign that only the row beside each shows."""
        shown = others.shown_column(place)
        if not others.schema.compared[place].encoder.has_unit:
            return shown
        signs = self._typed(place, positions).str.extract(_CURRENCY).fill_null("")
        signed = (signs + shown).str.replace(rf"^{_CURRENCY}-", "-${1}")
        return signed.zip_with(shown.str.contains(r"^-?[\d,.]+$"), shown)

    def _typed(self, place: int, positions: Positions) -> pl.Series:
        header = self.table.match(self.rows.schema.order[place])  # a typed row may lack it
        column = self.table.column(header) if header else pl.Series([""] * len(self.rows))
        return text_of(column[positions]).fill_null("")
