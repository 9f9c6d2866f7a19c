"""nearkin evaluate"""

import json
from pathlib import Path
from typing import Any

import click

from nearkin.cli.options import declared, second_file_options, second_file_reading
from nearkin.cli.output import drafts, format_option, report_option
from nearkin.cli.terminal import verb
from nearkin.core.options import checked
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings, Testing


@click.command(short_help="Show how good the predictions are, beside simple baselines.")
@click.argument("known")
@click.argument("test", required=False)
@format_option("text", "json", help="By default text.")
@report_option
@declared(Testing, Settings, Reading)
@second_file_options()
@verb
def evaluate(
    known: str, test: str | None, format: str | None, report: Path | None, **given: Any
) -> None:
    """Score predictions from KNOWN, a table or a saved model, on rows that fitting has not seen.

    These are the rows of TEST, or else the rows of KNOWN, held out a fold at a time.

    The options for reading apply to both files; --new-sheet, --new-decimal and so on apply to TEST
    alone.
    """
    from nearkin.api.evaluation import evaluate_opened
    from nearkin.api.opening import open_known
    from nearkin.tables.write import check_ending

    check_ending(report, "html", "htm")
    testing, reading = checked(Testing, given), second_file_reading(given)
    with drafts([report], [known, test]) as written:
        found = evaluate_opened(open_known(known, given), testing, test, reading)
        if report:
            written.files[report].write(found.report().html.encode())
        written.texts.append(
            json.dumps(found.to_dict(), indent=2) if format == "json" else str(found)
        )
