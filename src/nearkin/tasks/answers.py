"""What the jobs with no target give, and the words that they share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.columns.cells import text_of
from nearkin.core.numeric import Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.tables.table import Table
from nearkin.tasks.nearest_rows import nearest_rows
from nearkin.tasks.reasons import NAMED_COLUMNS
from nearkin.tasks.results import prefixed

BATCH_CELLS = 2_000_000  # coordinates of pairs of rows that are held at once
LONGEST_QUOTED = 40  # characters of a cell
SMALLEST_NAMED_TERM = 0.1  # of the largest; as terms are squares, a third of the difference


@dataclass(frozen=True, eq=False)
class Answer:
    """Some lines of a result. Each is a row of a table, with what the job says of it."""

    cells: pl.DataFrame  # as typed
    rows: Dataset
    added: dict[str, pl.Series]
    leads: bool = False  # whether the added columns come first
    # For each filled column, the row that each cell is taken from: its own, unless it was a gap.
    donors: Mapping[str, Integers] = field(default_factory=dict)

    @property
    def added_columns(self) -> pl.DataFrame:
        return prefixed(self.added, self.cells.columns)

    @property
    def table(self) -> pl.DataFrame:
        added = self.added_columns
        return added.hstack(self.cells) if self.leads else self.cells.hstack(added)

    @property
    def json_table(self) -> pl.DataFrame:
        """A ranked row goes by its number and label, as a predicted one does."""
        if "reason" not in self.added:
            return self.table
        labels = {} if self.rows.labels is None else {"id": self.rows.labels}
        return pl.DataFrame({"row": self.rows.row_numbers, **labels, **self.added})


@dataclass(frozen=True, eq=False)
class TypedRows:
    """Rows with the table that they came from, which may have more."""

    table: Table
    rows: Dataset

    def cells(self, chosen: Integers) -> pl.DataFrame:
        return self.table.cells[self._positions[chosen]]

    def answer(self, chosen: Integers, leads: bool = False, **added: pl.Series) -> Answer:
        return Answer(self.cells(chosen), self.rows.take(chosen), added, leads)

    def quoted(self, place: int, chosen: Integers) -> pl.Series:
        """A compared column's cells as typed, each short enough for a sentence."""
        if (header := self.table.match(self.rows.schema.order[place])) is None:
            return pl.Series(["blank"] * len(chosen), dtype=pl.String)
        cells = self.table.column(header).gather(self._positions[chosen])
        if cells.dtype == pl.Float64:  # a computed number's last digits only distract
            cells = cells.round_sig_figs(12)
        text = pl.first().str.strip_chars().fill_null("")
        short = text.str.head(LONGEST_QUOTED - 3) + "..."
        fitted = pl.when(text.str.len_chars() > LONGEST_QUOTED).then(short).otherwise(text)
        words = pl.when(text == "").then(pl.lit("blank")).otherwise(fitted)
        return text_of(cells).to_frame().lazy().select(words).collect().to_series()

    @cached_property
    def _positions(self) -> Integers:
        return np.searchsorted(self.table.row_numbers, self.rows.row_numbers)


def nearest_known(index: NeighbourIndex, rows: Dataset, count: int) -> tuple[Integers, Floats]:
    """Rows × count: the nearest known rows and their distances. After the last come −1 and ∞."""
    known, distances = np.empty((len(rows), count), np.int64), np.empty((len(rows), count))
    for found in index.nearest(rows, count):
        # Distances that were made equal still stand in the order of their rounding.
        tied = np.flatnonzero((np.diff(found.distances, axis=1) == 0).any(axis=1))
        order = np.lexsort((found.points[tied], found.distances[tied]))
        for array in (found.points, found.counts):
            array[tied] = np.take_along_axis(array[tied], order, axis=1)
        known[found.rows], slots = nearest_rows(index.placement, found, count)
        distances[found.rows] = np.take_along_axis(found.distances, slots, axis=1)
    return known, np.where(known < 0, np.inf, distances)


def column_terms(index: NeighbourIndex, points: Floats, known: Integers) -> Floats:
    """Pairs × columns: what each adds to the distance between a point and a known row."""
    schema, placement = index.rows.schema, index.placement
    terms = index.space.terms(schema, points, placement.points[placement.point_of_row[known]])
    return terms[:, : len(schema.order)]


def largest_terms(terms: Floats, phrase: Callable[[int, Integers], pl.Series]) -> pl.Series:
    """For each line of lines × columns, the phrases of those that add most. Null if none adds.

    `phrase(place, lines)` words one column for some lines.
    """
    terms, lines = terms.astype(np.float32), np.arange(len(terms))  # equal terms keep their order
    least = SMALLEST_NAMED_TERM * terms.max(axis=1, initial=0)
    named = np.empty((len(terms), NAMED_COLUMNS), np.int64)
    for slot in named.T:
        largest = terms.argmax(axis=1)
        slot[:] = np.where(terms[lines, largest] > least, largest, -1)
        terms[lines, largest] = 0
    phrases, phrase_of = [pl.Series([None], dtype=pl.String)], np.zeros(named.shape, np.int64)
    for place in np.flatnonzero(np.bincount(named[named >= 0])):
        line, slot = np.nonzero(named == place)
        phrase_of[line, slot] = sum(map(len, phrases)) + np.arange(len(line))
        phrases.append(phrase(int(place), line))
    texts = pl.concat(phrases, rechunk=True)
    return joined([texts.gather(slot) for slot in phrase_of.T], "; ")


def row_names(rows: Dataset, chosen: Integers) -> pl.Series:
    """The names of each line's chosen rows, where −1 stands for none."""
    names = [rows.names(slot).set(pl.Series(slot < 0), None) for slot in chosen.T]
    return joined(names, ", ")


def joined(parts: list[pl.Series], separator: str) -> pl.Series:
    """Null where all parts are."""
    text = pl.select(pl.concat_str(parts, separator=separator, ignore_nulls=True)).to_series()
    return text.set(text == "", None)
