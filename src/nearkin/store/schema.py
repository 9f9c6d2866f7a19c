"""The records that a model file may hold. A change to any of their fields is a new version."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any, get_type_hints

from nearkin.columns import Column, Known
from nearkin.neighbours import Placement
from nearkin.rows import Integers
from nearkin.rule import Interval, Rule
from nearkin.settings import Reading, Settings
from nearkin.space.grid import CategoryGrid, NumberGrid
from nearkin.space.learned import LearnedSpace, Link
from nearkin.space.linear import Linear
from nearkin.space.rank import Rank
from nearkin.space.scaled import CategoryAxis, NumberAxis, ScaledSpace
from nearkin.space.score import Score, Trees
from nearkin.store.series import SeriesRecord
from nearkin.vote import Voting


@dataclass(frozen=True, eq=False)
class Contents:
    """All that a file holds. The search index is rebuilt from it."""

    settings: Settings
    reading: Reading
    notes: tuple[str, ...]
    known: Known
    records: Integers
    rule: Rule
    reach: float | None
    placement: Placement | None  # only of a learned space, whose points are slow to work out


# A file names its records by these keys, so a class may be renamed or moved freely.
RECORDS: dict[str, type] = {
    "model": Contents,
    "settings": Settings,
    "reading": Reading,
    "known": Known,
    "column": Column,
    "series": SeriesRecord,
    "placement": Placement,
    "rule": Rule,
    "voting": Voting,
    "interval": Interval,
    "scaled space": ScaledSpace,
    "number axis": NumberAxis,
    "category axis": CategoryAxis,
    "linear": Linear,
    "rank": Rank,
    "learned space": LearnedSpace,
    "number grid": NumberGrid,
    "category grid": CategoryGrid,
    "score": Score,
    "trees": Trees,
    "link": Link,
}
RECORD_NAMES = {record: name for name, record in RECORDS.items()}
# How many threads to use is for the machine that opens the file to say.
NOT_STORED = {(Settings, "threads")}


@cache
def stored_fields(record: type) -> dict[str, Any]:
    """Each stored field's declared type."""
    hints = get_type_hints(record)
    names = [field.name for field in fields(record)]
    return {name: hints[name] for name in names if (record, name) not in NOT_STORED}
