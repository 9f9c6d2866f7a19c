"""The `nearkin` command. Each verb imports what it needs only when it runs, so help is quick."""

import click

from nearkin import __version__
from nearkin.cli.parsing import Verbs


@click.group(
    cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="nearkin")
def main() -> None:
    """Predict a column of a table from the rows most like it, and show those rows."""
