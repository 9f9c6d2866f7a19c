"""Reading one table or two when there is no target. Two are compared on the columns of both."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nearkin.columns.identifiers import is_id_header, is_name_header
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import quote_some
from nearkin.data.dataset import Dataset
from nearkin.tables.table import Table


class Input(NamedTuple):
    table: Table
    reading: Reading


def infer_rows(
    given: Input, settings: Settings, other: Table | None = None, *, learns: bool = False
) -> Dataset:
    """The rows with no groups, so that copies and rows with one label can be neighbours."""
    table = given.table
    if len(table) == 1:
        raise InputError(
            f"{table.name} has only one row, and at least two are needed to see how rows differ."
        )
    if other is None:
        rows = Dataset.infer(table, settings, given.reading, learns=learns)
    else:
        rows = _on_shared_columns(given, settings, other, learns)
    labels = None if rows.labels is None else rows.labels.rechunk()  # far quicker to gather from
    return replace(rows, groups=None, labels=labels)


def _on_shared_columns(given: Input, settings: Settings, other: Table, learns: bool) -> Dataset:
    table = given.table
    shared = [header for header in table.cells.columns if other.match(header)]
    if not shared:
        raise _nothing_in_common(table, other)
    own = _for_table(settings, table, other)
    named = [table.find(own["id"])] if own["id"] else []
    kept = [h for h in table.cells.columns if h in shared + named or _may_label(h)]
    part = replace(table, cells=pl.DataFrame([table.cells[header] for header in kept]))
    rows = Dataset.infer(part, _for_table(own, part, table), given.reading, learns=learns)
    compared = [name for name in rows.schema.order if name in shared]
    if not compared:
        raise _nothing_in_common(table, other)
    told = {*shared, *own["ignore"], *(c.name for c in rows.schema.columns if c.is_left_out)}
    if unshared := [header for header in table.cells.columns if header not in told]:
        note(
            "unshared",
            f"Not comparing {quote_some(unshared)}, which only {table.name} has.",
            table.name,
            unshared,
        )
    return rows.select(compared)


def encode_rows(given: Input, known: Dataset, settings: Settings) -> Dataset:
    """Other rows, read as the known ones were. They may have a label column of their own."""
    label = settings["id"] if given.table.match(settings["id"] or "") else known.schema.label
    labels = replace(known.schema, label=label).labels(given.table)
    return replace(Dataset.encode(given.table, known.schema, given.reading), labels=labels)


def _may_label(header: str) -> bool:
    return is_id_header(header) or is_name_header(header)


def _for_table(settings: Settings, table: Table, other: Table) -> Settings:
    """Without the options for columns that only the other table has. A mistyped name stays."""

    def applies(name: str) -> bool:
        return bool(table.match(name) or not other.match(name))

    return settings | {
        "id": settings["id"] if applies(settings["id"] or "") else None,
        "ignore": tuple(filter(applies, settings["ignore"])),
        "kind": {name: kind for name, kind in settings["kind"].items() if applies(name)},
        "weight": {name: weight for name, weight in settings["weight"].items() if applies(name)},
    }


def _nothing_in_common(table: Table, other: Table) -> InputError:
    return InputError(
        f"{table.name} and {other.name} have no column in common to compare rows by. The first "
        f"has {quote_some(table.cells.columns)}, and the second {quote_some(other.cells.columns)}. "
        "Give the same header to columns that hold the same thing."
    )
