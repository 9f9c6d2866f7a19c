"""Options named in messages. The command spells one as `-k 99`, and Python as `k=99`."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from nearkin.core.text import printable

# Unicode sets these two characters aside for a program's own use, and `quote` escapes them.
_MARKED = re.compile("\ufdd1(.*?)\ufdd2")


class Option(NamedTuple):
    """Put one in an f-string. It stays marked there until `spelt` is called on the whole text."""

    name: str
    value: Any = None  # None names the option alone

    def __format__(self, specification: str) -> str:
        return f"\ufdd1{json.dumps(self, default=str)}\ufdd2"

    def __str__(self) -> str:
        """As the front in use spells it, for text that is shown at once."""
        return spelling.get()(self)

    def as_keyword(self) -> str:
        value = json.dumps(self.value, ensure_ascii=False)
        return f"{self.name}={ {'null': '', 'true': 'True'}.get(value, value) }"

    def as_flag(self) -> str:
        flag = f"-{self.name}" if len(self.name) == 1 else "--" + self.name.replace("_", "-")
        if self.value is None or self.value is True:
            return flag
        values = self.value if isinstance(self.value, list) else [self.value]
        if isinstance(self.value, Mapping):
            values = [f"{column}={item}" for column, item in self.value.items()]
        return " ".join(f"{flag} {_for_a_shell(str(value))}" for value in values)


spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=Option.as_keyword)


@contextmanager
def spelt_as_flags() -> Iterator[None]:
    before = spelling.set(Option.as_flag)
    try:
        yield
    finally:
        spelling.reset(before)


def spelt(text: str) -> str:
    """The text with its options as the front in use spells them."""
    return _MARKED.sub(lambda found: printable(str(_option(found[1]))), text)


def options_in(text: str) -> tuple[Option, ...]:
    return tuple(map(_option, _MARKED.findall(text)))


def _option(marked: str) -> Option:
    try:
        name, value = json.loads(marked)
    except (TypeError, ValueError):  # a file's name may hold the marks too
        name, value = marked, None
    return Option(str(name), value)


def _for_a_shell(argument: str) -> str:
    if re.fullmatch(r"[\w.,=-]+", argument):
        return argument
    return shlex.quote(argument) if re.search(r'["$`\\!]', argument) else f'"{argument}"'
