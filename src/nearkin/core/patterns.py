"""Regular expressions that are compiled on first use.

A short job uses few of them, and compiling all as their modules load adds a twentieth to its time.
"""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, text: str, flags: int) -> None:
        self.pattern, self._flags = text, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)  # so later calls cost nothing extra
        return found


def regex(text: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Call its methods; the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Deferred(text, flags))
