"""A short reason for each ranked row, and the known rows most like it."""

import numpy as np
import polars as pl

from nearkin.fitted import Fitted
from nearkin.predictor import Election
from nearkin.rows import Floats, Integers
from nearkin.vote import ClassBallots

SIMILAR_ROWS = 3
NAMED_COLUMNS = 3
SMALLEST_NAMED_SHARE = 0.3  # of a row's largest effect; smaller ones are too easily outweighed
EVIDENCE_WIDTH = 2 + SIMILAR_ROWS


def gather_evidence(fitted: Fitted, election: Election, positive: int | None) -> Integers:
    """For each row: its voters, how many are of the positive class, and the nearest (or −1)."""
    neighbours, known = election.neighbours, fitted.predictor.known
    voted = election.shares > 0
    evidence = np.zeros((len(voted), EVIDENCE_WIDTH), np.int64)
    evidence[:, 0] = neighbours.counts.sum(axis=1, where=voted)
    ballots = fitted.predictor.ballots
    if isinstance(ballots, ClassBallots) and positive is not None:
        evidence[:, 1] = ballots.rows_of_class(positive)[neighbours.points].sum(axis=1, where=voted)
    rows, counts = np.arange(len(voted)), neighbours.counts[:, :SIMILAR_ROWS]
    before = np.cumsum(counts, axis=1) - counts
    for place in range(SIMILAR_ROWS):
        slot = (before <= place).sum(axis=1) - 1
        member = known.starts[neighbours.points[rows, slot]] + place - before[rows, slot]
        nearest = known.members.take(member, mode="clip")
        evidence[:, 2 + place] = np.where(place < evidence[:, 0], nearest, -1)
    return evidence


def similar_rows(fitted: Fitted, evidence: Integers) -> pl.Series:
    names = [
        pl.when(pl.Series(rows >= 0)).then(fitted.names_of(np.maximum(rows, 0)))
        for rows in evidence[:, 2:].T
    ]
    return pl.select(pl.concat_str(names, separator=", ", ignore_nulls=True)).to_series()


def reasons(
    fitted: Fitted, values: Floats, effects: Floats, evidence: Integers, positive: int | None
) -> pl.Series:
    """As in "Raised by Cars = 2; lowered by Age = 71. Nearest rows: 9 of 40 have ..."."""
    raised, lowered = _named_values(fitted, values, effects)
    voters, supporters = pl.Series(evidence[:, 0]), pl.Series(evidence[:, 1])
    if positive is None:
        support = pl.format("Predicted from its {} nearest rows.", voters)
        alone = pl.lit("Predicted from its nearest row.")
    else:
        outcome = pl.lit(f"{fitted.known.target.name} = {fitted.classes[positive]}")
        end = "." if fitted.rule.voting.weighing == "equal" else " (nearer count more)."
        support = pl.format("Nearest rows: {} of {} have {}" + end, supporters, voters, outcome)
        has = pl.when(supporters > 0).then(pl.lit("has")).otherwise(pl.lit("does not have"))
        alone = pl.format("Its nearest row {} {}.", has, outcome)
    causes = (
        pl.when((raised != "") & (lowered != ""))
        .then(pl.format("Raised by {}; lowered by {}. ", raised, lowered))
        .when(raised != "")
        .then(pl.format("Raised by {}. ", raised))
        .when(lowered != "")
        .then(pl.format("Lowered by {}. ", lowered))
        .otherwise(pl.lit(""))
    )
    return pl.select(causes + pl.when(voters > 1).then(support).otherwise(alone)).to_series()


def _named_values(fitted: Fitted, values: Floats, effects: Floats) -> tuple[pl.Series, pl.Series]:
    """For each row, the values that most raise its prediction and those that most lower it."""
    rows = np.arange(len(values))[:, None]
    named = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :NAMED_COLUMNS]
    effects, values = effects[rows, named], values[rows, named]
    matters = np.abs(effects) > SMALLEST_NAMED_SHARE * np.abs(effects[:, :1])
    phrases, phrase_of = [""], np.zeros(named.shape, np.int64)
    for index in np.unique(named[matters]):
        column = fitted.known.compared[index]
        here = matters & (named == index)
        distinct, inverse = np.unique(values[here], return_inverse=True)
        phrase_of[here] = len(phrases) + inverse
        phrases += [f"{column.name} = {column.show(value)}" for value in distinct.tolist()]
    texts = pl.Series([None, *phrases[1:]], dtype=pl.String)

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
