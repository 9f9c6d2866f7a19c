"""Principal directions by randomised subspace iteration, for dense and sparse rows alike."""

from typing import Any

import numpy as np

from nearkin.core.numeric import Floats

_SPARE, _PASSES = 4, 3  # the directions need only be good ones, not the very best
_FLAT = 1e-6  # of the rows' size: a direction with less spread holds only rounding


def principal_directions(rows: Any, most: int) -> Floats:
    """Columns × at most `most` orthonormal directions, that of the widest spread first."""
    count, width = rows.shape
    if count < 2 or not width:
        return np.zeros((width, 0))
    mean = np.asarray(rows.mean(axis=0)).ravel()
    left = np.random.default_rng(0).normal(size=(count, min(most + _SPARE, count, width)))
    for _ in range(_PASSES):
        right = np.linalg.qr(rows.T @ (left - left.mean(axis=0)))[0]
        left = rows @ right - mean @ right
    _, spreads, turn = np.linalg.svd(left, full_matrices=False)
    kept = spreads[:most] > _FLAT * np.sqrt((rows**2).sum())
    return np.ascontiguousarray(right @ turn[:most][kept].T)
