"""A table or a query's result from SQLite, DuckDB or PostgreSQL. Nothing can be written."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.addresses import split_passwords
from nearkin.core.advice import Option, spelling
from nearkin.core.errors import InputError
from nearkin.core.extras import import_extra
from nearkin.core.reading import Reading
from nearkin.core.text import fold, quote, quote_some
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.frames import from_rows
from nearkin.tables.table import Table, joined

CELLS_PER_FETCH = 1_000_000  # about 60 MB as Python's objects
# libpq would wait for minutes on a host that does not answer, and for hours on one that vanishes.
_SERVER_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "client_encoding": "utf8",
}
# SQLAlchemy's addresses name a driver after the plus.
_POSTGRESQL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
# For each table or view: its schema, its name, whether it needs no schema, and if it is a table.
_LISTINGS = {
    "SQLite": r"""
        SELECT 'main', name, 1, type = 'table' FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'""",
    "DuckDB": """
        SELECT table_schema, table_name, table_schema = 'main', table_type = 'BASE TABLE'
        FROM information_schema.tables""",
    "PostgreSQL": """
        SELECT nspname, relname, pg_table_is_visible(c.oid),
            relkind IN ('r', 'p') AND NOT relispartition
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'""",
}


@dataclass(frozen=True)
class _Relation:
    schema: str
    name: str
    is_visible: bool
    is_table: bool

    def __str__(self) -> str:
        return self.name if self.is_visible else f"{self.schema}.{self.name}"


def read_database(
    source: File | str, engine: str, reading: Reading, rows: int | None
) -> Iterator[Table]:
    """A file or an address: the whole result if `rows` is None, else blocks as they arrive."""
    blocks = _fetch(source, engine, reading, rows)
    if rows is not None:
        return blocks
    tables = list[Table]()
    for block in blocks:
        tables.append(block)
        limits.check_memory(sum(map(len, tables)), block.cells.width, 0, block.name)
    return iter([replace(joined(tables, tables[0].name), pieces=())])


def _fetch(source: File | str, engine: str, reading: Reading, rows: int | None) -> Iterator[Table]:
    name = source.name if isinstance(source, File) else _name_of(source)
    driver, query, advice = _driver(engine, name), reading["query"], ""
    connection = None
    try:
        with ExitStack() as stack:
            if isinstance(source, str):
                connection = _connect_to_server(driver, source)
            else:
                connection = _connect_to_file(driver, engine, stack.enter_context(source.on_disk()))
            stack.enter_context(closing(connection))
            if query is None:
                listed = connection.execute(_LISTINGS[engine]).fetchall()
                chosen = _choose([_Relation(*row) for row in listed], reading["table"], name)
                query = f"SELECT * FROM {_quoted(chosen.schema)}.{_quoted(chosen.name)}"
                name += f", table {quote(chosen)}"
            else:
                name += ", the query"
                advice = " The connection is read-only, and takes one SELECT statement."
            # A named cursor keeps the rows on the server until they are asked for.
            cursor = connection.cursor(*["nearkin"] if isinstance(source, str) else [])
            stack.enter_context(closing(cursor)).execute(query)
            if not cursor.description:
                raise InputError(f"{name} gives no table.{advice}")
            advice = ""
            yield from _blocks(cursor, name, rows)
    except (driver.Error, UnicodeError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if getattr(connection, "broken", False):  # no fault of the input
            raise ConnectionError(f"{name}: the connection was lost ({cause})") from None
        raise InputError(f"{name} cannot be read: {cause}.{advice}") from None


def _blocks(cursor: Any, name: str, rows: int | None) -> Iterator[Table]:
    headers, before = [column[0] for column in cursor.description], 0
    size = min(rows or CELLS_PER_FETCH, max(CELLS_PER_FETCH // len(headers), 1))
    while (fetched := cursor.fetchmany(size)) or not before:
        cells = from_rows(headers, fetched, name)
        # A column of nothing but gaps must not force a type on the other blocks.
        cells = pl.DataFrame([c if c.count() else c.cast(pl.Null) for c in cells])
        yield Table(name, cells, np.arange(1, len(fetched) + 1) + before)
        if len(fetched) < size:
            return
        before += size


def _name_of(address: str) -> str:
    name = split_passwords(address)[0].partition("?")[0]
    if not _POSTGRESQL.match(address):
        raise InputError(
            f"{name} cannot be read: the only addresses are those that begin with postgresql://. "
            "Give a SQLite or DuckDB file by its path, and download or export anything else."
        )
    return name


def _driver(engine: str, name: str) -> Any:
    if engine == "SQLite":
        import sqlite3

        return sqlite3
    module, extra = ("duckdb", "duckdb") if engine == "DuckDB" else ("psycopg", "postgresql")
    return import_extra(module, extra, f"Reading the {engine} database {name}")


def _connect_to_file(driver: Any, engine: str, path: Path) -> Any:
    if engine == "DuckDB":  # with external access, a query could write other files
        return driver.connect(path, read_only=True, config={"enable_external_access": False})
    connection = driver.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.setlimit(driver.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files
    return connection


def _connect_to_server(driver: Any, address: str) -> Any:
    # The passwords go apart from the address, which libpq quotes when it finds a fault in it.
    address, passwords = split_passwords(_POSTGRESQL.sub("postgresql://", address, count=1))
    given = driver.conninfo.conninfo_to_dict(address)
    connection = driver.connect(**_SERVER_DEFAULTS | given | passwords)
    connection.read_only = True
    return connection


def _choose(relations: list[_Relation], wanted: str | None, name: str) -> _Relation:
    if wanted is None:
        found = [one for one in relations if one.is_table] or relations
    else:
        names = {one: (str(one), f"{one.schema}.{one.name}") for one in relations}
        found = (
            [one for one in relations if wanted in names[one]]
            or [one for one in relations if fold(wanted) in map(fold, names[one])]
            or [one for one in relations if fold(wanted) == fold(one.name)]
        )
    if len(found) == 1:
        return found[0]
    if not relations:
        raise InputError(f"{name} has no tables.")
    fault = "has several tables" if found else f"has no table {quote(wanted)}"
    second = f" ({Option('new_table')} for the second source)"
    raise InputError(
        f"{name} {fault}. It holds {quote_some(sorted(map(str, relations)), 40)}. "
        f"Name one with {Option('table')}{second if spelling.get() is Option.as_flag else ''}, "
        f"or pass {Option('query')}."
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
