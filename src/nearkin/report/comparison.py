"""A row beside its nearest known rows, as the page and a notebook show it."""

from dataclasses import dataclass
from typing import NamedTuple

from nearkin.core.text import figure
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.explanation_text import headline, remarks
from nearkin.report.layout import distance_figure, percent
from nearkin.tasks.explain import RowExplanation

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
    def __init__(self, model: NeighbourModel, with_terms: bool) -> None:
        self.model, self.with_terms = model, with_terms
        self.names = list(model.importance)

    def compare(self, explanation: RowExplanation, reason: str = "") -> Comparison:
        """The columns that count most are shown, and any other that the reason names."""
        model, voters = self.model, explanation.voters
        shown = self.names[:MOST_COLUMNS]
        shown += [name for name in self.names[MOST_COLUMNS:] if f" {name} = " in reason]

        def line(label: str, texts: list[str], own: str = "") -> Line:
            return Line(label, own, [Cell(text) for text in texts])

        targets = [model.target.show(voter.target) for voter in voters]
        vote = [line(model.target.name, targets, "?")]
        if any(voter.adjustment for voter in voters):
            moved = [model.target.show(float(one.target) + one.adjustment) for one in voters]
            vote.append(line("Adjusted to this row", moved))
        vote.append(line("Distance", [distance_figure(voter.distance) for voter in voters]))
        vote.append(line("Share of the vote", [percent(voter.share) for voter in voters]))
        columns = [self._column(explanation, name) for name in shown]
        if self.with_terms:
            scores = [name for name in voters[0].terms if name not in explanation.cells]
            columns += [
                Line(name, "", [Cell("", adds=figure(one.terms[name], 4)) for one in voters])
                for name in scores
            ]
        return Comparison(
            headline(explanation, model),
            [explanation.name, *(voter.name for voter in voters)],
            vote,
            columns,
            len(self.names) - len(shown),
            remarks(explanation, model),
        )

    def _column(self, explanation: RowExplanation, name: str) -> Line:
        own = explanation.cells[name]
        cells = [
            Cell(
                voter.cells[name],
                voter.cells[name] == own,
                figure(voter.terms[name], 4) if self.with_terms else "",
            )
            for voter in explanation.voters
        ]
        return Line(name, own, cells)
