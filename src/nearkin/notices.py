"""Notes and progress for the user, from code that does not know who is listening."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
ProgressDisplay = Callable[[str, float | None], AbstractContextManager[Advance]]

logger = logging.getLogger("nearkin")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_silent: ContextVar[bool] = ContextVar("silent", default=False)
progress_display: ContextVar[ProgressDisplay | None] = ContextVar("display", default=None)


def note(text: str) -> None:
    """Tell the user of a choice made for them. Within `collect_notes`, it is said only once."""
    collectors = _collectors.get()
    said_before = any(text in notes for notes in collectors)
    for notes in collectors:
        if text not in notes:
            notes.append(text)
    if not said_before and not _silent.get():
        logger.warning(text)


@contextmanager
def collect_notes(*, silent: bool = False) -> Iterator[list[str]]:
    """Gather the notes made in this block. Silent ones reach neither the log nor outer blocks."""
    notes: list[str] = []
    outer = () if silent else _collectors.get()
    collectors_before = _collectors.set((*outer, notes))
    silent_before = _silent.set(silent or _silent.get())
    try:
        yield notes
    finally:
        _silent.reset(silent_before)
        _collectors.reset(collectors_before)


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work that may be slow. Any thread may call the yielded `advance(amount)`."""
    display = progress_display.get()
    return display(description, total) if display else nullcontext(lambda amount: None)
