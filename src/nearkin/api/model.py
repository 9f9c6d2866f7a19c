"""The public model, which predicts and explains the rows of tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from nearkin.api.arguments import (
    Data,
    ExplainOptions,
    FilePath,
    NotPandas,
    Pandas,
    PredictOptions,
    beside_pandas,
    is_pandas,
)
from nearkin.core.caching import cached_property
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import Notice, collect_notices, shareable
from nearkin.core.options import checked, documented, refuse_unknown
from nearkin.core.reading import AS_DETECTED, Reading
from nearkin.core.restricting import Restricting
from nearkin.core.settings import Explaining, Listing, Settings
from nearkin.data.restriction import Restriction
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.restricted import restricted_model
from nearkin.tables.formats import refuse_unused_choice
from nearkin.tables.outputs import Inputs
from nearkin.tables.sources import Source
from nearkin.tables.table import Table, stacked
from nearkin.tasks.blank_columns import blank_throughout, note_blank, without_columns
from nearkin.tasks.prediction import Prediction
from nearkin.tasks.results import added_columns, result_table

if TYPE_CHECKING:  # each method imports what only it needs, so that a short job starts sooner
    from nearkin.api.explanation import Explanation
    from nearkin.report.page import Report
    from nearkin.report.plot import Plot
    from nearkin.report.preview import Preview
    from nearkin.tasks.one_row import OneRow

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Known rows and the way to compare them. Make one with `nearkin.fit` or `nearkin.load`.

    Its methods take `rows` as a path, a frame, or a dict for one row. By default they are the
    known table's rows that have no target.
    """

    core: NeighbourModel
    settings: Settings
    reading: Reading  # how the known table was read
    notices: tuple[Notice, ...] = ()
    inputs: Inputs = field(default_factory=Inputs)
    unknown: Table | None = None  # the rows of the known table that have no target
    unknown_pandas: Any = None  # the same rows, if the table was a pandas frame
    # The known table's columns that are not compared, which a restriction may name. Never saved.
    uncompared: Table | None = None

    def __repr__(self) -> str:
        from nearkin.report.inspection_text import model_summary

        return f"<nearkin.Model: {model_summary(self.core)}>"

    @property
    def notes(self) -> tuple[str, ...]:
        """The choices that were made in reading the known rows."""
        return tuple(map(str, self.notices))

    @overload
    def predict(self, rows: NotPandas, **options: Unpack[PredictOptions]) -> pl.DataFrame: ...
    @overload
    def predict(self, rows: Pandas, **options: Unpack[PredictOptions]) -> Pandas: ...
    @overload
    def predict(
        self, rows: None = None, **options: Unpack[PredictOptions]
    ) -> pl.DataFrame | Any: ...
    @documented(PredictOptions)
    def predict(self, rows: Any = None, **options: Unpack[PredictOptions]) -> Any:
        """The rows followed by their predictions: pandas for pandas, else polars."""
        refuse_unknown(options, PredictOptions)
        rows, target = self.unknown_pandas if rows is None else rows, self.core.target
        job, source = self._job_on(rows, options)
        results = job.gather(job.batches(source))
        if not is_pandas(rows):
            return stacked([result_table(part, target) for part in results])
        parts = [(part.rows.row_numbers, added_columns(part, target)) for part in results]
        numbers, added = zip(*parts, strict=True)
        return beside_pandas(rows, np.concatenate(numbers), pl.concat(added))

    def predict_one(
        self, row: Mapping[str, Any], *, date_format: str | None = None, decimal: str | None = None
    ) -> dict[str, Any]:
        """The columns that `predict` adds to this one row, in a fraction of a millisecond.

        Threads may share the model, and a server may fork after it has loaded it. `date_format`
        and `decimal` say how text cells are spelt, as for `predict`, and cost a few milliseconds.
        """
        spelling = {"date_format": date_format, "decimal": decimal}
        reading = checked(Reading, spelling) if date_format or decimal else AS_DETECTED
        return self._one_row.predict(row, reading)

    @cached_property
    def _one_row(self) -> "OneRow":
        from nearkin.tasks.one_row import OneRow

        return OneRow(self.core)

    @documented(ExplainOptions)
    def explain(self, rows: Data | None = None, **options: Unpack[ExplainOptions]) -> "Explanation":
        """An explanation of each row's prediction, with its nearest voters."""
        from nearkin.api.explanation import Explanation
        from nearkin.tasks.explain import explain_rows

        refuse_unknown(options, ExplainOptions)
        show, (job, source) = _show(options), self._job_on(rows, options)
        results = job.gather(job.batches(source))
        explained = [
            one for part in results for one in explain_rows(job.model, part, show, job.positive)
        ]
        return Explanation(job.model, explained)

    @documented(ExplainOptions)
    def report(self, rows: Data | None = None, **options: Unpack[ExplainOptions]) -> "Report":
        """The page that `predict --report` writes. Write it with its `save(path)`."""
        from nearkin.report.page import prediction_report

        refuse_unknown(options, ExplainOptions)
        show = _show(options)
        with collect_notices() as notices:
            preview, inputs = self._preview(rows, options)
        report = prediction_report(preview, self.settings, [*self.notices, *notices], show)
        return replace(report, inputs=inputs)

    @documented(PredictOptions)
    def plot(
        self,
        rows: Data | None = None,
        *,
        columns: Sequence[str] = (),
        **options: Unpack[PredictOptions],
    ) -> "Plot":
        """A Matplotlib figure of the known rows, with the first row's neighbours.

        `columns` are its two axes. By default they are those that count most.
        """
        from nearkin.report.plot import draw_plot

        refuse_unknown(options, PredictOptions)
        columns = [columns] if isinstance(columns, str) else columns
        if rows is None and self.unknown is None:
            job = self._job(checked(Listing, options))
            return draw_plot(job.model, None, columns, job.positive, self.inputs)
        preview, inputs = self._preview(rows, options)
        return draw_plot(preview.model, preview.first_rows, columns, preview.positive, inputs)

    def inspect(self) -> pl.DataFrame:
        """How each column was read, and how much it counts."""
        from nearkin.tasks.inspection import describe_columns

        return describe_columns(self.core)

    def save(self, path: FilePath) -> None:
        """Write the model, with the known rows' compared columns, labels and target."""
        from nearkin.store.saved import save_model

        save_model(Path(path), self.core, self.settings, self.reading, self.notices, self.inputs)

    def __getstate__(self) -> dict[str, Any]:
        """Like a saved model, a pickle holds no ignored cell and no folder's name."""
        schema, state = self.core.schema, {f.name: getattr(self, f.name) for f in fields(self)}
        state["notices"] = tuple(shareable(self.notices, schema.unshown))
        state["inputs"], state["uncompared"] = Inputs(mode=self.inputs.mode), None
        if self.unknown is not None:
            kept = [name for name in self.unknown.cells.columns if name not in schema.ignored]
            # The known rows' compared cells still settle how numbers and dates are spelt.
            origin = _bare(self.unknown.first_batch, schema.order)
            state["unknown"] = replace(_bare(self.unknown, kept), origin=origin)
            if (frame := self.unknown_pandas) is not None:
                state["unknown_pandas"] = frame.loc[:, [str(name) in kept for name in frame]].copy()
        return state

    def _job(self, listing: Listing) -> Prediction:
        return Prediction(restricted_core(self, listing), listing)

    def _job_on(self, rows: Any, options: Mapping[str, Any]) -> tuple[Prediction, Source]:
        listing, source = checked(Listing, options), self._source(rows, options)
        return suited_to(self, source)._job(listing), source

    def _source(self, rows: Any, options: Mapping[str, Any]) -> Source:
        if rows is not None:
            refuse_unused_choice(options, [rows])
            return Source(rows, checked(Reading, options))
        require_polars()
        if self.unknown is None:
            raise InputError("Every known row has its target, so pass the rows to predict.")
        return Source(self.unknown, self.reading)

    def _preview(self, rows: Any, options: Mapping[str, Any]) -> tuple["Preview", Inputs]:
        from nearkin.report.preview import Preview

        require_polars()
        job, source = self._job_on(rows, options)
        preview = Preview(job)
        for _ in preview.watch(job.batches(source)):
            pass
        return preview, self.inputs + Inputs.of(source.parts)


_latest: WeakKeyDictionary[Model, dict[str, tuple[object, Any]]] = WeakKeyDictionary()


def _kept(model: Model, what: str, key: object, make: Callable[[], T]) -> T:
    """The latest of each variant of a model is kept, since a program may ask again and again."""
    variants = _latest.setdefault(model, {})
    latest = variants.get(what)
    if latest is None or latest[0] != key:
        latest = variants[what] = key, make()
    return latest[1]


def suited_to(model: Model, source: Source) -> Model:
    """The model itself, or one without the columns that all these rows leave blank."""
    blank = blank_throughout(model.core, source.first, source.look_ahead, source.reading)
    if not blank:
        return model
    note_blank(blank)

    def refit() -> Model:
        return replace(model, core=without_columns(model.core, blank, model.settings))

    return _kept(model, "refitted", blank, refit)


def restriction_of(model: Model, options: Restricting) -> Restriction | None:
    core = model.core
    return Restriction.of(options, core.rows, model.uncompared, model.reading, core.target.name)


def restricted_core(model: Model, options: Restricting) -> NeighbourModel:
    def restrict() -> NeighbourModel:
        return restricted_model(model.core, restriction_of(model, options))

    key = repr([options["same"], options["before"], options["within"]])
    return _kept(model, "restricted", key, restrict)


def _show(options: Mapping[str, Any]) -> int:
    return checked(Explaining, options)["show"]


def _bare(table: Table, headers: Sequence[str]) -> Table:
    cells = pl.DataFrame([table.cells[header] for header in headers])
    return Table(PurePath(table.name).name, cells, table.row_numbers, table.lines, table.letters)
