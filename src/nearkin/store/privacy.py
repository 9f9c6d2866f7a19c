"""What a saved model leaves out, so that it can be handed to someone else."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nearkin.columns import Column, Known
from nearkin.words import quote

QUOTED = re.compile(r'"[^"]*"')
FILE_NAME = re.compile(r"[/\\]|\.[A-Za-z]")


def shareable_known(known: Known) -> Known:
    """Of a column that is left out, only its name, kind, reason and count of gaps remain."""
    kept = _kept_names(known)
    columns = [column if column.name in kept else _bare(column) for column in known.columns]
    return replace(known, columns=tuple(columns))


def shareable_notes(notes: Sequence[str], known: Known) -> tuple[str, ...]:
    """The notes that are about stored columns alone. Any other may quote a cell or a path."""
    kept = _kept_names(known)
    left_out = [column.name for column in known.columns if column.name not in kept]

    def names_any(note: str, names: Sequence[str]) -> bool:
        return any(quote(name) in note for name in names)

    return tuple(
        note
        for note in notes
        if names_any(note, kept)
        and not names_any(note, left_out)
        and not FILE_NAME.search(QUOTED.sub("", note))
    )


def _kept_names(known: Known) -> list[str]:
    return [column.name for column in (*known.compared, known.target, known.identifier) if column]


def _bare(column: Column) -> Column:
    return Column(column.name, column.kind, column.reason, column.gaps)
