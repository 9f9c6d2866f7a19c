"""What a page or a plot keeps of a job whose rows stream past: the first few, and totals."""

from collections.abc import Iterable, Iterator

import numpy as np

from nearkin.batches import Batch
from nearkin.fitted import Fitted, find_class
from nearkin.results import Result, join_results
from nearkin.settings import Listing

MOST_ROWS = 1000
MOST_CELLS = 300_000  # so that a very wide table costs no more time than a narrow one


class Preview:
    def __init__(self, fitted: Fitted, listing: Listing) -> None:
        self.fitted = fitted
        named = listing.positive
        self.positive = None if named is None else find_class(fitted.known, named)
        self.room = int(np.clip(MOST_CELLS // len(fitted.known.compared), 20, MOST_ROWS))
        self.parts: list[Result] = []
        # Of all the rows that were predicted:
        self.predicted = 0
        self.class_sizes = np.zeros(len(fitted.classes), np.int64)
        self.chances = np.zeros(len(fitted.classes))
        # Of those in the result, which --top may have cut:
        self.listed = 0
        self.unusual = 0
        self.merit = 0.0  # the sum of the positive class's chances, or of the predicted numbers
        self.lowest, self.highest = np.inf, -np.inf

    def count(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.predicted += batch.census.rows
            self.class_sizes += batch.predicted
            self.chances += batch.expected
            yield batch

    def keep(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            if self.listed < self.room:
                self.parts.append(result.take(np.arange(min(len(result), self.room - self.listed))))
            self.listed += len(result)
            if "unusual" in result.extras:
                self.unusual += int(result.extras["unusual"].sum())
            merits = self.merits(result)
            self.merit += float(merits.sum())
            self.lowest = float(np.min(merits, initial=self.lowest))
            self.highest = float(np.max(merits, initial=self.highest))
            yield result

    def merits(self, result: Result) -> np.ndarray:
        """The chance of the positive class, or else of the predicted one; or the number."""
        predictions = result.predictions
        if not self.fitted.classes:
            return predictions.answers
        if self.positive is None:
            return predictions.probabilities.max(axis=1)
        return predictions.probabilities[:, self.positive]

    @property
    def first_rows(self) -> Result:
        return join_results(self.parts)
