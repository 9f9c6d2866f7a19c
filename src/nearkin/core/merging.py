"""Notices that say the same thing of many columns, made into one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from nearkin.core.notices import Notice, collect_notices, send
from nearkin.core.text import quote, quote_some


@contextmanager
def merged_notices() -> Iterator[None]:
    """Hold back the notices of this block, and send one of each kind at its end."""
    try:
        with collect_notices(silent=True) as notices:
            yield
    finally:
        alike: dict[object, list[Notice]] = {}
        for notice in notices:
            key = notice.code, notice.source, notice.cells, *_around_column(notice)
            alike.setdefault(key, []).append(notice)
        for first, *others in alike.values():
            send(_merged(first, others) if others else first)


def _around_column(notice: Notice) -> list[str]:
    """The text before and after the one column that it names; or else the text whole."""
    if len(notice.columns) == 1:
        parts = notice.text.split(f"column {quote(notice.columns[0])}")
        if len(parts) == 2:
            return parts
    return [notice.text]


def _merged(first: Notice, others: list[Notice]) -> Notice:
    columns = tuple(dict.fromkeys(name for one in (first, *others) for name in one.columns))
    text = f"columns {quote_some(columns)}".join(_around_column(first))
    return replace(first, text=text, columns=columns)
