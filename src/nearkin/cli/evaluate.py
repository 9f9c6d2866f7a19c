"""nearkin evaluate"""

import json
from pathlib import Path
from typing import Any

import click

from nearkin.cli.options import chosen, declared, given_to, second_file_options, second_file_reading
from nearkin.cli.output import check_outputs, format_option, report_option
from nearkin.cli.terminal import verb
from nearkin.settings import Reading, Settings, Trial


@click.command(short_help="Show how good the predictions are, beside simple baselines.")
@click.argument("known")
@click.argument("test", required=False)
@format_option("text", "json", help="By default text.")
@report_option
@declared(Trial, Settings, Reading)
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
    from nearkin.evaluation import evaluate_opened
    from nearkin.model import open_known
    from nearkin.tables.write import check_ending

    check_outputs([report], [known, test])
    check_ending(report, "html", "htm")
    trial = chosen(Trial, given)
    opened = open_known(known, given_to(given, Settings, Reading))
    evaluation = evaluate_opened(opened, trial, test, second_file_reading(opened.reading, given))
    if report:
        evaluation.report().save(report)
    print(json.dumps(evaluation.to_dict(), indent=2) if format == "json" else evaluation)
