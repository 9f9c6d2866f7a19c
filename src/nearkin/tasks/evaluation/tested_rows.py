"""The tested rows as users know them: their cells, their misses, and their values in a column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices
from nearkin.core.numeric import Integers
from nearkin.core.reading import AS_DETECTED
from nearkin.core.text import quote
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.tables.table import Table
from nearkin.tasks.answers import Answer
from nearkin.tasks.evaluation.holdouts import Split

MOST_VALUES = 1000  # each is scored 41 times for its margins, and more would each have few rows


@dataclass(frozen=True, eq=False)
class TestedRows:
    """The rows of all splits, one after another."""

    rows: Dataset
    truths: Target
    typed: pl.DataFrame | None  # None for a saved model, which keeps no cell as typed

    @classmethod
    def of(cls, splits: list[Split], table: Table | None) -> "TestedRows":
        rows = replace(Dataset.joined([split.tested for split in splits]), attributes=None)
        values = np.concatenate([split.truths.values for split in splits])
        typed = None if table is None else table.cells[rows.row_numbers - 1]
        return cls(rows, replace(splits[0].truths, values=values), typed)

    @property
    def cells(self) -> pl.DataFrame:
        if self.typed is not None:
            return self.typed
        rows, schema = self.rows, self.rows.schema
        shown = {name: rows.shown_column(place) for place, name in enumerate(schema.order)}
        shown[self.truths.name] = self.truths.column.shown(self.truths.values)
        if schema.label and rows.labels is not None:
            shown[schema.label] = rows.labels
        return pl.DataFrame({c.name: shown[c.name] for c in schema.columns if c.name in shown})

    def by_value(self, name: str) -> dict[str, Integers]:
        """The rows with each value of a column, the commonest value first."""
        table = Table("The tested table", self.cells, self.rows.row_numbers)
        with collect_notices(silent=True):
            column, codes = CategoryEncoder.fit(Cells(table, table.find(name), AS_DETECTED), "")
        assert codes is not None
        sizes = np.bincount(codes.astype(np.int64))
        if len(sizes) > MOST_VALUES:
            raise InputError(
                f"Column {quote(column.name)} has {len(sizes):,} different values, and the limit "
                f"for {Option('by')} is {MOST_VALUES:,}. Add a column that puts them in bands."
            )
        commonest = np.argsort(-sizes, kind="stable")
        return {column.show(code): np.flatnonzero(codes == code) for code in commonest}

    def worst_first(self, predicted: pl.DataFrame) -> Answer:
        """The rows with their held-out predictions, which include how far each is a `miss`."""
        order = np.argsort(-predicted["miss"].to_numpy(), kind="stable")
        added = predicted.with_columns(row=self.rows.row_numbers)[order]
        return Answer(self.cells[order], self.rows.take(order), added.to_dict())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no ignored cell."""
        if self.typed is None:
            return vars(self)
        table = Table("", self.typed, self.rows.row_numbers)
        hidden = set(map(table.match, self.rows.schema.ignored))
        return vars(self) | {"typed": pl.DataFrame([c for c in self.typed if c.name not in hidden])}
