"""What learning may use of a feature: its grid, its plain coordinates and its basis functions."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.data.dataset import Dataset
from nearkin.data.outliers import without_outliers
from nearkin.space.grids import CategoryGrid, Located, NumberGrid

MOST_KNOTS = 127  # with the place for gaps, a place then fits in a signed byte
MOST_PLACES = 5000  # of a category; each is an entry in every table of that feature
MOST_ONE_HOT = 16  # every coordinate slows the search
MOST_IN_BASIS = 64  # a category with more values is fitted apart, under a penalty of its own
MOST_RAMPS_IN_ALL = 3000  # keeps the design matrix of a wide table in memory


@dataclass(frozen=True)
class Basis:
    grid: NumberGrid | CategoryGrid
    located: Located  # the rows that are learned from
    shares: Floats  # of those rows, at each place
    plain: list[Floats]  # tables of coordinates × places; each table gets one weight
    functions: Floats  # functions × places

    @property
    def has_many_values(self) -> bool:
        return isinstance(self.grid, CategoryGrid) and self.grid.size > MOST_IN_BASIS

    def centred(self, table: Floats) -> Floats:
        return table - (table @ self.shares)[..., None]

    def covariance(self, table: Floats) -> Floats:
        centred = self.centred(table)
        return centred * self.shares @ centred.swapaxes(-1, -2)

    def deviation(self, table: Floats) -> Floats:
        """Of the rows' values in a table of ... × coordinates × places, over all coordinates."""
        return np.sqrt((self.centred(table) ** 2 @ self.shares).sum(axis=-1))


def snapped(numbers: Floats) -> Floats:
    """Round off the last digits, which a change of unit disturbs and an optimiser would magnify.

    The step is irrational, so that no ratio of ordinary cells lies halfway between two steps.
    """
    steps = 10_000 * np.pi
    return np.round(numbers * steps) / steps


def standardised(numbers: Floats, shares: Floats | None = None) -> tuple[Floats, float, float]:
    """Standard scores, with the mean and the deviation; the latter is 1 if all are equal."""
    low, span = numbers.min(), np.ptp(numbers) or 1.0
    scaled = (numbers - low) / span  # its squares cannot overflow
    mean = np.average(scaled, weights=shares)
    deviation = np.sqrt(np.average((scaled - mean) ** 2, weights=shares)) or 1.0
    return snapped((scaled - mean) / deviation), float(low + mean * span), float(deviation * span)


def feature_bases(rows: Dataset) -> list[Basis]:
    schema = rows.schema
    ramps = min(16 if len(rows) >= 3000 else 8, MOST_RAMPS_IN_ALL // len(schema.levels))
    bases = []
    for column, feature, weight in zip(rows.values.T, schema.features, schema.weights, strict=True):
        cells = column if weight else np.zeros(len(rows))
        if feature.is_text:  # only whether it is blank: a terse text must mean what its words say
            cells = 0 * cells
        basis = _category(cells, feature.levels) if feature.levels else _number(cells, ramps)
        bases.append(_round(basis, feature.period) if feature.period else basis)
    in_block = np.array([feature.in_block for feature in schema.features])
    for owner in np.unique(schema.owners[in_block]):
        places = np.flatnonzero(in_block & (schema.owners == owner))
        for place, basis in zip(places, _block([bases[i] for i in places]), strict=True):
            bases[place] = basis
    return bases


def _round(basis: Basis, period: float) -> Basis:
    """With plain coordinates on a circle, so that 23:00 lies near 01:00."""
    assert isinstance(basis.grid, NumberGrid)
    angles = 2 * np.pi / period * basis.grid.knots
    circle = np.c_[snapped(np.array([np.cos(angles), np.sin(angles)])), [0, 0]]
    return replace(basis, plain=[circle], functions=np.vstack([circle, basis.functions]))


def _block(bases: list[Basis]) -> list[Basis]:
    """Coordinates of one vector: each only as it is, and all on one scale."""
    knots = [basis.grid.knots for basis in bases if isinstance(basis.grid, NumberGrid)]
    unit = max(np.abs(own).max() for own in knots) or 1.0  # so that no square overflows
    tables = [np.r_[own, np.median(own)][None] / unit for own in knots]
    tables = [basis.centred(table) for basis, table in zip(bases, tables, strict=True)]
    spreads = [basis.deviation(table) for basis, table in zip(bases, tables, strict=True)]
    typical = np.sqrt(np.mean(np.square(spreads))) or 1.0
    lines = [snapped(table / typical) for table in tables]
    return [replace(b, plain=[t], functions=t) for b, t in zip(bases, lines, strict=True)]


def derived_basis(values: Floats) -> tuple[Basis, NumberGrid]:
    basis = _number(values, ramps=1)
    assert isinstance(basis.grid, NumberGrid)
    return basis, basis.grid


def _category(codes: Floats, levels: int) -> Basis:
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=levels)
    # Equally common values go by their first row, which does not depend on how they are coded.
    seen, first_rows = np.unique(codes.astype(np.int64), return_index=True)
    seen = seen[np.argsort(first_rows)]
    seen = seen[seen >= 0]
    commonest = seen[np.argsort(-counts[seen], kind="stable")][:MOST_PLACES]
    commonest = commonest[counts[commonest] > (len(seen) >= MOST_IN_BASIS)]
    place_of_code = np.full(levels + 1, len(commonest))
    place_of_code[commonest] = np.arange(len(commonest))
    grid = CategoryGrid(place_of_code)
    located = grid.locate(codes)
    common = int(np.count_nonzero(counts[commonest] >= np.clip(len(codes) // 50, 2, 5)))
    plain = [_value_directions(common, grid.size)] if common else []
    basis = np.eye(grid.size if grid.size <= MOST_IN_BASIS else 0, grid.size)
    return Basis(grid, located, _shares(located, grid.size), plain, basis)


def _value_directions(common: int, size: int) -> Floats:
    """One-hot. Past the commonest values, random directions keep them apart in few coordinates."""
    directions = np.eye(min(common, MOST_ONE_HOT), size)
    others = np.random.default_rng(0).normal(size=(len(directions), common - len(directions)))
    directions[:, len(directions) : common] = others / np.linalg.norm(others, axis=0)
    return directions


def _number(numbers: Floats, ramps: int) -> Basis:
    present = np.clip(numbers[~np.isnan(numbers)], -2e307, 2e307)  # so that no span overflows
    has_gaps = len(present) < len(numbers)
    ordered = np.sort(without_outliers(present)) if len(present) else np.zeros(1)
    knots = _knots(ordered)
    below, up_to = (np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    median_place = int(np.searchsorted(knots, ordered[len(ordered) // 2], "right")) - 1
    grid = NumberGrid(knots, len(knots) if has_gaps else median_place)

    places, fractions = grid.locate(numbers)
    assert fractions is not None
    located = Located(places, snapped(fractions).astype(np.float32))
    knot_shares = np.diff(below, append=len(ordered)).astype(float)
    scales = [(below + up_to) / 2, knots] if len(knots) > 2 else [knots]
    plain = [np.r_[standardised(scale, knot_shares)[0], 0][None] for scale in scales]
    basis = [0.6 * table for table in plain]
    if len(knots) > 2 and ramps > 1:
        edges = knots[np.unique(np.linspace(0, len(knots) - 1, ramps + 1).round().astype(int))]
        for start, end in pairwise(edges):
            ramp = snapped((np.clip(knots, start, end) - start) / (end - start))
            basis.append((0.45 if ramps > 8 else 0.6) * np.r_[ramp, ramp[median_place]][None])
    if has_gaps:
        mark = np.eye(1, grid.size, len(knots))
        plain, basis = [*plain, mark], [*basis, mark]
    return Basis(grid, located, _shares(located, grid.size), plain, np.vstack(basis))


def _knots(ordered: Floats) -> Floats:
    """Quantiles, except that a very common value uses up only one of them."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= MOST_KNOTS:
        return distinct
    reached = np.cumsum(np.minimum(counts, max(1, len(ordered) // MOST_KNOTS)))
    return np.unique(distinct[np.searchsorted(reached, np.linspace(0, reached[-1], MOST_KNOTS))])


def _shares(located: Located, size: int) -> Floats:
    """A row between two places is shared by them, so that a table's mean is that of its rows."""
    places, fractions = located
    shares = np.bincount(places, minlength=size).astype(float)
    if fractions is not None:
        moved = np.bincount(places, fractions, size)
        shares += np.roll(moved, 1) - moved
    return np.maximum(shares, 0) / len(places)
