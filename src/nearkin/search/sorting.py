"""Sorting candidates by distance, then row, without a branch for each comparison.

A long list is sorted by *codes*: int32 values with a rough distance in the high bits and a place
in the list in the low bits. Each run of equal rough distances is then sorted as a list of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.compiling import inline
from nearkin.jit.memory import aligned_empty, load, store, store_first
from nearkin.jit.vectors import (
    DOUBLES,
    convert,
    exchanged,
    largest,
    lowest_bit,
    maximum,
    minimum,
    ramp,
    select,
    smallest,
    splat,
    swapped,
)

SHORT_RUN = 24  # Up to this length, comparing every two candidates is the quicker way.
CODES = 16  # sorted at a time
LAST_CODE = 2**31 - 1
# Batcher's bitonic network for one vector: the whole of it, and the steps that end a merge.
SORT, MERGE = "1  3 1  7 2 1  15 4 2 1", "8 4 2 1"


class Room(NamedTuple):
    distances: Any  # of the rows to sort
    codes: Any
    spare_distances: Any
    spare_rows: Any
    runs: Any  # the start and stop of each run that waits


def sorting_room(size: int) -> Room:
    """For lists that are at least two vectors of codes shorter than `size`."""
    spare = np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32)
    return Room(np.empty(size), aligned_empty(size, np.int32), *spare)


@inline
def sort_nearest(room: Room, rows: Any, count: int, k: int, least: Any, nearest: Any) -> None:
    """Write the k least of `room.distances` to `least`, in order, and their rows to `nearest`."""
    start, stop, waiting = 0, count, 0
    while True:
        distances, size, wanted = room.distances + start, stop - start, k - start
        if size <= SHORT_RUN:
            _find_places(distances, rows + start, size, room.codes)
            for at in range(size):
                place = room.codes[at]
                if place < wanted:
                    least[start + place], nearest[start + place] = distances[at], rows[start + at]
        else:
            bits = _write_codes(distances, rows + start, size, room.codes)
            _sort_codes(room.codes, size)
            earlier, mask = waiting, (1 << bits) - 1
            for at in range(minimum(size, wanted)):
                place = room.codes[at] & mask
                least[start + at], nearest[start + at] = distances[place], rows[start + place]
            waiting = _list_runs(room, bits, start, size, wanted, waiting)
            # Bring the rows of each new run together, by way of the spare room.
            for run in range(earlier, waiting, 2):
                for at in range(room.runs[run], room.runs[run + 1]):
                    place = start + (room.codes[at - start] & mask)
                    room.spare_distances[at], room.spare_rows[at] = (
                        room.distances[place],
                        rows[place],
                    )
            for run in range(earlier, waiting, 2):
                for at in range(room.runs[run], room.runs[run + 1], DOUBLES):
                    left = room.runs[run + 1] - at
                    store_first(room.distances, at, load(room.spare_distances, at, DOUBLES), left)
                    store_first(rows, at, load(room.spare_rows, at, DOUBLES), left)
        if waiting == 0:
            return
        waiting -= 2
        start, stop = room.runs[waiting], room.runs[waiting + 1]


@inline
def _find_places(distances: Any, rows: Any, size: int, places: Any) -> None:
    """Each candidate's place is the number of candidates that come before it."""
    for at in range(0, size, DOUBLES):
        some, their_rows = load(distances, at, DOUBLES), load(rows, at, DOUBLES)
        counts = splat(np.int32(0), DOUBLES)
        for other in range(size):
            tied = (distances[other] == some) & (rows[other] < their_rows)
            counts = select((distances[other] < some) | tied, counts + 1, counts)
        store(places, at, counts)


@inline
def _write_codes(distances: Any, rows: Any, size: int, codes: Any) -> int:
    """Give the number of low bits. Where all distances are equal, the rows stand in for them."""
    bits = 0
    while 1 << bits < size:
        bits += 1
    low, high = ends(distances, distances, size)
    is_tie, top = low == high, LAST_CODE >> bits
    if is_tie:
        low, high = ends(rows, rows, size)
    for at in range(0, size, CODES):
        values = (
            convert(load(rows, at, CODES), np.float64) if is_tie else load(distances, at, CODES)
        )
        # An infinite distance gives NaN here, and so the top.
        rough = convert(minimum((values - low) / (high - low), 1.0) * top, np.int32)
        store(codes, at, (rough << bits) + ramp(CODES) + at)
    store(codes, size, splat(np.int32(LAST_CODE), CODES))
    return bits


@inline
def ends(lows: Any, highs: Any, count: int) -> tuple[float, float]:
    """The least of some values, and the greatest of as many."""
    low, high = splat(np.inf, CODES), splat(-np.inf, CODES)
    for at in range(0, count, CODES):
        present = ramp(CODES) < count - at
        low = select(present, minimum(low, convert(load(lows, at, CODES), np.float64)), low)
        high = select(present, maximum(high, convert(load(highs, at, CODES), np.float64)), high)
    return smallest(low), largest(high)


@inline
def _sort_codes(codes: Any, size: int) -> None:
    """Bitonic sort. Every comparison puts the lesser first, so those past the end are left out."""
    stop = (size + CODES - 1) & -CODES
    for at in range(0, stop, CODES):
        store(codes, at, exchanged(load(codes, at, CODES), SORT))
    half = CODES  # the length of the sorted pieces
    while half < stop:
        at = half
        while at < stop:
            mirror = at ^ (2 * half - CODES)
            a, b = load(codes, mirror, CODES), swapped(load(codes, at, CODES), 15)
            store(codes, mirror, minimum(a, b))
            store(codes, at, swapped(maximum(a, b), 15))
            at = (at + CODES) | half
        gap = half >> 1
        while gap >= CODES:
            at = gap
            while at < stop:
                a, b = load(codes, at - gap, CODES), load(codes, at, CODES)
                store(codes, at - gap, minimum(a, b))
                store(codes, at, maximum(a, b))
                at = (at + CODES) | gap
            gap >>= 1
        for at in range(0, stop, CODES):
            store(codes, at, exchanged(load(codes, at, CODES), MERGE))
        half *= 2


@inline
def _list_runs(room: Room, bits: int, start: int, size: int, wanted: int, waiting: int) -> int:
    """Add the runs of equal rough distances that begin within the places wanted."""
    end = -1  # the last place of the latest run
    for at in range(0, size - 1, CODES):
        same = load(room.codes, at, CODES) >> bits == load(room.codes, at + 1, CODES) >> bits
        same &= ramp(CODES) < size - 1 - at
        while same:
            place, same = at + lowest_bit(same), same & (same - 1)
            if place != end:
                if place >= wanted:
                    return waiting
                room.runs[waiting], waiting = start + place, waiting + 2
            end = place + 1
            room.runs[waiting - 1] = start + end + 1
    return waiting
