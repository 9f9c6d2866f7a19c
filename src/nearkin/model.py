"""The public model: fit it on a table, then predict and explain rows."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from nearkin.accounts import give_accounts
from nearkin.batches import Job
from nearkin.columns import check_columns, understand
from nearkin.errors import InputError
from nearkin.explain import Explanation
from nearkin.fitted import Fitted, fit_known
from nearkin.inspection import describe_columns
from nearkin.notices import collect_notes, progress
from nearkin.report.inspection_text import model_summary
from nearkin.report.preview import Preview
from nearkin.results import Result, added_columns, join_results, result_table
from nearkin.settings import Explaining, Listing, Plotting, Reading, Settings, flag_of, share_out
from nearkin.sources import Source
from nearkin.store import is_model, load_model, save_model
from nearkin.tables import Table, read_table
from nearkin.words import name_key

if TYPE_CHECKING:
    from nearkin.report.page import Report
    from nearkin.report.plot import Plot


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Known rows and the way to compare them. Make one with `nearkin.fit` or `nearkin.load`."""

    fitted: Fitted
    reading: Reading  # how the known table was read
    notes: tuple[str, ...] = ()  # the choices that were made in reading the known rows
    unknown: Table | None = None  # the rows of the known table that have no target
    unknown_pandas: Any = None  # the same rows, if the table was a pandas frame

    def __repr__(self) -> str:
        return f"<nearkin.Model: {model_summary(self.fitted)}>"

    def predict(self, rows: Any = None, **options: Any) -> Any:
        """The rows followed by their predictions: pandas for pandas, else polars.

        `rows` is a path, a frame, or a dict for one row; by default, the known table's rows that
        have no target. The options are `positive`, `top`, `allow_shift` and those for reading.
        """
        known, rows = self.fitted.known, self.unknown_pandas if rows is None else rows
        results = self._results(rows, options)
        if not _is_pandas(rows):
            return pl.concat(
                [result_table(part, known) for part in results], how="diagonal_relaxed"
            )
        pandas, result = sys.modules["pandas"], join_results(list(results))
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

    def report(self, rows: Any = None, *, show: int = Explaining.show, **options: Any) -> "Report":
        """The page that `predict --report` writes. Write it with its `save(path)`."""
        from nearkin.report.page import prediction_report

        show = Explaining(show=show).show
        with collect_notes() as notes:
            preview = self._preview(rows, options)
        return prediction_report(preview, [*self.notes, *notes], show)

    def plot(self, rows: Any = None, *, columns: Any = (), **options: Any) -> "Plot":
        """A Matplotlib figure of the known rows on two columns, with the first row's neighbours."""
        from nearkin.report.plot import draw_plot

        columns = Plotting(columns).plot_column
        if rows is None and self.unknown is None:
            listing = Listing(**share_out(options, Listing)[0])
            return draw_plot(self.fitted, None, columns, Preview(self.fitted, listing).positive)
        preview = self._preview(rows, options)
        return draw_plot(self.fitted, preview.first_rows, columns, preview.positive)

    def inspect(self) -> pl.DataFrame:
        """How each column was read, and how much it counts."""
        return describe_columns(self.fitted)

    def save(self, path: str | Path) -> None:
        """Write the model, with the known rows' compared columns, identifiers and target."""
        save_model(path, self.fitted, self.reading, self.notes)

    def _preview(self, rows: Any, options: dict[str, Any]) -> Preview:
        preview = Preview(self.fitted, Listing(**share_out(options, Listing, Reading)[0]))
        for _ in self._results(rows, options, preview):
            pass
        return preview

    def _results(
        self, rows: Any, options: dict[str, Any], preview: Preview | None = None
    ) -> Iterator[Result]:
        listing, reading = share_out(options, Listing, Reading)
        if rows is not None:
            return self.run(Source(rows, Reading(**reading)), Listing(**listing), preview)
        if self.unknown is None:
            raise InputError("Every known row has its target, so pass the rows to predict.")
        return self.run(Source(self.unknown, self.reading), Listing(**listing), preview)

    def run(
        self, source: Source, listing: Listing, preview: Preview | None = None
    ) -> Iterator[Result]:
        """Predict a source's rows batch by batch, showing them to `preview` as they pass."""
        job = Job(self.fitted, listing)
        batches = source.predicted(job)
        return preview.keep(job.gather(preview.count(batches))) if preview else job.gather(batches)


@dataclass(frozen=True, eq=False)
class Opened:
    """The known rows as they were given, with the options that go with them."""

    source: Table | Model
    settings: Settings
    reading: Reading
    notes: tuple[str, ...]

    def model(self, new: Table | None = None) -> Model:
        """The model, fitted now if need be. The columns that `new` lacks tell the target."""
        if isinstance(self.source, Model):
            return self.source
        with collect_notes() as notes, progress("Fitting"):
            known = understand(self.source, self.settings, self.reading, new)
            if new is not None:  # a missing column is refused before the slow part
                check_columns(known.compared, new)
            fitted = fit_known(known, self.settings)
        unknown = self.source.take(known.unknown_indices) if len(known.unknown_indices) else None
        return Model(fitted, self.reading, (*self.notes, *notes), unknown)


def open_known(data: Any, options: Mapping[str, Any]) -> Opened:
    """Read a table or open a saved model, with the keywords of `Settings` and `Reading`."""
    settings, reading = share_out(options, Settings, Reading)
    chosen = Settings(**settings)
    if not isinstance(data, Model) and not is_model(data):
        with collect_notes() as notes, progress("Reading"):
            table = read_table(data, Reading(**reading))
        return Opened(table, chosen, Reading(**reading), tuple(notes))
    model = data if isinstance(data, Model) else load(data, threads=chosen.threads)
    _refuse_changes(model.fitted, chosen, settings.keys() - {"threads"})
    return Opened(model, model.fitted.settings, Reading(**reading), model.notes)


def _refuse_changes(fitted: Fitted, chosen: Settings, names: set[str]) -> None:
    if name_key(chosen.target or "") == name_key(fitted.known.target.name):
        names = names - {"target"}
    for name in sorted(names):
        if getattr(chosen, name) not in (None, getattr(fitted.settings, name)):
            raise InputError(
                f"{flag_of(name)} cannot change a model that is already fitted. "
                "Leave it out, or fit again from the table."
            )


def fit(data: Any, target: str | None = None, **options: Any) -> Model:
    """Fit a model on a file, or on a polars or pandas frame.

    The options are those of the command as keywords, such as `k=5`, `scale="minmax"`,
    `weight={"Age": 2}`, `ignore=["Notes"]` and `sheet="2026"`.
    """
    model = open_known(data, {"target": target, **options}).model()
    if model.unknown is not None and _is_pandas(data):
        return replace(model, unknown_pandas=data.iloc[model.unknown.row_numbers - 1])
    return model


def _is_pandas(data: Any) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def load(path: str | Path, *, threads: int | None = None) -> Model:
    """Open a saved model. Nothing in the file is run, and nothing is learned again."""
    return Model(*load_model(path, Settings(threads=threads).threads))
