"""What is asked of the numbers in a model file."""

from typing import Any

import numpy as np

from nearkin.store.container import require

LARGEST = float(np.finfo(np.float64).max)


def require_floats(
    array: np.ndarray,
    name: str,
    shape: tuple[int, ...],
    low: float = -LARGEST,
    high: float = LARGEST,
) -> None:
    require_shape(array, name, shape, np.float64)
    require_within(array, name, low, high)


def require_indices(array: np.ndarray, name: str, shape: tuple[int, ...], count: float) -> None:
    require_shape(array, name, shape, np.int64)
    require_within(array, name, 0, count - 1)


def require_shape(array: np.ndarray, name: str, shape: tuple[int, ...], dtype: Any) -> None:
    require(array.shape == shape and array.dtype == dtype, f"its {name} have the wrong shape")


def require_within(numbers: Any, name: str, low: float = -LARGEST, high: float = LARGEST) -> None:
    """NaN is within no range."""
    inside = not np.size(numbers) or low <= np.min(numbers) <= np.max(numbers) <= high
    require(inside, f"its {name} are out of range")
