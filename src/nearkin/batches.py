"""Rows to predict, a batch at a time, with the checks that concern all of them at the end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.columns import encode, labels_of
from nearkin.errors import InputError
from nearkin.fitted import Fitted
from nearkin.notices import note
from nearkin.predictor import Predictions
from nearkin.ranking import Ranking
from nearkin.reasons import EVIDENCE_WIDTH, gather_evidence
from nearkin.results import Result
from nearkin.rows import Floats, Integers
from nearkin.settings import Listing, Reading
from nearkin.shift import ENOUGH_TO_JUDGE, Census, Yardstick, find_unusual
from nearkin.tables import Table
from nearkin.words import name_key, quote, quote_some

BATCH_CELLS = 4_000_000  # values and probabilities held at once


@dataclass(frozen=True)
class Batch:
    """Predicted rows, perhaps cut to a shortlist, and totals over all of them."""

    name: str  # of the table that they came from
    result: Result
    census: Census
    predicted: Integers  # how many rows got each class
    expected: Floats  # each class's probabilities, added up


class Job:
    """Predicts rows with one model. Batches may be predicted anywhere, then gathered in order."""

    def __init__(self, fitted: Fitted, listing: Listing) -> None:
        self.fitted, self.listing = fitted, listing
        ranked = listing.positive is not None or listing.top is not None
        self.ranking = Ranking(fitted, listing) if ranked else None
        self.yardstick = Yardstick(fitted.known, listing.allow_shift)

    def predict(self, tables: Iterable[Table], reading: Reading) -> Iterator[Batch]:
        step = max(1, BATCH_CELLS // (len(self.fitted.known.compared) + len(self.fitted.classes)))
        for table in tables:
            values = encode(self.fitted.known.compared, table, reading)
            if len(table) <= step:
                yield self._batch(table, values)
                continue
            for start in range(0, len(table), step):
                rows = np.arange(start, min(start + step, len(table)))
                yield self._batch(table.take(rows), values[start : start + step])

    def gather(self, batches: Iterable[Batch]) -> Iterator[Result]:
        """The results to show. A refusal can come after the last, so publish none before that."""
        results = self._judged(batches)
        return iter([self.ranking.finish(results)]) if self.ranking else results

    def _batch(self, table: Table, values: Floats) -> Batch:
        fitted, classes = self.fitted, len(self.fitted.classes)
        predictions = Predictions.empty(len(values), classes)
        evidence = np.zeros((len(values), EVIDENCE_WIDTH if self.ranking else 0), np.int64)
        for election in fitted.predictor.elections(values):
            rows = election.neighbours.rows
            predictions.put(rows, election.predictions)
            if self.ranking:
                evidence[rows] = gather_evidence(fitted, election, self.ranking.positive)
        labels = labels_of(fitted.known.identifier, table)
        result = Result(table.cells, table.row_numbers, labels, values, predictions, evidence)
        if fitted.reach is not None:
            unusual = find_unusual(fitted.known, fitted.reach, values, predictions.distances)
            result = result.with_extras(unusual=pl.Series(unusual))
        return Batch(
            table.name,
            self.ranking.shortlist(result) if self.ranking else result,
            self.yardstick.count(values),
            np.bincount(predictions.answers if classes else np.zeros(0, int), minlength=classes),
            predictions.probabilities.sum(axis=0),
        )

    def _judged(self, batches: Iterable[Batch]) -> Iterator[Result]:
        total = None
        headers: list[str] = []
        for batch in batches:
            headers = headers or batch.result.cells.columns
            yield _with_headers(batch, headers)
            total = batch if total is None else _added(total, batch)
        if total is None:
            raise InputError("There are no rows to predict.")
        self.yardstick.judge(total.census, total.name)
        if not self.ranking and total.census.rows >= ENOUGH_TO_JUDGE:
            self._point_to_ranking(total)

    def _point_to_ranking(self, total: Batch) -> None:
        overlooked = total.expected * (total.predicted == 0)
        if len(overlooked) and overlooked.max() >= 1:
            rare = quote(self.fitted.classes[overlooked.argmax()])
            note(
                f"No row is predicted to be {rare}, though about {overlooked.max():,.0f} should "
                f"be. To list the likeliest first, pass --positive {rare}."
            )


def _with_headers(batch: Batch, headers: list[str]) -> Result:
    """The result with the first part's columns, which other parts may order or spell otherwise."""
    cells = batch.result.cells
    if cells.columns == headers:
        return batch.result
    own = {name_key(name): name for name in cells.columns}
    wanted = {name_key(name): name for name in headers}
    if own.keys() != wanted.keys() or not len(own) == cells.width == len(headers):
        odd = [(own | wanted)[key] for key in sorted(own.keys() ^ wanted.keys())]
        raise InputError(
            f"{batch.name} and the first part differ in their columns: "
            f"{quote_some(odd or headers)}. Give every part the same ones."
        )
    columns = [cells[own[key]].alias(name) for key, name in wanted.items()]
    return replace(batch.result, cells=pl.DataFrame(columns))


def _added(total: Batch, batch: Batch) -> Batch:
    return replace(
        batch,
        name=batch.name if batch.name == total.name else "the rows to predict",
        census=total.census + batch.census,
        predicted=total.predicted + batch.predicted,
        expected=total.expected + batch.expected,
    )
