"""Ratios of two numbers, such as debt to income, which trees and networks are slow to find."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Float32s, Floats, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.learn.bases import Basis, derived_basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput
from nearkin.space.derived import Ratio, ratios
from nearkin.space.grids import NumberGrid

FEWEST_KNOTS = 20  # with fewer values, trees find a pair's pattern unaided
MOST_ROWS, MOST_TRIED_CELLS = 5000, 5_000_000  # tries × rows: about a tenth of a second
# Two columns that go together may be exactly in proportion in some rows. Measured from any one of
# those rows, their ratio is then constant, so such pairs are also tried from a few known rows.
ALIKE, PIVOTS = 0.5, 8
BINS = 16  # enough to show a threshold, and few enough to be filled
MOST_CHOSEN = 12  # each slows every later learner
SIGNIFICANT = 6.0  # standard errors; a thousand tries are made, and residuals have long tails


class _Try(NamedTuple):
    sources: tuple[int, int]
    origins: tuple[float, float]
    unit: float


def telling_ratios(
    rows: Dataset, bases: list[Basis], objective: Objective, residuals: Floats
) -> list[DerivedInput]:
    """Those whose bins best tell the held-out `residuals` (outputs × rows) apart."""
    sample = sample_rows(len(rows), MOST_ROWS)
    features, left = np.ascontiguousarray(rows.values.T[:, sample]), residuals[:, sample]
    tries, inputs = _tries(rows, features, bases, sample), list[DerivedInput]()
    strengths = np.array([_binned(ratios(features, *one), left)[0] for one in tries])
    for place in np.argsort(-strengths, kind="stable")[: np.sum(strengths > SIGNIFICANT)]:
        sources, origins, unit = one = tries[place]
        strength, fitted = _binned(ratios(features, *one), left)
        if strength > SIGNIFICANT and len(inputs) < MOST_CHOSEN:
            left -= fitted
            basis, grid = derived_basis(ratios(rows.values.T, *one).astype(float))
            ratio, folds = Ratio(sources, grid, origins, unit), objective.folds
            inputs.append(DerivedInput(basis, [basis.located] * folds, [ratio] * folds, ratio))
    return inputs


def _tries(rows: Dataset, features: Floats, bases: list[Basis], sample: np.ndarray) -> list[_Try]:
    knots = {
        feature: basis.grid.knots
        for feature, basis in enumerate(bases)
        if isinstance(basis.grid, NumberGrid)
        and basis.grid.size > FEWEST_KNOTS
        and rows.schema.features[feature].is_plain
    }
    most = MOST_TRIED_CELLS // len(sample) // 2
    numbers = [list(knots)[place] for place in sample_rows(len(knots), most // 4)]
    if len(numbers) < 2:
        return []
    ranks = np.array([bases[feature].located.places[sample] for feature in numbers], float)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    likeness = np.abs(ranks @ ranks.T)[np.triu_indices(len(numbers), 1)]
    pairs = list(combinations(numbers, 2))
    pivots = np.linspace(0, len(sample) - 1, 2 * PIVOTS + 1)[1::2].astype(int)
    tries = []
    for place, pair in enumerate(np.argsort(-likeness, kind="stable")[:most]):
        above, below = pairs[pair]
        origins = [(knots[above][0], knots[below][0])]
        if place < most // PIVOTS and likeness[pair] > ALIKE:
            origins += zip(features[above, pivots], features[below, pivots], strict=True)
        spans = [np.clip(np.ptp(knots[feature]), 1e-100, 1e100) for feature in (above, below)]
        unit, filled = float(spans[0] / spans[1]), (o for o in origins if not np.isnan(o).any())
        tries += [_Try((above, below), (float(a), float(b)), unit) for a, b in filled]
    return tries


def _binned(values: Float32s, residuals: Floats) -> tuple[float, Floats]:
    """By how many standard errors the bins' mean residuals differ, and each row's bin's mean."""
    edges = np.sort(values)[np.arange(1, BINS) * len(values) // BINS]
    bins = (values >= edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    sums = np.array([np.bincount(bins, output, BINS) for output in residuals])
    squares = np.array([np.bincount(bins, output**2, BINS) for output in residuals])
    chi_square, freedom = (sums**2 / (squares + squares.mean() / 4 + 1e-12)).sum(), sums.size
    means = sums / (np.bincount(bins, minlength=BINS) + 1)
    return float((chi_square - freedom) / np.sqrt(2 * freedom)), means[:, bins]
