"""Columns that predict the target almost perfectly on their own, and so probably leak it."""

import numpy as np

from nearkin.predictor import Predictor
from nearkin.rows import KnownRows, sample_rows, split_folds
from nearkin.rule import Rule
from nearkin.scores import skill, squared_errors
from nearkin.space import fit_scaled_space
from nearkin.vote import Voting

GIVEAWAY_SKILL = 0.9
FEWEST_ROWS = 20
MOST_ROWS = 4000
TESTED_FIRST = 200  # most columns are cleared by a few rows


def find_giveaways(rows: KnownRows) -> dict[int, float]:
    """The skill of each such column, by its index. Half the rows predict the other half."""
    rows = rows.take(sample_rows(len(rows), MOST_ROWS))
    half = split_folds(rows.records, 2) == 0
    if min(half.sum(), (~half).sum()) < FEWEST_ROWS // 2:
        return {}
    known, tested = rows.take(half), rows.take(~half)
    few = tested.take(sample_rows(len(tested), TESTED_FIRST))
    found = {}
    for column in range(len(rows.levels)):
        alone = _only(known, column)
        rule = Rule(fit_scaled_space(alone, "rank", "euclidean"), Voting(3, "distance"), None)
        predictor = Predictor(alone, rule, threads=1)
        if np.ptp(few.targets) and _skill(predictor, _only(few, column)) < GIVEAWAY_SKILL / 3:
            continue
        if (own_skill := _skill(predictor, _only(tested, column))) >= GIVEAWAY_SKILL:
            found[column] = own_skill
    return found


def _only(rows: KnownRows, column: int) -> KnownRows:
    values, levels = rows.values[:, [column]], rows.levels[[column]]
    return KnownRows(values, levels, np.ones(1), rows.targets, rows.classes, rows.records)


def _skill(predictor: Predictor, tested: KnownRows) -> float:
    errors = squared_errors(predictor.predict(tested.values).estimates, tested.targets)
    return skill(errors, tested.targets)
