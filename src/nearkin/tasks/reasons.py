"""A short reason for each ranked row, and the known rows most like it."""

import numpy as np
import polars as pl

from nearkin.core.numeric import Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.tasks.results import Result

SIMILAR_ROWS = NAMED_COLUMNS = 3  # as many as fit a cell that is read at a glance
SMALLEST_NAMED_SHARE = 0.3  # of a row's largest effect; smaller ones are too easily outweighed
EVIDENCE_WIDTH = 2 + SIMILAR_ROWS


def gather_evidence(model: NeighbourModel, vote: VoteResult, positive: int | None) -> Integers:
    """For each row: its voters, how many are of the positive class, and the nearest (or −1)."""
    neighbours, known, voted = vote.neighbours, model.index.placement, vote.shares > 0
    evidence = np.zeros((len(voted), EVIDENCE_WIDTH), np.int64)
    evidence[:, 0] = neighbours.counts.sum(axis=1, where=voted)
    if positive is not None:
        points = known.point_of_row[model.target.values == positive]
        supporters = np.bincount(points, minlength=len(known.points))
        evidence[:, 1] = supporters[neighbours.points].sum(axis=1, where=voted)
    rows, counts = np.arange(len(voted)), neighbours.counts[:, :SIMILAR_ROWS]
    before = np.cumsum(counts, axis=1) - counts
    for place in range(SIMILAR_ROWS):
        slot = (before <= place).sum(axis=1) - 1
        member = known.starts[neighbours.points[rows, slot]] + place - before[rows, slot]
        nearest = known.members.take(member, mode="clip")
        evidence[:, 2 + place] = np.where(place < evidence[:, 0], nearest, -1)
    return evidence


def similar_rows(model: NeighbourModel, evidence: Integers) -> pl.Series:
    names = [
        pl.when(pl.Series(rows >= 0)).then(model.rows.names(np.maximum(rows, 0)))
        for rows in evidence[:, 2:].T
    ]
    return pl.select(pl.concat_str(names, separator=", ", ignore_nulls=True)).to_series()


def reasons(
    model: NeighbourModel, result: Result, effects: Floats, positive: int | None
) -> pl.Series:
    """As in "Raised by Cars = 2; lowered by Age = 71. Nearest rows: 9 of 40 have ..."."""
    raised, lowered = _named_values(result.rows, effects)
    causes = (
        pl.when((raised != "") & (lowered != ""))
        .then(pl.format("Raised by {}; lowered by {}. ", raised, lowered))
        .when(raised != "")
        .then(pl.format("Raised by {}. ", raised))
        .when(lowered != "")
        .then(pl.format("Lowered by {}. ", lowered))
        .otherwise(pl.lit(""))
    )
    return pl.select(causes + support_sentences(model, result.evidence, positive)).to_series()


def support_sentences(model: NeighbourModel, evidence: Integers, positive: int | None) -> pl.Series:
    """How each reason ends."""
    voters, supporters = map(pl.Series, evidence[:, :2].T)
    if positive is None:
        support = pl.format("Predicted from its {} nearest rows.", voters)
        alone = pl.lit("Predicted from its nearest row.")
    else:
        outcome = pl.lit(f"{model.target.name} = {model.target.classes[positive]}")
        end = "." if model.vote.weighing == "equal" else " (nearer count more)."
        support = pl.format("Nearest rows: {} of {} have {}" + end, supporters, voters, outcome)
        has = pl.when(supporters > 0).then(pl.lit("has")).otherwise(pl.lit("does not have"))
        alone = pl.format("Its nearest row {} {}.", has, outcome)
    return pl.select(pl.when(voters > 1).then(support).otherwise(alone)).to_series()


def _named_values(rows: Dataset, effects: Floats) -> tuple[pl.Series, pl.Series]:
    """For each row, the values that most raise its prediction and those that most lower it."""
    named = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :NAMED_COLUMNS]
    effects = np.take_along_axis(effects, named, axis=1)
    matters = np.abs(effects) > SMALLEST_NAMED_SHARE * np.abs(effects[:, :1])
    phrases, phrase_of = [pl.Series([None], dtype=pl.String)], np.zeros(named.shape, np.int64)
    for place in np.unique(named[matters]):
        here = matters & (named == place)
        phrase_of[here] = sum(map(len, phrases)) + np.arange(here.sum())
        cells = rows.take(here.any(axis=1)).shown_column(place)
        phrases.append(f"{rows.schema.order[place]} = " + cells)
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
