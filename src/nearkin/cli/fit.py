"""nearkin fit"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.flags import Verb, declared
from nearkin.cli.output import checked_inputs
from nearkin.cli.terminal import verb
from nearkin.core.notices import note
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings


@click.command(cls=Verb, short_help="Save a model, to predict with later.")
@click.argument("known")
@click.option(
    "-o", "--output", type=Path, required=True, metavar="MODEL", help="By convention NAME.nearkin."
)
@declared(Settings, Reading)
@verb
def fit(known: str, output: Path, **given: Any) -> None:
    """Fit a model on the table KNOWN and save it.

    The file holds the known rows' compared columns, labels and target.
    """
    from nearkin.api.opening import open_known
    from nearkin.report.inspection_text import model_summary
    from nearkin.tables.outputs import check_output

    check_output(output, checked_inputs([known]))
    model = open_known(known, given).model()
    model.save(output)
    note("saved", f"Saved {output}. {model_summary(model.core)}", str(output))
