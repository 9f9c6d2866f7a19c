"""What every verb does around its work: notes, progress, and errors without a traceback."""

import errno
import functools
import io
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from nearkin.errors import InputError
from nearkin.notices import Advance, collect_notes, logger, progress_display
from nearkin.report.words import printable

SECONDS_BEFORE_A_BAR = 1.0


def verb(function: Callable[..., None]) -> Callable[..., None]:
    """Run a verb with its notes and progress on standard error."""

    @click.option("--quiet", "-q", is_flag=True, help="Print no notes and no progress.")
    @functools.wraps(function)
    def run(quiet: bool, **given: Any) -> None:
        if (given.get("threads") or 0) > 0:  # read when the libraries are first imported
            os.environ["POLARS_MAX_THREADS"] = str(given["threads"])
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        handler = _NoteHandler(logging.CRITICAL if quiet else logging.NOTSET)
        logger.addHandler(handler)
        if sys.stderr.isatty() and not quiet:
            progress_display.set(_Bars().show)
        try:
            with collect_notes():
                function(**given)
            sys.stdout.flush()
        except InputError as error:
            _stop(str(error), 2)
        except KeyboardInterrupt:
            _stop("Interrupted.", 130)
        except MemoryError:
            _stop("This job needs more memory than is free.", 1)
        except OSError as error:
            if error.errno == errno.EPIPE:  # Click ends quietly when the reader has gone
                raise
            where = f"{error.filename}: " if error.filename else ""
            _stop(f"{where}{error.strerror or error}.", 1)
        finally:
            logger.removeHandler(handler)

    return run


def _stop(message: str, status: int) -> NoReturn:
    print("nearkin:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(status)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("Note:", printable(record.getMessage()), file=sys.stderr)


class _Bars:
    """A bar for the outermost piece of work, once it proves slow."""

    def __init__(self) -> None:
        self.busy = False

    @contextmanager
    def show(self, description: str, total: float | None) -> Iterator[Advance]:
        if self.busy:
            yield lambda amount: None
            return
        amounts: list[float] = []
        finished = threading.Event()
        painter = threading.Thread(target=_paint, args=(description, total, amounts, finished))
        painter.daemon, self.busy = True, True
        painter.start()
        try:
            yield amounts.append
        finally:
            finished.set()
            painter.join()
            self.busy = False


def _paint(
    description: str, total: float | None, amounts: list[float], finished: threading.Event
) -> None:
    if finished.wait(SECONDS_BEFORE_A_BAR):
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    # Bound to the stream itself, since Rich stands in for sys.stderr to keep notes above the bar.
    console = Console(file=sys.stderr)
    columns = [*Progress.get_default_columns(), *[TimeElapsedColumn()] * (total is None)]
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=0)
        while not finished.wait(0.1):
            bar.update(task, completed=sum(amounts))
