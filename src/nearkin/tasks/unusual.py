"""The rows least like the others, each with the cells that set it apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.core.notices import progress
from nearkin.core.numeric import Floats, Integers, slices
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.data.groups import content_order
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.vote import Vote
from nearkin.space.balanced import balanced_space, typical_rows
from nearkin.space.whitened import WhitenedSpace
from nearkin.tasks.answers import (
    BATCH_CELLS,
    Answer,
    TypedRows,
    column_terms,
    largest_terms,
    nearest_known,
    row_names,
)
from nearkin.tasks.reasons import SIMILAR_ROWS
from nearkin.tasks.two_tables import Input, encode_rows, infer_rows

PEERS = 5  # the nearest rows; with fewer, two rows with one mistake would excuse each other
CROWD_SHARE = 0.1  # of the rows; a group that is much smaller is unusual as a whole
# A sample stands in for the crowd. Where a long table makes it small, the peers matter as before.
CROWD_SAMPLE, LONG_CROWD_SAMPLE, LONG_TABLE = 1280, 320, 50_000
# Peers may share what is odd in a row. If its score is past the first of these, and its crowd lies
# the second times as far as its peers' cells explain, its reason comes from the crowd.
CLEAR_SCORE, APART = 1.5, 3
ROUNDING = 1e-6  # scores are ranked as float32, so any this close may be equal


def find_unusual_rows(
    given: Input, new: Input | None, settings: Settings, top: int | None
) -> Iterator[Answer]:
    """The rows of `new`, or else the table's own, most unusual first."""
    if new:  # these settings keep columns with one value, from which a new row may differ
        settings = settings | {"scale": "none", "metric": "cosine"}
    with progress("Reading"):
        known = infer_rows(given, settings, new.table if new else None)
        rows = replace(known, known_as=np.arange(len(known)))
        asked = TypedRows((new or given).table, encode_rows(new, known, settings) if new else rows)
        judge = _Judge(TypedRows(given.table, known), settings["threads"])
    scores, peers, far = judge.score(asked.rows, top)
    order = _most_unusual(asked.rows, scores, top)
    with progress("Giving reasons", len(order)) as advance:
        for some in slices(len(order) or 1, judge.batch_rows):
            chosen = order[some]
            yield asked.answer(
                chosen,
                rank=pl.Series(np.arange(len(chosen)) + some.start + 1),
                score=pl.Series(scores[chosen]),
                reason=judge.reasons(asked, chosen, peers[chosen], far[chosen], scores[chosen]),
                similar_rows=row_names(known, peers[chosen, :SIMILAR_ROWS]),
            )
            advance(len(chosen))


class _Judge:
    """A row's score is its mean distance to its peers plus that to the crowd around it."""

    def __init__(self, known: TypedRows, threads: int | None) -> None:
        rows, sample = known.rows, typical_rows(known.rows)
        space = WhitenedSpace.fit(balanced_space(rows, sample), rows, sample)
        crowd = sample.take(slice(CROWD_SAMPLE if len(rows) < LONG_TABLE else LONG_CROWD_SAMPLE))
        self.known, self.batch_rows = known, BATCH_CELLS // sum(space.widths)
        self.index, self.crowd = (NeighbourIndex(r, space, threads=threads) for r in (rows, crowd))
        self.crowd_size = min(max(int(CROWD_SHARE * len(crowd)), PEERS), len(crowd))
        self.in_table = np.searchsorted(rows.row_numbers, crowd.row_numbers)
        self.unit = 1.0
        if (own := self.score(replace(crowd, known_as=self.in_table))[0]).any():
            self.unit = float(np.median(own[own > 0]))

    def score(self, rows: Dataset, top: int | None = None) -> tuple[Floats, Integers, Floats]:
        """Each row's score, where 1 is ordinary; its peers; and its distance to its crowd.

        Rows that cannot make the top are not searched for peers, and get 0.
        """
        far, most = self._to_crowd(rows)
        scores, peers = np.zeros(len(rows)), np.zeros((len(rows), PEERS), np.int64)

        def settle(wanted: Integers) -> None:
            with progress("Comparing", len(wanted)) as advance:
                for chosen in (wanted[some] for some in slices(len(wanted), self.batch_rows)):
                    peers[chosen], near = nearest_known(self.index, rows.take(chosen), PEERS)
                    scores[chosen] = near.mean(axis=1, where=near < np.inf) + far[chosen]
                    advance(len(chosen))

        settle(first := np.sort(np.argsort(-most)[:top]))
        cut = (1 - ROUNDING) * scores[first].min(initial=np.inf)
        settle(np.setdiff1d(np.flatnonzero(most >= cut), first, assume_unique=True))
        return scores / self.unit, peers, far

    def _to_crowd(self, rows: Dataset) -> tuple[Floats, Floats]:
        """Each row's mean distance to its crowd, and the most that its score can then be."""
        far, near, vote = np.empty(len(rows)), np.empty(len(rows)), Vote(self.crowd_size, "equal")
        with progress("Comparing with a sample", len(rows)) as advance:
            # A row of the sample stays in its own crowd, so that its copies get the same score.
            for found in self.crowd.nearest(replace(rows, known_as=None), max(vote.k, PEERS + 1)):
                shares = vote.shares(found) * found.counts
                far[found.rows] = np.einsum("ij,ij->i", shares, found.distances)
                near[found.rows] = found.kth_distance(PEERS + 1)
                advance(len(found.rows))
        return far, far + near

    def reasons(
        self, asked: TypedRows, chosen: Integers, peers: Integers, far: Floats, scores: Floats
    ) -> pl.Series:
        """As in "Age = 7 (nearest rows: 31 to 45); Town = Lodnon (nearest rows: London)."."""
        rows, known = asked.rows.take(chosen), self.known
        peers = np.where(peers < 0, peers[:, :1], peers)
        terms, ends = self._contrast(rows, peers)
        is_apart = (scores > CLEAR_SCORE) & (far**2 > APART**2 * terms.sum(axis=1))
        if is_apart.any():
            apart = rows.take(is_apart)
            crowd, _ = nearest_known(self.crowd, replace(apart, known_as=None), self.crowd_size)
            farthest = self.in_table[crowd.take(range(-PEERS, 0), axis=1, mode="wrap")]
            terms[is_apart], ends[..., is_apart] = self._contrast(apart, farthest)
        others = pl.Series(["nearest rows", "other rows"]).gather(is_apart.astype(int))

        def phrase(place: int, lines: Integers) -> pl.Series:
            low, high = (known.quoted(place, end[lines]) for end in ends[place])
            usual = pl.when(low == high).then(low).otherwise(pl.format("{} to {}", low, high))
            name, own = pl.lit(rows.schema.order[place]), asked.quoted(place, chosen[lines])
            return pl.select(pl.format("{} = {} ({}: {})", name, own, others[lines], usual))[:, 0]

        return (largest_terms(terms, phrase) + ".").fill_null("No cell stands out.")

    def _contrast(self, rows: Dataset, others: Integers) -> tuple[Floats, Integers]:
        """What each cell adds to a row's distance from its others, unless it is usual among them.

        Also, as columns × 2 × rows, the others that have the ends of what is usual.
        """
        known, points = self.known.rows, self.index.place(rows).points
        terms = np.mean([column_terms(self.index, points, other) for other in others.T], axis=0)
        ends = np.array([_usual_cells(known, place, others) for place in range(terms.shape[1])])
        for place, (low, high) in enumerate(ends):
            own, theirs = rows.values[:, place], known.values[:, place]
            is_usual = (theirs[low] <= own) & (own <= theirs[high])
            is_usual |= np.isnan(own) & np.isnan(theirs[low])
            terms[is_usual & rows.schema.features[place].is_plain, place] = 0
        return terms, ends


def _usual_cells(known: Dataset, place: int, peers: Integers) -> tuple[Integers, Integers]:
    """The peers at the two ends of their usual values, or twice one with the commonest value.

    The lowest and the highest are passed over, since one may share the row's own mistake.
    """
    values, lines = known.values[:, place][peers], np.arange(len(peers))
    if not known.schema.features[place].is_plain:
        return peers[:, 0], peers[:, 0]
    if known.schema.features[place].levels:
        commonest = (values[:, None] == values[:, :, None]).sum(axis=2).argmax(axis=1)
        return peers[lines, commonest], peers[lines, commonest]
    order, present = np.argsort(values, axis=1), np.count_nonzero(values == values, axis=1)
    low = (present > 2).astype(int)
    return peers[lines, order[lines, low]], peers[lines, order[lines, present - 1 - low]]


def _most_unusual(rows: Dataset, scores: Floats, top: int | None) -> Integers:
    """Rows with one score are put in order by their content."""
    rounded = scores.astype(np.float32).astype(float)
    cut = np.sort(rounded)[-top] if top and top < len(scores) else 0
    kept = np.flatnonzero(rounded >= cut)
    labels = [] if rows.labels is None else [rows.labels[kept]]
    return kept[content_order(-rounded[kept, None], *rows.main_values[kept].T, *labels)][:top]
