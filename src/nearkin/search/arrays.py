"""Checking the caller's numbers and putting them in the one form that the searches take."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from nearkin.core.errors import InputError
from nearkin.core.threads import share

CELLS_AT_ONCE = 2**15  # few enough to stay in the cache between copying and checking
STEPS_PER_TASK = 32  # enough that threads seldom wait for the same fresh page of memory

Answer = tuple[np.ndarray, np.ndarray]  # the distances and the rows, each [query, place]


def as_matrix(values: ArrayLike, name: str) -> np.ndarray:
    """A 2-D array of real numbers of any type, or a refusal."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be a 2-D array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers, not {array.dtype}.")
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(
            f"The {name} must be a 2-D array with a row for each point and at least one column, "
            f"not one of shape {array.shape}."
        )
    if array is not values and isinstance(values, np.ndarray) and np.ma.is_masked(values):
        raise InputError(f"The {name} have masked cells. Fill them, or leave those rows out.")
    return array


def as_float64(
    array: np.ndarray, name: str, threads: int, *, copy: bool, unit_rows: bool
) -> tuple[np.ndarray, float]:
    """A finite, C-ordered float64 array, and the greatest size of a value in it."""
    if copy or unit_rows or array.dtype != np.float64 or not array.flags.carray:
        result = np.empty(array.shape)
    else:
        result = array
    step = 1 + CELLS_AT_ONCE // array.shape[1]
    if len(array) <= step:
        peak = _prepare(result, array, result is not array, unit_rows)
    else:
        peaks = []

        def prepare(start: int, stop: int) -> Iterator[None]:
            for part in (slice(at, at + step) for at in range(start, stop, step)):
                peaks.append(_prepare(result[part], array[part], result is not array, unit_rows))
                yield

        share(prepare, range(0, len(array), STEPS_PER_TASK * step), threads)
        peak = np.max(peaks)
    if not peak < math.inf:
        row, column = np.argwhere(~np.isfinite(array.astype(np.float64)))[0]
        raise InputError(
            f"The {name} must be finite, but {name}[{row}, {column}] is {array[row, column]}."
        )
    return result, peak


def _prepare(target: np.ndarray, source: np.ndarray, copy: bool, unit_rows: bool) -> float:
    if target.size == 0:
        return 0.0
    if copy:
        target[:] = source
    if len(target) == 1:  # For a single query's few values, `max` takes three times as long.
        peak = max(target.item(target.argmax()), -target.item(target.argmin()))
    else:
        peak = max(target.max(), -target.min())
    if unit_rows and peak < math.inf:
        _to_unit_length(target)
    return peak


@np.errstate(all="ignore")
def _to_unit_length(rows: np.ndarray) -> None:
    """Scale each row to length 1, in place. A row of zeros stays as it is."""
    squares = np.einsum("ij,ij->i", rows, rows)
    extreme = np.flatnonzero((squares < 1e-200) | (squares > 1e200))
    if len(extreme):
        _, exponents = np.frexp(np.abs(rows[extreme]).max(axis=1, keepdims=True))
        rows[extreme] = tame = np.ldexp(rows[extreme], -exponents)
        squares[extreme] = np.where(tame.any(axis=1), np.einsum("ij,ij->i", tame, tame), 1)
    rows /= np.sqrt(squares)[:, None]
