"""nearkin predict"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.options import chosen, declared, second_file_options
from nearkin.cli.output import check_outputs, format_option, output_option, report_option
from nearkin.cli.terminal import verb
from nearkin.settings import Explaining, Listing, Plotting, Reading, Settings


@click.command(short_help="Predict a column from the most similar known rows.")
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
@declared(Plotting, Explaining, Listing, Settings, Reading)
@second_file_options()
@verb
def predict(output: Path | None, report: Path | None, plot: Path | None, **given: Any) -> None:
    """Predict a column from KNOWN, a table or a saved model.

    It predicts the rows of NEW (a file, a folder or a quoted pattern), or the one row given by
    --set, or else the rows of KNOWN whose target is blank, ? or the --unknown text.

    The options for reading apply to both files; --new-sheet, --new-decimal and so on apply to NEW
    alone.
    """
    from nearkin.cli.pictures import drafts
    from nearkin.cli.predicting import run_predict
    from nearkin.tables import find_parts

    parts = [] if given["cells"] else [part for name in given["new"] for part in find_parts(name)]
    check_outputs([output, report, plot], [given["known"], *parts])
    with drafts(report, plot, chosen(Plotting, given).plot_column) as pictures:
        run_predict(output=output, pictures=pictures, **given)
