"""How unusual a row is: the stronger of two views, in each of which an ordinary row has about 1.

Its Mahalanobis distance to its peers, plus that to the crowd around it, shows cells that do not go
together. Its Manhattan distance to its crowd shows many cells that are each a little odd.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.core.notices import note, progress
from nearkin.core.numeric import BLOCK_ROWS, Floats, Integers, hash_cells, slices
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.search import Index
from nearkin.space.balanced import balanced_space, typical_rows
from nearkin.space.whitened import WhitenedSpace
from nearkin.tasks.answers import BATCH_CELLS, nearest_known

PEERS = 5  # the nearest rows; with fewer, two rows with one mistake would excuse each other
CROWD_SHARE = 0.1  # of the rows; a group that is much smaller is unusual as a whole
CROWD_SAMPLE = 1280  # rows that stand in for all; their nearest tenth gives a steady mean
# From this length on, the peers come from a sample too, and the crowd from a smaller one. On tables
# of 20,000 to 54,000 rows with real or planted outliers, that cost at most 0.01 of AUC.
LONG_TABLE, LONG_PEER_SAMPLE, LONG_CROWD_SAMPLE = 100_000, 4000, 320
ROUNDING = 1e-6  # scores are ranked as float32, so any this close may be equal


class Scores(NamedTuple):
    values: Floats
    peers: Integers  # rows × PEERS, among the judge's known rows; −1 where there are no more
    far: Floats  # each row's Mahalanobis distance to its crowd


class Judge:
    def __init__(self, rows: Dataset, threads: int | None) -> None:
        sample = typical_rows(rows)
        balanced = balanced_space(rows, sample)
        self.space = space = WhitenedSpace.fit(balanced, rows, sample)
        self.batch_rows = BATCH_CELLS // sum(space.widths)
        self.is_sampled = len(rows) >= LONG_TABLE
        if self.is_sampled:
            said = f"In so long a table, rows are compared with a sample of {LONG_PEER_SAMPLE:,}."
            note("sampled", said)
            rows = sample.take(np.argsort(sample.row_numbers[:LONG_PEER_SAMPLE]))
        crowd = sample.take(slice(LONG_CROWD_SAMPLE if self.is_sampled else CROWD_SAMPLE))
        self.known = NeighbourIndex(rows, space, threads=threads)
        self._crowd = NeighbourIndex(crowd, space, threads=threads)
        self._crowd_size = min(max(int(CROWD_SHARE * len(crowd)), PEERS + 1), len(crowd))
        # A mean distance is the same whichever of tied rows is taken, so plain searches will do.
        self._views = [
            (place, Index(place(crowd).points, metric, threads, caps=caps))
            for place, metric, caps in [
                (space.place, "euclidean", space.caps),
                (space.place_unmixed, "manhattan", balanced.caps),
            ]
        ]
        far, _, spread = self._to_crowd(crowd)
        views = np.array([self._to_peers(self.as_known(crowd))[1] + far, spread])
        units = np.array(list(map(_usual, views)))
        self._units = units * _usual((views / units[:, None]).max(axis=0))

    def as_known(self, rows: Dataset) -> Dataset:
        """The table's own rows, so that none is its own peer.

        A copy of a sampled row passes over that row, so that the two get the same score.
        """
        known = self.known.rows
        known_as = _places(known.row_numbers, rows.row_numbers)
        if self.is_sampled:
            hashes = [hash_cells(rows.values[some]) for some in slices(len(rows), BLOCK_ROWS)]
            copies = _places(hash_cells(known.values), np.concatenate(hashes))
            known_as = np.where(known_as < 0, copies, known_as)
        return replace(rows, known_as=known_as)

    def score(self, rows: Dataset, top: int | None) -> Scores:
        """Rows that cannot make the top are not searched for peers, and get 0."""
        far, farthest_peer, spread = self._to_crowd(rows)
        scores, peers = np.zeros(len(rows)), np.zeros((len(rows), PEERS), np.int64)

        def score(chosen: Integers | slice, near: Floats) -> Floats:
            first, second = self._units
            return np.maximum((near + far[chosen]) / first, spread[chosen] / second)

        def settle(wanted: Integers) -> None:
            with progress("Comparing", len(wanted)) as advance:
                for chosen in (wanted[some] for some in slices(len(wanted), self.batch_rows)):
                    peers[chosen], near = self._to_peers(rows.take(chosen))
                    scores[chosen] = score(chosen, near)
                    advance(len(chosen))

        most = score(slice(None), farthest_peer)
        is_first = most >= lowest_of_top(most, top)
        settle(np.flatnonzero(is_first))
        cut = (1 - ROUNDING) * scores[is_first].min(initial=np.inf)
        settle(np.flatnonzero((most >= cut) & ~is_first))
        return Scores(scores, peers, far)

    def crowd_edge(self, rows: Dataset) -> Integers:
        """For each row, the farthest few of its crowd, among the known rows."""
        crowd, _ = nearest_known(self._crowd, rows, self._crowd_size)
        places = np.searchsorted(self.known.rows.row_numbers, self._crowd.rows.row_numbers)
        return places[crowd.take(range(-PEERS, 0), axis=1, mode="wrap")]

    def _to_peers(self, rows: Dataset) -> tuple[Integers, Floats]:
        peers, near = nearest_known(self.known, rows, PEERS)
        return peers, near.mean(axis=1, where=near < np.inf)

    def _to_crowd(self, rows: Dataset) -> Floats:
        """Each row's Mahalanobis distance, the farthest that a peer can be, and its Manhattan one.

        A row of the sample stays in its own crowd, so that its copies get the same distances.
        """
        found, size = np.empty((3, len(rows))), self._crowd_size
        with progress("Comparing with a sample", len(rows)) as advance:
            for some in slices(len(rows), min(self.batch_rows, BATCH_CELLS // size)):
                block = rows.take(some)
                far, spread = (
                    search.query(place(block).points, size)[0] for place, search in self._views
                )
                found[:, some] = far.mean(axis=1), far[:, min(PEERS, size - 1)], spread.mean(axis=1)
                advance(len(block))
        return found


def lowest_of_top(scores: Floats, top: int | None) -> float:
    return np.partition(scores, -top)[-top] if top and top < len(scores) else 0.0


def _usual(distances: Floats) -> float:
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _places(known: np.ndarray, keys: np.ndarray) -> Integers:
    """Where each key first stands among the known ones, or −1."""
    order = np.argsort(known, kind="stable")
    places = order.take(np.searchsorted(known[order], keys), mode="clip")
    return np.where(known[places] == keys, places, -1)
