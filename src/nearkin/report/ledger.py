"""The vote as a sum: a line for each of the nearest rows, one for the rest, and the total."""

from dataclasses import dataclass
from typing import NamedTuple

from nearkin.core.phrases import percent
from nearkin.core.text import count_of, figure
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.layout import distance_figure
from nearkin.report.sentences import counts_heads
from nearkin.tasks.explain import RowExplanation
from nearkin.tasks.voters import Voter


class Part(NamedTuple):
    """A part of the vote, in figures."""

    name: str
    share: float
    vote: float  # what the share is multiplied by
    voter: Voter | None = None  # None for several rows together


class Entry(NamedTuple):
    role: str  # voter, outsider, rest or total
    cells: list[str]


@dataclass(frozen=True)
class Ledger:
    introduction: str
    headings: list[str]
    entries: list[Entry]


def parts_of(explanation: RowExplanation) -> list[Part]:
    """Their shares add up to 1, and their shares times their votes to the outcome."""
    nearest = explanation.voters + explanation.next_nearest
    parts = [Part(one.name, one.share, explanation.vote_of(one), one) for one in nearest]
    if (average := explanation.other_average) is not None:
        others = count_of(explanation.other_voters, "other voter")
        parts.append(Part(others, explanation.other_share - explanation.rest_share, average))
    if explanation.rest_share:
        parts.append(Part("split evenly", explanation.rest_share, explanation.rest_average))
    return parts


def ledger_of(explanation: RowExplanation, model: NeighbourModel) -> Ledger:
    target, about, parts = model.target, explanation.about, parts_of(explanation)
    adjusts = any(voter.adjustment for voter in explanation.voters)
    is_sum = sum(part.share > 0 for part in parts) > 1

    def share(held: float) -> str:
        k = model.vote.k
        return f"{figure(held * k, 3)} of {k:,}" if counts_heads(model) else percent(held)

    def amount(number: float) -> str:
        return target.show(number) if about is None else share(number) if number else ""

    def entry(role: str, name: str, distance: str, said: list[str], *sums: str) -> Entry:
        return Entry(role, [name, distance, *said[-1 - 2 * adjusts :], *sums[: 1 + is_sum]])

    entries = []
    for name, held, vote, voter in parts:
        sums = (share(held), amount(held * vote)) if held else ("no vote", "")
        if voter is None:
            mean = f"average {target.show(vote)}" if about is None else f"{percent(vote)} {about}"
            entries.append(entry("rest", name, "", ["", "", mean], *sums))
            continue
        said = [target.show(voter.target)]
        said += [signed(model, voter.adjustment), target.show(vote)] if adjusts else []
        is_exact = model.space.is_checkable
        distance = distance_figure(voter.distance) if is_exact else figure(voter.distance, 3)
        entries.append(entry("voter" if held else "outsider", name, distance, said, *sums))
    if is_sum:
        total = amount(explanation.outcome) or share(0)
        entries.append(entry("total", "total", "", [""] * 3, share(1), total))
    adjusted = ["adjustment", "adjusted"] * adjusts
    product = "contributes" if about is None else f"for {about}"
    headings = ["known row", "distance", target.name, *adjusted, "share of vote"]
    return Ledger(
        _introduction(explanation, model, adjusts), headings + [product] * is_sum, entries
    )


def signed(model: NeighbourModel, amount: float) -> str:
    size = model.target.show(abs(amount))
    return size if size == model.target.show(0.0) else "+-"[amount < 0] + size


def _introduction(explanation: RowExplanation, model: NeighbourModel, adjusts: bool) -> str:
    text, majority = "The vote, nearest row first.", explanation.majority
    voters = len(explanation.voters) + explanation.other_voters
    is_equal = model.vote.weighing == "equal"
    if not (is_equal and model.rows.weights is None) and 0 < majority < voters:
        few = "one holds" if majority == 1 else f"{majority:,} hold"
        why = "Rows count by their weights" if is_equal else "Nearer rows count more"
        text += f" {why}: of {voters:,} voters, the nearest {few} most of it."
    held = sum(voter.share for voter in explanation.voters)
    if explanation.other_voters and held < 0.5:
        text += (
            f" Those listed are examples, with {percent(held)} of the vote. The answer rests on "
            "many rows, since a few could agree by luck."
        )
    if explanation.rest_share:
        text += (
            f" The last {percent(explanation.rest_share)} is split evenly among the classes, so "
            "that none is impossible."
        )
    if adjusts:
        text += f" Each row's {model.target.name} is adjusted for how it differs from this one."
    if explanation.about is None and voters > 1:
        text += " A row contributes its share of that number."
    return text
