"""Rows to predict, a batch at a time, with the checks that concern all of them at the end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note, progress, progress_display
from nearkin.core.numeric import Floats, Integers, slices
from nearkin.core.reading import Reading
from nearkin.core.settings import Listing
from nearkin.core.text import name_key, quote
from nearkin.data.dataset import Dataset
from nearkin.data.tallies import Predictions
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.sources import Source
from nearkin.tables.table import Table, with_headers
from nearkin.tasks.drift import ENOUGH_TO_JUDGE, DriftCounts, DriftReference
from nearkin.tasks.earnings import expected_earnings, note_earnings, row_values
from nearkin.tasks.known_rows import count_known, note_known, recognised
from nearkin.tasks.leaks import is_filled, refuse_blank_leaks
from nearkin.tasks.results import Result

BATCH_CELLS = 4_000_000  # values and probabilities held at once


@dataclass(frozen=True)
class Batch:
    """Predicted rows, perhaps cut to a shortlist, and totals over all of them."""

    name: str  # of the table that they came from
    result: Result
    counts: DriftCounts
    predicted: Integers  # how many rows got each class
    expected: Floats  # each class's probabilities, added up
    filled: Integers  # how many rows have a value in each compared column
    known: int  # how many are known rows
    paying: int  # how many are expected to earn more than they cost
    empty: int  # how many have no eligible neighbour


class Prediction:
    """The job of predicting rows. Batches may be predicted anywhere, then gathered in order."""

    def __init__(self, model: NeighbourModel, listing: Listing) -> None:
        self.model, self.listing = _without_ignored(model, listing["ignore"]), listing
        self.known = model.rows  # with their labels, which tell rows apart even if never shown
        self.positive = model.target.find_class(listing["positive"])
        self.batch_rows = BATCH_CELLS // (len(model.schema.owners) + len(model.target.classes))
        self.ranking = None
        if self.positive is not None or listing["top"] is not None:
            from nearkin.tasks.ranking import Ranking

            self.ranking = Ranking(self.model, self.positive, listing["top"])
        self.reference = DriftReference(model.rows, listing["allow_shift"])

    def batches(self, source: Source) -> Iterator[Batch]:
        """Predict a source's rows as they are read."""
        with progress("Predicting", source.estimated_rows() if progress_display.get() else None):
            yield from self.predict(source.batches(), source.reading)

    def predict(self, tables: Iterable[Table], reading: Reading) -> Iterator[Batch]:
        known = {name_key(column.name) for column in self.model.schema.columns}
        for table in tables:
            for name in self.listing["ignore"]:
                if name_key(name) not in known:
                    table.find(name)  # a mistyped name must not leave its column on the page
            lacking = [name for name in self.known.schema.order if table.match(name) is None]
            refuse_blank_leaks(self.model, dict.fromkeys(lacking, 0), len(table), table.name)
            rows = recognised(Dataset.encode(table, self.known.schema, reading), self.known)
            if self.model.schema.label is None:
                rows = replace(rows, schema=self.model.schema, labels=None)
            if restriction := self.model.index.restriction:
                rows = restriction.on_new(rows, table, reading)
            values = row_values(table, reading, self.listing)
            for some in slices(len(rows) or 1, self.batch_rows):
                own = None if values is None else values[some]
                yield self._batch(table.name, table.cells[some], rows.take(some), own)

    def gather(self, batches: Iterable[Batch], names_files: bool = False) -> Iterator[Result]:
        """The results to show. A refusal can come after the last, so publish none before that."""
        results = self._judged(map(_with_file, batches) if names_files else batches)
        if self.ranking is None:
            return results
        return (
            part.with_extras(reason=self.reference.cautions(part.rows) + part.extras["reason"])
            for part in self.ranking.finish(results, self.batch_rows)
        )

    def _batch(self, name: str, cells: pl.DataFrame, rows: Dataset, values: Floats | None) -> Batch:
        model, classes = self.model, len(self.model.target.classes)
        predictions = Predictions.empty(len(rows), classes)
        evidence = np.zeros(
            (len(rows), self.ranking.evidence_width if self.ranking else 0), np.int64
        )
        for vote in model.votes(rows):
            predictions.put(vote.neighbours.rows, vote.predictions)
            if self.ranking:
                evidence[vote.neighbours.rows] = self.ranking.evidence(vote)
        merits = model.target.merits(predictions, self.positive).copy()
        result = Result(cells, rows, predictions, merits, evidence)
        far = self.reference.far(rows)
        if model.reach is not None:
            unusual = self.reference.unusual(model, rows, predictions.distances, far)
            result = result.with_extras(unusual=pl.Series(unusual))
        paying, empty = 0, predictions.is_empty
        if values is not None:
            result = result.with_extras(expected=expected_earnings(merits, values, self.listing))
            paying = int((result.extras["expected"] > 0).sum())
        return Batch(
            name,
            self.ranking.shortlist(result) if self.ranking else result,
            self.reference.count(rows, far),
            np.bincount(
                predictions.answers[~empty] if classes else np.zeros(0, int), minlength=classes
            ),
            predictions.probabilities.sum(axis=0),
            np.array([is_filled(rows, place).sum() for place in range(len(rows.schema.order))]),
            count_known(rows),
            paying,
            int(empty.sum()),
        )

    def _judged(self, batches: Iterable[Batch]) -> Iterator[Result]:
        total = None
        headers: list[str] = []
        for batch in batches:
            if batch.counts.rows >= ENOUGH_TO_JUDGE:  # one part of many may be the blank one
                self._refuse_blank_leaks(batch)
            headers = headers or batch.result.cells.columns
            yield replace(batch.result, cells=with_headers(batch.result.cells, headers, batch.name))
            total = batch if total is None else _added(total, batch)
        if total is None:
            raise InputError("There are no rows to predict.")
        self._refuse_blank_leaks(total)
        self.reference.judge(total.counts, total.name)
        note_known(total.known, total.counts.rows)
        if restriction := self.model.index.restriction:
            restriction.note_empty(total.empty, total.counts.rows, "Such a row has no answer.")
        if self.positive is not None and self.listing["value"] is not None:
            note_earnings(self.model, self.positive, total.paying, total.counts.rows)
        if not self.ranking and total.counts.rows >= ENOUGH_TO_JUDGE:
            self._point_to_ranking(total)

    def _refuse_blank_leaks(self, batch: Batch) -> None:
        filled = dict(zip(self.model.schema.order, batch.filled.tolist(), strict=True))
        refuse_blank_leaks(self.model, filled, batch.counts.rows, batch.name)

    def _point_to_ranking(self, total: Batch) -> None:
        if len(total.expected) == 1:
            note(
                "one class",
                "The known rows are all of one class, so every row is predicted to be of it. "
                "To list the new rows that are most like them, use `nearkin lookalikes`.",
            )
        overlooked = total.expected * (total.predicted == 0)
        if len(overlooked) and overlooked.max() >= 1:
            rare = self.model.target.classes[overlooked.argmax()]
            note(
                "rare class",
                f"No row is predicted to be {quote(rare)}, though about {overlooked.max():,.0f} "
                f"should be. To list the likeliest first, pass {Option('positive', rare)}.",
            )


def _without_ignored(model: NeighbourModel, names: Iterable[str]) -> NeighbourModel:
    """A fitted model can stop showing its label, but not stop using a column."""
    used = set(map(name_key, [*model.schema.order, model.target.name]))
    for name in names:
        if name_key(name) in used:
            raise InputError(
                f"{Option('ignore', name)} cannot change a model that is already fitted with that "
                "column. Leave it out, or fit again from the table."
            )
        if name_key(name) == name_key(model.schema.label or ""):
            rows = replace(model.rows, schema=replace(model.schema, label=None), labels=None)
            model = replace(model, index=replace(model.index, rows=rows))
    return model


def _with_file(batch: Batch) -> Batch:
    files = pl.repeat(batch.name, len(batch.result), dtype=pl.String, eager=True)
    return replace(batch, result=batch.result.with_extras(file=files))


def _added(total: Batch, batch: Batch) -> Batch:
    return replace(
        batch,
        name=batch.name if batch.name == total.name else "the rows to predict",
        counts=total.counts + batch.counts,
        predicted=total.predicted + batch.predicted,
        expected=total.expected + batch.expected,
        filled=total.filled + batch.filled,
        known=total.known + batch.known,
        paying=total.paying + batch.paying,
        empty=total.empty + batch.empty,
    )


def nothing_to_predict(model: NeighbourModel, name: str) -> InputError:
    target = model.target
    message = (
        f"{name} has no row to predict. Give a second file of new rows, or one row with "
        f"--set COLUMN=VALUE, or mark rows with a blank, ? or --unknown TEXT in column "
        f"{quote(target.name)}."
    )
    asking = [
        column.name
        for column in model.schema.compared
        if column.gaps or "?" in map(column.show, range(column.encoder.features[0].levels))
    ]
    if len(asking) == 1:
        message += (
            f"\nColumn {quote(asking[0])} has a blank or a ?. "
            f"To predict that column, pass {Option('target', asking[0])}."
        )
    if target.classes and len(once := np.flatnonzero(np.bincount(target.values) == 1)) == 1:
        lone = target.classes[once[0]]
        message += (
            f"\n{quote(lone)} occurs only once in that column. "
            f"If it marks the row to predict, pass {Option('unknown', lone)}."
        )
    return InputError(message)
