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
from nearkin.tasks.drift import ENOUGH_TO_JUDGE, DriftCounts, DriftReference, find_unusual
from nearkin.tasks.ranking import Ranking
from nearkin.tasks.reasons import EVIDENCE_WIDTH, gather_evidence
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


class Prediction:
    """The job of predicting rows. Batches may be predicted anywhere, then gathered in order."""

    def __init__(self, model: NeighbourModel, listing: Listing) -> None:
        self.model, self.listing = _without_ignored(model, listing["ignore"]), listing
        self.positive = model.target.find_class(listing["positive"])
        self.batch_rows = BATCH_CELLS // (len(model.schema.owners) + len(model.target.classes))
        is_ranked = self.positive is not None or listing["top"] is not None
        self.ranking = Ranking(self.model, self.positive, listing["top"]) if is_ranked else None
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
            rows = Dataset.encode(table, self.model.schema, reading)
            for some in slices(len(rows) or 1, self.batch_rows):
                yield self._batch(table.name, table.cells[some], rows.take(some))

    def gather(self, batches: Iterable[Batch], names_files: bool = False) -> Iterator[Result]:
        """The results to show. A refusal can come after the last, so publish none before that."""
        results = self._judged(map(_with_file, batches) if names_files else batches)
        return self.ranking.finish(results, self.batch_rows) if self.ranking else results

    def _batch(self, name: str, cells: pl.DataFrame, rows: Dataset) -> Batch:
        model, classes = self.model, len(self.model.target.classes)
        predictions = Predictions.empty(len(rows), classes)
        evidence = np.zeros((len(rows), EVIDENCE_WIDTH if self.ranking else 0), np.int64)
        for vote in model.votes(rows):
            predictions.put(vote.neighbours.rows, vote.predictions)
            if self.ranking:
                evidence[vote.neighbours.rows] = gather_evidence(model, vote, self.positive)
        merits = model.target.merits(predictions, self.positive).copy()
        result = Result(cells, rows, predictions, merits, evidence)
        if model.reach is not None:
            unusual = find_unusual(model, rows, predictions.distances)
            result = result.with_extras(unusual=pl.Series(unusual))
        return Batch(
            name,
            self.ranking.shortlist(result) if self.ranking else result,
            self.reference.count(rows),
            np.bincount(predictions.answers if classes else np.zeros(0, int), minlength=classes),
            predictions.probabilities.sum(axis=0),
        )

    def _judged(self, batches: Iterable[Batch]) -> Iterator[Result]:
        total = None
        headers: list[str] = []
        for batch in batches:
            headers = headers or batch.result.cells.columns
            yield replace(batch.result, cells=with_headers(batch.result.cells, headers, batch.name))
            total = batch if total is None else _added(total, batch)
        if total is None:
            raise InputError("There are no rows to predict.")
        self.reference.judge(total.counts, total.name)
        if not self.ranking and total.counts.rows >= ENOUGH_TO_JUDGE:
            self._point_to_ranking(total)

    def _point_to_ranking(self, total: Batch) -> None:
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
