"""Dates and times, as days since 1970."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.date_parsing import parse_dates
from nearkin.columns.encoder import Encoded
from nearkin.columns.kinds.ordered import OrderedEncoder
from nearkin.core.numeric import Floats
from nearkin.tables.sheet_cells import TIME_FORMAT, Numbers, dates

_ZONED = r":[0-9]{2}.*(?:[-+][0-9:]{2,5}|Z|UTC|GMT)\s*$"  # a sheet's time cannot hold a zone
_CALENDAR = (-350_000, 2_200_000)  # days that leave room for ticks within the years 1 to 9999


@dataclass(frozen=True)
class DateEncoder(OrderedEncoder, tag="date"):
    kind = "date"

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        return cls.from_parsed(parse_dates(cells, certain=True), reason, [])

    def description(self) -> str:
        return "dates" if self.whole else "times"

    def encode(self, cells: Cells) -> Floats:
        return parse_dates(cells, certain=True).accept([])

    def show(self, value: float) -> str:
        try:
            moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(value * 86_400_000))
        except OverflowError:
            return f"day {value:,.0f}"
        day, time = moment.isoformat(" ").removesuffix("000").split()
        if not self.whole and 0 <= self.low <= self.high < 1 and 0 <= value < 1:
            return time
        return day if time == "00:00:00" else f"{day} {time}"

    def ticks(self, low: float, high: float) -> Floats:
        from matplotlib.dates import AutoDateLocator, num2date

        if not _CALENDAR[0] < low < high < _CALENDAR[1]:
            return super().ticks(low, high)
        locator = AutoDateLocator(minticks=2, maxticks=6)
        return np.asarray(locator.tick_values(*num2date([low, high])))

    def sheet_numbers(self, typed: pl.Series, values: pl.Series) -> Numbers:
        values = values.set(typed.str.contains(_ZONED).fill_null(False), None)
        is_time = values.is_between(0, 1, closed="left").all() and not self.whole
        return Numbers(values, TIME_FORMAT) if is_time else dates(values)
