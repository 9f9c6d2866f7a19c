"""The rows most like each row, or the closest pairs, and where each pair differs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.job_options import Pairing
from nearkin.core.notices import collect_notices, progress
from nearkin.core.numeric import Floats, Integers, slices, take_rows
from nearkin.core.settings import Settings
from nearkin.core.text import fold, quote
from nearkin.data.dataset import Dataset
from nearkin.data.restriction import Restriction
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.space.balanced import balanced_space, typical_rows
from nearkin.tables.table import Table
from nearkin.tasks.answers import (
    BATCH_CELLS,
    Answer,
    TypedRows,
    answered,
    column_terms,
    largest_terms,
    nearest_known,
    worded,
)
from nearkin.tasks.drift import DriftReference
from nearkin.tasks.inspection import known_cells
from nearkin.tasks.two_tables import Input, encode_rows, infer_rows

SHOWN = 5  # similar rows for each row, as an explanation shows


class Pairs(NamedTuple):
    asked: Integers
    known: Integers
    distances: Floats
    ranks: Integers

    def take(self, lines: np.ndarray | slice) -> "Pairs":
        return Pairs(self.asked[lines], self.known[lines], self.distances[lines], self.ranks[lines])


def similar_in_table(
    given: Input, new: Input | None, settings: Settings, pairing: Pairing
) -> Iterator[Answer]:
    """In the space in which columns count alike."""
    with progress("Reading"):
        rows = infer_rows(given, settings, new.table if new else None)
        space = balanced_space(
            rows, typical_rows(rows), matches="text" in settings["kind"].values()
        )
    restriction = Restriction.of(pairing, rows, given.table, given.reading)
    index = NeighbourIndex(rows, space, threads=settings["threads"], restriction=restriction)
    own = replace(
        restriction.on_known(rows) if restriction else rows, known_as=np.arange(len(rows))
    )
    asked = _new_rows(new, index, settings, pairing) if new else TypedRows(given.table, own)
    return _Search(index, given.table, asked).answers(pairing)


def similar_in_model(
    model: NeighbourModel,
    given: Input | None,
    new: Input | None,
    settings: Settings,
    pairing: Pairing,
) -> Iterator[Answer]:
    """In a model's space, among its known rows. `given` is its table, if that is at hand."""
    # A tally's line stands once. And all rows are placed alike, not by their held-out scores, so
    # that equal rows lie together.
    lines = np.sort(np.unique(model.rows.row_numbers, return_index=True)[1])
    known = replace(model.rows.take(lines), groups=None)
    index = replace(model.index, rows=known, given_placement=None)
    model = replace(model, index=index, target=model.target.take(lines))
    if given:
        table, rows = given.table, Dataset.encode(given.table, model.schema, given.reading)
    else:
        cells, rows = known_cells(model)
        table = Table("the model", cells, rows.row_numbers)
    if restriction := index.restriction:
        rows = (
            restriction.on_new(rows, table, given.reading) if given else restriction.on_known(rows)
        )
    known_as = np.full(len(rows), -1)
    known_as[np.searchsorted(rows.row_numbers, model.rows.row_numbers)] = np.arange(len(model.rows))
    own = TypedRows(table, replace(rows, known_as=known_as))
    asked = _new_rows(new, index, settings, pairing) if new else own
    return _Search(index, table, asked).answers(pairing)


def _new_rows(new: Input, index: NeighbourIndex, settings: Settings, pairing: Pairing) -> TypedRows:
    rows, reference = (
        encode_rows(new, index.rows, settings),
        DriftReference(index.rows, pairing["allow_shift"]),
    )
    if index.restriction:
        rows = index.restriction.on_new(rows, *new)
    with collect_notices(silent=True):  # another unit is refused, but a shift harms no search
        reference.judge(reference.count(rows), new.table.name)
    return TypedRows(new.table, rows)


class _Search:
    def __init__(self, index: NeighbourIndex, table: Table, asked: TypedRows) -> None:
        self.index, self.asked, self.known = index, asked, asked.beside(table, index.rows)
        self.batch_lines = BATCH_CELLS // sum(index.space.widths)
        self.alone = 0  # rows that were found to have no eligible neighbour

    def answers(self, pairing: Pairing) -> Iterator[Answer]:
        show, top = pairing["show"], pairing["top"]
        chosen = _named_rows(self.asked, pairing["row"])
        if top is None:
            batches = self._pairs(chosen, show or SHOWN)
        else:
            pairs = self._closest(chosen, top, show or top)
            batches = map(pairs.take, slices(len(pairs.asked) or 1, self.batch_lines))
        yield from answered(self._answer, batches, self.index.threads)
        if restriction := self.index.restriction:
            restriction.note_empty(self.alone, len(chosen), "Such a row has no line.")

    def _pairs(self, chosen: Integers, count: int) -> Iterator[Pairs]:
        """Each of these rows with its nearest, in batches."""
        count = min(count, len(self.known.rows))
        with progress("Comparing", len(chosen)) as advance:
            for some in slices(len(chosen) or 1, self.batch_lines // count):
                known, distances = nearest_known(
                    self.index, self.asked.rows.take(chosen[some]), count
                )
                self.alone += int((known[:, 0] < 0).sum())
                line, rank = np.nonzero(known >= 0)
                yield Pairs(chosen[some][line], known[line, rank], distances[line, rank], rank + 1)
                advance(len(known))

    def _closest(self, chosen: Integers, top: int, most: int) -> Pairs:
        """A row is searched further only while its farthest pair so far makes the list."""
        kept: list[Pairs] = []
        count, most = 1, min(most, len(self.known.rows))
        while True:
            found = _joined(list(self._pairs(chosen, count)))
            kept = [self._in_order(_joined([*kept, found])).take(slice(top))]
            cut = kept[0].distances[-1] if len(kept[0].asked) == top else np.inf
            chosen = found.asked[(found.ranks == count) & (found.distances < cut)]
            if count == most or not len(chosen):
                return kept[0]._replace(ranks=np.arange(1, len(kept[0].asked) + 1))
            count = min(4 * count, most)

    def _in_order(self, pairs: Pairs) -> Pairs:
        """The closest first. Two rows of one table that found each other stand once."""
        own = self.asked.rows.row_numbers[pairs.asked]
        other = self.known.rows.row_numbers[pairs.known]
        first, second = own, other
        if self.asked.rows.known_as is not None:
            first, second = np.minimum(own, other), np.maximum(own, other)
        names = first * (second.max(initial=0) + 1) + second
        by_row = np.argsort(own, kind="stable")
        once = by_row[np.unique(names[by_row], return_index=True)[1]]
        return pairs.take(once[np.argsort(pairs.distances[once], kind="stable")])

    def _answer(self, pairs: Pairs) -> Answer:
        asked, known, index = self.asked, self.known, self.index
        schema = known.rows.schema
        distinct, line_of = np.unique(pairs.asked, return_inverse=True)
        points = take_rows(index.place(asked.rows.take(distinct)).points, line_of)

        def phrase(place: int, lines: Integers) -> pl.Series:
            name, own, other = pl.lit(schema.order[place]), pairs.asked[lines], pairs.known[lines]
            if schema.features[place].is_plain:
                cells = asked.quoted(place, own), known.quoted(place, other)
                return worded("{}: {} vs {}", name, *cells)
            words = asked.rows.take(own).differences(place, known.rows.take(other))
            return worded("{}: {}", name, words)

        differences = largest_terms(column_terms(index, points, pairs.known), phrase)
        return known.answer(
            pairs.known,
            leads=True,
            row=pl.Series(asked.rows.row_numbers[pairs.asked]),
            id=_labels(asked.rows, pairs.asked),
            rank=pl.Series(pairs.ranks),
            similar_row=pl.Series(known.rows.row_numbers[pairs.known]),
            similar_id=_labels(known.rows, pairs.known),
            distance=pl.Series(pairs.distances),
            differs_in=differences.fill_null("nothing that counts"),
        )


def _joined(parts: list[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _labels(rows: Dataset, chosen: Integers) -> pl.Series:
    if rows.labels is None:
        return pl.Series(dtype=pl.String).clear(len(chosen))
    return rows.labels[chosen]


def _named_rows(asked: TypedRows, names: Any) -> Integers:
    """The rows that the option names, in its order; or all rows. A label may name several."""
    rows, found = asked.rows, []
    labels = pl.Series(dtype=pl.String) if rows.labels is None else rows.labels
    for name in map(str.strip, names):
        chosen = np.flatnonzero(labels == name)
        if not len(chosen):
            chosen = np.flatnonzero(labels.str.to_lowercase() == name.lower())
        if not len(chosen) and (number := re.fullmatch(r"(?:row )?([0-9]{1,15})", fold(name))):
            chosen = np.flatnonzero(rows.row_numbers == int(number[1]))
        if not len(chosen):
            wanted = f"a row's number, from 1 to {rows.row_numbers.max(initial=1):,}"
            if len(labels):
                wanted = f"a label, such as {quote(labels[0])}, or {wanted}"
            raise InputError(
                f"{Option('row', name)} names no row of {asked.table.name}. Pass {wanted}. "
                f"To choose the column of labels, pass {Option('id', 'COLUMN')}."
            )
        found += chosen.tolist()
    return np.array(list(dict.fromkeys(found))) if names else np.arange(len(rows))
