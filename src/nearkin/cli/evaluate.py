"""nearkin evaluate"""

import json
from typing import Any

import click

from nearkin.cli.options import chosen, declared, second_file_options, second_file_reading
from nearkin.cli.output import format_option
from nearkin.cli.terminal import verb
from nearkin.settings import Reading, Settings, Trial


@click.command(short_help="Show how good the predictions are, beside simple baselines.")
@click.argument("known")
@click.argument("test", required=False)
@format_option("text", "json", help="By default text.")
@declared(Trial, Settings, Reading)
@second_file_options()
@verb
def evaluate(
    known: str, test: str | None, format: str | None, notes: list[str], **given: Any
) -> None:
    """Score predictions from KNOWN, a table or a saved model, on rows that fitting has not seen.

    These are the rows of TEST, or else the rows of KNOWN, held out a fold at a time.

    The options for reading apply to both files; --new-sheet, --new-decimal and so on apply to TEST
    alone.
    """
    from nearkin.evaluation import Evaluation, score
    from nearkin.tables import read_table

    settings, reading, trial = chosen(Settings, given), chosen(Reading, given), chosen(Trial, given)
    test_reading = second_file_reading(reading, given)
    table = read_table(known, reading)
    tested = None if test is None else read_table(test, test_reading)
    card = score(table, settings, reading, trial, tested, test_reading)
    evaluation = Evaluation(**vars(card), notes=tuple(notes))
    print(json.dumps(evaluation.to_dict(), indent=2) if format == "json" else evaluation)
