"""nearkin evaluate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from nearkin.cli.flags import TWO_FILES, Verb, declared, second_file_options, second_file_reading
from nearkin.cli.output import drafts, format_option, report_option
from nearkin.cli.terminal import verb
from nearkin.core.options import checked
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings, Testing

if TYPE_CHECKING:
    from nearkin.api.evaluation import Evaluation


@click.command(
    cls=Verb,
    short_help="Show how good the predictions are, beside simple baselines.",
    epilog=TWO_FILES,
)
@click.argument("known")
@click.argument("test", required=False)
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="Also write each tested row with its held-out prediction, worst miss first.",
)
@format_option("text", "json", help="By default text.")
@report_option
@declared(Testing, Settings, Reading)
@second_file_options()
@verb
def evaluate(
    known: str,
    test: str | None,
    output: Path | None,
    format: str | None,
    report: Path | None,
    **given: Any,
) -> None:
    """Score predictions from KNOWN, a table or a saved model, on rows that fitting has not seen.

    These are the rows of TEST, or else the rows of KNOWN, held out a fold at a time.
    """
    from nearkin.api.evaluation import evaluate_opened
    from nearkin.api.opening import open_known
    from nearkin.tables.write import check_ending, format_of

    check_ending(report, "html", "htm")
    if output:
        format_of(output)  # a wrong name is refused before the work
    testing, reading = checked(Testing, given), second_file_reading(given)
    with drafts([output, report], [known, test]) as written:
        found = evaluate_opened(open_known(known, given), testing, test, reading)
        if output:
            _write_rows(found, written.files[output], format_of(output))
        if report:
            written.files[report].write(found.report().html.encode())
        written.texts.append(
            json.dumps(found.to_dict(), indent=2) if format == "json" else str(found)
        )


def _write_rows(found: "Evaluation", file: BinaryIO, format: str) -> None:
    from nearkin.report.sheet import parsed_cells
    from nearkin.tables.workbook_out import SheetBatch, write_workbook
    from nearkin.tables.write import write_frames

    rows = found.tested_rows.worst_first(found.predicted)
    if format == "xlsx":
        parsed = parsed_cells(rows.cells, rows.rows)
        write_workbook([SheetBatch(rows.table, parsed)], file)
    else:
        write_frames([rows.table], file, format)
