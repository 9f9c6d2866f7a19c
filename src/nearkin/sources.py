"""The rows to predict, as tables with their encoded values."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from nearkin.columns import Known, encode
from nearkin.errors import InputError
from nearkin.rows import Floats
from nearkin.settings import Reading
from nearkin.tables import Table, read_table
from nearkin.tables.table import quote


def encoded_batches(known: Known, source: Any, reading: Reading) -> Iterator[tuple[Table, Floats]]:
    table = read_table(source, reading)
    yield table, encode(known.compared, table, reading)


def nothing_to_predict(known: Known, name: str) -> InputError:
    message = (
        f"{name} has no row to predict. Give a second file of new rows, or one row with "
        f"--set COLUMN=VALUE, or mark rows with a blank, ? or --unknown TEXT in column "
        f"{quote(known.target.name)}."
    )
    if known.target.is_category:
        once = pl.Series(known.targets).value_counts(name="rows").filter(pl.col("rows") == 1)
        if once.height == 1:
            lone = known.target.levels[once.item(0, 0)]
            typed = lone if lone.isalnum() else quote(lone)
            message += (
                f"\n{quote(lone)} occurs only once in that column. "
                f"If it marks the row to predict, pass --unknown {typed}."
            )
    return InputError(message)
