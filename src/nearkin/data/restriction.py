"""Which known rows may be a row's neighbours: the columns that say so, and the search's rule."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.detection import read_values
from nearkin.columns.encoder import Column
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.columns.kinds.date import DateEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.kinds.quantity import QuantityEncoder
from nearkin.columns.number_parsing import parse_numbers
from nearkin.columns.places import MOST_DEGREES, chord, is_coordinate, place_named, unit_vectors
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note
from nearkin.core.numeric import EPSILON, Floats, Integers, Mask
from nearkin.core.phrases import in_a_list
from nearkin.core.reading import Reading
from nearkin.core.restricting import Restricting
from nearkin.core.text import quote
from nearkin.data.dataset import Dataset
from nearkin.search import Ball, Index, Rule
from nearkin.tables.table import Table


class Limit(NamedTuple):
    """One option on one column, or on the two of a place."""

    option: str
    columns: tuple[Column, ...]
    amount: float = 0.0  # how far apart two rows' attributes may be

    @property
    def is_place(self) -> bool:
        return len(self.columns) == 2

    def attributes(self, values: list[Floats], rows: Dataset, source: str) -> Floats:
        """Rows × attributes, from the main values. A blank is NaN, and so meets nothing."""
        if not self.is_place:
            if (blank := self.columns[0].encoder.blank_code) >= 0:
                return np.where(values[0] == blank, np.nan, values[0])[:, None]
            return values[0][:, None]
        for column, degrees, most in zip(self.columns, values, MOST_DEGREES, strict=True):
            if len(wrong := np.flatnonzero(np.abs(degrees) > most)):
                raise InputError(
                    f"Row {rows.row_numbers[wrong[0]]} of {source} has {degrees[wrong[0]]:.12g} in "
                    f"column {quote(column.name)}, but {Option('within')} needs degrees from "
                    f"-{most} to {most} there. Correct the cell, or leave it blank."
                )
        return unit_vectors(*values)


@dataclass(frozen=True, eq=False)
class Restriction:
    """It belongs to a call. It may hold columns that a model must not, so it is never saved."""

    limits: tuple[Limit, ...]
    row_numbers: Integers  # of the known rows
    attributes: Floats  # of those rows
    read_again: frozenset[str]  # the columns whose values are not among a row's compared ones

    @classmethod
    def of(
        cls,
        options: Restricting,
        rows: Dataset,
        table: Table | None,
        reading: Reading,
        target: str | None = None,
    ) -> "Restriction | None":
        """`table` has the known rows' columns that are not compared, if they are at hand."""
        wanted = [("same", name, 0.0) for name in options["same"]]
        wanted += [("before", name, 0.0) for name in options["before"]]
        wanted += [("within", *pair) for pair in options["within"].items()]
        if not wanted:
            return None
        known = _KnownColumns(rows, table, reading, target)
        limits, blocks = zip(*(known.limit(*one) for one in wanted), strict=True)
        return cls(limits, rows.row_numbers, np.hstack(blocks), frozenset(known.read_again))

    def of_known(self, rows: Dataset) -> Floats:
        """The attributes of some of the known rows."""
        if np.array_equal(rows.row_numbers, self.row_numbers):
            return self.attributes
        order = np.argsort(self.row_numbers)
        return self.attributes[order[np.searchsorted(self.row_numbers[order], rows.row_numbers)]]

    def on_known(self, rows: Dataset) -> Dataset:
        return replace(rows, attributes=self.of_known(rows))

    def on_new(self, rows: Dataset, table: Table, reading: Reading) -> Dataset:
        """The rows that were encoded from this table, with their attributes."""

        def values(column: Column, option: str) -> Floats:
            if column.name not in self.read_again:
                return rows.values[:, rows.schema.order.index(column.name)]
            if (header := table.match(column.name)) is None:
                raise InputError(
                    f"{table.name} has no column {quote(column.name)}, which {Option(option)} "
                    "needs. Add it, or leave the option out."
                )
            # The note on a value never seen would quote a cell that is not to be shown.
            with collect_notices(silent=column.is_category):
                return _main(column.encoder.encode(Cells(table, header, reading, column.missing)))

        blocks = [
            one.attributes([values(c, one.option) for c in one.columns], rows, table.name)
            for one in self.limits
        ]
        return replace(rows, attributes=np.hstack(blocks))

    def rule(self, attributes: Floats) -> Rule:
        """For rows that have these attributes."""
        low, high = np.full_like(attributes, -np.inf), np.full_like(attributes, np.inf)
        balls, at = [], 0
        for limit in self.limits:
            own = attributes[:, at]
            if limit.is_place:
                balls.append(Ball(at, attributes[:, at : at + 3], limit.amount))
            elif limit.option == "before":
                high[:, at] = np.nextafter(own, -np.inf)
            else:
                # 0.8 is within 0.1 of 0.7, however the three were rounded.
                slack = 2 * EPSILON * (np.abs(own) + limit.amount) if limit.amount else 0
                low[:, at], high[:, at] = own - limit.amount - slack, own + limit.amount + slack
            at += 3 if limit.is_place else 1
        return Rule(low, high, balls)

    def has_neighbour(self, rows: Dataset, known: Dataset) -> Mask:
        """Whether any of those known rows is eligible, which is the same in every space."""
        assert rows.attributes is not None
        line = np.arange(len(known), dtype=float)[:, None]
        index = Index(line, attributes=self.of_known(known))
        return index.query(np.zeros((len(rows), 1)), 1, self.rule(rows.attributes))[1][:, 0] >= 0

    def note_empty(self, count: int, total: int, outcome: str) -> None:
        """It names no column, so that a page may show it."""
        if count:
            which = "the row" if total == 1 else f"{count:,} of {total:,} rows"
            said = f"No known row is eligible under {self.options} for {which}. {outcome}"
            note("no neighbour", said)

    @property
    def options(self) -> str:
        return in_a_list(list(dict.fromkeys(f"{Option(one.option)}" for one in self.limits)), 3)


class _KnownColumns:
    def __init__(
        self, rows: Dataset, table: Table | None, reading: Reading, target: str | None
    ) -> None:
        self.rows, self.reading, self.target = rows, reading, target
        self.table = table
        self.source = "the model" if table is None else table.name
        held = [] if table is None else table.cells.columns
        self.headers = list(dict.fromkeys([*(c.name for c in rows.schema.columns), *held]))
        self.read_again: set[str] = set()

    def limit(self, option: str, name: str, amount: float) -> tuple[Limit, Floats]:
        """The limit, and the known rows' attributes for it."""
        given = Option(option, {name: f"{amount:g}"} if option == "within" else name)
        headers = pl.DataFrame(schema=dict.fromkeys(self.headers, pl.String))
        header = Table(self.source, headers, np.arange(0)).find(name)
        place = place_named(header, self.headers) if option == "within" else None
        columns, values = zip(*(self._column(h, given) for h in place or [header]), strict=True)
        if place:
            amount = chord(amount)
        elif option == "within" and is_coordinate(header):
            note(
                "half a place",
                f"{given} is in the column's own unit and not in km, since no other column "
                "completes a place. Name the two alike, as in Latitude and Longitude.",
                columns=[header],
            )
        elif getattr(columns[0].encoder, "suffix", "") == "%":  # 5% is held as 0.05
            amount /= 100
        limit = Limit(option, columns, amount)
        return limit, limit.attributes(list(values), self.rows, self.source)

    def _column(self, header: str, given: Option) -> tuple[Column, Floats]:
        schema, needs_order = self.rows.schema, given.name != "same"
        if header == self.target:
            raise InputError(
                f"{given} names the column to predict, which a new row does not have. "
                "Name another column."
            )
        place = schema.order.index(header) if header in schema.order else None
        if place is not None and schema.features[place].is_plain:
            column, values = schema.compared[place], self.rows.values[:, place]
        else:
            column, values = _fitted(self._cells(header, place, given), needs_order)
            self.read_again.add(header)
        if needs_order and column.encoder.ends is None:
            raise InputError(
                f"{given} needs numbers or dates, but column {quote(header)} is not read as "
                f"either. Name another column, or pass {Option('same', header)} for rows with the "
                "same value."
            )
        if column.encoder.row_units:
            raise InputError(
                f"{given} needs one unit, but column {quote(header)} has several that cannot be "
                "converted. Write it in one unit."
            )
        return column, values

    def _cells(self, header: str, place: int | None, given: Option) -> Cells:
        rows, table = self.rows, self.table
        if place is not None and place not in rows.schema.worded:
            raise InputError(f"{given} needs one value in each cell, but that column holds lists.")
        if table is not None and header in table.cells.columns:
            table = table.take(rows.row_numbers - 1)
        elif place is not None or header == rows.schema.label:
            cells = rows.labels if place is None else rows.text(place)
            table = Table(self.source, pl.DataFrame({header: cells}), rows.row_numbers)
        else:
            raise InputError(
                f"{given} needs column {quote(header)}, which the model does not hold, since it "
                "is not compared. Give the table in place of the model."
            )
        return Cells(table, header, self.reading)


def _fitted(cells: Cells, needs_order: bool) -> tuple[Column, Floats]:
    """A column that is not compared, as numbers or dates if it can be, and else as a category."""
    parsed = read_values(cells)
    if needs_order and isinstance(parsed, str) and not len(parse_numbers(cells).words):
        parsed = parse_numbers(cells)  # months 01 to 12 look like codes, but have an order
    # Whole numbers may be identifiers too long for a float, so they are matched as text.
    if not isinstance(parsed, str) and len(parsed.present):
        for kind in (DateEncoder, QuantityEncoder, NumberEncoder):
            if kind.takes(parsed) and (needs_order or kind is DateEncoder or not parsed.are_whole):
                column, values = kind.from_parsed(parsed)
                return column, _main(values)
    with collect_notices(silent=True):
        column, values = CategoryEncoder.fit(cells, "")
    return column, _main(values)


def _main(values: Floats | None) -> Floats:
    assert values is not None
    return values if values.ndim == 1 else values[:, 0]
