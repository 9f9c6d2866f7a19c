"""The jobs that need no target, for Python and for the command."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np
import polars as pl

from nearkin.api.arguments import (
    Data,
    FillOptions,
    NotPandas,
    Pandas,
    ShortlistOptions,
    SimilarOptions,
    as_pandas,
    beside_pandas,
    is_pandas,
)
from nearkin.api.model import Model, restriction_of
from nearkin.api.opening import open_known
from nearkin.core.errors import InputError
from nearkin.core.job_options import Filling, Pairing, Shortlist
from nearkin.core.notices import collect_notices, progress
from nearkin.core.options import checked, documented, refuse_unknown
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.store.container import is_model
from nearkin.tables import Table, read_table
from nearkin.tables.formats import refuse_unused_choice
from nearkin.tables.table import stacked
from nearkin.tasks.answers import Answer
from nearkin.tasks.fill import fill_gaps
from nearkin.tasks.lookalikes import Lookalikes, find_lookalikes
from nearkin.tasks.similar import similar_in_model, similar_in_table
from nearkin.tasks.two_tables import Input
from nearkin.tasks.unusual import find_unusual_rows


class Question:
    """A job's tables and options. Its methods are the jobs."""

    def __init__(
        self,
        first: Any,
        second: Any,
        options: Mapping[str, Any],
        second_reading: Reading | None = None,
    ) -> None:
        refuse_unused_choice(options, [first, second])
        self.first, self.second, self.options = first, second, options
        self.settings, self.reading = checked(Settings, options), checked(Reading, options)
        self.second_reading = second_reading or self.reading

    def similar(self) -> Iterator[Answer]:
        pairing = checked(Pairing, self.options)
        if not (_is_model(self.first) or pairing["target"]):
            return similar_in_table(self._first(), self._second(), self.settings, pairing)
        opened, new = open_known(self.first, self.options), self._second()
        given = Input(opened.source, self.reading) if isinstance(opened.source, Table) else None
        model = opened.model(new.table if new else None)
        index = replace(model.core.index, restriction=restriction_of(model, pairing))
        return similar_in_model(
            replace(model.core, index=index), given, new, self.settings, pairing
        )

    def unusual(self) -> Iterator[Answer]:
        top = checked(Shortlist, self.options)["top"]
        return find_unusual_rows(self._first(), self._second(), self.settings, top)

    def lookalikes(self) -> Lookalikes:
        top, customers = checked(Shortlist, self.options)["top"], self._first()
        return find_lookalikes(
            customers, _read(self.second, self.second_reading), self.settings, top
        )

    def fill(self) -> Answer:
        names = checked(Filling, self.options)["column"]
        return fill_gaps(self._first(), self.settings, names)

    def _first(self) -> Input:
        return _read(self.first, self.reading)

    def _second(self) -> Input | None:
        return None if self.second is None else _read(self.second, self.second_reading)


def _is_model(data: Any) -> bool:
    return isinstance(data, Model) or is_model(data)


def _read(data: Any, reading: Reading) -> Input:
    if _is_model(data):
        name = "This" if isinstance(data, Model) else data
        raise InputError(f"{name} is a fitted model, but a table is needed. Give the table itself.")
    with progress("Reading"):
        return Input(read_table(data, reading), reading)


@overload
def similar(
    data: NotPandas | Model, rows: NotPandas | None = None, **options: Unpack[SimilarOptions]
) -> pl.DataFrame: ...
@overload
def similar(
    data: Pandas, rows: Data | None = None, **options: Unpack[SimilarOptions]
) -> Pandas: ...
@overload
def similar(data: Data | Model, rows: Pandas, **options: Unpack[SimilarOptions]) -> Pandas: ...
@documented(SimilarOptions)
@collect_notices()
def similar(data: Any, rows: Any = None, **options: Unpack[SimilarOptions]) -> Any:
    """The rows of `data` most like each of its rows, or each of `rows`: a line for each pair.

    `data` is a file, a frame or a `Model`. The result is pandas for pandas, else polars.
    """
    refuse_unknown(options, SimilarOptions)
    answers = Question(data, rows, options).similar()
    if is_pandas(data):
        numbers, added = _gathered(answers)
        cells = data.iloc[numbers - 1].reset_index(drop=True)
        return sys.modules["pandas"].concat([as_pandas(added), cells], axis=1)
    lines = stacked([answer.table for answer in answers])
    return as_pandas(lines) if is_pandas(rows) else lines


@overload
def unusual(
    data: NotPandas, rows: None = None, **options: Unpack[ShortlistOptions]
) -> pl.DataFrame: ...
@overload
def unusual(data: Pandas, rows: None = None, **options: Unpack[ShortlistOptions]) -> Pandas: ...
@overload
def unusual(data: Data, rows: NotPandas, **options: Unpack[ShortlistOptions]) -> pl.DataFrame: ...
@overload
def unusual(data: Data, rows: Pandas, **options: Unpack[ShortlistOptions]) -> Pandas: ...
@documented(ShortlistOptions)
@collect_notices()
def unusual(data: Any, rows: Any = None, **options: Unpack[ShortlistOptions]) -> Any:
    """The rows of `data`, or else `rows`, with those least like the rows of `data` first.

    Each is followed by its rank, score, reason and similar rows: pandas for pandas, else polars.
    """
    refuse_unknown(options, ShortlistOptions)
    return _frame(data if rows is None else rows, Question(data, rows, options).unusual())


@overload
def lookalikes(
    customers: Data, prospects: NotPandas, **options: Unpack[ShortlistOptions]
) -> pl.DataFrame: ...
@overload
def lookalikes(
    customers: Data, prospects: Pandas, **options: Unpack[ShortlistOptions]
) -> Pandas: ...
@documented(ShortlistOptions)
@collect_notices()
def lookalikes(customers: Any, prospects: Any, **options: Unpack[ShortlistOptions]) -> Any:
    """The prospects, with those most like the customers first.

    Each is followed by its rank, likeness, reason and similar customers: pandas for pandas, else
    polars. A likeness of 1 is that of the average prospect.
    """
    refuse_unknown(options, ShortlistOptions)
    return _frame(prospects, Question(customers, prospects, options).lookalikes().answers)


@overload
def fill(data: NotPandas, **options: Unpack[FillOptions]) -> pl.DataFrame: ...
@overload
def fill(data: Pandas, **options: Unpack[FillOptions]) -> Pandas: ...
@documented(FillOptions)
@collect_notices()
def fill(data: Any, **options: Unpack[FillOptions]) -> Any:
    """The table with its gaps filled, followed by a column that names each row's filled cells.

    The result is pandas for pandas, else polars.
    """
    refuse_unknown(options, FillOptions)
    answer = Question(data, None, options).fill()
    if is_pandas(data):
        data = data.copy()
        for name, donors in answer.donors.items():
            place = answer.cells.get_column_index(name)
            data.isetitem(place, data.iloc[donors, place].set_axis(data.index))
    return _frame(data, [answer])


def _frame(shown: Any, answers: Iterable[Answer]) -> Any:
    """`shown` is the table whose rows the answers list."""
    if is_pandas(shown):
        return beside_pandas(shown, *_gathered(answers))
    return stacked([answer.table for answer in answers])


def _gathered(answers: Iterable[Answer]) -> tuple[np.ndarray, pl.DataFrame]:
    numbers, added = zip(*((a.rows.row_numbers, a.added_columns) for a in answers), strict=True)
    return np.concatenate(numbers), pl.concat(added)
