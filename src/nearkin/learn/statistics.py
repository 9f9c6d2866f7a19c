"""Target statistics: the mean residual of each value of a feature, or of a few features together.

They carry categories of many values, and numbers that are really codes, into the other learners.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import split_folds
from nearkin.learn.bases import Basis, derived_basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput
from nearkin.space.derived import Lookup, combination_keys

ROWS_FOR_A_VALUE = 3  # a number whose values repeat less often is a measurement
MOST_CHOSEN = 24  # each slows every later learner
MOST_TRIED_CELLS = 8_000_000  # combinations × rows: about a tenth of a second
SIGNIFICANT = 2.5  # standard errors of gain; among hundreds of tries, few reach it by luck
# The share of a number's residuals that another number must explain to count as a code.
# The voters find a weaker pattern better.
CODE_SHARE = 0.1
PENALTIES = np.array([1.0, 5.0, 25.0])  # in rows: how far a rare value's mean is shrunk
EXPLAINED = 0.5  # the share of a chosen statistic that later ones may not claim again
INNER_FOLDS = 10  # a training row's statistic then rests on nearly as many rows as a new row's
FEWEST_COUNTED = 32  # values; among fewer, how common one is says only which one it is
MOST_DIRECTIONS = 3  # of a residual with many classes; each is one more input


class _Combination(NamedTuple):
    sources: tuple[int, ...]
    codes: Integers  # for each row, from 0


class _Gain(NamedTuple):
    size: float  # 0 unless it is significant
    penalty: float
    fitted: Floats  # outputs × rows, held out


def target_statistics(
    rows: Dataset, bases: list[Basis], objective: Objective, residuals: Floats
) -> list[DerivedInput]:
    """`residuals` are outputs × rows, held out."""
    residuals = _main_directions(residuals)
    inner = split_folds(objective.groups, INNER_FOLDS * objective.folds) // objective.folds
    inputs = []
    for combination, penalty in _chosen(rows, bases, objective, residuals):
        inputs += _lookups(rows, combination, objective, inner, residuals, penalty)
    return inputs


def _main_directions(residuals: Floats) -> Floats:
    if len(residuals) == 1:
        return residuals
    directions = np.linalg.eigh(residuals @ residuals.T)[1].T[::-1]
    return directions[: min(MOST_DIRECTIONS, len(residuals) - 1)] @ residuals


def _chosen(
    rows: Dataset, bases: list[Basis], objective: Objective, residuals: Floats
) -> list[tuple[_Combination, float]]:
    """Single features first, and then the pairs that still tell something of what is left."""
    singles = []
    for feature, (values, what) in enumerate(zip(rows.values.T, rows.schema.features, strict=True)):
        if rows.schema.weights[feature] and not (what.in_block or what.is_text):
            distinct, codes = np.unique(values, return_inverse=True)
            if 1 < len(distinct) <= len(rows) // ROWS_FOR_A_VALUE or bases[feature].has_many_values:
                singles.append(_Combination((feature,), codes))
    chosen: list[tuple[_Combination, float]] = []
    left = residuals.copy()
    least_for_a_code = CODE_SHARE * (residuals**2).sum() if objective.link else 0

    def choose(candidates: list[_Combination]) -> None:
        sizes = np.array([_gain(one, objective, left).size for one in candidates])
        for place in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            first, *others = candidates[place].sources
            is_number = not (others or bases[first].grid.levels)
            gain = _gain(candidates[place], objective, left)
            if len(chosen) < MOST_CHOSEN and gain.size > is_number * least_for_a_code:
                chosen.append((candidates[place], gain.penalty))
                left[:] -= EXPLAINED * gain.fitted

    choose([one for one in singles if one.codes.max() > 1])
    are_codes = {one.sources[0] for one, _ in chosen}
    keyed = [
        one for one in singles if bases[one.sources[0]].grid.levels or one.sources[0] in are_codes
    ]
    pairs = list(combinations(keyed, 2))
    choose([_joined(*pairs[i]) for i in sample_rows(len(pairs), MOST_TRIED_CELLS // len(rows))])
    return chosen


def _joined(first: _Combination, second: _Combination) -> _Combination:
    codes = first.codes * (second.codes.max() + 1) + second.codes
    if codes.max() > len(codes):
        codes = np.unique(codes, return_inverse=True)[1]
    return _Combination(first.sources + second.sources, codes)


def _others(codes: Integers, folds: Integers, amounts: Floats | None) -> Floats:
    """For each row, the sum over the rows with its code in the other folds."""
    cells = codes * (folds.max() + 1) + folds
    return np.bincount(codes, amounts)[codes] - np.bincount(cells, amounts)[cells]


def _gain(combination: _Combination, objective: Objective, residuals: Floats) -> _Gain:
    codes, folds = combination.codes, objective.fold_of_row
    counts = _others(codes, folds, None)
    sums = np.array([_others(codes, folds, output) for output in residuals])
    agreement, square = (sums * residuals).sum(axis=0), (sums * sums).sum(axis=0)
    shrinks = 1 / (counts + PENALTIES[:, None])
    pulls, masses = shrinks @ agreement, shrinks**2 @ square + 1e-12
    best = int(np.argmax(pulls / np.sqrt(masses)))
    # Two rows of one value vouch for each other, so the sum holds each piece of evidence twice.
    by_row = shrinks[best] * agreement
    is_significant = pulls[best] > SIGNIFICANT * np.sqrt(2 * by_row @ by_row)
    factor = pulls[best] / masses[best]
    size = float(factor * pulls[best]) if is_significant else 0.0
    return _Gain(size, float(PENALTIES[best]), min(factor, 1) * sums * shrinks[best])


def _lookups(
    rows: Dataset,
    combination: _Combination,
    objective: Objective,
    inner: Integers,
    residuals: Floats,
    penalty: float,
) -> list[DerivedInput]:
    """An input for each output's mean, and for many values one for how common each is."""
    sources, codes = combination
    keys, firsts = np.unique(combination_keys(rows, sources), return_index=True)
    seen = (objective.training[:, 0] > 0).astype(float)  # the last model sees all rows
    others = [_others(codes, inner, weights) for weights in seen[:-1]]
    counts = [np.bincount(codes, weights) for weights in seen]
    statistics = [
        (
            [
                np.bincount(codes, w * output) / (n + penalty)
                for w, n in zip(seen, counts, strict=True)
            ],
            [
                _others(codes, inner, w * output) / (n + penalty)
                for w, n in zip(seen, others, strict=False)
            ],
        )
        for output in residuals
    ]
    if len(keys) > FEWEST_COUNTED:
        share = 1 - 1 / INNER_FOLDS
        statistics.append(
            (
                [n / w.sum() for w, n in zip(seen, counts, strict=True)],
                [n / (share * w.sum()) for w, n in zip(seen, others, strict=False)],
            )
        )
    inputs = []
    for tables, trained in statistics:
        values = [
            np.where(w, own, t[codes]) for w, own, t in zip(seen, trained, tables, strict=False)
        ]
        basis, grid = derived_basis(values[0])
        *by_fold, whole = (Lookup(sources, grid, keys, table[codes[firsts]]) for table in tables)
        inputs.append(DerivedInput(basis, list(map(grid.locate, values)), by_fold, whole))
    return inputs
