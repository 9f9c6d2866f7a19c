"""nearkin inspect"""

from pathlib import Path
from typing import Any

import click

from nearkin.cli.flags import declared
from nearkin.cli.output import drafts, format_option, output_option, table_format
from nearkin.cli.terminal import verb
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings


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
    from nearkin.api.opening import open_known
    from nearkin.data.dataset import Dataset
    from nearkin.report.inspection_text import columns_text
    from nearkin.report.layout import text_width
    from nearkin.report.table_text import frame_text
    from nearkin.tables import Table
    from nearkin.tables.write import write_frames
    from nearkin.tasks.inspection import describe_columns, known_cells, scaled_table

    format = table_format(output, format, prefer_text=not scaled)
    with drafts([output], [known]) as written:
        opened = open_known(known, given)
        model, table = opened.model().core, opened.source
        if not scaled:
            frame = describe_columns(model)
        elif isinstance(table, Table):
            rows = Dataset.encode(table, model.schema, opened.reading)
            frame = scaled_table(model, table.cells, rows)
        else:
            frame = scaled_table(model, *known_cells(model))
        if format != "text":
            write_frames([frame], written.files[output], format)
        else:
            written.texts.append(
                frame_text(frame) if scaled else columns_text(model, frame, text_width())
            )
