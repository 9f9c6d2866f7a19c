"""How good predictions are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.rows import Floats


def squared_errors(predicted: Floats, targets: NDArray[Any]) -> Floats:
    """For each row: of a number, or of all the classes' probabilities (the Brier score)."""
    if predicted.ndim == 1:
        return (predicted - targets) ** 2
    right = predicted[np.arange(len(targets)), targets]
    return np.einsum("ij,ij->i", predicted, predicted) - 2 * right + 1
