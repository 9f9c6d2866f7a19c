"""The explanation of a prediction: who voted, with what share, and why they are near."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.advice import spelt
from nearkin.core.numeric import Floats
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.tasks.nearest_rows import count_majority, count_voters
from nearkin.tasks.own_cells import OwnCells
from nearkin.tasks.reasons import causes, chief_columns
from nearkin.tasks.results import Result
from nearkin.tasks.voters import Voter, nearest_voters

SMALLEST_SHARE = 1e-9  # the average of a smaller part of the vote is lost in rounding


@dataclass(frozen=True)
class RowExplanation:
    """One row's prediction, with its nearest voters."""

    row: int  # counted from 1 in its table
    name: str  # its label, or "row 11"
    prediction: str | float  # the class or the number
    probabilities: dict[str, float]  # of the classes that got votes, likeliest first
    positive: str | None  # the class whose chance was asked for
    interval: tuple[float, float] | None  # the 90% interval of a number
    cells: dict[str, str]  # each compared column, as it is shown
    values: Floats  # the compared columns as numbers and codes
    voters: list[Voter]  # the nearest ones, nearest first
    next_nearest: list[Voter]  # rows with no vote, if more were asked for than voted
    other_voters: int  # how many more rows voted
    other_share: float  # all of the vote that `voters` do not hold
    rest_share: float  # the part of `other_share` that is spread evenly over the classes
    rest_average: float  # the fraction of `rest_share` that goes to each class
    usual: float  # the share of `about` among all the known rows; 0 for a number
    majority: int  # how many of the nearest hold most of the vote; 0 if all of them do not
    causes: str  # the values that raise and lower `outcome`, where the model has learned that
    chief_columns: list[str]  # those that `causes` names
    unusual: bool  # whether no known row is close
    scaling_rule: str  # how the numbers are scaled, if that can be checked by hand
    scaled: dict[str, str]  # the working for each of them
    unscaled_prediction: str | float | None  # if leaving the columns unscaled would change it
    restricted_by: str = ""  # the options that said which known rows may vote
    is_empty: bool = False  # no known row may vote, so the prediction is NaN or empty text

    @property
    def about(self) -> str | None:
        """The class whose chance is explained; None for a number."""
        if isinstance(self.prediction, float):
            return None
        return self.prediction if self.positive is None else self.positive

    @property
    def outcome(self) -> float:
        """The chance of `about`, or the predicted number."""
        if self.about is None:
            return float(self.prediction)
        return self.probabilities.get(self.about, 0.0)

    def vote_of(self, voter: Voter) -> float:
        """What a voter's share is multiplied by: its adjusted number, or 1 if it is of `about`."""
        return voter.adjusted if self.about is None else float(voter.target == self.about)

    @property
    def other_average(self) -> float | None:
        """As `vote_of`, on average over the other voters."""
        if not self.other_voters or (share := self.other_share - self.rest_share) < SMALLEST_SHARE:
            return None
        shown = sum(voter.share * self.vote_of(voter) for voter in self.voters)
        average = (self.outcome - shown - self.rest_share * self.rest_average) / share
        return average if self.about is None else round(min(max(average, 0.0), 1.0), 9)


def explain_rows(
    model: NeighbourModel, result: Result, show: int, positive: int | None = None
) -> list[RowExplanation]:
    """An explanation of each row of the result, with up to `show` of its nearest known rows."""
    explainer = _Explainer(model, result, min(show, len(model.rows)), positive)
    votes = model.votes(result.rows)
    if explainer.show > model.vote.k:  # the search has to reach past the voters
        found = model.index.nearest(result.rows, explainer.show)
        votes = (model.count(near.with_k(model.vote.k), model.vote, result.rows) for near in found)
    explanations = dict(one for vote in votes for one in explainer.explain(vote))
    return [explanations[row] for row in range(len(result))]


class _Explainer:
    def __init__(
        self, model: NeighbourModel, result: Result, show: int, positive: int | None
    ) -> None:
        self.model, self.result, self.show, self.positive = model, result, show, positive
        self.names, self.own = result.rows.names(), OwnCells(result)
        order = model.schema.order
        columns = [self.own.of(place) for place in range(len(order))]
        self.cells = [dict(zip(order, row, strict=True)) for row in zip(*columns, strict=True)]
        self.usual = model.target.average(1, model.rows.weights).probabilities[0]
        self.causes = self._causes()
        # The textbook's lesson: what the same vote says when nothing is scaled.
        scales = model.space.formulas(model.rows.take(slice(1)))[1]
        unscaled = model.contrast() if scales else None
        self.unscaled = unscaled.predict(result.rows).answers if unscaled else None

    def explain(self, vote: VoteResult) -> Iterator[tuple[int, RowExplanation]]:
        target, outcome = self.model.target, vote.predictions
        extras = self.result.extras
        counts, majorities = count_voters(vote), count_majority(vote)
        found = nearest_voters(self.model, vote, self.own, self.cells, self.show)
        for place, position in enumerate(vote.neighbours.rows.tolist()):
            row = self.result.rows.take(slice(position, position + 1))
            chances = outcome.probabilities[place]
            likeliest = [i for i in np.argsort(-chances, kind="stable") if chances[i] > 0]
            low, high = float(outcome.low[place]), float(outcome.high[place])
            nearest = found[place]
            voters = [one for one in nearest if one.share > 0]
            other_share = 1 - sum(voter.share for voter in voters)
            other_voters = int(counts[place]) - len(voters)
            has_others = other_voters or other_share > SMALLEST_SHARE
            answer = outcome.answers[place]
            unscaled = answer if self.unscaled is None else self.unscaled[position]
            same = np.isclose(unscaled, answer, rtol=1e-9, atol=0)
            scaling_rule, scaled = self.model.space.formulas(row)
            said, chief = self.causes.get(position, ("", []))
            about = answer if self.positive is None else self.positive
            explanation = RowExplanation(
                row=int(row.row_numbers[0]),
                name=self.names[position],
                prediction=target.answer(answer),
                probabilities={target.classes[i]: float(chances[i]) for i in likeliest},
                positive=None if self.positive is None else target.classes[self.positive],
                interval=None if np.isnan(low) else (low, high),
                cells=self.cells[position],
                values=row.main_values[0],
                voters=voters,
                next_nearest=[] if has_others else nearest[len(voters) :],
                other_voters=other_voters,
                other_share=max(other_share, 0.0) if has_others else 0.0,
                rest_share=vote.rest_share,
                rest_average=1 / len(target.classes) if target.classes else 0.0,
                usual=float(self.usual[about]) if target.classes else 0.0,
                majority=int(majorities[place]),
                causes=said,
                chief_columns=chief,
                unusual="unusual" in extras and extras["unusual"][position],
                scaling_rule=scaling_rule,
                scaled=scaled,
                unscaled_prediction=None if same else target.answer(unscaled),
            )
            if restriction := self.model.index.restriction:
                explanation = replace(explanation, restricted_by=spelt(restriction.options))
            yield position, _emptied(explanation) if outcome.is_empty[place] else explanation

    def _causes(self) -> dict[int, tuple[str, list[str]]]:
        """Each row's causes, in words and as columns. Only a learned space knows any."""
        model, found = self.model, {}
        towards = np.full(len(self.result), self.positive or 0)
        if model.target.classes and self.positive is None:
            towards = self.result.predictions.answers
        for choice in np.unique(towards).tolist():
            some = self.result.take(positions := np.flatnonzero(towards == choice))
            if (effects := model.index.effects(some.rows, choice)) is None:
                break
            said = causes(model, some, effects, choice)
            for position, text, named, matters in zip(
                positions.tolist(), said, *chief_columns(effects), strict=True
            ):
                found[position] = text, [model.schema.order[place] for place in named[matters]]
        return found


def _emptied(one: RowExplanation) -> RowExplanation:
    prediction = np.nan if one.about is None else ""
    return replace(
        one, is_empty=True, prediction=prediction, other_share=0.0, rest_share=0.0, causes=""
    )


def voters_table(model: NeighbourModel, explanations: list[RowExplanation]) -> pl.DataFrame:
    """What `--explain` adds to each object of `--format json`."""

    def described(voter: Voter) -> dict[str, Any]:
        fields = {name: getattr(voter, name) for name in ("row", "target", "distance", "share")}
        if model.rows.labels is not None:
            fields["id"] = voter.name
        if not model.target.classes:
            items = dict.fromkeys(model.schema.order, 0.0) | voter.adjustments
            fields |= {"adjustment": voter.adjustment, "adjustments": items}
            fields["remainder"] = voter.remainder
        return fields | {"terms": voter.terms}

    return pl.DataFrame(
        {
            "neighbours": [list(map(described, one.voters)) for one in explanations],
            "other_voters": [one.other_voters for one in explanations],
            "other_share": [one.other_share for one in explanations],
            "other_average": pl.Series(
                [one.other_average for one in explanations], dtype=pl.Float64
            ),
            "rest_share": [one.rest_share for one in explanations],
            "majority": [one.majority for one in explanations],
            "next_nearest": [list(map(described, one.next_nearest)) for one in explanations],
        }
    )
