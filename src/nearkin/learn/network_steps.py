"""The compiled loop that updates a network's weights, which in NumPy would take ten passes."""

import numpy as np

from nearkin.jit.compiling import kernel


@kernel
def adam_step(
    weights: np.ndarray,
    slopes: np.ndarray,
    moments: np.ndarray,
    average: np.ndarray,
    step: int,
    rate: float,
    decay: float,
    averaging: float,
) -> None:
    """AdamW, and a running average of the weights, which predicts better than the last ones do."""
    means, squares = moments[0], moments[1]
    pace = np.float32(rate * np.sqrt(1 - 0.95**step) / (1 - 0.9**step))
    kept, blend = np.float32(1 - rate * decay), np.float32(averaging)
    tiny = np.float32(1e-14)  # keeps the moments of a dead unit from becoming subnormal, and slow
    for i in range(len(weights)):
        slope = slopes[i] + tiny
        means[i] += np.float32(0.1) * (slope - means[i])
        squares[i] += np.float32(0.05) * (slope * slope - squares[i])
        weights[i] = kept * weights[i] - pace * means[i] / (np.sqrt(squares[i]) + np.float32(1e-8))
        average[i] += blend * (weights[i] - average[i])
