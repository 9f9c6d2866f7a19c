"""Known numbers so far beyond all the others that they must be slips, such as a wrong unit."""

from dataclasses import replace

import numpy as np

from nearkin.core.notices import note
from nearkin.core.numeric import Floats, Mask
from nearkin.core.text import quote
from nearkin.data.dataset import Dataset
from nearkin.data.outliers import without_outliers
from nearkin.data.target import NumberTarget, Target

TAIL, SHORTEST_TAIL = 30, 5  # numbers that show how heavy the tail is; at most a fifth of all
MOST_LONE, ROWS_FOR_A_LONE = 5, 100  # more than that are a kind of row, and not slips
LEAST_LEAP = 4.0  # times the distance from the median of the next number
ODDS = 3000  # against a true tail of that weight making such a leap


def without_lone_values(rows: Dataset, target: Target) -> tuple[Dataset, Target]:
    if not isinstance(target, NumberTarget):
        return rows, target
    excess = target.values - np.median(target.values)
    is_lone = _past_a_leap(excess) | _past_a_leap(-excess)
    if is_lone.any():  # a palace may cost what it does because it is a palace
        for column in rows.values.T[rows.schema.levels == 0]:
            if (present := ~np.isnan(column)).any():
                is_lone[present] &= column[present] == without_outliers(column[present])
    if not is_lone.any():
        return rows, target
    kept = target.values[~is_lone]
    encoder = replace(target.encoder, low=float(kept.min()), high=float(kept.max()))
    others = NumberTarget(replace(target.column, encoder=encoder), kept)
    low, high = others.show(kept.min()), others.show(kept.max())
    for number, value in zip(rows.row_numbers[is_lone], target.values[is_lone], strict=True):
        note(
            "lone_target",
            f"Row {number} is held back from the vote: its {quote(target.name)} is "
            f"{target.show(value)}, and the others run from {low} to {high}. Check that cell.",
            columns=[target.name],
            cells=[target.show(value)],
        )
    return rows.take(~is_lone), others


def _past_a_leap(excess: Floats) -> Mask:
    """In a heavy tail, leaps between the largest numbers are usual. Hill's estimate sizes them."""
    logs = np.log(np.sort(excess[excess > 0])[::-1][: MOST_LONE + TAIL + 1])
    wanted = np.clip(len(excess) // 5, SHORTEST_TAIL, TAIL)
    for lone in range(min(MOST_LONE, 1 + len(excess) // ROWS_FOR_A_LONE), 0, -1):
        tail = logs[lone:][:wanted]
        if len(tail) >= min(wanted, 2 * SHORTEST_TAIL):
            weight = (tail[:-1] - tail[-1]).mean()
            if logs[lone - 1] - tail[0] > max(np.log(LEAST_LEAP), weight * np.log(ODDS)):
                return excess > 2 * np.exp(tail[0])
    return np.zeros(len(excess), bool)
