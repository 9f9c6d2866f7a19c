"""Sorting candidates by distance, then row, without a branch for each comparison."""

from typing import Any

import numpy as np

from nearkin.search.compiling import inline, routine
from nearkin.search.memory import append, load, store
from nearkin.search.vectors import ramp, select, splat

STEP = 8
SHORT_RUN = 32
# Taking the shorter side first, no more runs than this ever wait.
RUN_STACK = 2 * 32


@routine
def sort_nearest(space: Any, rows: Any, count: int, k: int) -> None:
    """Put the k least of `space.measured` and `rows` in order, into `space.sorted_*`.

    This is quicksort down to short runs. Runs that start past the k-th place are dropped.
    """
    start, stop, waiting = 0, count, 0
    while True:
        while stop - start > SHORT_RUN:
            middle = _partition(space, rows, start, stop)
            if middle >= k:
                stop = middle
                continue
            if middle - start < stop - middle:
                space.runs[waiting], space.runs[waiting + 1], stop = middle, stop, middle
            else:
                space.runs[waiting], space.runs[waiting + 1], start = start, middle, middle
            waiting += 2
        _place_by_rank(space, rows, start, stop)
        if waiting == 0:
            return
        waiting -= 2
        start, stop = space.runs[waiting], space.runs[waiting + 1]


@inline
def _before(distance: Any, row: Any, other_distance: Any, other_row: Any) -> Any:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inline
def _median_of_three(distances: Any, rows: Any, a: int, b: int, c: int) -> int:
    a_b = _before(distances[a], rows[a], distances[b], rows[b])
    b_c = _before(distances[b], rows[b], distances[c], rows[c])
    a_c = _before(distances[a], rows[a], distances[c], rows[c])
    return b if a_b == b_c else c if a_b == a_c else a


@inline
def _partition(space: Any, rows: Any, start: int, stop: int) -> int:
    """Move what comes before a pivot to the front, and give the place where the rest begins."""
    distances, quarter = space.measured, (stop - start) // 4
    pivot = _median_of_three(distances, rows, start + quarter, start + 2 * quarter, stop - quarter)
    pivot_distance, pivot_row = distances[pivot], rows[pivot]
    # A whole vector is stored each time, which must not spill into the next run.
    next_distances, next_rows = load(distances, stop, STEP), load(rows, stop, STEP)
    middle, later = start, 0
    for at in range(start, stop, STEP):
        some_distances, some_rows = load(distances, at, STEP), load(rows, at, STEP)
        present = ramp(STEP) < stop - at
        early = _before(some_distances, some_rows, pivot_distance, pivot_row)
        append(distances, middle, some_distances, present & early)
        middle = append(rows, middle, some_rows, present & early)
        append(space.spare_distances, later, some_distances, present & ~early)
        later = append(space.spare_rows, later, some_rows, present & ~early)
    for at in range(0, later, STEP):
        store(distances, middle + at, load(space.spare_distances, at, STEP))
        store(rows, middle + at, load(space.spare_rows, at, STEP))
    store(distances, stop, next_distances)
    store(rows, stop, next_rows)
    return middle


@inline
def _place_by_rank(space: Any, rows: Any, start: int, stop: int) -> None:
    """Each candidate's place is the number of candidates that come before it."""
    distances = space.measured
    for at in range(start, stop, STEP):
        some_distances, some_rows = load(distances, at, STEP), load(rows, at, STEP)
        places = splat(np.int32(start), STEP)
        for other in range(start, stop):
            passed = _before(distances[other], rows[other], some_distances, some_rows)
            places = select(passed, places + 1, places)
        store(space.spare_rows, at, places)
    for at in range(start, stop):
        place = space.spare_rows[at]
        space.sorted_distances[place], space.sorted_rows[place] = distances[at], rows[at]
