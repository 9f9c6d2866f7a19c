"""The columns of the known table, each with the encoder of its kind."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, text_of
from nearkin.columns.encoder import Column, Feature
from nearkin.columns.refusals import map_all
from nearkin.columns.words.wording import wording
from nearkin.core.advice import Option
from nearkin.core.caching import cached_property
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.merging import merged_notices
from nearkin.core.notices import collect_notices, note
from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part, not_stored, require
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.core.text import name_key, quote_some
from nearkin.tables.table import GIVEN_ROW, Table


@dataclass(frozen=True, eq=False)
class Schema(Part, tag="schema"):
    """A row's values begin with each compared column's main feature. Further features follow."""

    columns: tuple[Column, ...]  # all of them, in the table's order
    order: tuple[str, ...]  # the names of the compared ones, in the order of their values
    label: str | None = None  # the column that names the rows
    # Text columns that have yet to show that they help, each as it is to be left out if not.
    on_trial: tuple[Column, ...] | None = not_stored()

    @cached_property
    def compared(self) -> tuple[Column, ...]:
        by_name = {column.name: column for column in self.columns}
        return tuple(by_name[name] for name in self.order)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        each = [column.encoder.features for column in self.compared]
        return (*(own[0] for own in each), *(feature for own in each for feature in own[1:]))

    @cached_property
    def owners(self) -> Integers:
        """Each feature's place among the compared columns."""
        further = [len(column.encoder.features) - 1 for column in self.compared]
        return np.r_[np.arange(len(further)), np.repeat(np.arange(len(further)), further)]

    @cached_property
    def levels(self) -> Integers:
        """How many codes each feature has; 0 for a number."""
        return np.array([feature.levels for feature in self.features], np.int64)

    @cached_property
    def weights(self) -> Floats:
        """The user's weight of each feature."""
        return np.array([column.weight for column in self.compared])[self.owners]

    @cached_property
    def weighted(self) -> list[int]:
        """The features whose weight is not 1."""
        return np.flatnonzero(self.weights != 1).tolist()

    @cached_property
    def worded(self) -> tuple[int, ...]:
        """The places of the compared columns whose text the rows keep."""
        return tuple(i for i, column in enumerate(self.compared) if column.encoder.keeps_text)

    @property
    def has_text(self) -> bool:
        return any(feature.is_text for feature in self.features)

    @property
    def ignored(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "ignored"]

    @property
    def unshown(self) -> list[str]:
        """The columns of which a model keeps no cell."""
        return [c.name for c in self.columns if c.is_left_out and c.name != self.label]

    def by_column(self, by_feature: Floats) -> Floats:
        """Add up the features of each compared column, along the first axis."""
        totals = by_feature[: len(self.order)].copy()
        np.add.at(totals, self.owners[len(totals) :], by_feature[len(totals) :])
        return totals

    def joined(self, blocks: Sequence[Floats]) -> Floats:
        """Rows × features in Fortran order, from each compared column's own features."""
        values = np.empty((len(blocks[0]), len(self.owners)), order="F")
        further = len(blocks)
        for main, block in enumerate(blocks):
            values[:, main] = block if block.ndim == 1 else block[:, 0]
            if block.ndim == 2:
                start, further = further, further + block.shape[1] - 1
                values[:, start:further] = block[:, 1:]
        return values

    def encode(self, table: Table, reading: Reading = AS_DETECTED) -> Floats:
        """New rows, read as the known rows were."""
        self.admit(table)
        return self.joined(self.encode_columns(self.compared, table, reading))

    def admit(self, table: Table) -> None:
        """Refuse a table that lacks columns, or note those that a typed row leaves out."""
        self.require_columns(table)
        if lacking := self.lacking(table):
            note(
                "not_given",
                f"The given row has no {quote_some(lacking, 5)}. It is predicted from the rest.",
                columns=lacking,
            )

    def encode_columns(
        self, columns: Sequence[Column], table: Table, reading: Reading
    ) -> list[Floats]:
        lacking = self.lacking(table)

        def encoded(column: Column) -> Floats:
            cells = _cells(column, table, reading, lacking)
            with collect_notices(silent=True) if column.name in lacking else nullcontext():
                return column.encoder.encode(cells)

        with merged_notices():
            return map_all(encoded, columns)

    def texts(self, table: Table, reading: Reading) -> tuple[pl.Series, ...]:
        """The cells of each `worded` column."""
        lacking = self.lacking(table) if self.worded else []
        return tuple(
            wording(_cells(self.compared[i], table, reading, lacking)) for i in self.worded
        )

    def lacking(self, table: Table) -> list[str]:
        names = {column.name for column in self.columns}
        return [name for name in self.order if table.match(name, names) is None]

    def require_columns(self, table: Table) -> None:
        """A row that is typed in may leave some out, unless it seems to have misspelt them."""
        on_trial = {column.name for column in self.on_trial or ()}
        lacking = [name for name in self.lacking(table) if name not in on_trial]
        if lacking and table.name == GIVEN_ROW:
            known = {name_key(column.name) for column in self.columns}
            if strays := [name for name in table.cells.columns if name_key(name) not in known]:
                likely = [n for s in strays for n in get_close_matches(s, lacking, 1)] or lacking
                raise InputError(
                    f"The given row has {quote_some(strays)}, which the known rows have not, and "
                    f"no column {quote_some(likely, 20)}. Mend the name, or leave it out."
                )
        if len(lacking) > (len(self.order) - 1 if table.name == GIVEN_ROW else 0):
            raise InputError(
                f"{table.name} has no column {quote_some(lacking)}, which the known rows are "
                f"compared on. Its columns are {quote_some(table.cells.columns, 20)}. Add it, "
                f"blank if it is not known, or pass {Option('ignore', lacking[0])}."
            )

    def labels(self, table: Table) -> pl.Series | None:
        """What names each row, if the table has that column. A blank label is empty text."""
        header = None if self.label is None else table.match(self.label)
        if header is None:
            return None
        require_polars()
        return text_of(table.column(header)).str.strip_chars().fill_null("")

    def check(self) -> None:
        names = {column.name for column in self.columns}
        encoded = {column.name for column in self.columns if not column.is_left_out}
        are_distinct = len(names) == len(self.columns) and len(set(self.order)) == len(self.order)
        require(are_distinct and self.order, "two of its columns are one, or it has none")
        require(encoded.issuperset(self.order), "a compared column has no encoder")
        require(self.label is None or self.label in names, "its label is no column")


def _cells(column: Column, table: Table, reading: Reading, lacking: list[str]) -> Cells:
    if column.name in lacking:
        table = Table(table.name, pl.DataFrame({column.name: ""}), table.row_numbers)
    return Cells(table, table.find(column.name), reading, column.missing)
