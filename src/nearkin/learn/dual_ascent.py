"""The compiled loop that fits a linear model of sparse rows, one row at a time."""

import numpy as np

from nearkin.jit.compiling import kernel


@kernel
def sweep(
    starts: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    wanted: np.ndarray,
    sides: np.ndarray,
    penalty: float,
    duals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Dual coordinate ascent for squared errors, as in LIBLINEAR, on all outputs at once.

    The first three arrays are a CSR matrix, and `weights` is kept at its transpose × `duals`.
    Where `sides` is 1 or −1, a score past the wanted one on that side is no error.
    """
    step = np.empty(weights.shape[1], np.float32)
    for row in order:
        size = np.float32(penalty)
        for output in range(len(step)):
            step[output] = wanted[row, output] - penalty * duals[row, output]
        for entry in range(starts[row], starts[row + 1]):
            value, term = values[entry], weights[places[entry]]
            size += value * value
            for output in range(len(step)):
                step[output] -= value * term[output]
        for output in range(len(step)):
            dual = duals[row, output] + step[output] / size
            dual = dual if dual * sides[row, output] >= 0 else 0
            step[output], duals[row, output] = dual - duals[row, output], dual
        for entry in range(starts[row], starts[row + 1]):
            value, term = values[entry], weights[places[entry]]
            for output in range(len(step)):
                term[output] += value * step[output]
