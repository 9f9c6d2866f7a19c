"""The options for reading a table."""

import codecs
from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.options import Details, checked


def _check_encoding(reading: "Reading") -> None:
    try:
        codecs.lookup(reading["encoding"] or "utf-8")
    except LookupError:
        raise InputError(
            f"{Option('encoding', reading['encoding'])} is not known. "
            "Try cp1252, latin-1 or utf-16."
        ) from None


def _check_table(reading: "Reading") -> None:
    if reading["query"] is not None:
        raise InputError(f"Pass either {Option('table')} or {Option('query')}, not both.")


class Reading(TypedDict, total=False):
    """What a file may leave ambiguous."""

    sheet: Annotated[str | int | None, Details("NAME")]
    """The workbook's sheet to read, by its name or number."""
    table: Annotated[str | None, Details("NAME", check=_check_table)]
    """The table or view to read from a database."""
    query: Annotated[str | None, Details("SQL")]
    """A query whose result to read from a database."""
    delimiter: Annotated[str | None, Details("CHAR")]
    """The character between cells, or 'tab'."""
    decimal: Literal[".", ","] | None
    """The decimal mark."""
    date_format: Annotated[str | None, Details("FORMAT")]
    """How dates are written, as in %d/%m/%Y."""
    encoding: Annotated[str | None, Details("NAME", check=_check_encoding)]
    """The text encoding, if it is not UTF-8."""
    missing: Annotated[Sequence[str], Details("TEXT")]
    """Text that marks a gap."""
    no_header: bool
    """The first row is data, not column names."""
    skip_bad_rows: bool
    """Leave out rows that cannot be split into the table's columns, with a note."""


AS_DETECTED = checked(Reading)
