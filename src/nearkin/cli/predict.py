"""nearkin predict"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.flags import TWO_FILES, Verb, declared, second_file_options
from nearkin.cli.output import format_option, output_option, report_option
from nearkin.cli.terminal import verb
from nearkin.core.reading import Reading
from nearkin.core.settings import Explaining, Listing, Settings


@click.command(
    cls=Verb, short_help="Predict a column from the most similar known rows.", epilog=TWO_FILES
)
@click.argument("known")
@click.argument("new", nargs=-1, metavar="[NEW]")
@click.option("--set", "cells", multiple=True, metavar="COLUMN=VALUE ...", help="A row to predict.")
@output_option
@format_option("text", "csv", "json", help="By default text on a terminal, else csv.")
@report_option
@click.option("--plot", type=Path, metavar="FILE.png|.svg", help="Also draw the neighbours.")
@click.option(
    "--scheduler",
    metavar="ADDRESS|local",
    help="Spread the parts of NEW over a Dask cluster; local starts one on this machine.",
)
@click.option(
    "--plot-column",
    multiple=True,
    metavar="COLUMN",
    help="One of the plot's two columns. By default, those that count most.",
)
@click.option("--explain", is_flag=True, help="Explain each prediction.")
@declared(Explaining, Listing, Settings, Reading)
@second_file_options()
@verb
def predict(**given: Any) -> None:
    """Predict a column from KNOWN, a table or a saved model.

    It predicts the rows of NEW (a file, a folder or a quoted pattern), or the one row given by
    --set, or else the rows of KNOWN whose target is blank, ? or the --unknown text.
    """
    from nearkin.cli.predicting import run_predict

    run_predict(given)
