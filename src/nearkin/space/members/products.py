"""A matrix product of int16, for which NumPy has no fast routine."""

from typing import Any

import numpy as np

from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import aligned_empty, load, pointer, store
from nearkin.jit.vectors import HAS_AVX512, dot_pairs, minimum, splat, view

# Four rows' sums for so many columns stay in registers, of which AVX-512 has twice as many.
COLUMNS = 64 if HAS_AVX512 else 16
BOTH_LINES = 2 * COLUMNS


class Multiplier:
    """Several matrices of one shape, laid out for the kernel."""

    def __init__(self, matrices: np.ndarray) -> None:
        """`matrices` is int16, with an even number of lines."""
        count, lines, self.columns = matrices.shape
        padded = np.pad(matrices, [(0, 0), (0, 0), (0, -self.columns % COLUMNS)])
        tiles = padded.reshape(count, lines // 2, 2, -1, COLUMNS).transpose(0, 3, 1, 4, 2)
        self.tiles: np.ndarray = aligned_empty(tiles.size, np.int16).reshape(tiles.shape)
        self.tiles[:] = tiles  # [matrix, tile, pair of lines, column, line]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """As `np.matmul(rows, matrices, dtype=np.int32)`. The rows are C-ordered, in 3-D."""
        count, tiles = self.tiles.shape[:2]
        sums = np.empty((count, rows.shape[1], tiles * COLUMNS), np.int32)
        _multiply(rows.view(np.int32), self.tiles, sums)
        return sums[..., : self.columns]


@kernel
def _multiply(rows: np.ndarray, tiles: np.ndarray, sums: np.ndarray) -> None:
    (_, count, pairs), width = rows.shape, sums.shape[2]
    for tile in range(len(sums) * width // COLUMNS):
        matrix, column = divmod(tile * COLUMNS, width)
        given = pointer(rows) + minimum(matrix, len(rows) - 1) * count * pairs
        found = pointer(sums) + matrix * count * width + column
        for first in range(0, count, 4):
            # The last row stands in for those past the end.
            second, third = minimum(first + 1, count - 1), minimum(first + 2, count - 1)
            fourth = minimum(first + 3, count - 1)
            a = b = c = d = splat(np.int32(0), COLUMNS)
            for pair in range(pairs):
                lines = load(tiles, (tile * pairs + pair) * 2 * COLUMNS, BOTH_LINES)
                a = _add(a, lines, given[first * pairs + pair])
                b = _add(b, lines, given[second * pairs + pair])
                c = _add(c, lines, given[third * pairs + pair])
                d = _add(d, lines, given[fourth * pairs + pair])
            store(found, first * width, a)
            store(found, second * width, b)
            store(found, third * width, c)
            store(found, fourth * width, d)


@inline
def _add(sums: Any, lines: Any, pair: int) -> Any:
    return sums + dot_pairs(lines, view(splat(np.int32(pair), COLUMNS), np.int16))
