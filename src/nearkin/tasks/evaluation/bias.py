"""Whether the predictions are too high or too low on the whole."""

from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.tasks.evaluation.outcomes import weights_of
from nearkin.tasks.evaluation.tested_rows import TestedRows

# Means are far apart past this share of a class's rate, or of a number's deviation,
FAR_SHARE = 0.2
FAR_ERRORS = 3  # and past so many standard errors; two would be too few for many classes


class Bias(NamedTuple):
    """A mean chance or number that is far from what the tested rows have."""

    of: str | None  # the class
    predicted: float
    observed: float


def find_bias(predicted: Floats, rows: TestedRows, positive: int | None) -> Bias | None:
    """`predicted` holds the mean chance of each class, or the one mean number."""
    target, weights = rows.truths, weights_of(rows.rows)
    # Unequal weights and the rows of one record tell as much as fewer rows would.
    of_groups = np.bincount(rows.rows.group_of_row, weights / weights.sum())
    by_chance = FAR_ERRORS * np.sqrt((of_groups**2).sum())
    if not target.classes:
        mean = float(np.average(target.values, weights=weights))
        deviation = np.sqrt(target.variance(weights))
        is_far = target.varies and abs(predicted[0] - mean) > max(FAR_SHARE, by_chance) * deviation
        return Bias(None, float(predicted[0]), mean) if is_far else None
    observed = target.average(1, weights).probabilities[0]
    middle, gaps = (predicted + observed) / 2, np.abs(predicted - observed)
    rarer, deviations = np.minimum(middle, 1 - middle), np.sqrt(np.abs(middle * (1 - middle)))
    far = np.flatnonzero(gaps > np.maximum(FAR_SHARE * rarer, by_chance * deviations) + 1e-9)
    if not len(far):
        return None
    overrated = int(far[np.argmax(predicted[far] - observed[far])])
    named = positive if positive is not None and positive in far else overrated
    return Bias(target.classes[named], float(predicted[named]), float(observed[named]))
