"""A row beside its voters: where they differ, and what they share. Text and HTML both show it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nearkin.core.phrases import in_a_list
from nearkin.core.text import count_of, figure
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.ledger import Ledger, ledger_of, signed
from nearkin.report.sentences import MOST_TERMS_SPELT_OUT, causes_sentence, headline, remarks
from nearkin.tasks.explain import RowExplanation
from nearkin.tasks.voters import Voter

TERM_RULES = {
    "euclidean": "its difference squared. The distance is the square root of their sum",
    "manhattan": "its difference. The distance is their sum",
    "chebyshev": "its difference. The distance is the largest of them",
    "cosine": "its part of 1 - cosine. The distance is their sum",
}
MOST_COLUMNS = 12  # with the vote above them, they fill a screen or half a sheet of paper
MOST_SHARED = 8  # named in a sentence that is still read to its end
LONGEST_CELL = 60  # characters; longer ones are read one below another, not side by side


class Cell(NamedTuple):
    text: str
    same: bool = False  # as the predicted row's
    note: str = ""  # what it adds to the distance, or to the voter's number


class Line(NamedTuple):
    label: str
    own: str
    cells: list[Cell]  # one for each voter
    role: str = ""  # outcome or aside, if it is not one compared column


@dataclass(frozen=True)
class Comparison:
    headline: str
    causes: str = ""
    scaling_rule: str = ""
    formulas: dict[str, str] = field(default_factory=dict)
    ledger: Ledger | None = None
    names: list[str] = field(default_factory=list)  # the row's, then its voters'
    remarks: list[str] = field(default_factory=list)
    introduction: str = ""  # to the lines
    lines: list[Line] = field(default_factory=list)
    passages: list[Line] = field(default_factory=list)  # columns of long cells
    shared: str = ""  # in words: what they all share, and the differences that are not shown


def compare(explanation: RowExplanation, model: NeighbourModel, brief: bool = False) -> Comparison:
    """Unless it is `brief`, a distance that can be checked by hand has all its terms."""
    if explanation.is_empty:
        return Comparison(headline(explanation, model))
    most = len(model.importance) if model.space.is_checkable and not brief else MOST_COLUMNS
    scaled = [name for name in model.importance if name in explanation.scaled][:most]
    names = [voter.name for voter in explanation.voters]
    comparison = Comparison(
        headline(explanation, model),
        causes_sentence(explanation),
        explanation.scaling_rule,
        {name: explanation.scaled[name] for name in scaled},
        ledger_of(explanation, model),
        ["this row" if explanation.name in names else explanation.name, *names],
        remarks(explanation, model),
    )
    if not explanation.voters:
        return comparison
    return _Differences(explanation, model, most).added_to(comparison)


class _Differences:
    def __init__(self, explanation: RowExplanation, model: NeighbourModel, most: int) -> None:
        self.model, self.own, self.voters = model, explanation.cells, explanation.voters
        self.with_terms = model.space.is_checkable
        self.adjusts = any(voter.adjustment for voter in self.voters)
        names = list(dict.fromkeys([*explanation.chief_columns, *model.importance]))
        differs = {name: any(self._differs(one, name) for one in self.voters) for name in names}
        self.common = [name for name in names if not differs[name]]
        ranked = sorted(
            filter(differs.get, names),
            key=lambda name: (name not in explanation.chief_columns, -self._size(name)),
        )
        cut = most + (len(ranked) == most + 1)  # a line for "1 other column" saves nothing
        self.shown, self.hidden = ranked[:cut], ranked[cut:]
        if self.with_terms:  # in the order of the formulas and of the sum
            self.shown.sort(key={name: place for place, name in enumerate(names)}.__getitem__)

    def added_to(self, comparison: Comparison) -> Comparison:
        lines, passages = [], []
        for line in map(self._column, self.shown):
            if max(len(line.own), *(len(cell.text) for cell in line.cells)) <= LONGEST_CELL:
                lines.append(line)
                continue
            passages.append(self._passage(line))
            if any(cell.note for cell in line.cells):
                cells = [
                    cell._replace(text="same" if cell.same else "below") for cell in line.cells
                ]
                lines.append(Line(line.label, "below", cells))
        lines += self._sums()
        show = self.model.target.show
        targets = [Cell(show(voter.target)) for voter in self.voters]
        lines = [Line(self.model.target.name, "?", targets, "outcome"), *lines] if lines else []
        return replace(
            comparison,
            lines=lines,
            passages=passages,
            introduction=self._introduction(),
            shared=self._shared(),
        )

    def _differs(self, voter: Voter, name: str) -> bool:
        # Under cosine, equal cells can still add to the distance.
        return name in voter.differs_in or (self.with_terms and voter.terms[name] > 0)

    def _size(self, name: str) -> float:
        if self.adjusts:
            return sum(one.share * abs(one.adjustments.get(name, 0)) for one in self.voters)
        return sum(voter.terms[name] for voter in self.voters)

    def _note(self, voter: Voter, names: list[str]) -> str:
        if self.with_terms:
            terms = [voter.terms[name] for name in names]
            total = max(terms) if self.model.space.metric == "chebyshev" else sum(terms)
            return f"[{figure(total, 5 if len(self.own) <= MOST_TERMS_SPELT_OUT else 2)}]"
        if not self.adjusts:
            return ""
        amount = signed(self.model, sum(voter.adjustments.get(name, 0) for name in names))
        return f"({amount})" if amount.startswith(("+", "-")) else ""

    def _column(self, name: str) -> Line:
        own = self.own[name]
        cells = [
            Cell(v.cells[name], name not in v.differs_in, self._note(v, [name]))
            for v in self.voters
        ]
        return Line(name, own, cells)

    def _passage(self, line: Line) -> Line:
        """Each voter's cell has its target beside it, since the table may not be in view."""
        pairs = zip(line.cells, self.voters, strict=True)
        show = self.model.target.show
        return line._replace(cells=[cell._replace(note=show(one.target)) for cell, one in pairs])

    def _sums(self) -> list[Line]:
        """The lines that bring each voter's column to its total."""
        lines = []
        if self.hidden:
            counts = [sum(self._differs(one, name) for name in self.hidden) for one in self.voters]
            cells = [
                Cell(f"{count:,} differ" + "s" * (count == 1), note=self._note(voter, self.hidden))
                for voter, count in zip(self.voters, counts, strict=True)
            ]
            lines.append(Line(count_of(len(self.hidden), "other column"), "", cells, "aside"))
        if self.adjusts:
            remainders = [
                Cell("", note=f"({signed(self.model, v.remainder)})") for v in self.voters
            ]
            adjusted = [Cell(self.model.target.show(voter.adjusted)) for voter in self.voters]
            lines += [
                Line("remainder", "", remainders, "aside"),
                Line("adjusted", "", adjusted, "outcome"),
            ]
        return lines

    def _introduction(self) -> str:
        text = "Where they differ."
        if self.with_terms:
            text += f" In brackets is what each column adds: {TERM_RULES[self.model.space.metric]}."
        elif self.adjusts:
            text += (
                f" In brackets is what each difference adds to that row's {self.model.target.name},"
                " as learned from all the known rows. The remainder is what no one column causes."
            )
        return text

    def _shared(self) -> str:
        said = []
        if self.hidden:
            said.append(f"The other columns that differ are {in_a_list(self.hidden, MOST_SHARED)}.")
        if self.common:
            values = [f"{name} = {self.own[name]}" for name in self.common]
            rows = "Both rows" if len(self.voters) == 1 else f"All {len(self.voters) + 1:,} rows"
            said.append(f"{rows} share {in_a_list(values, MOST_SHARED)}.")
        return " ".join(said)
