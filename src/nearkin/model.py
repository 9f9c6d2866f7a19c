"""The public model: fit it on a table, then predict and explain rows."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from nearkin.accounts import give_accounts
from nearkin.batches import Job
from nearkin.columns import understand
from nearkin.errors import InputError
from nearkin.explain import Explanation
from nearkin.fitted import Fitted, fit_known
from nearkin.inspection import describe_columns
from nearkin.notices import collect_notes
from nearkin.report.inspection_text import model_summary
from nearkin.results import Result, added_columns, join_results, result_table
from nearkin.settings import Explaining, Listing, Reading, Settings, share_out
from nearkin.sources import encoded_batches
from nearkin.tables import Table, read_table


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Known rows and the way to compare them. Make one with `nearkin.fit` or `nearkin.load`."""

    fitted: Fitted
    reading: Reading  # how files of rows to predict are read, unless told otherwise
    notes: tuple[str, ...] = ()  # the choices that were made in reading the known rows
    unknown: Table | None = None  # the rows of the known table that have no target

    def __repr__(self) -> str:
        return f"<nearkin.Model: {model_summary(self.fitted)}>"

    def predict(self, rows: Any = None, **options: Any) -> Any:
        """The rows followed by their predictions: pandas for pandas, else polars.

        `rows` is a path, a frame, or a dict for one row; by default, the known table's rows that
        have no target. The options are `positive`, `top`, `allow_shift` and those for reading.
        """
        known = self.fitted.known
        results = self._results(rows, options)
        pandas = sys.modules.get("pandas")
        if pandas is None or not isinstance(rows, pandas.DataFrame):
            return pl.concat(
                [result_table(part, known) for part in results], how="diagonal_relaxed"
            )
        result = join_results(list(results))
        added = {column.name: column.to_numpy() for column in added_columns(result, known)}
        chosen = rows.iloc[result.row_numbers - 1]
        return pandas.concat([chosen, pandas.DataFrame(added, index=chosen.index)], axis=1)

    def explain(
        self, rows: Any = None, *, show: int = Explaining.show, **options: Any
    ) -> Explanation:
        """An account of each row's prediction, with its `show` nearest voters."""
        show = Explaining(show=show).show
        parts = [give_accounts(self.fitted, part, show) for part in self._results(rows, options)]
        return Explanation(self.fitted, [account for part in parts for account in part])

    def inspect(self) -> pl.DataFrame:
        """How each column was read, and how much it counts."""
        return describe_columns(self.fitted)

    def _results(self, rows: Any, options: dict[str, Any]) -> Iterator[Result]:
        listing, reading = share_out(options, Listing, Reading)
        if rows is None and self.unknown is None:
            raise InputError("Every known row has its target, so pass the rows to predict.")
        source = self.unknown if rows is None else rows
        return self.run(source, Listing(**listing), replace(self.reading, **reading))

    def run(self, source: Any, listing: Listing, reading: Reading) -> Iterator[Result]:
        """Predict a source's rows batch by batch."""
        job = Job(self.fitted, listing)
        return job.gather(job.predict(encoded_batches(self.fitted.known, source, reading)))


def fit(data: Any, target: str | None = None, **options: Any) -> Model:
    """Fit a model on a file, or on a polars or pandas frame.

    The options are those of the command as keywords, such as `k=5`, `scale="minmax"`,
    `weight={"Age": 2}`, `ignore=["Notes"]` and `sheet="2026"`.
    """
    settings, reading = share_out({"target": target, **options}, Settings, Reading)
    with collect_notes() as notes:
        table = read_table(data, Reading(**reading))
        return fit_table(table, Settings(**settings), Reading(**reading), notes)


def fit_table(
    table: Table,
    settings: Settings,
    reading: Reading,
    notes: Sequence[str],
    new: Table | None = None,
) -> Model:
    """`notes` is the list that `collect_notes` has been filling since the table was read."""
    known = understand(table, settings, reading, new)
    unknown = table.take(known.unknown_indices) if len(known.unknown_indices) else None
    fitted = fit_known(known, settings)
    return Model(fitted, reading, tuple(notes), unknown)
