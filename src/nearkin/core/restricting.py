"""The options that say which known rows may be a row's neighbours. They belong to a call."""

from collections.abc import Mapping, Sequence
from typing import Annotated, TypedDict

from nearkin.core.options import Details


class Restricting(TypedDict, total=False):
    same: Annotated[Sequence[str], Details("COLUMN")]
    """Use only known rows with the same value in this column."""
    before: Annotated[Sequence[str], Details("COLUMN")]
    """Use only known rows with an earlier date or a smaller number in this column."""
    within: Annotated[Mapping[str, float], Details("COLUMN=AMOUNT")]
    """Use only known rows that close: in the column's unit, in days for a date, and in km for a
    latitude or longitude."""
