"""The plane that a plot shows: two columns, with the others held, and the predictions over it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.effects import column_effects
from nearkin.errors import InputError
from nearkin.fitted import Fitted
from nearkin.predictor import Predictor
from nearkin.report.rulers import Ruler
from nearkin.rows import Floats, sample_rows
from nearkin.rule import Rule
from nearkin.space import fit_scaled_space
from nearkin.tables import Table
from nearkin.tables.words import quote, quote_some
from nearkin.vote import Voting

COARSEST, FINEST = 32, 1024  # steps along each side
MOST_PREDICTIONS = 40_000
MOST_PAIRS = 2e9  # of a coordinate of a place with one of a known row
MOST_VOTES = 1e6


def named_columns(fitted: Fitted, names: Sequence[str]) -> list[int]:
    """Where the columns to plot are among the compared ones."""
    if len(names) > 2:
        raise InputError(f"A plot has two columns, but --plot-column names {len(names)}.")
    compared = [column.name for column in fitted.known.compared]
    headers = pl.DataFrame(schema=[column.name for column in fitted.known.columns])
    found = [Table("The known table", headers, np.zeros(0)).find(name) for name in names]
    for name in found:
        if name not in compared:
            raise InputError(
                f"Column {quote(name)} is not compared, so it cannot be plotted. "
                f"Pass --plot-column with one of {quote_some(compared)}."
            )
    if len(set(found)) < len(found):
        raise InputError(f"--plot-column names {quote(found[0])} twice. Name two columns.")
    return [compared.index(name) for name in found]


def choose_columns(fitted: Fitted, named: list[int], towards: int | None) -> list[int]:
    """The named columns, then those that count most. One alone if the table has no more."""
    compared, space = fitted.known.compared, fitted.rule.space
    if len(compared) <= 2:
        headers = [column.name for column in fitted.known.columns]
        order = sorted(range(len(compared)), key=lambda index: headers.index(compared[index].name))
    elif len(named) == 2 or space.scale == "learned":
        order = np.argsort(-space.importance, kind="stable").tolist()
    else:  # the weights are equal, so see which columns move the prediction
        sample = fitted.known.values[sample_rows(len(fitted.known.values), 1000)]
        effects = column_effects(fitted.predictor, towards)(sample)
        order = np.lexsort((-space.importance, -effects.std(axis=0))).tolist()
    return list(dict.fromkeys([*named, *order]))[:2]


def typical_row(fitted: Fitted) -> Floats:
    """Each number's median and each category's commonest value."""
    sample = fitted.known.values[sample_rows(len(fitted.known.values), 10_000)]
    row = np.full(sample.shape[1], np.nan)
    for index, (column, cells) in enumerate(zip(fitted.known.compared, sample.T, strict=True)):
        if column.is_category:
            row[index] = np.bincount(cells.astype(np.intp)).argmax()
        elif not np.isnan(cells).all():
            row[index] = np.nanquantile(cells, 0.5, method="lower")
    return row


def other_scaling(fitted: Fitted) -> Fitted | None:
    """The same vote unscaled, or scaled if it is unscaled, unless there is nothing to balance."""
    space, rows, voting = fitted.rule.space, fitted.predictor.rows, fitted.rule.voting
    if len(rows.levels) == 1 or (rows.levels.all() and space.scale != "learned"):
        return None
    other = fit_scaled_space(rows, "minmax" if space.scale == "none" else "none", space.metric)
    # A kernel's tuned width is in the units of its own space.
    rule = Rule(other, Voting(voting.k, voting.weighing), interval=None)
    return replace(fitted, predictor=Predictor(rows, rule, fitted.settings.threads))


@dataclass(frozen=True)
class Plane:
    columns: list[int]  # along the bottom, then up the side
    across: Ruler
    up: Ruler  # the target's, when only one column is compared
    held: Floats  # a row whose other values hold everywhere

    def places(self, rows: Floats, spread_from: int = 0) -> Floats:
        """Where rows of values, each followed by its target, lie."""
        across, up = [*self.columns, -1][:2]
        places = np.c_[self.across.places(rows[:, across]), self.up.places(rows[:, up])]
        jitter = np.random.default_rng(0).uniform(-1, 1, places.shape)
        jitter[:spread_from] = 0
        return places + jitter * [self.across.jitter, self.up.jitter]

    def survey(self, predictor: Predictor, chance_of: int | None) -> Floats:
        """A grid of the answers, or of one class's chance, from the bottom left corner.

        Each halving of the step predicts only between places that differ, so the edges of regions
        come out sharp for a small share of the cost. It stops when the budget runs out.
        """

        def outcomes(steps: int, ups: np.ndarray, acrosses: np.ndarray) -> Floats:
            sides = zip(self.columns, (self.across, self.up), (acrosses, ups), strict=False)
            pairs = [side.values(np.linspace(*side.limits, steps + 1))[at] for _, side, at in sides]
            # Compared as bits, so that blanks are equal to each other.
            distinct, inverse = np.unique(np.c_[*pairs].view(np.int64), axis=0, return_inverse=True)
            values = np.tile(self.held, (len(distinct), 1))
            values[:, self.columns] = distinct.view(np.float64)
            found = predictor.predict(values)
            outcome = found.answers if chance_of is None else found.probabilities[:, chance_of]
            return outcome[inverse.ravel()].astype(float)

        size = len(predictor.rows) * len(predictor.rule.space.owners)
        budget = min(MOST_PREDICTIONS, MOST_PAIRS / size, MOST_VOTES / predictor.rule.voting.k)
        steps = COARSEST
        grid = outcomes(steps, *np.indices((steps + 1, steps + 1)).reshape(2, -1))
        grid = grid.reshape(steps + 1, steps + 1)
        while steps < FINEST:
            lower, upper = np.arange(2 * steps + 1) // 2, np.arange(1, 2 * steps + 2) // 2
            corners = [
                grid[np.ix_(up, across)] for up in (lower, upper) for across in (lower, upper)
            ]
            unsure = np.nonzero(np.ptp(corners, axis=0) > 0)
            budget -= len(unsure[0])
            if budget < 0 or not len(unsure[0]):
                break
            steps, grid = 2 * steps, corners[0]
            grid[unsure] = outcomes(steps, *unsure)
        return grid


def heartlands(answers: Floats) -> dict[int, tuple[float, float]]:
    """For each class with room for its name, the middle of its region, in shares of the sides."""
    step = max(1, len(answers) // 64)
    grid = answers[::step, ::step]
    inside, depth = np.ones(grid.shape, bool), np.zeros(grid.shape)
    while inside.any():  # peel each region from its edge
        depth += inside
        around = np.pad(np.where(inside, grid, np.nan), 1, constant_values=np.nan)
        sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        inside &= np.all([side == grid for side in sides], axis=0)
    found = {}
    for choice in np.unique(grid[depth > len(grid) / 22]):
        own = np.where(grid == choice, depth, 0)
        deepest = np.argwhere(own == own.max())
        up, across = deepest[len(deepest) // 2] / (len(grid) - 1)
        found[int(choice)] = (float(across), float(up))
    return found
