"""Notices and progress for the user, from code that does not know who is listening."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import PurePath

from nearkin.core.advice import spelt
from nearkin.core.text import name_key, quote

Advance = Callable[[float], None]
ProgressDisplay = Callable[[str, float | None], AbstractContextManager[Advance]]


@dataclass(frozen=True)
class Notice:
    """A choice that was made for the user, or something that they should know."""

    code: str  # for code that has to tell notices apart
    text: str  # with its options not yet spelt
    source: str = ""  # the file that the text names, exactly as the text has it
    columns: tuple[str, ...] = ()  # those that it is about
    cells: tuple[str, ...] = ()  # those that it quotes from outside these columns, such as a title

    def __str__(self) -> str:
        return spelt(self.text)


logger = logging.getLogger("nearkin")
_collectors: ContextVar[tuple[list[Notice], ...]] = ContextVar("collectors", default=())
_silent: ContextVar[bool] = ContextVar("silent", default=False)
progress_display: ContextVar[ProgressDisplay | None] = ContextVar("display", default=None)


def note(
    code: str, text: str, source: str = "", columns: Iterable[str] = (), cells: Iterable[str] = ()
) -> None:
    """Make a `Notice` and send it."""
    send(Notice(code, text, source, tuple(columns), tuple(cells)))


def send(notice: Notice) -> None:
    """Tell the user. Within `collect_notices`, the same notice is told only once."""
    collectors = _collectors.get()
    said_before = any(notice in notices for notices in collectors)
    for notices in collectors:
        if notice not in notices:
            notices.append(notice)
    if not said_before and not _silent.get():
        logger.warning(str(notice))


@contextmanager
def collect_notices(*, silent: bool = False) -> Iterator[list[Notice]]:
    """Gather the notices of this block. Silent ones reach neither the log nor outer blocks."""
    notices: list[Notice] = []
    outer = () if silent else _collectors.get()
    collectors_before = _collectors.set((*outer, notices))
    silent_before = _silent.set(silent or _silent.get())
    try:
        yield notices
    finally:
        _silent.reset(silent_before)
        _collectors.reset(collectors_before)


def shareable(notices: Iterable[Notice], hidden: Collection[str]) -> list[Notice]:
    """The privacy filter: what a page, a pickle or a model file may hold of these notices.

    No folder is named, and nothing is said of a `hidden` column. A title, a row of units or a
    footnote may hold a hidden column's cells, so their text goes too.
    """
    keys, kept = set(map(name_key, hidden)), []
    for notice in notices:
        if keys.isdisjoint(map(name_key, notice.columns)):
            file = PurePath(notice.source).name
            text = notice.text.replace(notice.source, file)
            for cell in notice.cells if keys else ():
                text = text.replace(quote(cell), "...")
            kept.append(replace(notice, text=text, source=file, cells=() if keys else notice.cells))
    return list(dict.fromkeys(kept))


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work that may be slow. Any thread may call the yielded `advance(amount)`."""
    display = progress_display.get()
    return display(description, total) if display else nullcontext(lambda amount: None)
