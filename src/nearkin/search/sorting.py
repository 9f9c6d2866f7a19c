"""Sorting candidates by distance, then row, without a branch for each comparison."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline, routine
from nearkin.jit.memory import append, load, store
from nearkin.jit.vectors import DOUBLES, ramp, select, splat

SHORT_RUN = 32
# Taking the shorter side first, no more runs than this ever wait.
RUN_STACK = 2 * 32


class Room(NamedTuple):
    distances: Any  # of the rows to sort
    spare_distances: Any
    spare_rows: Any
    runs: Any


def sorting_room(size: int) -> Room:
    return Room(
        np.empty(size), np.empty(size), np.empty(size, np.int32), np.empty(RUN_STACK, np.int64)
    )


@routine
def sort_nearest(room: Room, rows: Any, count: int, k: int, least: Any, nearest: Any) -> None:
    """Write the k least of `room.distances` to `least`, in order, and their rows to `nearest`.

    This is quicksort down to short runs. Runs that start past the k-th place are dropped.
    """
    start, stop, waiting = 0, count, 0
    while True:
        while stop - start > SHORT_RUN:
            middle = _partition(room, rows, start, stop)
            if middle >= k:
                stop = middle
                continue
            if middle - start < stop - middle:
                room.runs[waiting], room.runs[waiting + 1], stop = middle, stop, middle
            else:
                room.runs[waiting], room.runs[waiting + 1], start = start, middle, middle
            waiting += 2
        _find_places(room, rows, start, stop)
        for at in range(start, stop):
            place = room.spare_rows[at]
            if place < k:
                least[place], nearest[place] = room.distances[at], rows[at]
        if waiting == 0:
            return
        waiting -= 2
        start, stop = room.runs[waiting], room.runs[waiting + 1]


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
def _partition(room: Room, rows: Any, start: int, stop: int) -> int:
    """Move what comes before a pivot to the front, and give the place where the rest begins."""
    distances, quarter = room.distances, (stop - start) // 4
    pivot = _median_of_three(distances, rows, start + quarter, start + 2 * quarter, stop - quarter)
    pivot_distance, pivot_row = distances[pivot], rows[pivot]
    # A whole vector is stored each time, which must not spill into the next run.
    next_distances, next_rows = load(distances, stop, DOUBLES), load(rows, stop, DOUBLES)
    middle, later = start, 0
    for at in range(start, stop, DOUBLES):
        some_distances, some_rows = load(distances, at, DOUBLES), load(rows, at, DOUBLES)
        present = ramp(DOUBLES) < stop - at
        early = _before(some_distances, some_rows, pivot_distance, pivot_row)
        append(distances, middle, some_distances, present & early)
        middle = append(rows, middle, some_rows, present & early)
        append(room.spare_distances, later, some_distances, present & ~early)
        later = append(room.spare_rows, later, some_rows, present & ~early)
    for at in range(0, later, DOUBLES):
        store(distances, middle + at, load(room.spare_distances, at, DOUBLES))
        store(rows, middle + at, load(room.spare_rows, at, DOUBLES))
    store(distances, stop, next_distances)
    store(rows, stop, next_rows)
    return middle


@inline
def _find_places(room: Room, rows: Any, start: int, stop: int) -> None:
    """Each candidate's place is the number of candidates that come before it."""
    distances = room.distances
    for at in range(start, stop, DOUBLES):
        some_distances, some_rows = load(distances, at, DOUBLES), load(rows, at, DOUBLES)
        places = splat(np.int32(start), DOUBLES)
        for other in range(start, stop):
            passed = _before(distances[other], rows[other], some_distances, some_rows)
            places = select(passed, places + 1, places)
        store(room.spare_rows, at, places)
