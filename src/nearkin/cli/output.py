"""Where a verb's results go."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

import click

from nearkin.core.errors import InputError
from nearkin.core.text import printable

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


@dataclass(frozen=True)
class Drafts:
    files: dict[Path | None, BinaryIO]  # by path; None is standard output
    texts: list[str] = field(default_factory=list)  # to be printed


@contextmanager
def drafts(outputs: Sequence[Path | None], sources: Iterable[Any]) -> Iterator[Drafts]:
    """A verb's outputs, none of which gets anything unless all goes well.

    Standard output comes last, so that a reader who leaves early costs no file.
    """
    from nearkin.tables.outputs import Inputs, whole_file

    paths, inputs = [path for path in outputs if path is not None], Inputs.of(sources)
    if len({path.expanduser().resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same name. Give each its own.")
    with SpooledTemporaryFile(max_size=1 << 24) as held:
        with ExitStack() as stack:
            written = Drafts({None: cast(BinaryIO, held)})
            for path in paths:
                written.files[path] = stack.enter_context(whole_file(path, inputs))
            yield written
            for file in written.files.values():  # a full disk shows before any file is replaced
                file.flush()
        held.seek(0)
        if sys.stdout.isatty():
            for line in held:
                print(printable(line.decode("utf-8-sig").rstrip("\n")))
        else:
            sys.stdout.flush()
            shutil.copyfileobj(held, sys.stdout.buffer)
    for text in written.texts:
        print(text)
