"""The work of `nearkin predict`, apart from its options so that help need not import it."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.accounts import give_accounts, voters_table
from nearkin.cli.options import chosen, given_to, pairs, second_file_reading
from nearkin.cli.output import destination, send_table, table_format
from nearkin.cli.pictures import Pictures
from nearkin.cluster import connect
from nearkin.errors import InputError
from nearkin.explain import Explanation
from nearkin.fitted import Fitted
from nearkin.model import Model, open_known
from nearkin.report.sheet import sheet_batch
from nearkin.report.table_text import result_text
from nearkin.report.words import text_width
from nearkin.results import Result, join_results, json_table, result_table
from nearkin.settings import Explaining, Listing, Reading, Settings
from nearkin.sources import Source, nothing_to_predict
from nearkin.tables.workbook_out import check_fits, write_workbook


def run_predict(
    known: str,
    new: tuple[str, ...],
    cells: tuple[str, ...],
    output: Path | None,
    format: str | None,
    scheduler: str | None,
    pictures: Pictures,
    **given: Any,
) -> None:
    listing, explaining = chosen(Listing, given), chosen(Explaining, given)
    format = table_format(output, format, prefer_text=explaining.explain)
    rows = _rows_named(new, cells)
    if scheduler is not None and not (isinstance(rows, str) and rows != "-"):
        raise InputError(
            "--scheduler needs NEW: a folder, a pattern or a file that workers can read."
        )
    with nullcontext() if scheduler is None else connect(scheduler, given["threads"]) as cluster:
        opened = open_known(known, given_to(given, Settings, Reading))
        source = None if rows is None else Source(rows, second_file_reading(opened.reading, given))
        if source and format == "xlsx":
            check_fits(source.look_ahead(), listing.top)
        model = opened.model(source.first if source else None)
        if source is None:
            source = _unknown_rows(model, known, listing, format)
        elif cluster:
            saved = Path(known) if model is opened.source else cluster.lend(model, output)
            source.spread = partial(cluster.predict_parts, saved)
        source.names_files = format == "json" and len(source.parts) > 1
        results = pictures.run(model, source, listing, explaining.show)
        _present(model.fitted, results, listing, explaining, output, format)


def _unknown_rows(model: Model, name: str, listing: Listing, format: str) -> Source:
    if model.unknown is None:
        raise nothing_to_predict(model.fitted.known, name)
    if format == "xlsx":
        check_fits([model.unknown], listing.top)
    return Source(model.unknown, model.reading)


def _rows_named(new: tuple[str, ...], cells: tuple[str, ...]) -> str | dict[str, str] | None:
    if cells:  # one --set may be followed by several pairs
        if stray := [text for text in new if "=" not in text]:
            raise InputError(
                f'"{stray[0]}" is not COLUMN=VALUE. Give either a file of new rows or --set, '
                'and put quotes around a name with spaces, as in --set "Annual income=50000".'
            )
        return pairs("--set", cells + new)
    if len(new) > 1:
        raise InputError(
            f"There are {len(new)} files to predict. Give one file, one folder, "
            "or one pattern in quotes, as in 'parts/*.csv'."
        )
    return new[0] if new else None


def _present(
    fitted: Fitted,
    results: Iterable[Result],
    listing: Listing,
    explaining: Explaining,
    output: Path | None,
    format: str,
) -> None:
    if format == "json":
        send_table((_json(fitted, part, explaining) for part in results), output, format)
        return
    if explaining.explain or format == "text":
        results = list(results)
    if format == "xlsx":
        with destination(output) as file:
            write_workbook((sheet_batch(part, fitted.known) for part in results), file)
    elif format != "text":
        send_table((result_table(part, fitted.known) for part in results), output, format)
    if explaining.explain:
        accounts = [one for part in results for one in give_accounts(fitted, part, explaining.show)]
        table_took_stdout = output is None and format != "text"
        print(Explanation(fitted, accounts), file=sys.stderr if table_took_stdout else sys.stdout)
    elif format == "text":
        print(result_text(join_results(list(results)), fitted, listing.positive, text_width()))


def _json(fitted: Fitted, result: Result, explaining: Explaining) -> pl.DataFrame:
    table = json_table(result, fitted.known)
    if not explaining.explain:
        return table
    accounts = give_accounts(fitted, result, explaining.show)
    return table.hstack(voters_table(fitted, accounts))
