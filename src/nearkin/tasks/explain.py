"""The explanation of a prediction: who voted, with what share, and why they are near."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.numeric import Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.tables.table import Table
from nearkin.tasks.results import Result

SCORE_TERM = "overall score"


@dataclass(frozen=True)
class Voter:
    """A known row that voted."""

    row: int  # counted from 1 in the known table
    name: str  # its label, or "row 10"
    target: str | float
    distance: float
    share: float  # of the whole vote
    adjustment: float  # added to its number, for how it differs from the predicted row
    cells: dict[str, str]  # each compared column, in the user's own terms
    terms: dict[str, float]  # what each column adds to the distance (Euclidean: to its square)
    values: Floats  # the compared columns as numbers and codes


@dataclass(frozen=True)
class RowExplanation:
    """One row's prediction, with its nearest voters."""

    row: int
    name: str
    prediction: str | float
    probabilities: dict[str, float]  # of the classes that got votes, likeliest first
    interval: tuple[float, float] | None
    cells: dict[str, str]
    values: Floats
    voters: list[Voter]  # the nearest ones, nearest first
    other_voters: int
    other_share: float
    unusual: bool
    scaling_rule: str  # how the numbers are scaled, if that can be checked by hand
    scaled: dict[str, str]  # the working for each of them
    unscaled_prediction: str | float | None  # if leaving the columns unscaled would change it


def explain_rows(model: NeighbourModel, result: Result, show: int) -> list[RowExplanation]:
    """An explanation of each row of the result, with up to `show` of its voters."""
    explainer = _Explainer(model, result, show)
    explanations = {
        int(row): explainer.explain(vote, place)
        for vote in model.votes(result.rows)
        for place, row in enumerate(vote.neighbours.rows)
    }
    return [explanations[row] for row in range(len(result))]


class _Explainer:
    def __init__(self, model: NeighbourModel, result: Result, show: int) -> None:
        self.model, self.result, self.show = model, result, show
        self.names = result.rows.names()
        self.points = model.index.place(result.rows).points
        self.typed = Table("", result.cells, result.rows.row_numbers)
        taken = SCORE_TERM in model.schema.order
        self.term_names = [*model.schema.order, f"nearkin's {SCORE_TERM}" if taken else SCORE_TERM]
        # The textbook's lesson: what the same vote says when nothing is scaled.
        scales = model.space.formulas(model.rows.take(slice(1)))[1]
        unscaled = model.contrast() if scales else None
        self.unscaled = unscaled.predict(result.rows).answers if unscaled else None

    def explain(self, vote: VoteResult, place: int) -> RowExplanation:
        target, position = self.model.target, int(vote.neighbours.rows[place])
        row, outcome = self.result.rows.take(slice(position, position + 1)), vote.predictions
        chances = outcome.probabilities[place]
        likeliest = [i for i in np.argsort(-chances, kind="stable") if chances[i] > 0]
        low, high = float(outcome.low[place]), float(outcome.high[place])
        voters = self._voters(vote, place)
        other_voters = int(vote.neighbours.counts[place][vote.shares[place] > 0].sum()) - len(
            voters
        )
        answer = outcome.answers[place]
        unscaled = answer if self.unscaled is None else self.unscaled[position]
        same = np.isclose(unscaled, answer, rtol=1e-9, atol=0)
        scaling_rule, scaled = self.model.space.formulas(row)
        return RowExplanation(
            row=int(row.row_numbers[0]),
            name=self.names[position],
            prediction=target.answer(answer),
            probabilities={target.classes[i]: float(chances[i]) for i in likeliest},
            interval=None if np.isnan(low) else (low, high),
            cells=self._own_cells(row, position),
            values=row.main_values[0],
            voters=voters,
            other_voters=other_voters,
            other_share=max(0.0, 1 - sum(voter.share for voter in voters)) if other_voters else 0.0,
            unusual="unusual" in self.result.extras and self.result.extras["unusual"][position],
            scaling_rule=scaling_rule,
            scaled=scaled,
            unscaled_prediction=None if same else target.answer(unscaled),
        )

    def _voters(self, vote: VoteResult, place: int) -> list[Voter]:
        model, placement = self.model, self.model.index.placement
        indices, slots = self._nearest_voters(vote, place)
        rows, points = model.rows.take(indices), placement.points[placement.point_of_row[indices]]
        terms = model.space.terms(model.schema, self.points[vote.neighbours.rows[place]], points)
        shares = vote.shares[place, slots] * (1 if rows.weights is None else rows.weights)
        adjustments = np.zeros(len(rows))
        if vote.baselines is not None and placement.baselines is not None:
            adjustments = vote.baselines[place] - placement.baselines[indices]
        return [
            Voter(
                row=int(rows.row_numbers[i]),
                name=name,
                target=model.target.answer(model.target.values[indices[i]]),
                distance=float(vote.neighbours.distances[place, slots[i]]),
                share=float(shares[i]),
                adjustment=float(adjustments[i]),
                cells=rows.shown(i),
                terms=dict(zip(self.term_names, terms[i].tolist(), strict=False)),
                values=rows.main_values[i],
            )
            for i, name in enumerate(rows.names())
        ]

    def _nearest_voters(self, vote: VoteResult, place: int) -> tuple[Integers, Integers]:
        """The known rows to show, by distance and then file order, and their neighbour slots."""
        near, placement = vote.neighbours.take(slice(place, place + 1)), self.model.index.placement
        distances = near.distances[0]
        slots = np.flatnonzero(
            (vote.shares[place] > 0) & (distances <= near.kth_distance(self.show))
        )
        rows = placement.rows_at(near.points[0, slots])
        slots = np.repeat(slots, placement.counts[near.points[0, slots]])
        first = np.lexsort((self.model.rows.row_numbers[rows], distances[slots]))
        if near.left_out is not None:
            first = first[rows[first] != near.left_out[0]]
        return rows[first[: self.show]], slots[first[: self.show]]

    def _own_cells(self, row: Dataset, position: int) -> dict[str, str]:
        cells = row.shown(0)
        for column, value in zip(row.schema.compared, row.main_values[0], strict=True):
            if column.is_category and value < 0:  # no known row has it
                typed = self.typed.cells[position, self.typed.find(column.name)]
                cells[column.name] = ("" if typed is None else str(typed)).strip() or "blank"
        return cells


def voters_table(model: NeighbourModel, explanations: list[RowExplanation]) -> pl.DataFrame:
    """What `--explain` adds to each object of `--format json`."""

    def described(voter: Voter) -> dict[str, Any]:
        fields = {name: getattr(voter, name) for name in ("row", "target", "distance", "share")}
        if model.rows.labels is not None:
            fields["id"] = voter.name
        if not model.target.classes:
            fields["adjustment"] = voter.adjustment
        return fields | {"terms": voter.terms}

    return pl.DataFrame(
        {
            "neighbours": [list(map(described, one.voters)) for one in explanations],
            "other_voters": [one.other_voters for one in explanations],
            "other_share": [one.other_share for one in explanations],
        }
    )
