"""One bar on a terminal, for whatever work is going on once a command proves slow."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from nearkin.core.notices import Advance, progress_display

SECONDS_BEFORE_A_BAR = 1.5  # in a shorter job it would only flicker


@dataclass(eq=False)
class _Work:
    description: str
    total: float | None
    steps: list[float] = field(default_factory=list)  # any thread may append


class _Bar:
    def __init__(self) -> None:
        self.due = time.monotonic() + SECONDS_BEFORE_A_BAR
        self.under_way: list[_Work] = []  # the outermost first
        self.idle = threading.Event()
        self.painter: threading.Thread | None = None

    @contextmanager
    def track(self, description: str, total: float | None) -> Iterator[Advance]:
        for work in self.under_way:
            if work.description == description:  # a batch of the work that is under way
                yield work.steps.append
                return
        work = _Work(description, total)
        self.under_way.append(work)
        if self.painter is None:
            self.idle.clear()
            self.painter = threading.Thread(target=self._paint, daemon=True)
            self.painter.start()
        try:
            yield work.steps.append
        finally:
            self.under_way.remove(work)
            if not self.under_way:  # results may be printed next
                self.wipe()

    def wipe(self) -> None:
        self.idle.set()
        if self.painter:
            self.painter.join()
        self.painter = None

    def _paint(self) -> None:
        if self.idle.wait(max(self.due - time.monotonic(), 0.05)):
            return
        from rich.console import Console
        from rich.progress import Progress

        # Bound to the stream itself: Rich stands in for sys.stderr, to keep notes above the bar.
        with Progress(
            console=Console(file=sys.stderr), transient=True, redirect_stdout=False
        ) as bar:
            shown, task = None, bar.add_task("", visible=False)
            while not self.idle.is_set() and (works := list(self.under_way)):
                work = next((work for work in works if work.total), works[0])
                if work is not shown:
                    bar.remove_task(task)
                    shown, task = work, bar.add_task(work.description, total=work.total)
                bar.update(task, completed=sum(work.steps))
                self.idle.wait(0.1)


@contextmanager
def progress_bar() -> Iterator[None]:
    bar = _Bar()
    before = progress_display.set(bar.track)
    try:
        yield
    finally:
        progress_display.reset(before)
        bar.wipe()
