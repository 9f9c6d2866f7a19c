"""The plane that a plot shows: two columns, with the others held, and the predictions over it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from nearkin.core.errors import InputError
from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.core.text import quote, quote_some
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.axes import Axis
from nearkin.tables import Table
from nearkin.tasks.effects import column_effects

COARSEST, FINEST = 32, 1024  # steps along a side: from enough to meet each region, to a pixel each
SAMPLE = 1000  # known rows; enough to see which columns move the prediction
# Three bounds on the work, so that the background adds seconds to a job and not minutes.
MOST_PREDICTIONS = 40_000
MOST_PAIRS = 1e10  # of a coordinate of a place with one of a known row
MOST_VOTES = 3e6


def named_columns(model: NeighbourModel, names: Sequence[str]) -> list[int]:
    """Where the columns to plot are among the compared ones."""
    if len(names) > 2:
        raise InputError(f"A plot has two columns, but {len(names)} are named.")
    compared = [column.name for column in model.schema.compared]
    headers = pl.DataFrame(schema=[column.name for column in model.schema.columns])
    found = [Table("The known table", headers, np.zeros(0)).find(name) for name in names]
    for name in found:
        if name not in compared:
            raise InputError(
                f"Column {quote(name)} is not compared, so it cannot be plotted. "
                f"Name one of {quote_some(compared)}."
            )
        if compared.index(name) not in plain_columns(model):
            raise InputError(
                f"Column {quote(name)} holds texts or vectors, which lie along no axis. "
                "Name a column of numbers, dates or categories."
            )
    if len(set(found)) < len(found):
        raise InputError(f"The plot is given {quote(found[0])} twice. Name two columns.")
    return [compared.index(name) for name in found]


def plain_columns(model: NeighbourModel) -> list[int]:
    """The places of those that can lie along an axis, the one that counts most first."""
    places = map(model.schema.order.index, model.importance)
    return [place for place in places if model.schema.features[place].is_plain]


def choose_columns(model: NeighbourModel, named: list[int], towards: int | None) -> list[int]:
    """The named columns, then those that count most. One alone if the table has no more."""
    order, in_table = plain_columns(model), [column.name for column in model.schema.columns]
    if len(order) <= 2:
        order.sort(key=lambda place: in_table.index(model.schema.order[place]))
    elif len(named) < 2 and model.space.is_checkable:
        # The weights are the user's, so see which columns move the prediction.
        sample = model.rows.take(sample_rows(len(model.rows), SAMPLE))
        spreads = column_effects(model, towards).of(sample).std(axis=0)
        order.sort(key=lambda place: -spreads[place])
    return list(dict.fromkeys([*named, *order]))[:2]


def typical_row(model: NeighbourModel) -> Dataset:
    """Each number's median and each category's commonest value."""
    sample = model.rows.take(sample_rows(len(model.rows), 10 * SAMPLE))
    row = sample.take(np.arange(1))
    for feature, cells in enumerate(sample.values.T):
        if model.schema.levels[feature]:
            row.values[0, feature] = np.bincount(cells.astype(np.intp)).argmax()
        elif not np.isnan(cells).all():
            row.values[0, feature] = np.nanquantile(cells, 0.5, method="lower")
    return row


@dataclass(frozen=True)
class Plane:
    columns: list[int]  # along the bottom, then up the side
    across: Axis
    up: Axis  # the target's, when only one column is compared
    held: Dataset  # a row whose other values hold everywhere

    def places(self, rows: Floats, spread_from: int = 0) -> Floats:
        """Where rows of values, each followed by its target, lie."""
        across, up = [*self.columns, -1][:2]
        places = np.c_[self.across.places(rows[:, across]), self.up.places(rows[:, up])]
        jitter = np.random.default_rng(0).uniform(-1, 1, places.shape)
        jitter[:spread_from] = 0
        return places + jitter * [self.across.jitter, self.up.jitter]

    def survey(self, model: NeighbourModel, chance_of: int | None) -> Floats:
        """A grid of the answers, or of one class's chance, from the bottom left corner.

        Each halving of the step predicts only between places that differ, so the edges of regions
        come out sharp for a small share of the cost. It stops when the budget runs out.
        """
        size = len(model.rows) * sum(model.space.widths)
        budget = min(MOST_PREDICTIONS, MOST_PAIRS / size, MOST_VOTES / model.vote.k)
        grid = np.zeros((COARSEST + 1, COARSEST + 1))
        finer, unsure = grid, np.ones(grid.shape, bool)
        while unsure.any():
            pairs, pair_of_place = self._pairs_at(unsure)
            budget -= len(pairs)
            if budget < 0 and finer is not grid:
                break
            rows = replace(self.held.take(np.zeros(len(pairs), np.int64)), known_as=None)
            rows.values[:, self.columns] = pairs
            found = model.predict(rows)
            outcomes = found.answers if chance_of is None else found.probabilities[:, chance_of]
            finer[unsure] = outcomes[pair_of_place]
            grid = finer
            if len(grid) > FINEST:
                break
            finer, unsure = _halved(grid)
        return grid

    def _pairs_at(self, chosen: np.ndarray) -> tuple[Floats, Integers]:
        """The different values of the two columns at a grid's chosen places, and each place's."""
        choices, codes = [], []
        sides = (self.across, self.up)[: len(self.columns)]
        for side, steps in zip(sides, reversed(np.nonzero(chosen)), strict=False):
            values = side.values(np.linspace(*side.limits, len(chosen)))
            distinct, code_of_step = np.unique(values, return_inverse=True)
            choices.append(distinct)
            codes.append(code_of_step[steps])
        shape = list(map(len, choices))
        keys, inverse = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
        pairs = zip(choices, np.unravel_index(keys, shape), strict=True)
        return np.column_stack([values[at] for values, at in pairs]), inverse

    def name_places(self, answers: Floats, taken: Floats) -> dict[int, tuple[float, float]]:
        """Where to write each class's name, if its region has room away from the taken places."""
        step = max(1, len(answers) // 64)  # a coarse grid places a name well enough
        grid = answers[::step, ::step].copy()
        low, high = np.transpose([self.across.limits, self.up.limits])
        shares = (taken[~np.isnan(taken).any(axis=1)] - low) / (high - low)
        grid[*np.round(shares * (len(grid) - 1)).astype(np.intp).T[::-1]] = np.nan
        inside, depth = ~np.isnan(grid), np.zeros(grid.shape)
        while inside.any():  # peel each region, faster from the sides since a name is wide
            depth += inside
            around = np.pad(
                np.where(inside, grid, np.nan), [(1, 1), (3, 3)], constant_values=np.nan
            )
            inside = (sliding_window_view(around, (3, 7)) == grid[..., None, None]).all(axis=(2, 3))
        found = {}
        for choice in np.unique(grid[depth > len(grid) / 25]):  # about a name's height
            own = np.where(grid == choice, depth, 0)
            deepest = np.argwhere(own == own.max())
            up, across = deepest[len(deepest) // 2] / (len(grid) - 1)
            found[int(choice)] = (float(across), float(up))
        return found


def _halved(grid: Floats) -> tuple[Floats, np.ndarray]:
    """The grid with half the step, and which of its places lie between different outcomes."""
    steps = np.arange(2 * len(grid) - 1)
    ends = steps // 2, (steps + 1) // 2
    first, *others = (grid[np.ix_(up, across)] for up in ends for across in ends)
    return first, np.any([first != other for other in others], axis=0)
