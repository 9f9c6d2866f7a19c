"""nearkin inspect"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearkin.cli.flags import Verb, declared
from nearkin.cli.output import drafts, format_option, output_option, table_format
from nearkin.cli.terminal import verb
from nearkin.core.notices import progress
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings

if TYPE_CHECKING:
    from nearkin.api.opening import Opened


@click.command(cls=Verb, short_help="Show how each column was read, and how much it counts.")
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
    """Show how each column of KNOWN, a table or a saved model, was read and how much it counts.

    As text, the columns are shown at once. How much each counts follows when that has been learned.
    """
    from nearkin.api.opening import open_known
    from nearkin.data.dataset import Dataset
    from nearkin.report.table_text import frame_text
    from nearkin.tables import Table
    from nearkin.tables.write import write_frames
    from nearkin.tasks.inspection import describe_columns, known_cells, scaled_table

    format = table_format(output, format, prefer_text=not scaled)
    with drafts([output], [known]) as written:
        opened = open_known(known, given)
        if format == "text" and not scaled:
            return _print_in_two_parts(opened)
        model, table = opened.model().core, opened.source
        if not scaled:
            frame = describe_columns(model)
        elif isinstance(table, Table):
            rows = Dataset.encode(table, model.schema, opened.reading)
            frame = scaled_table(model, table.cells, rows)
        else:
            frame = scaled_table(model, *known_cells(model))
        if format == "text":
            written.texts.append(frame_text(frame))
        else:
            write_frames([frame], written.files[output], format)


def _print_in_two_parts(opened: "Opened") -> None:
    from nearkin.data.target_column import read_known
    from nearkin.report.inspection_text import columns_text, shares_text
    from nearkin.report.layout import text_width
    from nearkin.tables import Table
    from nearkin.tasks.inspection import columns_as_read

    if isinstance(source := opened.source, Table):
        with progress("Reading"):
            rows, target = read_known(source, opened.settings, opened.reading)
    else:
        rows, target = source.core.rows, source.core.target
    print(columns_text(columns_as_read(rows.schema, target.name), text_width()), flush=True)
    print("\n" + shares_text(opened.model(known=(rows, target)).core, text_width()))
