"""A short reason for each ranked row, and the known rows most like it."""

import numpy as np
import polars as pl

from nearkin.core.numeric import Floats, Integers, Mask
from nearkin.core.phrases import percent
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.space.base import Space
from nearkin.tasks.nearest_rows import count_majority, count_voters, nearest_rows
from nearkin.tasks.own_cells import OwnCells
from nearkin.tasks.results import Result

SIMILAR_ROWS = NAMED_COLUMNS = 3  # as many as fit a cell that is read at a glance
SMALLEST_NAMED_SHARE = 0.3  # of a row's largest effect; smaller ones are too easily outweighed
LONGEST_VALUE = 100  # characters; a longer cell is read in its own column
NO_NEIGHBOUR = "No known row is eligible as its neighbour."
EVIDENCE_WIDTH = 3 + SIMILAR_ROWS


def gather_evidence(model: NeighbourModel, vote: VoteResult) -> Integers:
    """For each row: its voters, how many of them hold most of the vote, whether each has the same
    share of it, and the nearest of them (or −1).
    """
    voters = count_voters(vote)
    alike = np.abs(vote.shares.max(axis=1) * voters - 1) < 1e-9
    alike &= model.rows.weights is None and not vote.rest_share
    nearest = nearest_rows(model.index.placement, vote.neighbours, SIMILAR_ROWS).known
    nearest[np.arange(SIMILAR_ROWS) >= voters[:, None]] = -1
    return np.column_stack([voters, count_majority(vote), alike, nearest])


def similar_rows(model: NeighbourModel, evidence: Integers) -> pl.Series:
    names = [
        pl.when(pl.Series(rows >= 0)).then(model.rows.names(np.maximum(rows, 0)))
        for rows in evidence[:, -SIMILAR_ROWS:].T
    ]
    return pl.select(pl.concat_str(names, separator=", ", ignore_nulls=True)).to_series()


def reasons(
    model: NeighbourModel, result: Result, effects: Floats, positive: int | None
) -> pl.Series:
    """As in "Raised by Cars = 2; lowered by Age = 71. Nearest rows: 9 of 40 have ..."."""
    said = (
        causes(model, result, effects, positive) + " " + support_sentences(model, result, positive)
    )
    return said.str.strip_chars_start().set(pl.Series(result.predictions.is_empty), NO_NEIGHBOUR)


def causes(
    model: NeighbourModel, result: Result, effects: Floats, positive: int | None
) -> pl.Series:
    """How each reason begins. It is empty if no value matters."""
    raised, lowered = _named_values(model.space, result, effects, positive or 0)
    return pl.select(
        pl.when((raised != "") & (lowered != ""))
        .then(pl.format("Raised by {}; lowered by {}.", raised, lowered))
        .when(raised != "")
        .then(pl.format("Raised by {}.", raised))
        .when(lowered != "")
        .then(pl.format("Lowered by {}.", lowered))
        .otherwise(pl.lit(""))
    ).to_series()


def support_sentences(model: NeighbourModel, result: Result, positive: int | None) -> pl.Series:
    """How each reason ends. Heads are counted only where the count is the chance."""
    voters, majority, alike = map(pl.Series, result.evidence[:, :3].T)
    vote = "the vote" if positive is None else "it"
    few = (
        pl.when(majority > 1)
        .then(pl.format(f"; the nearest {{}} rows hold most of {vote}.", majority))
        .when(majority == 1)
        .then(pl.lit(f"; the nearest row holds most of {vote}."))
        .otherwise(pl.lit("."))
    )
    if positive is None:
        alone = pl.lit("Predicted from its nearest row.")
        counted = pl.format("Predicted from its {} nearest rows.", voters)
        weighed = pl.format("Predicted from {} rows{}", voters, few)
    else:
        outcome = pl.lit(f"{model.target.name} = {model.target.classes[positive]}")
        supporters = (pl.Series(result.merits) * voters).round().cast(pl.Int64)
        has = pl.when(supporters > 0).then(pl.lit("has")).otherwise(pl.lit("does not have"))
        alone = pl.format("Its nearest row {} {}.", has, outcome)
        counted = pl.format("Nearest rows: {} of {} have {}.", supporters, voters, outcome)
        chances = pl.Series(map(percent, result.merits.tolist()), dtype=pl.String)
        weighed = pl.format("The vote is {} for {}{}", chances, outcome, few)
    sentence = pl.when(alike == 0).then(weighed).when(voters > 1).then(counted).otherwise(alone)
    return pl.select(sentence).to_series()


def chief_columns(effects: Floats) -> tuple[Integers, Mask]:
    """For each row, the columns of the largest effects, and which of them are worth naming."""
    named = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :NAMED_COLUMNS]
    sizes = np.abs(np.take_along_axis(effects, named, axis=1))
    return named, sizes > SMALLEST_NAMED_SHARE * sizes[:, :1]


def _named_values(
    space: Space, result: Result, effects: Floats, towards: int
) -> tuple[pl.Series, pl.Series]:
    """For each row, the values that most raise its prediction and those that most lower it."""
    (named, matters), cells = chief_columns(effects), OwnCells(result)
    effects = np.take_along_axis(effects, named, axis=1)
    phrases, phrase_of = [pl.Series([None], dtype=pl.String)], np.zeros(named.shape, np.int64)
    for place in np.unique(named[matters]):
        here = matters & (named == place)
        phrase_of[here] = sum(map(len, phrases)) + np.arange(here.sum())
        phrases.append(_phrases(space, cells, place, np.flatnonzero(here.any(axis=1)), towards))
    texts = pl.concat(phrases, rechunk=True)

    def listed(chosen: np.ndarray) -> pl.Series:
        """As in "a", "a and b" and "a, b and c"."""
        places = phrase_of * chosen
        later = np.cumsum(places[:, ::-1] > 0, axis=1)[:, ::-1] - 1
        joints = pl.Series(["", " and ", ", "])
        parts = [
            pl.lit(texts.gather(place) + joints.gather(np.clip(after, 0, 2)))
            for place, after in zip(places.T, later.T, strict=True)
        ]
        return pl.select(pl.concat_str(parts, ignore_nulls=True)).to_series()

    return listed(effects > 0), listed(effects < 0)


def _phrases(space: Space, cells: OwnCells, place: int, rows: Integers, towards: int) -> pl.Series:
    """What to name of a column: the words or the hour that mattered, or else its whole value."""
    schema = cells.rows.schema
    usual = pl.repeat(schema.order[place], len(rows), dtype=pl.String, eager=True)
    if schema.features[place].is_plain:
        values = cells.of(place, rows)
        cut = values.str.head(LONGEST_VALUE - 3) + "..."
        usual += " = " + cut.zip_with(values.str.len_chars() > LONGEST_VALUE, values)
    told = space.causes(cells.rows.take(rows), place, towards)
    return usual if told is None else told.fill_null(usual)
