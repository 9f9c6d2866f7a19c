"""Where a verb's results go."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from nearkin.errors import InputError
from nearkin.words import printable

if TYPE_CHECKING:
    import polars as pl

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


def check_outputs(outputs: Sequence[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    paths = [path for path in outputs if path is not None]
    sources = [Path(source) for source in inputs if source is not None and os.path.exists(source)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same name. Give each its own.")
    for path in paths:
        folder = path.resolve().parent
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is one of the inputs, and would be lost. Pick another name.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Pick another name.")
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: it or its folder is read-only.")


def table_format(output: Path | None, format: str | None, prefer_text: bool = False) -> str:
    """The format of the result table: the file's, else the one asked for, else the fitting one."""
    from nearkin.tables.write import format_of

    if output is None:
        return format or ("text" if prefer_text or sys.stdout.isatty() else "csv")
    if format not in (None, "text", format_of(output)):
        raise InputError(f"--format {format} does not fit the name {output}. Leave one out.")
    return format_of(output)


@contextmanager
def destination(output: Path | None) -> Iterator[BinaryIO]:
    """The file, or standard output. Either gets nothing unless all goes well."""
    from nearkin.tables.write import whole_file

    if output is not None:
        with whole_file(output) as file:
            yield file
        return
    with SpooledTemporaryFile(max_size=1 << 24) as held:
        yield cast(BinaryIO, held)
        held.seek(0)
        if sys.stdout.isatty():
            for line in held:
                print(printable(line.decode().rstrip("\n")))
        else:
            sys.stdout.flush()
            shutil.copyfileobj(held, sys.stdout.buffer)


def send_table(frames: "Iterable[pl.DataFrame]", output: Path | None, format: str) -> None:
    from nearkin.tables.write import write_frames

    with destination(output) as file:
        write_frames(frames, file, format)
