"""Drift: whether the rows to predict look like the known rows, judged once for all of them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.columns.encoder import Column
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.numeric import Floats, Integers, Mask, sample_rows
from nearkin.core.text import count_of, name_key, quote, quote_some
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel

ENOUGH_TO_JUDGE = 30  # fewer rows differ from the known ones by chance
BINS = 10  # with more, few new rows would fall in each
OUTLIER_FACTOR = 8  # just under the leap that one extra digit makes
SHIFTED_SHARE = 0.25  # of the rows, that would have to change bins to look like the known rows
# Another unit: the typical value is this many times off, and this share lie past the known range.
UNIT_SIGNS = ((8, 0.9), (100, 0.5))
FAR_FACTOR = 2  # one value is far if it is an outlier's leap from typical, and this past the range


@dataclass(frozen=True)
class DriftCounts:
    """Counts of some rows' values, column by column. Those of batches add up."""

    rows: int
    bins: Integers  # columns × (BINS + 1), the last for gaps
    sized: Integers  # how many numbers are not zero
    # How many of those are past the known range, and then past each unit sign's factor.
    smaller: Integers
    larger: Integers
    far: Integers  # how many are so far out that they may be in another unit

    def __add__(self, other: "DriftCounts") -> "DriftCounts":
        return DriftCounts(*(mine + getattr(other, name) for name, mine in vars(self).items()))


class DriftReference:
    """The known rows' spread, against which other rows are counted."""

    def __init__(self, known: Dataset, allowed: Collection[str]) -> None:
        """`allowed` names the columns that may look as if they were in another unit."""
        for name in allowed:
            if name_key(name) not in {name_key(column.name) for column in known.schema.columns}:
                raise InputError(f"{Option('allow_shift', name)}: the known rows lack that column.")
        self.allowed = {name_key(name) for name in allowed}
        self.columns = known.schema.compared
        sample = known.take(sample_rows(len(known), 10_000))
        pairs = list(zip(self.columns, sample.main_values.T, strict=True))
        self.binnings = [_binning(column, values) for column, values in pairs]
        self.sizes = [_usual_sizes(column, values) for column, values in pairs]
        self.near_sizes = tuple(np.transpose(list(map(_near_sizes, self.columns, self.sizes))))
        self.wide_ends = tuple(np.transpose([_wide_ends(one, len(known)) for one in self.columns]))
        self.known = self.count(sample)

    def count(self, rows: Dataset, far: Mask | None = None) -> DriftCounts:
        values, far = rows.main_values, self.far(rows) if far is None else far
        bins = np.zeros((len(self.columns), BINS + 1), np.int64)
        sized = np.zeros(len(self.columns), np.int64)
        smaller, larger = np.zeros((2, len(self.columns), 1 + len(UNIT_SIGNS)), np.int64)
        for index, (column, cells) in enumerate(zip(self.columns, values.T, strict=True)):
            binning = self.binnings[index]
            if column.is_category:
                bins[index] = np.bincount(binning[cells.astype(np.intp)], minlength=BINS + 1)
                continue
            at_most = np.array([np.count_nonzero(cells <= edge) for edge in binning])
            bins[index] = np.diff(at_most, prepend=0, append=len(cells))
            if usual := self.sizes[index]:
                low, typical, high = usual
                sizes = _sizes(cells)
                lows = [low, *(typical / factor for factor, _ in UNIT_SIGNS)]
                highs = [high, *(typical * factor for factor, _ in UNIT_SIGNS)]
                sized[index] = len(sizes)
                smaller[index] = [np.count_nonzero(sizes < size) for size in lows]
                larger[index] = [np.count_nonzero(sizes > size) for size in highs]
        return DriftCounts(len(values), bins, sized, smaller, larger, far.sum(axis=0))

    def far(self, rows: Dataset) -> Mask:
        """Rows × columns: numbers many times smaller or larger than the known ones."""
        sizes, (least, most) = np.abs(rows.main_values), self.near_sizes
        return (sizes > most) | ((sizes < least) & (sizes > 0))

    def unusual(self, model: NeighbourModel, rows: Dataset, distances: Floats, far: Mask) -> Mask:
        """Rows with a `far` cell, or farther from the known rows than those are from each other."""
        found = distances > (model.reach or 0) * (1 + 1e-9)
        # A row with unknown cells lies between its donors, and so near to none.
        if np.count_nonzero(found):
            found &= ~model.index.unknown(rows).any(axis=1)
        # Ranks and clipping hide how far out a number is, so being well past the range counts too.
        values, (low, high) = rows.main_values, self.wide_ends
        return found | (far | (values < low) | (values > high)).any(axis=1)

    def cautions(self, rows: Dataset) -> pl.Series:
        """For each row, a sentence and a space that name its first far value, or else nothing."""
        far = self.far(rows)
        said = pl.Series(
            [*(f"Check {c.name}: far from all known values. " for c in self.columns), ""]
        )
        return said.gather(np.where(far.any(axis=1), far.argmax(axis=1), -1))

    def judge(self, counts: DriftCounts, name: str) -> None:
        """Refuse a column in another unit, and name those with far values or that have shifted."""
        for index, column in enumerate(self.columns):
            if name_key(column.name) not in self.allowed:
                self._check_unit(index, counts, name)
                self._note_far(index, counts, name)
        if counts.rows < ENOUGH_TO_JUDGE:
            return
        moved = (
            np.abs(counts.bins / counts.rows - self.known.bins / self.known.rows).sum(axis=1) / 2
        )
        by_chance = np.sqrt(1 / counts.rows + 1 / self.known.rows) * 1.5
        shifted = [
            self.columns[index].name
            for index in np.argsort(-moved, kind="stable")
            if moved[index] > SHIFTED_SHARE + by_chance
        ]
        if shifted:
            note(
                "drift",
                f"In {name}, the values of {quote_some(shifted, len(shifted))} have shifted "
                "against the known rows, so the predictions may be less accurate.",
                name,
                shifted,
            )

    def _note_far(self, index: int, counts: DriftCounts, name: str) -> None:
        column, usual = self.columns[index], self.sizes[index]
        if usual and (far := int(counts.far[index])):
            note(
                "far values",
                f"In {name}, column {quote(column.name)} has {count_of(far, 'unusual value')}, far "
                f"outside the known ones, whose typical size is {column.show(usual[1])}. "
                "Check for another unit or a slip in typing.",
                name,
                [column.name],
            )

    def _check_unit(self, index: int, counts: DriftCounts, name: str) -> None:
        column, usual, sized = self.columns[index], self.sizes[index], counts.sized[index]
        if usual is None or counts.rows < ENOUGH_TO_JUDGE or sized < ENOUGH_TO_JUDGE / 3:
            return
        for word, beyond in (("smaller", counts.smaller), ("larger", counts.larger)):
            outside, *past_factors = beyond[index] / sized
            signs = zip(UNIT_SIGNS, past_factors, strict=True)
            factors = [factor for (factor, need), past in signs if past > 0.5 and outside >= need]
            if factors:
                raise InputError(
                    f"{name}, column {quote(column.name)} looks as if it were in another unit: "
                    f"most values are over {max(factors)} times {word} than the known rows' "
                    f"typical {column.show(usual[1])}.\n"
                    f"Convert the column, or pass {Option('allow_shift', column.name)}."
                )


def _binning(column: Column, values: Floats) -> np.ndarray:
    """A number's upper bin edges. For a category, each code's bin, and last that of a new value."""
    if column.is_category:
        sizes = np.bincount(values.astype(np.intp), minlength=column.encoder.features[0].levels)
        places = np.argsort(np.argsort(-sizes, kind="stable"))
        # Among many rare values, new ones are to be expected, and count with those.
        return np.append(np.minimum(places, BINS - 1), BINS - (len(places) >= BINS))
    filled = np.sort(values[~np.isnan(values)])
    inner = filled[np.arange(1, BINS) * len(filled) // BINS] if len(filled) else np.zeros(BINS - 1)
    return np.append(inner, np.inf)


def _sizes(values: Floats) -> Floats:
    """Without zeros and gaps, which are the same in any unit."""
    return np.abs(values[(values > 0) | (values < 0)])


def _usual_sizes(column: Column, values: Floats) -> tuple[float, float, float] | None:
    """The low end, middle and high end of the numbers that are not zero, less a few outliers."""
    sizes = np.sort(_sizes(values))
    if not column.encoder.has_unit or not len(sizes):
        return None
    # An outlier, such as one mistyped income, lies in the last hundredth and far from all the rest.
    leaps = np.flatnonzero(sizes[1:] > OUTLIER_FACTOR * sizes[:-1])
    tail = len(sizes) // 100
    first = np.max(leaps[leaps < tail] + 1, initial=0)
    last = np.min(leaps[leaps >= len(sizes) - 1 - tail], initial=len(sizes) - 1)
    return float(sizes[first]), float(sizes[len(sizes) // 2]), float(sizes[last])


def _near_sizes(column: Column, usual: tuple[float, float, float] | None) -> tuple[float, float]:
    """The least and the greatest size of a number that is not far out."""
    if not (usual and (ends := column.encoder.ends)):
        return 0, np.inf
    low, typical, high = usual
    past = OUTLIER_FACTOR if 0 in ends else FAR_FACTOR  # they may tail off to zero
    least = min(low / past, typical / OUTLIER_FACTOR)
    has_both_signs = ends[0] < 0 < ends[1]  # then a small number is ordinary
    return 0 if has_both_signs else least, max(high * FAR_FACTOR, typical * OUTLIER_FACTOR)


def _wide_ends(column: Column, rows: int) -> tuple[float, float]:
    """The known range, widened by a tenth, or by more if few rows show it."""
    low, high = column.encoder.ends or (-np.inf, np.inf)
    past = max(0.1, 5 / rows) * (high - low)
    return low - past, high + past
