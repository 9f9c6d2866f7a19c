"""One row that a program gives as a dict, read without the cost of a table where it can be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import text_of_one
from nearkin.columns.encoder import Column, OneCell
from nearkin.columns.schema import Schema
from nearkin.columns.words.wording import wording_of_one
from nearkin.core.caching import cached_property
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices
from nearkin.core.numeric import Floats
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.data.dataset import Dataset
from nearkin.tables.frames import from_records, plain_value
from nearkin.tables.table import GIVEN_ROW, Table

_FIRST = np.ones(1, np.int64)
_PLAIN_TYPES = {str, int, float, bool, type(None)}


class GivenRow:
    def __init__(self, row: Mapping[str, Any], schema: Schema, reading: Reading) -> None:
        if not isinstance(row, Mapping) or not row:
            given = "an empty one" if isinstance(row, Mapping) else f"a {type(row).__name__}"
            raise InputError(f"One row is a dict from columns to their values, not {given}.")
        self.schema, self.cells, self.lacking = schema, row, list[str]()
        self.reading = reading
        if not _PLAIN_TYPES.issuperset(map(type, row.values())):
            self.cells = {name: _plain(cell) for name, cell in row.items()}
        self.by_column = self.cells
        if not all(map(row.__contains__, schema.order)):
            schema.admit(self.table)
            self.lacking = schema.lacking(self.table)
            self.by_column = {n: None if n in self.lacking else self._cell(n) for n in schema.order}

    @cached_property
    def table(self) -> Table:
        """For the cells and names that need all the rules of reading."""
        return Table(GIVEN_ROW, from_records([self.cells], GIVEN_ROW), _FIRST)

    def dataset(self) -> Dataset:
        """What `Dataset.encode` makes of the same row."""
        return Dataset(self.schema, self._values(), _FIRST, self._labels(), texts=self._texts())

    def _cell(self, name: str) -> Any:
        header = self.table.match(name)
        return next((cell for key, cell in self.cells.items() if str(key) == header), None)

    def _values(self) -> Floats:
        schema, cells = self.schema, self.by_column
        found: list[Any] = [None] * len(schema.order)
        if self.reading is AS_DETECTED:  # The short cuts know of no options.
            found = [
                self._blank(c) if c.name in self.lacking else c.encoder.encode_one(cells[c.name], c)
                for c in schema.compared
            ]
        if None in found:
            odd = [place for place, own in enumerate(found) if own is None]
            blocks = schema.encode_columns(
                [schema.compared[i] for i in odd], self.table, self.reading
            )
            for place, block in zip(odd, blocks, strict=True):
                found[place] = block.squeeze().tolist()
        if len(schema.features) > len(found):
            further = [value for own in found if isinstance(own, list) for value in own[1:]]
            found = [own[0] if isinstance(own, list) else own for own in found] + further
        return np.array([found], float)

    def _blank(self, column: Column) -> OneCell:
        with collect_notices(silent=True):  # one note has named all that the row lacks
            return column.encoder.encode_one(None, column)

    def _texts(self) -> tuple[pl.Series, ...]:
        columns = [self.schema.compared[place] for place in self.schema.worded]
        texts = [wording_of_one(self.by_column[one.name], one.missing) for one in columns]
        plain = tuple(text for text in texts if text is not None)
        return plain if len(plain) == len(texts) else self.schema.texts(self.table, AS_DETECTED)

    def _labels(self) -> pl.Series | None:
        name = self.schema.label
        if name is None or len(self.cells) + len(self.lacking) == len(self.schema.order):
            return None
        text = text_of_one(self.cells[name] if name in self.cells else self._cell(name))
        return self.schema.labels(self.table) if text is None else pl.Series([text.strip()])


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return list(map(plain_value, cell)) if isinstance(cell, list | tuple) else plain_value(cell)
