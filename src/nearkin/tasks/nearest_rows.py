"""From the nearest points, each of which may hold several known rows, to the rows themselves."""

from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Integers
from nearkin.neighbours.neighbour_model import VoteResult
from nearkin.neighbours.placement import Placement
from nearkin.neighbours.ties import Neighbours


class NearestRows(NamedTuple):
    """Both are rows × places, nearest first."""

    known: Integers  # −1 where there are no more
    slots: Integers  # among the row's neighbours, the point at which that known row lies


def nearest_rows(placement: Placement, neighbours: Neighbours, count: int) -> NearestRows:
    """A row that is left out of its own vote is left out here too."""
    own = neighbours.left_out
    counts = neighbours.counts[:, :count]
    if not counts.all():  # a point with no row to give makes room for a later one
        counts = neighbours.counts
    ends, rows = np.cumsum(counts, axis=1), np.arange(len(counts))[:, None]
    places = np.arange(count)
    # With each row's ends lifted above those of the row before, one search serves them all.
    lifts = rows * (ends.max(initial=0) + count)
    slots = np.searchsorted((ends + lifts).ravel(), places + lifts, "right") - rows * ends.shape[1]
    slots = np.minimum(slots, ends.shape[1] - 1)
    points = neighbours.points[rows, slots]
    members = placement.starts[points] + places - (ends - counts)[rows, slots]
    if own is not None:  # the rows of a point are in ascending order
        at_home = points == placement.point_of_row[own, None]
        members += at_home & (placement.members.take(members, mode="clip") >= own[:, None])
    known = placement.members.take(members, mode="clip")
    return NearestRows(np.where(places < ends[:, -1:], known, -1), slots)


def count_voters(vote: VoteResult) -> Integers:
    return np.einsum("ij,ij->i", vote.neighbours.counts, vote.shares > 0)


def count_majority(vote: VoteResult) -> Integers:
    """How many of each row's nearest hold over half of its vote; 0 if all of them do not."""
    counts, weights = vote.neighbours.counts, vote.neighbours.weights
    rows = np.arange(len(vote.shares))
    half = 0.5 + 1e-9  # two votes of a quarter are no majority, however they round
    held = np.cumsum(vote.shares * weights, axis=1)
    is_short = held <= half
    last = is_short.argmin(axis=1)
    share = vote.shares[rows, last] * weights[rows, last]
    lacking = half - held[rows, last] + share
    # Only some of the rows at the last point may be needed.
    needed = np.ceil(counts[rows, last] * lacking / np.where(share > 0, share, 1))
    before = np.einsum("ij,ij->i", counts, is_short)
    return np.where(held[:, -1] > half, before + needed, 0).astype(np.int64)
