"""nearkin inspect"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.options import declared, given_to
from nearkin.cli.output import check_outputs, format_option, output_option, send_table, table_format
from nearkin.cli.terminal import verb
from nearkin.report.words import text_width
from nearkin.settings import Reading, Settings


@click.command(short_help="Show how each column was read, and how much it counts.")
@click.argument("known")
@click.option("--scaled", is_flag=True, help="Print the scaled values beside the originals.")
@output_option
@format_option("text", "csv", "json", help="By default text, but csv for --scaled in a pipe.")
@declared(Settings, Reading)
@verb
def inspect(
    known: str,
    scaled: bool,
    output: Path | None,
    format: str | None,
    **given: Any,
) -> None:
    """Show how each column of KNOWN, a table or a saved model, was read and how much it counts."""
    from nearkin.columns import encode
    from nearkin.inspection import known_cells, scaled_table
    from nearkin.model import Model, open_known
    from nearkin.report.inspection_text import columns_text
    from nearkin.report.table_text import frame_text

    format = table_format(output, format, prefer_text=not scaled)
    check_outputs([output], [known])
    opened = open_known(known, given_to(given, Settings, Reading))
    model = opened.model()
    if not scaled:
        frame = model.inspect()
    elif isinstance(opened.source, Model):
        frame = scaled_table(model.fitted, *known_cells(model.fitted))
    else:
        values = encode(model.fitted.known.compared, opened.source, opened.reading)
        frame = scaled_table(model.fitted, opened.source.cells, values)
    if format != "text":
        send_table([frame], output, format)
    else:
        print(frame_text(frame) if scaled else columns_text(model.fitted, frame, text_width()))
