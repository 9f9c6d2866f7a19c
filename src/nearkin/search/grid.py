"""Rows rounded to a grid of int16, for the scan.

A register holds twice as many int16 as float32, and arithmetic on them is exact. Rounding moves
a coordinate by at most half a step, and so a gap, capped or not, by at most one. A key's length
is therefore off by no more than the length of a gap of one step in every column: the `slack`.

Only rows within `RADIUS` steps of the centre are on the grid, so nothing can overflow: a row's
coordinate plus twice a query's is under 2**15, and a key is under 2**29. Rows and queries further
out are *strays*, and are measured in float64 against everything.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.core.threads import share
from nearkin.jit.compiling import inline, kernel
from nearkin.jit.memory import (
    aligned_empty,
    load,
    load_first,
    load_gaps,
    pointers,
    prefetch_row,
    store,
)
from nearkin.jit.vectors import (
    DOUBLES,
    HAS_AVX512,
    PROCESSOR,
    absolute,
    convert,
    dot_pairs,
    maximum,
    minimum,
    ramp,
    rounded,
    select,
    splat,
    view,
)
from nearkin.search.job import CHEBYSHEV, MANHATTAN, Job

RADIUS = 2**15 // 3
AHEAD = 4 * DOUBLES  # rows that are fetched before they are rounded, to hide the wait for memory
TASK_PAIRS = 2**20  # for a thread to round at a time: about a millisecond
STRAY = 2**30  # in place of a bias. It makes a stray's keys greater than any other
# Four queries' totals for a tile stay in registers, of which AVX-512 has 32 and the others 16.
ROWS = 64 if HAS_AVX512 else 16
# AMD's AVX-512 cores can add twice while they multiply twice. See `_add_triple`.
HAS_SPARE_ADDERS = HAS_AVX512 and PROCESSOR.startswith("znver")


class Grid(NamedTuple):
    """Two neighbouring columns of int16 make a *pair*, held as one int32."""

    centre: Any
    scale: float
    slack: float
    pairs: int
    triples: int  # of pairs, that are multiplied by Winograd's method
    # [pair]. With None, |q - p|² is worked out as |p|² - 2 q·p + |q|², one instruction to a pair.
    caps: Any


class Tiles(NamedTuple):
    """Some rows on a grid."""

    height: int  # the rows in a tile
    factor: int  # by which the cells are multiplied
    cells: Any  # [tile, pair, row]
    biases: Any  # [row]: its squared length, less what Winograd's method adds on its account


def fit_grid(job: Job, centre: np.ndarray, radius: float) -> Grid:
    scale, pairs = RADIUS / radius, math.ceil(job.width / 2)
    slack = 1.001 * {CHEBYSHEV: 1, MANHATTAN: job.width}.get(job.metric, math.sqrt(job.width))
    if job.caps is None:
        return Grid(centre, scale, slack, pairs, pairs // 3 * HAS_SPARE_ADDERS, None)
    with np.errstate(over="ignore"):
        caps = np.minimum(np.rint(job.caps[: 2 * pairs] * scale), 2 * RADIUS)
    return Grid(centre, scale, slack, pairs, 0, caps.astype(np.int16).view(np.int32))


def empty_tiles(grid: Grid, rows: int, height: int) -> Tiles:
    """`tile_totals` takes a whole tile of height `ROWS`, and four rows of one of `DOUBLES`."""
    count = math.ceil(rows / height) * height
    # Doubled and negated on one side, the products are the middle term of |q - p|².
    factor = -2 if height == DOUBLES and grid.caps is None else 1
    cells, biases = aligned_empty(count * grid.pairs, np.int32), aligned_empty(count, np.int32)
    return Tiles(height, factor, cells, biases)


def tiles_of(grid: Grid, values: np.ndarray, order: np.ndarray, height: int, threads: int) -> Tiles:
    """The rows in `order`."""
    tiles = empty_tiles(grid, len(order), height)

    def fill(start: int, stop: int) -> None:
        _fill((grid, tiles, values, order, np.empty(DOUBLES, np.int32)), start, stop)

    share(fill, range(0, len(tiles.biases), ROWS * (1 + TASK_PAIRS // ROWS // grid.pairs)), threads)
    return tiles


@kernel
def _fill(arrays: tuple, start: int, stop: int) -> None:
    grid, tiles, values, order, rows = pointers(arrays)
    count, width = len(arrays[3]), arrays[2].shape[1]
    for place in range(start, stop, DOUBLES):
        for ahead in range(place + AHEAD, minimum(place + AHEAD + DOUBLES, count)):
            prefetch_row(values, order[ahead], width)
        store(rows, 0, load_first(order, place, DOUBLES, count - place))
        round_rows(grid, values, width, rows, count - place, tiles, place)


@inline
def round_rows(
    grid: Grid, values: Any, width: int, rows: Any, count: int, tiles: Tiles, place: int
) -> None:
    """Put the next `DOUBLES` of `rows` in the tiles. Those past `count` become strays."""
    height, squares = tiles.height, splat(0.0, DOUBLES)
    cells = tiles.cells + (place & -height) * grid.pairs + (place & (height - 1))
    for first in range(0, width, DOUBLES):
        gaps = load_gaps(values, rows, width, grid.centre, first)
        for at in range(0, DOUBLES, 2):
            if first + at < width:
                even, odd = rounded(gaps[at] * grid.scale), rounded(gaps[at + 1] * grid.scale)
                pairs = (convert(even, np.int32) & 0xFFFF) + (convert(odd, np.int32) << 16)
                pairs = view(view(pairs, np.int16) * tiles.factor, np.int32)
                store(cells, (first + at) // 2 * height, pairs)
                squares += even * even + odd * odd
    strays = (squares > RADIUS**2) | (ramp(DOUBLES) >= count)
    for pair in range(grid.pairs if strays else 0):
        store(cells, pair * height, select(strays, 0, load(cells, pair * height, DOUBLES)))
    biases = convert(squares, np.int32)
    for triple in range(grid.triples):
        first_pair = view(load(cells, 3 * triple * height, DOUBLES), np.int16)
        second_pair = view(load(cells, (3 * triple + 1) * height, DOUBLES), np.int16)
        biases -= dot_pairs(first_pair, second_pair)
    store(tiles.biases, place, select(strays, STRAY, biases))


@inline
def tile_totals(grid: Grid, tile: Any, four: Any, totals: Any, caps: Any, metric: int) -> Any:
    """Add to four vectors of totals: between each of four single rows and every row of a tile."""
    a, b, c, d = totals
    if caps is None:
        for pair in range(0, 3 * grid.triples, 3):
            rows, one = tile + pair * ROWS, four + pair * DOUBLES
            a, b = _add_triple(a, rows, one), _add_triple(b, rows, one + 1)
            c, d = _add_triple(c, rows, one + 2), _add_triple(d, rows, one + 3)
    for pair in range(3 * grid.triples, grid.pairs):
        rows, one = _of_rows(tile, pair), four + pair * DOUBLES
        a = _add_pair(a, rows, one[0], caps, pair, metric)
        b = _add_pair(b, rows, one[1], caps, pair, metric)
        c = _add_pair(c, rows, one[2], caps, pair, metric)
        d = _add_pair(d, rows, one[3], caps, pair, metric)
    return a, b, c, d


@inline
def _of_rows(rows: Any, pair: int) -> Any:
    return view(load(rows, pair * ROWS, ROWS), np.int16)


@inline
def _repeated(pair: int) -> Any:
    return view(splat(np.int32(pair), ROWS), np.int16)


@inline
def _add_pair(totals: Any, rows: Any, one: int, caps: Any, pair: int, metric: int) -> Any:
    if caps is None:
        return totals + dot_pairs(rows, _repeated(one))
    return add_pair_of_gaps(totals, rows - _repeated(one), caps, pair, metric)


@inline
def add_pair_of_gaps(totals: Any, gaps: Any, caps: Any, pair: int, metric: int) -> Any:
    """Chebyshev keeps a total for each column of the pair, until `larger_half` joins them."""
    if caps is None:
        return totals + dot_pairs(gaps, gaps)
    zeros = totals - totals
    gaps = minimum(absolute(gaps), view(zeros + caps[pair], np.int16))
    if metric == CHEBYSHEV:
        return view(maximum(view(totals, np.int16), gaps), np.int32)
    return totals + dot_pairs(
        gaps, view(zeros + 0x10001, np.int16) if metric == MANHATTAN else gaps
    )


@inline
def larger_half(totals: Any) -> Any:
    return maximum(totals & 0xFFFF, totals >> 16)


@inline
def _add_triple(totals: Any, rows: Any, one: Any) -> Any:
    """Add the products of three pairs, in two multiplications and two additions.

    Winograd's (p₀ + q₁)(p₁ + q₀) is p₀q₀ + p₁q₁ and two terms that the biases cancel.
    """
    first = _of_rows(rows, 0) + _repeated(one[DOUBLES])
    second = _of_rows(rows, 1) + _repeated(one[0])
    totals += dot_pairs(first, second)
    return totals + dot_pairs(_of_rows(rows, 2), _repeated(one[2 * DOUBLES]))
