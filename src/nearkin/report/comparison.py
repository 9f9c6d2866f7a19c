"""A row beside its nearest known rows, as the page and a notebook show it."""

from dataclasses import dataclass
from typing import NamedTuple

from nearkin.accounts import Account
from nearkin.fitted import Fitted
from nearkin.report.account_text import compared_in_order, headline, remarks, shown_target
from nearkin.report.words import distance_figure, figure, percent

MOST_COLUMNS = 12


class Cell(NamedTuple):
    text: str
    same: bool = False  # as the predicted row's
    adds: str = ""  # to the distance


class Line(NamedTuple):
    label: str
    own: str
    cells: list[Cell]  # one for each voter


@dataclass(frozen=True)
class Comparison:
    headline: str
    names: list[str]  # the row's, then its voters'
    vote: list[Line]  # the target, the distance and the share
    columns: list[Line]
    columns_left_out: int
    remarks: list[str]


class Comparer:
    def __init__(self, fitted: Fitted, with_terms: bool) -> None:
        self.fitted, self.with_terms = fitted, with_terms
        self.names = [column.name for column in compared_in_order(fitted)]

    def compare(self, account: Account, reason: str = "") -> Comparison:
        """The columns that count most are shown, and any other that the reason names."""
        fitted, voters = self.fitted, account.voters
        shown = self.names[:MOST_COLUMNS]
        shown += [name for name in self.names[MOST_COLUMNS:] if f" {name} = " in reason]

        def line(label: str, texts: list[str], own: str = "") -> Line:
            return Line(label, own, [Cell(text) for text in texts])

        targets = [shown_target(voter.target, fitted) for voter in voters]
        vote = [line(fitted.known.target.name, targets, "?")]
        if any(voter.adjustment for voter in voters):
            moved = [shown_target(float(one.target) + one.adjustment, fitted) for one in voters]
            vote.append(line("Adjusted to this row", moved))
        vote.append(line("Distance", [distance_figure(voter.distance) for voter in voters]))
        vote.append(line("Share of the vote", [percent(voter.share) for voter in voters]))
        columns = [self._column(account, name) for name in shown]
        if self.with_terms:
            scores = [name for name in voters[0].terms if name not in account.cells]
            columns += [
                Line(name, "", [Cell("", adds=figure(one.terms[name], 4)) for one in voters])
                for name in scores
            ]
        return Comparison(
            headline(account, fitted),
            [account.name, *(voter.name for voter in voters)],
            vote,
            columns,
            len(self.names) - len(shown),
            remarks(account, fitted),
        )

    def _column(self, account: Account, name: str) -> Line:
        own = account.cells[name]
        cells = [
            Cell(
                voter.cells[name],
                voter.cells[name] == own,
                figure(voter.terms[name], 4) if self.with_terms else "",
            )
            for voter in account.voters
        ]
        return Line(name, own, cells)
