"""Numbers that lie far outside all the others, such as typing errors."""

import numpy as np

from nearkin.core.numeric import Floats

# An outlier is this many times the range of the middle 98% beyond it. The factor is irrational, so
# that no ordinary cell lies exactly on the line, where a change of unit could move it across.
REACH = np.pi


def without_outliers(numbers: Floats) -> Floats:
    """Pull each outlier in to the farthest number that is not one."""
    ordered = np.sort(numbers)
    tail = max(1, len(ordered) // 100) if len(ordered) > 4 else 0
    low, high = ordered[tail], ordered[-1 - tail]
    if low == high:
        return numbers
    reach = REACH * (high - low)
    inside = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return np.clip(numbers, inside[0], inside[-1])
