"""nearkin fit"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.options import declared, given_to
from nearkin.cli.output import check_outputs
from nearkin.cli.terminal import verb
from nearkin.notices import note
from nearkin.settings import Reading, Settings


@click.command(short_help="Save a model, to predict with later.")
@click.argument("known")
@click.option(
    "-o", "--output", type=Path, required=True, metavar="MODEL", help="By convention NAME.nearkin."
)
@declared(Settings, Reading)
@verb
def fit(known: str, output: Path, **given: Any) -> None:
    """Fit a model on the table KNOWN and save it.

    The file holds the known rows' compared columns, identifiers and target.
    """
    from nearkin import model
    from nearkin.report.inspection_text import model_summary

    check_outputs([output], [known])
    fitted = model.fit(known, **given_to(given, Settings, Reading))
    fitted.save(output)
    note(f"Saved {output}. {model_summary(fitted.fitted)}")
