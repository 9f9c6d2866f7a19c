"""What a page or a plot keeps of a job whose rows stream past: the first few, and totals."""

from collections.abc import Iterable, Iterator

import numpy as np

from nearkin.tasks.prediction import Batch, Prediction
from nearkin.tasks.results import Result, join_results

MOST_ROWS = 1000  # more than anyone reads on a page
MOST_CELLS = 300_000  # so that a very wide table costs no more time than a narrow one


class Preview:
    def __init__(self, job: Prediction) -> None:
        self.job, self.model, self.positive = job, (model := job.model), job.positive
        self.hidden = list(dict.fromkeys([*model.schema.ignored, *job.listing["ignore"]]))
        self.room = int(np.clip(MOST_CELLS // len(model.schema.compared), 20, MOST_ROWS))
        self.parts: list[Result] = []
        # Of all the rows that were predicted:
        self.predicted = self.empty = 0
        self.class_sizes = np.zeros(len(model.target.classes), np.int64)
        self.chances = np.zeros(len(model.target.classes))
        # Of those in the result, which --top may have cut:
        self.listed = self.answered = 0
        self.merit = 0.0  # the sum of the positive class's chances, or of the predicted numbers
        self.lowest, self.highest = np.inf, -np.inf

    def watch(self, batches: Iterable[Batch], names_files: bool = False) -> Iterator[Result]:
        """Gather the job's results, as the job would."""
        return self._keep(self.job.gather(self._count(batches), names_files))

    def _count(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.predicted += batch.counts.rows
            self.empty += batch.empty
            self.class_sizes += batch.predicted
            self.chances += batch.expected
            yield batch

    def _keep(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            if self.listed < self.room:
                self.parts.append(result.take(np.arange(min(len(result), self.room - self.listed))))
            self.listed += len(result)
            merits = result.merits[~result.predictions.is_empty]
            self.answered += len(merits)
            self.merit += float(merits.sum())
            self.lowest = float(np.min(merits, initial=self.lowest))
            self.highest = float(np.max(merits, initial=self.highest))
            yield result

    @property
    def first_rows(self) -> Result:
        return join_results(self.parts)
