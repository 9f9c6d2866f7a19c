"""The explanation of a prediction, in plain words. Its signs are ASCII, for any terminal."""

from functools import partial

from nearkin.core.advice import Option
from nearkin.core.text import count_of, figure, printable
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.layout import aligned, clipped, column_widths, distance_figure, percent, wrapped
from nearkin.tasks.explain import RowExplanation, Voter

TERM_RULES = {
    "euclidean": "its difference squared. The distance is the square root of their sum",
    "manhattan": "its difference. The distance is their sum",
    "chebyshev": "its difference. The distance is the largest of them",
    "cosine": "its part of 1 - cosine. The distance is their sum",
}
MOST_TERMS_SPELT_OUT = 6
MOST_LEARNED_TERMS = 12
LONGEST_REPEATED = 12  # characters of a value that a voter shares with the row


def explanation_text(explanation: RowExplanation, model: NeighbourModel, width: int) -> str:
    lines_of = partial(wrapped, width=width)

    sections = [lines_of(headline(explanation, model))]
    if scaled := explanation.scaled:
        formulas = [[clipped(n), printable(scaled[n])] for n in model.importance if n in scaled]
        sections.append(lines_of(explanation.scaling_rule) + _indented(aligned(formulas)))
    if explanation.voters:
        sections.append(lines_of(_introduction(explanation, model)))
        sections += map(_indented, _side_by_side(explanation, model, width - 2))
    sections += [lines_of(remark) for remark in remarks(explanation, model)]
    return "\n\n".join("\n".join(section) for section in sections)


def headline(explanation: RowExplanation, model: NeighbourModel) -> str:
    """The answer and its support."""
    vote = model.vote
    name = (
        explanation.name
        if explanation.name != f"row {explanation.row}"
        else f"Row {explanation.row}"
    )
    answer = f"{name}: {model.target.name} is predicted to be "
    answer += model.target.show(explanation.prediction)
    voters = count_of(len(explanation.voters) + explanation.other_voters, "nearest row")
    if isinstance(explanation.prediction, float):
        mean = "average" if vote.weighing == "equal" else "weighted average"
        answer += f", from the {mean} of its {voters}."
        if explanation.interval:
            low, high = (model.target.show(end) for end in explanation.interval)
            answer += f" Nine times in ten, the truth lies from {low} to {high}."
        return answer
    chances = dict(explanation.probabilities)
    chance = chances.pop(explanation.prediction)
    if vote.weighing == "equal" or vote.k == 1:
        answer += f", with {figure(chance * vote.k, 4)} of {vote.k:,} votes."
        others = [f"{name} has {figure(share * vote.k, 4)}" for name, share in chances.items()]
    else:
        answer += f", with {percent(chance)} of the vote of its {voters}."
        others = [f"{name} has {percent(share)}" for name, share in chances.items()]
    return answer + (f" {'; '.join(others[:3])}." if others else "")


def remarks(explanation: RowExplanation, model: NeighbourModel) -> list[str]:
    """What a reader needs, beyond the table of voters, to check the answer by hand."""
    vote, said = model.vote, []
    if explanation.unusual:
        said.append(
            "This row is unusual: it lies outside what the known rows cover, so trust it less."
        )
    if explanation.voters and (working := _working(explanation.voters[0], model)):
        said.append(working)
    if explanation.other_voters:
        others = count_of(explanation.other_voters, "more row")
        said.append(f"The other {percent(explanation.other_share)} of the vote is with {others}.")
    if len(explanation.voters) + explanation.other_voters > vote.k:
        said.append(f"Rows tied for place {vote.k:,} share the votes that are left equally.")
    chances = list(explanation.probabilities.values())
    if len(chances) > 1 and chances[0] == chances[1]:
        said.append(
            "The vote is level. It goes to the class whose voters are nearer on average, "
            "then to the commoner class, then to the first in alphabetical order."
        )
    if explanation.unscaled_prediction is not None:
        said.append(
            f"Scaling matters here: with the columns left unscaled "
            f"({Option('scale', 'none')!s}), the answer "
            f"would be {model.target.show(explanation.unscaled_prediction)}."
        )
    return said


def _indented(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def _introduction(explanation: RowExplanation, model: NeighbourModel) -> str:
    space = model.space
    nearest = "nearest known row" + ("s" if len(explanation.voters) > 1 else "")
    text = f"The {nearest}. In brackets is what each column adds: {TERM_RULES[space.metric]}."
    if not space.is_checkable:
        text += (
            " Differences are learned from the known rows, and the overall score sums up "
            f"what all the columns say of {model.target.name}."
        )
    if any(voter.adjustment for voter in explanation.voters):
        text += " Each row's number is adjusted for how it differs from this one."
    return text


def _side_by_side(
    explanation: RowExplanation, model: NeighbourModel, width: int
) -> list[list[str]]:
    """Tables of the row beside its voters, as many to a table as the width allows."""
    names = list(model.importance)
    most = len(names) if model.space.is_checkable else MOST_LEARNED_TERMS
    shown, rest = (names, []) if len(names) <= most + 1 else (names[:most], names[most:])
    score = [name for name in explanation.voters[0].terms if name not in explanation.cells]
    adjusted = any(voter.adjustment for voter in explanation.voters)
    cell_width = max(12, min(28, width // 4))

    def column_of(voter: Voter) -> list[str]:
        def adds(*terms: str) -> str:
            total = sum(voter.terms[name] for name in terms)
            return f"[{figure(total, 5 if len(names) <= MOST_TERMS_SPELT_OUT else 2)}]"

        cells = [clipped(voter.name, cell_width)]
        cells.append(clipped(model.target.show(voter.target), cell_width))
        if adjusted:
            cells.append(model.target.show(float(voter.target) + voter.adjustment))
        cells += [distance_figure(voter.distance), _share(voter, model)]
        for name in shown:
            own = voter.cells[name]
            repeats = own == explanation.cells[name] and len(own) > LONGEST_REPEATED
            cells.append(f"{'same' if repeats else clipped(own, cell_width)} {adds(name)}")
        return cells + [adds(*terms) for terms in (rest, score) if terms]

    labels = ["", model.target.name, *["adjusted"] * adjusted, "distance", "share of vote"]
    own = [
        explanation.name,
        "?",
        *[""] * (len(labels) - 2),
        *(explanation.cells[name] for name in shown),
    ]
    labels += [*shown, *[count_of(len(rest), "other column")] * bool(rest), *score]
    own += [""] * (len(labels) - len(own))
    lead = [[clipped(cell, cell_width) for cell in column] for column in (labels, own)]

    tables = [list(lead)]
    for column in map(column_of, explanation.voters):
        widths = column_widths(list(zip(*tables[-1], column, strict=True)))
        if len(tables[-1]) > len(lead) and sum(widths) + 2 * (len(widths) - 1) > width:
            tables.append(list(lead))
        tables[-1].append(column)
    return [aligned(list(zip(*table, strict=True))) for table in tables]


def _share(voter: Voter, model: NeighbourModel) -> str:
    vote = model.vote
    if vote.weighing == "equal":
        return f"{figure(voter.share * vote.k, 3)} of {vote.k:,}"
    return percent(voter.share)


def _working(voter: Voter, model: NeighbourModel) -> str | None:
    """The sum behind the nearest distance, if it is short enough to follow."""
    space = model.space
    if not space.is_checkable or not 1 < len(voter.terms) <= MOST_TERMS_SPELT_OUT:
        return None
    terms = [figure(voter.terms[name]) for name in model.importance]
    total = {"euclidean": f"sqrt({' + '.join(terms)})", "chebyshev": f"max({'; '.join(terms)})"}
    working = total.get(space.metric, " + ".join(terms))
    return f"The distance to {voter.name} is {working} = {distance_figure(voter.distance)}."
