"""The work of `nearkin predict`, apart from its options so that help need not import it.

What only some options need is imported where it is used, so that a short job starts sooner.
"""

import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.api.model import Model, restricted_core, suited_to
from nearkin.api.opening import open_known
from nearkin.cli.flags import pairs, second_file_reading
from nearkin.cli.output import Drafts, drafts, table_format
from nearkin.core.addresses import shown
from nearkin.core.errors import InputError
from nearkin.core.notices import Notice, collect_notices
from nearkin.core.options import checked
from nearkin.core.settings import Explaining, Listing
from nearkin.tables import Table, find_parts
from nearkin.tables.sources import Source
from nearkin.tables.write import check_ending, write_frames
from nearkin.tasks.prediction import Prediction, nothing_to_predict
from nearkin.tasks.results import Result, json_table, result_table

if TYPE_CHECKING:
    from nearkin.cluster import Cluster
    from nearkin.report.preview import Preview

Given = Mapping[str, Any]


def run_predict(given: Given) -> None:
    known, output, report, plot = (given[name] for name in ("known", "output", "report", "plot"))
    listing, rows = checked(Listing, given), _rows_named(given["new"], given["cells"])
    format = table_format(output, given["format"], prefer_text=given["explain"])
    _check_combination(given, rows)
    checked(Explaining, given)
    parts = find_parts(rows) if isinstance(rows, str) else []
    with (
        drafts([output, report, plot], [known, *parts]) as written,
        collect_notices() as notices,
        _cluster(given["scheduler"], given["threads"]) as cluster,
    ):
        opened = open_known(known, given)
        source = None if rows is None else Source(rows, second_file_reading(given))
        if source and format == "xlsx":
            _check_sheet(source.look_ahead(), listing)
        model = opened.model(source.first if source else None, asks=source is None)
        source = source or _unknown_rows(model, known, listing, format)
        model = suited_to(model, source)
        job = Prediction(restricted_core(model, listing), listing)
        names_files = format == "json" and len(parts) > 1
        if plot:
            from nearkin.report.plane import named_columns

            named_columns(job.model, given["plot_column"])  # refuses a wrong name before the work
        if cluster:
            saved = Path(known) if model is opened.source else cluster.lend(model, output)
            batches = cluster.predict_parts(
                saved, parts, listing, source.reading, job.model.index.restriction
            )
        else:
            batches = job.batches(source)
        if report or plot:
            from nearkin.report.preview import Preview

            preview = Preview(job)
            _present(job, preview.watch(batches, names_files), given, format, written)
            _draw(preview, model, notices, given, written)
        else:
            _present(job, job.gather(batches, names_files), given, format, written)


def _cluster(address: str | None, threads: int | None) -> AbstractContextManager["Cluster | None"]:
    if address is None:
        return nullcontext()
    from nearkin.cluster import connect

    return connect(address, threads)


def _check_sheet(tables: Iterable[Table], listing: Listing) -> None:
    from nearkin.tables.workbook_out import check_fits

    check_fits(tables, listing["top"])


def _check_combination(given: Given, rows: object) -> None:
    check_ending(given["report"], "html", "htm")
    check_ending(given["plot"], "png", "svg")
    if given["plot_column"] and given["plot"] is None:
        raise InputError("--plot-column goes with --plot FILE.png. Pass both.")
    if given["scheduler"] is not None and not (isinstance(rows, str) and rows != "-"):
        raise InputError(
            "--scheduler needs NEW: a folder, a pattern or a file that workers can read."
        )


def _unknown_rows(model: Model, name: str, listing: Listing, format: str) -> Source:
    if model.unknown is None:
        raise nothing_to_predict(model.core, shown(name))
    if format == "xlsx":
        _check_sheet([model.unknown], listing)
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
    job: Prediction, results: Iterable[Result], given: Given, format: str, written: Drafts
) -> None:
    target, file = job.model.target, written.files[given["output"]]
    if given["explain"]:
        _present_explained(job, results, given, format, written)
    elif format == "text":
        from nearkin.report.layout import text_width
        from nearkin.report.table_text import result_text

        written.texts.append(result_text(results, target, job.positive, text_width()))
    elif format == "xlsx":
        from nearkin.report.sheet import sheet_batch
        from nearkin.tables.workbook_out import write_workbook

        write_workbook((sheet_batch(part, target) for part in results), file)
    else:
        as_table = json_table if format == "json" else result_table
        write_frames((as_table(part, target) for part in results), file, format)


def _present_explained(
    job: Prediction, results: Iterable[Result], given: Given, format: str, written: Drafts
) -> None:
    from nearkin.api.explanation import Explanation
    from nearkin.report.neighbour_sheet import check_neighbours_fit, neighbour_sheet
    from nearkin.report.sheet import sheet_batch
    from nearkin.tables.workbook_out import write_workbook
    from nearkin.tasks.explain import explain_rows, voters_table

    model, show = job.model, checked(Explaining, given)["show"]
    target, file = model.target, written.files[given["output"]]
    explained = partial(explain_rows, model, show=show, positive=job.positive)
    if format == "json":
        tables = (json_table(r, target).hstack(voters_table(model, explained(r))) for r in results)
        return write_frames(tables, file, format)
    results = list(results)
    if format == "xlsx":
        check_neighbours_fit(model, sum(map(len, results)), show)
    explanations = [one for part in results for one in explained(part)]
    if format == "xlsx":
        sheets = (sheet_batch(part, target) for part in results)
        write_workbook(chain(sheets, [neighbour_sheet(model, explanations)]), file)
    elif format != "text":
        write_frames((result_table(part, target) for part in results), file, format)
    if given["output"] is None and format != "text":  # the table has standard output
        print(Explanation(model, explanations), file=sys.stderr)
    else:
        written.texts.append(str(Explanation(model, explanations)))


def _draw(
    preview: "Preview", model: Model, notices: list[Notice], given: Given, written: Drafts
) -> None:
    if report := given["report"]:
        from nearkin.report.page import prediction_report

        show = checked(Explaining, given)["show"]
        page = prediction_report(preview, model.settings, [*model.notices, *notices], show)
        written.files[report].write(page.html.encode())
    if plot := given["plot"]:
        from nearkin.report.plot import draw_plot

        drawn = draw_plot(preview.model, preview.first_rows, given["plot_column"], preview.positive)
        drawn.savefig(written.files[plot], format=check_ending(plot, "png", "svg"))
