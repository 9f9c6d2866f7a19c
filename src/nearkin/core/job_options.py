"""The options of the jobs that need no target: similar, unusual, lookalikes and fill."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from nearkin.core.options import Details
from nearkin.core.restricting import Restricting
from nearkin.core.settings import ColumnName, ColumnNames, NewRows


class Pairing(NewRows, Restricting, total=False):
    """Which pairs of similar rows are wanted."""

    row: Annotated[Sequence[str | int] | str | int, Details("ID")]
    """A row to ask about, by its identifier or else its number. By default every row."""
    show: int | None
    """How many similar rows to list for each row. By default 5, or with top no limit."""
    top: int | None
    """Keep only this many pairs, the closest first."""
    target: ColumnName
    """Use the distance that is learned for predicting this column."""


class Shortlist(TypedDict, total=False):
    top: int | None
    """Keep only this many rows from the top of the list."""


class Filling(TypedDict, total=False):
    column: ColumnNames
    """A column to fill. By default every compared column with gaps."""
