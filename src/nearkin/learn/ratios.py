"""Ratios of two numbers, such as debt to income, which trees and networks are slow to find."""

from itertools import combinations

import numpy as np

from nearkin.core.numeric import Floats, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.learn.bases import Basis, derived_basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput
from nearkin.space.derived import Ratio, rounded_ratios

FEWEST_KNOTS = 20  # with fewer values, trees find a pair's pattern unaided
MOST_ROWS, MOST_TRIED_CELLS = 5000, 10_000_000  # pairs × rows: about a quarter of a second
BINS = 16
MOST_CHOSEN = 12  # each slows every later learner
SIGNIFICANT = 6.0  # standard errors; thousands of pairs are tried, and residuals have long tails


def telling_ratios(
    rows: Dataset, bases: list[Basis], objective: Objective, residuals: Floats
) -> list[DerivedInput]:
    """Those whose bins best tell the held-out `residuals` (outputs × rows) apart."""
    numbers = [
        i for i, one in enumerate(bases) if not one.grid.levels and one.grid.size > FEWEST_KNOTS
    ]
    sample = sample_rows(len(rows), MOST_ROWS)
    values, left = rows.values.T[:, sample], residuals[:, sample]
    pairs = list(combinations(numbers, 2))
    pairs = [pairs[i] for i in sample_rows(len(pairs), MOST_TRIED_CELLS // len(sample))]
    units = {i: _unit(values[i]) for i in numbers}

    def ratios(above: int, below: int) -> Floats:
        return rounded_ratios(values[above], values[below], units[above] / units[below])

    def fit(above: int, below: int) -> tuple[float, Floats]:
        return _binned(ratios(above, below), left)

    strengths = np.array([fit(*pair)[0] for pair in pairs])
    inputs, folds = [], objective.folds
    for place in np.argsort(-strengths, kind="stable")[: 4 * MOST_CHOSEN]:
        above, below = pairs[place]
        strength, fitted = fit(above, below)
        if strength > SIGNIFICANT and len(inputs) < MOST_CHOSEN:
            left -= fitted
            unit = units[above] / units[below]
            own = rounded_ratios(rows.values[:, above], rows.values[:, below], unit)
            basis = derived_basis(own)
            ratio = Ratio((above, below), basis.grid, unit)
            inputs.append(DerivedInput(basis, [basis.located] * folds, [ratio] * folds, ratio))
    return inputs


def _unit(numbers: Floats) -> float:
    sizes = np.abs(numbers[(numbers > 0) | (numbers < 0)])
    return float(np.clip(np.median(sizes), 1e-100, 1e100)) if len(sizes) else 1.0


def _binned(ratios: Floats, residuals: Floats) -> tuple[float, Floats]:
    """By how many standard errors the bins' mean residuals differ, and each row's bin's mean."""
    single = ratios.astype(np.float32)
    edges = np.sort(single)[np.arange(1, BINS) * len(single) // BINS]
    bins = (single >= edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    sums = np.array([np.bincount(bins, output, BINS) for output in residuals])
    squares = np.array([np.bincount(bins, output**2, BINS) for output in residuals])
    chi_square, freedom = (sums**2 / (squares + squares.mean() / 4 + 1e-12)).sum(), sums.size
    means = sums / (np.bincount(bins, minlength=BINS) + 1)
    return float((chi_square - freedom) / np.sqrt(2 * freedom)), means[:, bins]
