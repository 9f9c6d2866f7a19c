"""What every verb does around its work: notes, progress, and errors without a traceback."""

import errno
import functools
import io
import logging
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NoReturn

import click

from nearkin.cli.progress_bar import progress_bar
from nearkin.core.advice import spelt_as_flags
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, logger
from nearkin.core.text import printable


def verb(function: Callable[..., None]) -> Callable[..., None]:
    """Run a verb with its notes and progress on standard error."""

    @click.option("--quiet", "-q", is_flag=True, help="Print no notes and no progress.")
    @functools.wraps(function)
    @spelt_as_flags()
    def run(quiet: bool, **given: Any) -> None:
        if (given.get("threads") or 0) > 0:  # read when the libraries are first imported
            os.environ["POLARS_MAX_THREADS"] = str(given["threads"])
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        handler = _NoteHandler(logging.CRITICAL if quiet else logging.NOTSET)
        logger.addHandler(handler)
        bar = progress_bar() if sys.stderr.isatty() and not quiet else nullcontext()
        try:
            with collect_notices(), bar:
                function(**given)
            sys.stdout.flush()
        except InputError as error:
            stop(str(error), 2)
        except KeyboardInterrupt:
            stop("Interrupted.", 130)
        except MemoryError:
            stop("This job needs more memory than is free.", 1)
        except OSError as error:
            if error.errno == errno.EPIPE:  # Click ends quietly when the reader has gone
                raise
            where = f"{error.filename}: " if error.filename else ""
            stop(f"{where}{error.strerror or error}.", 1)
        finally:
            logger.removeHandler(handler)

    return run


def stop(message: str, status: int) -> NoReturn:
    print("nearkin:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(status)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("Note:", printable(record.getMessage()), file=sys.stderr)
