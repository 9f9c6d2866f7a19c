"""Dates and times, as days since 1970."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.date_parsing import parse_dates, parse_one_date, zone_offsets
from nearkin.columns.encoder import Column, Encoded, Encoder, Feature, OneCell
from nearkin.columns.kinds.ordered import OrderedEncoder
from nearkin.core.numeric import Floats, Mask
from nearkin.core.parts import require
from nearkin.tables.sheet_cells import TIME_FORMAT, Numbers, dates

_ZONED = r":[0-9]{2}.*(?:[-+][0-9:]{2,5}|Z|UTC|GMT)\s*$"  # a sheet's time cannot hold a zone
_CALENDAR = (-350_000, 2_200_000)  # days that leave room for ticks within the years 1 to 9999
_DAY = 86_400_000  # milliseconds
_YEAR = 365.2425  # days
_PERIODS = {"weekday": 7.0, "season": _YEAR, "hour": 24.0, "day": 0.0}
# How to show a feature: as the moment (origin + value) × unit, of which only a part is written.
_SPELLINGS = {
    "weekday": (4, _DAY, "%A"),
    "day": (0, _DAY, "%Y-%m-%d"),
    "season": (0, _DAY, "%B"),
    "hour": (0, _DAY / 24, "%H:%M"),
}


@dataclass(frozen=True)
class DateEncoder(OrderedEncoder, tag="date"):
    """In a learned space, a moment's place in the week, the year and the day may follow,
    and the day on which it falls.
    """

    kind = "date"
    cycles: tuple[str, ...] = ()

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        return cls.from_parsed(parse_dates(cells, certain=True), reason)

    def description(self) -> str:
        return "dates" if self.whole else "times"

    def for_learning(self, cells: Cells, values: Floats) -> tuple[Encoder, Floats]:
        """Each cycle in which the known values differ, and which they go round at least once."""
        phases, days = _phases(values + zone_offsets(cells)), self.high - self.low
        comes_round = {"weekday": days >= 7, "season": days >= _YEAR, "hour": not self._are_times}
        # The firsts of the months stand for whole months, whatever their weekdays.
        dates = np.unique(np.floor(values[np.abs(values) < _CALENDAR[1]])).astype("datetime64[D]")
        comes_round["weekday"] &= bool((dates != dates.astype("datetime64[M]")).any())
        # The moments of one day share its weather or its breakdown.
        comes_round["day"] = days >= 7 and bool(np.nanmax(phases["hour"], initial=0))
        cycles = tuple(
            name
            for name, phase in phases.items()
            if comes_round[name] and np.fmin.reduce(phase) < np.fmax.reduce(phase)
        )
        return replace(self, cycles=cycles), np.column_stack(
            [values, *(phases[name] for name in cycles)]
        )

    @property
    def features(self) -> tuple[Feature, ...]:
        further = (Feature(period=_PERIODS[name], learned_only=True) for name in self.cycles)
        # A time with no date goes round itself.
        return Feature(period=float(self._are_times), is_time=not self._are_times), *further

    @property
    def _are_times(self) -> bool:
        return not self.whole and 0 <= self.low <= self.high < 1

    def encode(self, cells: Cells) -> Floats:
        days = self.accepted(parse_dates(cells, certain=True))
        return self._with_phases(days, zone_offsets(cells)) if self.cycles else days

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        if (moment := None if column.missing else parse_one_date(cell)) is None:
            return None
        return (
            self._with_phases(*np.array(moment)[:, None])[0].tolist() if self.cycles else moment[0]
        )

    def _with_phases(self, days: Floats, offsets: Floats) -> Floats:
        phases = _phases(days + offsets)
        return np.array([days, *(phases[name] for name in self.cycles)]).T

    def show(self, value: float) -> str:
        try:
            moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(value * _DAY))
        except OverflowError:
            return f"day {value:,.0f}"
        day, time = moment.isoformat(" ").removesuffix("000").split()
        if self._are_times and 0 <= value < 1:
            return time
        return day if time == "00:00:00" else f"{day} {time}"

    def telling(self, values: Floats, matter: Mask) -> pl.Series | None:
        """As in "Friday, 17:00"."""
        if not self.cycles:
            return None
        columns = dict(zip(self.cycles, np.where(matter, values, np.nan).T[1:], strict=True))
        day = self.cycles.index("day") + 1 if "day" in self.cycles else 0
        is_dated = matter[:, 0] | matter[:, day]
        columns["day"] = np.where(is_dated, values[:, day], np.nan)
        columns["season"] = np.where(is_dated, np.nan, columns.get("season", np.nan))
        phrases = []
        for name, (origin, unit, format) in _SPELLINGS.items():
            if name in columns:
                time = np.round((origin + columns[name]) * unit)
                time = pl.Series(time, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("ms"))
                phrases.append(time.dt.strftime(format))
        joined = pl.concat_str(phrases, separator=", ", ignore_nulls=True)
        return pl.select(joined.replace("", None)).to_series()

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

    def check(self) -> None:
        super().check()
        require(_PERIODS.keys() >= set(self.cycles), "a date's cycle is of no known kind")


def _phases(local_days: Floats) -> dict[str, Floats]:
    """By the local clock: days since Monday, New Year and 1970, and hours since midnight."""
    day, time = np.divmod(np.rint(local_days * _DAY), _DAY)
    dates = np.where(np.isnan(day), 0, day).astype("datetime64[D]")
    new_year = dates.astype("datetime64[Y]").astype("datetime64[D]").astype(float)
    return {
        "weekday": (day + 3) % 7,
        "season": day - new_year,
        "hour": time / (_DAY / 24),
        "day": day,
    }
