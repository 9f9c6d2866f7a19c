"""From a table or a saved file to a model."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, Unpack

import polars as pl

from nearkin.api.arguments import Data, FilePath, FitOptions, is_pandas
from nearkin.api.model import Model
from nearkin.columns.cells import Cells
from nearkin.columns.refusals import refuse_all
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import Notice, collect_notices, progress
from nearkin.core.options import checked, declarations, documented, refuse_unknown
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import name_key
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.store.container import is_model
from nearkin.tables import Table, read_table
from nearkin.tables.formats import refuse_unused_choice
from nearkin.tables.outputs import Inputs
from nearkin.tasks.leaks import without_leaks


@documented(FitOptions)
def fit(data: Data, target: str | None = None, **options: Unpack[FitOptions]) -> Model:
    """Fit a model on a file, a folder or pattern of files, a database or a frame.

    `target` is the column to predict. By default it is the last.
    """
    refuse_unknown(options, FitOptions)
    if not isinstance(target, str | Number | None):
        raise InputError(
            f"target is the name of a column, not a {type(target).__name__}. Put it in the table, "
            "or use nearkin.estimators, which take X and y."
        )
    refuse_unused_choice(options, [data])
    model = open_known(data, {"target": target, **options}).model()
    if model.unknown is not None and is_pandas(frame := data):
        return replace(model, unknown_pandas=frame.iloc[model.unknown.row_numbers - 1])  # type: ignore[union-attr]
    return model


def load(path: FilePath, *, threads: int | None = None) -> Model:
    """Open a saved model. Nothing in the file is run, and nothing is learned again."""
    from nearkin.store.saved import load_model

    parts = load_model(path, checked(Settings, {"threads": threads})["threads"])
    # Saving it over itself loses nothing, so only its rights are kept.
    return Model(*parts, Inputs(mode=Inputs.of([path]).mode))


@dataclass(frozen=True, eq=False)
class Opened:
    """The known rows as they were given, with the options that go with them."""

    source: Table | Model
    settings: Settings
    reading: Reading
    notices: tuple[Notice, ...]
    inputs: Inputs

    def model(
        self,
        new: Table | None = None,
        *,
        asks: bool = False,
        known: tuple[Dataset, Target] | None = None,
    ) -> Model:
        """The model, fitted now if need be. The columns that `new` lacks tell the target.

        So do ? marks, if the job `asks` about rows of the known table itself. `known` is what
        `read_known` gave, if the job has called it already.
        """
        if isinstance(table := self.source, Model):
            return table
        # A saved model needs none of these.
        from nearkin.data.target_column import read_known, rows_to_predict
        from nearkin.learn.fitting import fit_model
        from nearkin.learn.screening import screen_texts

        # A column that only the new rows have may be ignored too, to keep it off a page.
        ignored = [
            n for n in self.settings["ignore"] if table.match(n) or not (new and new.match(n))
        ]
        settings = self.settings | {"ignore": tuple(ignored)}
        with collect_notices() as notices, progress("Fitting"):
            rows, target = known or read_known(table, settings, self.reading, new, asks=asks)
            rows = screen_texts(rows, target, settings, new)
            asked = rows_to_predict(table, rows, target, settings, self.reading)
            rows = without_leaks(rows, target, asked if asks else new, self.reading)
            if new is not None:  # a missing column is refused before the slow part
                rows.schema.require_columns(new)
            core = fit_model(rows, target, settings)
        model = Model(core, settings, self.reading, (*self.notices, *notices), self.inputs, asked)
        compared = {*core.schema.order, target.name}
        others = pl.DataFrame([column for column in table.cells if column.name not in compared])
        return replace(model, uncompared=replace(table, cells=others))


def open_known(data: Any, options: Mapping[str, Any]) -> Opened:
    """Read a table or open a saved model, with the keywords of `Settings` and `Reading`."""
    require_polars()
    settings, reading = checked(Settings, options), checked(Reading, options)
    if not isinstance(data, Model) and not is_model(data):
        with collect_notices() as notices, progress("Reading"):
            try:
                table = read_table(data, reading)
            except InputError as error:
                refuse_all([error, *_faults_behind(error, data, settings, reading)])
                raise
        reading["query"] = None  # a model keeps its reading, and a query may hold secrets
        return Opened(table, settings, reading, tuple(notices), Inputs.of([data]))
    model = data if isinstance(data, Model) else load(data, threads=settings["threads"])
    given = [name for name in declarations(Settings) if options.get(name) is not None]
    _refuse_changes(model, {name: dict(settings)[name] for name in given if name != "threads"})
    return Opened(model, model.settings, reading, model.notices, model.inputs)


def _faults_behind(
    error: InputError, data: Any, settings: Settings, reading: Reading
) -> list[InputError]:
    """What would be refused next, once a file's bad rows are mended or skipped."""
    from nearkin.data.target_column import column_faults

    can_skip = any(option.name == "skip_bad_rows" for option in error.options)
    # A pipe cannot be read again.
    if can_skip and (os.path.isfile(data) or os.path.isdir(data)):
        with suppress(InputError), collect_notices(silent=True):
            table = read_table(data, reading | {"skip_bad_rows": True})
            target = table.find(settings["target"] or table.cells.columns[-1])
            return column_faults(Cells(table, target, reading), settings)
    return []


def _refuse_changes(model: Model, given: dict[str, Any]) -> None:
    core = model.core
    if name_key(given.get("target", "")) == name_key(core.target.name):
        del given["target"]
    used = map(name_key, [*core.schema.order, core.target.name])
    if set(map(name_key, given.get("ignore", ()))).isdisjoint(used):
        given.pop("ignore", None)
    for name, value in given.items():
        if value != dict(model.settings)[name]:
            raise InputError(
                f"{Option(name)} cannot change a model that is already fitted. "
                "Leave it out, or fit again from the table."
            )
