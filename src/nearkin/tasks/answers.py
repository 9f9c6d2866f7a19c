"""What the jobs with no target give, and the words that they share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from nearkin.columns.cells import text_of
from nearkin.core.numeric import BLOCK_ROWS, Floats, Integers, slices, take_rows
from nearkin.core.threads import usable_threads
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.tables.table import Table
from nearkin.tasks.nearest_rows import nearest_rows
from nearkin.tasks.reasons import NAMED_COLUMNS
from nearkin.tasks.results import prefixed

T = TypeVar("T")
BATCH_CELLS = 2_000_000  # coordinates of pairs of rows that are held at once
LONG_BATCH = 5000  # lines; for so many, it pays to prepare whole columns once for all batches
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
    prepared: dict[tuple[str, str], pl.Series] = field(default_factory=dict)  # of the whole table

    def beside(self, table: Table, rows: Dataset) -> "TypedRows":
        """Other rows, which share what is prepared if they are of the same table."""
        return TypedRows(table, rows, self.prepared if table is self.table else {})

    def answer(self, chosen: Integers, leads: bool = False, **added: pl.Series) -> Answer:
        if len(chosen) < LONG_BATCH:
            cells = self.table.cells[self._positions[chosen]]
        else:  # cells are gathered four times as fast from one chunk as from many
            headers = self.table.cells.columns
            cells = pl.DataFrame({h: self._whole(h, pl.Series.rechunk) for h in headers})
            cells = cells[self._positions[chosen]]
        return Answer(cells, self.rows.take(chosen), added, leads)

    def quoted(self, place: int, chosen: Integers) -> pl.Series:
        """A compared column's cells as typed, each short enough for a sentence."""
        if (header := self.table.match(self.rows.schema.order[place])) is None:
            return pl.Series(["blank"] * len(chosen), dtype=pl.String)
        if len(chosen) < LONG_BATCH:
            return _quoted(self.table.column(header).gather(self._positions[chosen]))
        return self._whole(header, _quoted).gather(self._positions[chosen])

    def _whole(self, header: str, prepare: Callable[[pl.Series], pl.Series]) -> pl.Series:
        if (key := (header, prepare.__name__)) not in self.prepared:
            self.prepared[key] = prepare(self.table.column(header))
        return self.prepared[key]

    @cached_property
    def _positions(self) -> Integers:
        return np.searchsorted(self.table.row_numbers, self.rows.row_numbers)


def _quoted(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float64:  # a computed number's last digits only distract
        cells = cells.round_sig_figs(12)
    text = text_of(cells).str.strip_chars().fill_null("").rechunk()
    if (is_long := text.str.len_chars() > LONGEST_QUOTED).any():
        text = (text.str.head(LONGEST_QUOTED - 3) + "...").zip_with(is_long, text)
    return text.set(is_blank, "blank") if (is_blank := text == "").any() else text


def answered(
    answer: Callable[[T], Answer], batches: Iterable[T], threads: int | None
) -> Iterator[Answer]:
    """Each batch is put into words while the one before is written and the next is found."""
    if usable_threads(threads) == 1:
        yield from map(answer, batches)
        return
    with ThreadPoolExecutor(1) as pool:
        waiting = []
        for batch in batches:
            waiting.append(pool.submit(answer, batch))
            if len(waiting) > 1:
                yield waiting.pop(0).result()
        yield from (last.result() for last in waiting)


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
    terms = np.empty((len(known), len(schema.order)), order="F")
    for some in slices(len(known), BLOCK_ROWS):
        others = take_rows(placement.points, placement.point_of_row[known[some]])
        terms[some] = index.space.terms(schema, points[some], others)[:, : len(schema.order)]
    return terms


def largest_terms(terms: Floats, phrase: Callable[[int, Integers], pl.Series]) -> pl.Series:
    """For each line of lines × columns, the phrases of those that add most. Null if none adds.

    `phrase(place, lines)` words one column for some lines.
    """
    terms = terms.astype(np.float32)  # so that terms which differ by rounding keep their order
    least, lines = SMALLEST_NAMED_TERM * terms.max(axis=1, initial=0), np.arange(len(terms))
    terms, named = np.ascontiguousarray(terms), np.empty((NAMED_COLUMNS, len(terms)), np.int32)
    for slot in named:
        largest = terms.argmax(axis=1)
        slot[:] = np.where(terms[lines, largest] > least, largest, -1)
        terms[lines, largest] = 0
    phrases, phrase_of = [pl.Series([None], dtype=pl.String)], np.zeros(named.size, np.uint32)
    for place in np.flatnonzero(np.bincount(named.ravel() + 1)[1:]):
        uses = np.flatnonzero(named == place)
        phrase_of[uses] = sum(map(len, phrases)) + np.arange(len(uses))
        phrases.append(phrase(int(place), uses % len(terms)))
    texts = pl.concat(phrases, rechunk=True)
    return joined([texts.gather(slot) for slot in phrase_of.reshape(named.shape)], "; ")


def row_names(rows: Dataset, chosen: Integers) -> pl.Series:
    """The names of each line's chosen rows, where −1 stands for none."""
    names = map(rows.names().gather if len(rows) < len(chosen) else rows.names, chosen.T)
    named = [one.set(pl.Series(slot < 0), None) for one, slot in zip(names, chosen.T, strict=True)]
    return joined(named, ", ")


def worded(pattern: str, *parts: pl.Series | pl.Expr) -> pl.Series:
    """As `str.format`, for each line."""
    return pl.select(pl.format(pattern, *parts)).to_series()


def joined(parts: list[pl.Series], separator: str) -> pl.Series:
    """Null where all parts are."""
    text = pl.select(pl.concat_str(parts, separator=separator, ignore_nulls=True)).to_series()
    return text.set(text == "", None)
