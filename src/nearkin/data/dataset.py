"""Rows as arrays: the known rows, or rows to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.encoder import Column
from nearkin.columns.inference import infer_schema, learns_space
from nearkin.columns.schema import Schema
from nearkin.core.forks import require_polars
from nearkin.core.numeric import Floats, Integers, take_rows
from nearkin.core.parts import Part, not_stored, require, require_array, require_within
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.core.settings import Settings
from nearkin.tables.table import Table


@dataclass(frozen=True, eq=False)
class Dataset(Part, tag="dataset"):
    """Every field but the schema, and each of the texts, has an entry for each row."""

    schema: Schema
    values: Floats  # rows × features: NaN for a missing number, a category as its code
    row_numbers: Integers  # counted from 1 in their table
    labels: pl.Series | None = None
    groups: Integers | None = None  # rows of one group, such as a customer, share a fold
    weights: Floats | None = None  # how many rows each stands for; None if they count alike
    texts: tuple[pl.Series, ...] = ()  # the cells of each of the schema's `worded` columns
    known_as: Integers | None = not_stored()  # the known row that each is, or −1; it gets no vote
    attributes: Floats | None = not_stored()  # what a call's restrictions test, as they read it

    @classmethod
    def infer(
        cls,
        table: Table,
        settings: Settings,
        reading: Reading,
        target: Column | None = None,
        learns: bool | None = None,
    ) -> "Dataset":
        """Known rows, with the schema that they show.

        `learns` says whether a space will be learned from them. By default the settings say, if
        there is a target.
        """
        if learns is None:
            learns = target is not None and learns_space(len(table), settings)
        schema, values, identifier = infer_schema(table, settings, reading, target, learns)
        groups = None if identifier is None else group_codes(Cells(table, identifier, reading).text)
        labels, texts = schema.labels(table), schema.texts(table, reading)
        return cls(schema, values, table.row_numbers, labels, groups, texts=texts)

    @classmethod
    def encode(cls, table: Table, schema: Schema, reading: Reading = AS_DETECTED) -> "Dataset":
        """New rows, read as the known rows were."""
        values, texts = schema.encode(table, reading), schema.texts(table, reading)
        return cls(schema, values, table.row_numbers, schema.labels(table), texts=texts)

    @classmethod
    def of_values(cls, schema: Schema, values: Floats) -> "Dataset":
        return cls(schema, values, np.arange(1, len(values) + 1))

    @classmethod
    def joined(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """One below another. What only some of them have is dropped."""
        arrays: dict[str, Any] = {}
        for name, first in parts[0]._by_row().items():
            pieces = [getattr(part, name) for part in parts]
            if all(piece is not None for piece in pieces):
                arrays[name] = (pl.concat if isinstance(first, pl.Series) else np.concat)(pieces)
        texts = zip(*(part.texts for part in parts), strict=True)
        return cls(parts[0].schema, texts=tuple(map(pl.concat, texts)), **arrays)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def main_values(self) -> Floats:
        """Rows × compared columns: the feature of each that can be shown."""
        return self.values[:, : len(self.schema.order)]

    def free_values(self) -> tuple[Floats, Integers]:
        """The values and their levels, less the features that follow from a main one.

        A date's weekday or a category's spelling allows no further combinations of cells.
        """
        schema, levels = self.schema, self.schema.levels
        is_plain = np.array([feature.is_plain for feature in schema.features])
        free = is_plain | ~is_plain[schema.owners]
        return (self.values, levels) if free.all() else (self.values.T[free].T, levels[free])

    @property
    def group_of_row(self) -> Integers:
        return np.arange(len(self)) if self.groups is None else self.groups

    def take(self, rows: np.ndarray | slice) -> "Dataset":
        if isinstance(rows, slice):
            if rows.indices(len(self)) == (0, len(self), 1):
                return self
        elif rows.dtype == bool:
            rows = np.flatnonzero(rows)
        taken = {name: array[rows] for name, array in self._by_row().items() if name != "values"}
        texts = tuple(text[rows] for text in self.texts)
        return replace(self, values=take_rows(self.values, rows), texts=texts, **taken)

    def select(self, names: Sequence[str]) -> "Dataset":
        """The same rows, compared on these columns in this order."""
        return self.conformed(replace(self.schema, order=tuple(names)))

    def conformed(self, schema: Schema) -> "Dataset":
        """The same rows under a schema that compares some of these columns."""
        if schema is self.schema:
            return self
        places = {name: place for place, name in enumerate(self.schema.order)}
        main = [places[name] for name in schema.order]
        further = [np.flatnonzero(self.schema.owners == place)[1:] for place in main]
        features = np.concatenate([main, *further])
        is_all = np.array_equal(features, np.arange(self.values.shape[1]))
        values = self.values if is_all else self.values.T[features].T
        texts = tuple(self.text(main[place]) for place in schema.worded)
        return replace(self, schema=schema, values=values, texts=texts)

    def text(self, place: int) -> pl.Series:
        """The cells of a compared column that keeps its text. A gap is empty."""
        return self.texts[self.schema.worded.index(place)]

    def names(self, rows: Integers | slice = slice(None)) -> pl.Series:
        """Rows as users know them: by label, or else by number."""
        require_polars()
        numbered = "row " + pl.Series(self.row_numbers[rows]).cast(pl.String)
        if self.labels is None:
            return numbered
        labels = self.labels[rows]
        return labels.zip_with(labels.fill_null("") != "", numbered)

    def shown(self, row: int) -> dict[str, str]:
        """A row's compared cells, in the user's own terms."""
        pairs = zip(self.schema.compared, self.main_values[row].tolist(), strict=True)
        cells = {column.name: column.show(value) for column, value in pairs}
        for place, column in enumerate(self.schema.compared):
            if place in self.schema.worded or column.encoder.row_units:
                cells[column.name] = self.take(np.array([row])).shown_column(place)[0]
        return cells

    def shown_column(self, place: int) -> pl.Series:
        """A compared column's cells, in the user's own terms."""
        if place in self.schema.worded:
            return self.text(place).replace("", "blank")
        column, values = self.schema.compared[place], self.values[:, place]
        if units := column.encoder.row_units:
            codes = self.values[:, np.flatnonzero(self.schema.owners == place)[1]].astype(int)
            units_shown = pl.Series([*units, ""]).gather(np.where(np.isnan(values), -1, codes))
            return column.shown(values) + units_shown
        return column.shown(values)

    def differences(self, place: int, others: "Dataset") -> pl.Series:
        """How each row differs from its fellow among the others in a compared column, in words."""
        column, mine, theirs = (
            self.schema.compared[place],
            *(rows.shown_column(place) for rows in (self, others)),
        )
        return column.encoder.differences(mine, theirs)

    def _by_row(self) -> dict[str, Any]:
        arrays = {
            one.name: getattr(self, one.name) for one in fields(self)[1:] if one.name != "texts"
        }
        return {name: array for name, array in arrays.items() if array is not None}

    def check(self) -> None:
        count, levels = len(self), self.schema.levels
        require(
            count and self.values.shape == (count, len(levels)), "its values have the wrong shape"
        )
        for values, codes in zip(self.values.T, levels, strict=True):
            if codes:
                require_within(values, "codes", 0, codes - 1)
                require(np.array_equal(values, np.floor(values)), "a code is not a whole number")
            else:
                require(not np.isinf(values).any(), "a value is infinite")
        require_array(self.row_numbers, "row numbers", (count,), low=0)
        require_array(self.group_of_row, "groups", (count,), 0, count - 1)
        if self.weights is not None:
            require_array(self.weights, "row weights", (count,), low=np.finfo(float).tiny)
        require(len(self.texts) == len(self.schema.worded), "its texts do not match its columns")
        for text in self.texts if self.labels is None else (*self.texts, self.labels):
            fit = text.dtype == pl.String and len(text) == count
            require(fit, "its labels or texts do not match its rows")


def group_codes(labels: pl.Series) -> Integers | None:
    """A code for each label, in the labels' order, and −1 for a blank. None if no label repeats."""
    labels = labels.cast(pl.String).str.strip_chars().replace("", None)
    hashes = np.sort(labels.drop_nulls().hash().to_numpy())  # far quicker than ranking
    if (hashes[1:] != hashes[:-1]).all():
        return None
    return labels.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
