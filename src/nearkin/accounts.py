"""The account of a prediction: who voted, with what share, and why they are near."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.fitted import Fitted, row_names
from nearkin.predictor import Election, Predictor
from nearkin.results import Result
from nearkin.rows import Floats, Integers
from nearkin.rule import Rule
from nearkin.space import fit_scaled_space
from nearkin.tables import Table

SCORE_TERM = "overall score"


@dataclass(frozen=True)
class Voter:
    row: int  # counted from 1 in the known table
    name: str  # its identifier, or "row 10"
    target: str | float
    distance: float
    share: float  # of the whole vote
    adjustment: float  # added to its number, for how it differs from the predicted row
    cells: dict[str, str]  # each compared column, in the user's own terms
    terms: dict[str, float]  # what each column adds to the distance (Euclidean: to its square)
    values: Floats  # the compared columns as numbers and codes


@dataclass(frozen=True)
class Account:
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
    unscaled_prediction: str | float | None  # if leaving the columns unscaled would change it


def give_accounts(fitted: Fitted, result: Result, show: int) -> list[Account]:
    """An account of each row of the result, with up to `show` of its voters."""
    accountant = _Accountant(fitted, result, show)
    accounts = {
        int(row): accountant.account(election, place)
        for election in fitted.predictor.elections(result.values)
        for place, row in enumerate(election.neighbours.rows)
    }
    return [accounts[row] for row in range(len(result))]


class _Accountant:
    def __init__(self, fitted: Fitted, result: Result, show: int) -> None:
        self.fitted, self.result, self.show = fitted, result, show
        self.space = fitted.rule.space
        self.names = row_names(result.row_numbers, result.labels)
        self.points = self.space.points(result.values)
        self.typed = Table("", result.cells, result.row_numbers)
        self.unscaled = _unscaled_answers(fitted, result.values)
        self.term_names = [column.name for column in fitted.known.compared]
        if self.space.owners.max() == len(self.term_names):
            taken = SCORE_TERM in self.term_names
            self.term_names.append(f"nearkin's {SCORE_TERM}" if taken else SCORE_TERM)

    def account(self, election: Election, place: int) -> Account:
        row = int(election.neighbours.rows[place])
        outcome = election.predictions
        chances = outcome.probabilities[place]
        likeliest = [i for i in np.argsort(-chances, kind="stable") if chances[i] > 0]
        low, high = float(outcome.low[place]), float(outcome.high[place])
        voters = self._voters(election, place)
        voting_rows = election.neighbours.counts[place][election.shares[place] > 0].sum()
        other_voters = int(voting_rows) - len(voters)
        answer = outcome.answers[place]
        unscaled = answer if self.unscaled is None else self.unscaled[row]
        same = np.isclose(unscaled, answer, rtol=1e-9, atol=0)
        return Account(
            row=int(self.result.row_numbers[row]),
            name=self.names[row],
            prediction=self._target(answer),
            probabilities={self.fitted.classes[i]: float(chances[i]) for i in likeliest},
            interval=None if np.isnan(low) else (low, high),
            cells=self._cells(self.result.values[row], row),
            values=self.result.values[row],
            voters=voters,
            other_voters=other_voters,
            other_share=max(0.0, 1 - sum(voter.share for voter in voters)) if other_voters else 0.0,
            unusual="unusual" in self.result.extras and self.result.extras["unusual"][row],
            unscaled_prediction=None if same else self._target(unscaled),
        )

    def _voters(self, election: Election, place: int) -> list[Voter]:
        known, points = self.fitted.known, self.fitted.predictor.known
        row = election.neighbours.rows[place]
        rows, slots = self._nearest_voters(election, place)
        values = known.values[rows]
        terms = self.space.terms(self.points[row], points.points[points.point_of_row[rows]])
        adjustments = np.zeros(len(rows))
        if election.baselines is not None:
            adjustments = election.baselines[place] - self.space.baseline(values)
        return [
            Voter(
                row=int(known.row_numbers[rows[i]]),
                name=name,
                target=self._target(known.targets[rows[i]]),
                distance=float(election.neighbours.distances[place, slots[i]]),
                share=float(election.shares[place, slots[i]]),
                adjustment=float(adjustments[i]),
                cells=self._cells(values[i]),
                terms=dict(zip(self.term_names, terms[i].tolist(), strict=False)),
                values=values[i],
            )
            for i, name in enumerate(self.fitted.names_of(rows))
        ]

    def _nearest_voters(self, election: Election, place: int) -> tuple[Integers, Integers]:
        """The known rows to show, by distance and then file order, and their neighbour slots."""
        distances = election.neighbours.distances[place]
        reach = distances[min(self.show, len(distances)) - 1]
        slots = np.flatnonzero((election.shares[place] > 0) & (distances <= reach))
        rows = self.fitted.predictor.known.rows_at(election.neighbours.points[place, slots])
        slots = np.repeat(slots, election.neighbours.counts[place, slots])
        first = np.lexsort((self.fitted.known.row_numbers[rows], distances[slots]))[: self.show]
        return rows[first], slots[first]

    def _target(self, value: float) -> str | float:
        return self.fitted.classes[int(value)] if self.fitted.classes else float(value)

    def _cells(self, values: Floats, typed_row: int | None = None) -> dict[str, str]:
        cells = {}
        for column, value in zip(self.fitted.known.compared, values.tolist(), strict=True):
            if column.is_category and value < 0 and typed_row is not None:  # no known row has it
                typed = self.typed.cells[typed_row, self.typed.find(column.name)]
                cells[column.name] = ("" if typed is None else str(typed)).strip() or "blank"
            else:
                cells[column.name] = column.show(value)
        return cells


def _unscaled_answers(fitted: Fitted, values: Floats) -> np.ndarray | None:
    """The textbook's lesson: what the same vote says when nothing is scaled."""
    space, rows = fitted.rule.space, fitted.predictor.rows
    if space.scale in ("none", "learned") or rows.levels.all():
        return None
    rule = Rule(fit_scaled_space(rows, "none", space.metric), fitted.rule.voting, interval=None)
    return Predictor(rows, rule, fitted.settings.threads).predict(values).answers


def voters_table(fitted: Fitted, accounts: list[Account]) -> pl.DataFrame:
    """What `--explain` adds to each object of `--format json`."""

    def described(voter: Voter) -> dict[str, Any]:
        fields = {name: getattr(voter, name) for name in ("row", "target", "distance", "share")}
        if fitted.known.labels is not None:
            fields["id"] = voter.name
        if not fitted.classes:
            fields["adjustment"] = voter.adjustment
        return fields | {"terms": voter.terms}

    return pl.DataFrame(
        {
            "neighbours": [list(map(described, account.voters)) for account in accounts],
            "other_voters": [account.other_voters for account in accounts],
            "other_share": [account.other_share for account in accounts],
        }
    )
