"""Everything that is fitted on the known rows, as plain arrays and numbers."""

from dataclasses import dataclass

from nearkin.rows import Floats
from nearkin.space import Space
from nearkin.vote import Voting

COVERAGE = 0.9


@dataclass(frozen=True)
class Interval:
    """How far below and above a predicted number the truth lies, in units of the voters' spread."""

    below: float
    above: float
    floor: float  # added to the spread, since voters can agree by chance

    def around(self, numbers: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        unit = spreads + self.floor
        return numbers - self.below * unit, numbers + self.above * unit


@dataclass(frozen=True)
class Rule:
    space: Space
    voting: Voting
    interval: Interval | None
