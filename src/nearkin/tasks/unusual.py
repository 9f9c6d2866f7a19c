"""The rows least like the others, each with the cells that set it apart."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.core.notices import progress
from nearkin.core.numeric import BLOCK_ROWS, Floats, Integers, Mask, slices
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.data.groups import content_order
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.tasks.answers import (
    Answer,
    TypedRows,
    answered,
    column_terms,
    largest_terms,
    row_names,
    worded,
)
from nearkin.tasks.reasons import SIMILAR_ROWS
from nearkin.tasks.two_tables import Input, encode_rows, infer_rows
from nearkin.tasks.unusual_score import Judge, Scores, lowest_of_top

# A row's peers may share what is odd in it. Its reason then comes from its crowd: that is, if its
# score is clearly high, and its crowd lies several times as far as its peers' cells explain.
CLEAR_SCORE, APART = 1.5, 3


def find_unusual_rows(
    given: Input, new: Input | None, settings: Settings, top: int | None
) -> Iterator[Answer]:
    """The rows of `new`, or else the table's own, most unusual first."""
    if new:  # these settings keep columns with one value, from which a new row may differ
        settings = settings | {"scale": "none", "metric": "cosine"}
    with progress("Reading"):
        rows = infer_rows(given, settings, new.table if new else None)
        asked = TypedRows((new or given).table, encode_rows(new, rows, settings) if new else rows)
        judge = Judge(rows, settings["threads"])
    known = asked.beside(given.table, judge.known.rows)
    scores = judge.score(asked.rows if new else judge.as_known(rows), top)
    order = _most_unusual(asked.rows, scores.values, top)

    def answer(some: slice) -> Answer:
        chosen = order[some]
        own = Scores(scores.values[chosen], scores.peers[chosen], scores.far[chosen])
        return asked.answer(
            chosen,
            rank=pl.Series(np.arange(len(chosen)) + some.start + 1),
            score=pl.Series(own.values),
            reason=_reasons(judge, known, asked, chosen, own),
            similar_rows=row_names(known.rows, own.peers[:, :SIMILAR_ROWS]),
        )

    with progress("Giving reasons", len(order)) as advance:
        for one in answered(answer, slices(len(order) or 1, judge.batch_rows), settings["threads"]):
            yield one
            advance(len(one.cells))


def _most_unusual(rows: Dataset, scores: Floats, top: int | None) -> Integers:
    """Rows with one score are put in order by their content."""
    rounded = scores.astype(np.float32).astype(float)
    kept = np.flatnonzero(rounded >= lowest_of_top(rounded, top))
    kept = kept[np.argsort(-rounded[kept])]
    is_equal = np.diff(rounded[kept], prepend=np.nan, append=np.nan) == 0
    tied = kept[is_tied := is_equal[:-1] | is_equal[1:]]
    labels = [] if rows.labels is None else [rows.labels[tied]]
    by_content = content_order(-rounded[tied, None], *rows.main_values[tied].T, *labels, tied)
    kept[is_tied] = tied[by_content]
    return kept[:top]


def _reasons(
    judge: Judge, known: TypedRows, asked: TypedRows, chosen: Integers, scores: Scores
) -> pl.Series:
    """As in "Age = 7 (nearest rows: 31 to 45); Town = Lodnon (nearest rows: London)."."""
    rows = asked.rows.take(chosen)
    others = np.where(scores.peers < 0, scores.peers[:, :1], scores.peers)
    terms = _contrast(judge.known, rows, others)
    is_apart = (scores.values > CLEAR_SCORE) & (scores.far**2 > APART**2 * terms.sum(axis=1))
    if is_apart.any():
        others[is_apart] = judge.crowd_edge(apart := rows.take(is_apart))
        terms[is_apart] = _contrast(judge.known, apart, others[is_apart])
    nearest = "nearest sampled rows" if judge.is_sampled else "nearest rows"
    whose = pl.Series([nearest, "other rows"]).gather(is_apart.astype(int))

    def phrase(place: int, lines: Integers) -> pl.Series:
        ends = _usual_cells(known.rows, place, others[lines])
        low, high = (known.quoted(place, end) for end in ends)
        usual = pl.when(low == high).then(low).otherwise(pl.format("{} to {}", low, high))
        name, own = pl.lit(rows.schema.order[place]), asked.quoted(place, chosen[lines])
        return worded("{} = {} ({}: {})", name, own, whose[lines], usual)

    return (largest_terms(terms, phrase) + ".").fill_null("No cell stands out.")


def _contrast(known: NeighbourIndex, rows: Dataset, others: Integers) -> Floats:
    """What each cell adds to a row's distance from its others, unless it is usual for them."""
    terms = np.empty(rows.main_values.shape, order="F")
    for some in slices(len(rows), BLOCK_ROWS):
        block, theirs = rows.take(some), others[some].T.copy()
        points = known.place(block).points
        terms[some] = sum(column_terms(known, points, one) for one in theirs) / len(theirs)
        for place, feature in enumerate(rows.schema.features[: len(rows.schema.order)]):
            if feature.is_plain:
                cells = block.values[:, place], known.rows.values[:, place][theirs]
                terms[some, place][_is_usual(*cells, is_category=feature.levels > 0)] = 0
    return terms


def _usual_cells(known: Dataset, place: int, peers: Integers) -> tuple[Integers, Integers]:
    """The peers at the two ends of their usual values, or twice one with the commonest value.

    The lowest and the highest are passed over, since one may share the row's own mistake.
    """
    values, lines = known.values[:, place][peers], np.arange(len(peers))
    if not known.schema.features[place].is_plain:
        return peers[:, 0], peers[:, 0]
    if known.schema.features[place].levels:
        commonest = peers[lines, _commonest(values.T.copy())]
        return commonest, commonest
    order, present = np.argsort(values, axis=1), np.count_nonzero(values == values, axis=1)
    low = (present > 2).astype(int)
    return peers[lines, order[lines, low]], peers[lines, order[lines, present - 1 - low]]


def _is_usual(own: Floats, theirs: Floats, *, is_category: bool) -> Mask:
    """Whether each value lies between its peers' usual cells. `theirs` is peers × rows."""
    if is_category:
        return own == theirs[_commonest(theirs), np.arange(len(own))]
    tests = theirs == theirs, theirs <= own, theirs >= own
    present, below, above = (test.sum(axis=0, dtype=np.int8) for test in tests)
    return (np.minimum(below, above) > (present > 2)) | (np.isnan(own) & (present == 0))


def _commonest(codes: Floats) -> Integers:
    """Given peers × rows, the first peer of each row that has the commonest code."""
    return np.sum([codes == one for one in codes], axis=0, dtype=np.int8).argmax(axis=0)
