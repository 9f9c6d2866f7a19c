"""Where a verb's results go."""

import codecs
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from nearkin.core.errors import InputError
from nearkin.core.text import printable

if TYPE_CHECKING:
    from nearkin.tables.outputs import Inputs

HELD_IN_MEMORY = 1 << 24  # bytes of standard output; a longer result waits on disk

output_option = click.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="Write a .csv, .tsv, .xlsx, .parquet or .json file instead of printing.",
)
report_option = click.option(
    "--report", type=Path, metavar="FILE.html", help="Also write a page to hand to others."
)


def format_option(*formats: str, help: str) -> Any:
    return click.option("--format", type=click.Choice(formats), help=help)


def table_format(output: Path | None, format: str | None, prefer_text: bool = False) -> str:
    """The format of the result table: the file's, else the one asked for, else the fitting one."""
    from nearkin.tables.write import format_of

    if output is None:
        return format or ("text" if prefer_text or sys.stdout.isatty() else "csv")
    if format not in (None, "text", format_of(output)):
        raise InputError(f"--format {format} does not fit the name {output}. Leave one out.")
    return format_of(output)


def checked_inputs(sources: Sequence[Any]) -> "Inputs":
    """The files behind a verb's sources, once it is sure that --table or --query has a use."""
    from nearkin.tables.formats import refuse_unused_choice
    from nearkin.tables.outputs import Inputs

    given = click.get_current_context().params
    refuse_unused_choice(given, sources)
    refuse_unused_choice(given, sources[1:], ("new_table", "new_query"))
    return Inputs.of(sources)


@dataclass(frozen=True)
class Drafts:
    files: dict[Path | None, BinaryIO]  # by path; None is standard output
    texts: list[str] = field(default_factory=list)  # to be printed


@contextmanager
def drafts(outputs: Sequence[Path | None], sources: Iterable[Any]) -> Iterator[Drafts]:
    """A verb's outputs, none of which gets anything unless all goes well.

    Standard output comes last, so that a reader who leaves early costs no file.
    """
    from nearkin.tables.outputs import whole_file
    from nearkin.tables.round_trip import carrying_marks

    paths, inputs = [path for path in outputs if path is not None], checked_inputs(list(sources))
    if len({path.expanduser().resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same name. Give each its own.")
    with SpooledTemporaryFile(max_size=HELD_IN_MEMORY) as held:
        with ExitStack() as stack, carrying_marks():
            written = Drafts({None: cast(BinaryIO, held)})
            for path in paths:
                written.files[path] = stack.enter_context(whole_file(path, inputs))
            yield written
            for file in written.files.values():  # a full disk shows before any file is replaced
                file.flush()
        held.seek(0)
        # A byte order mark belongs at the start of a file, and trips the next program in a pipe.
        held.seek(3 if held.read(3) == codecs.BOM_UTF8 and not _prints_to_new_file() else 0)
        if sys.stdout.isatty():
            for line in held:
                print(printable(line.decode("utf-8").rstrip("\n")))
        else:
            sys.stdout.flush()
            shutil.copyfileobj(held, sys.stdout.buffer)
    for text in written.texts:
        print(text)


def _prints_to_new_file() -> bool:
    try:
        status = os.fstat(sys.stdout.fileno())
    except OSError:  # replaced by a stream in memory
        return False
    return stat.S_ISREG(status.st_mode) and not status.st_size
