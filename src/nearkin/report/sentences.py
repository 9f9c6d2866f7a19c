"""What an explanation says in words, wherever it is shown. Signs are ASCII, for any terminal."""

from nearkin.core.advice import Option
from nearkin.core.phrases import percent
from nearkin.core.text import count_of, figure
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.layout import distance_figure
from nearkin.tasks.explain import RowExplanation
from nearkin.tasks.voters import Voter

MOST_TERMS_SPELT_OUT = 6  # a longer sum does not fit a line
MOST_RIVALS = 3  # classes named beside the one that won


def headline(explanation: RowExplanation, model: NeighbourModel) -> str:
    """The answer and its support."""
    vote, target = model.vote, model.target
    is_numbered = explanation.name == f"row {explanation.row}"
    name = explanation.name.capitalize() if is_numbered else explanation.name
    if explanation.is_empty:
        by = explanation.restricted_by
        return f"{name}: there is no answer, since no known row is eligible under {by}."
    voters = count_of(len(explanation.voters) + explanation.other_voters, "nearest row")
    if explanation.positive is not None:  # for a rare class, "predicted to be No" would mislead
        return (
            f"{name}: the chance of {target.name} = {explanation.positive} is "
            f"{percent(explanation.outcome)}, from the vote of its {voters}. "
            f"The average for the known rows is {percent(explanation.usual)}."
        )
    answer = f"{name}: {target.name} is predicted to be {target.show(explanation.prediction)}"
    if isinstance(explanation.prediction, float):
        mean = "average" if vote.weighing == "equal" else "weighted average"
        answer += f", from the {mean} of its {voters}."
        if explanation.interval:
            low, high = (target.show(end) for end in explanation.interval)
            answer += f" Nine times in ten, the truth lies from {low} to {high}."
        return answer
    chances = dict(explanation.probabilities)
    chance = chances.pop(explanation.prediction)
    if counts_heads(model):
        answer += f", with {figure(chance * vote.k, 4)} of {vote.k:,} votes."
        others = [f"{name} has {figure(share * vote.k, 4)}" for name, share in chances.items()]
    else:
        answer += f", with {percent(chance)} of the vote of its {voters}."
        others = [f"{name} has {percent(share)}" for name, share in chances.items()]
    return answer + (f" {'; '.join(others[:MOST_RIVALS])}." if others else "")


def counts_heads(model: NeighbourModel) -> bool:
    """Whether shares of the vote read best as so many of k votes."""
    are_k = model.index.restriction is None  # or a row may have fewer voters
    return are_k and model.vote.weighing == "equal" and model.rows.weights is None


def causes_sentence(explanation: RowExplanation) -> str:
    if not (causes := explanation.causes):
        return ""
    subject = "prediction" if explanation.about is None else f"vote for {explanation.about}"
    return f"The {subject} is {causes[0].lower()}{causes[1:]}"


def remarks(explanation: RowExplanation, model: NeighbourModel) -> list[str]:
    """What a reader needs, beyond the tables, to check the answer by hand."""
    vote, said = model.vote, []
    if by := explanation.restricted_by:
        said.append(f"Only the known rows that are eligible under {by} may vote.")
        if explanation.interval and len(explanation.voters) + explanation.other_voters < vote.k:
            said[-1] += f" They are fewer than the usual {vote.k:,}, so the interval is wider."
    if explanation.unusual:
        said.append(
            "This row is unusual: it lies outside what the known rows cover, so trust it less."
        )
    if explanation.voters and (working := _working(explanation.voters[0], model)):
        said.append(working)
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


def _working(voter: Voter, model: NeighbourModel) -> str | None:
    """The sum behind the nearest distance, if it is short enough to follow."""
    space = model.space
    if not space.is_checkable or not 1 < len(voter.terms) <= MOST_TERMS_SPELT_OUT:
        return None
    terms = [figure(voter.terms[name]) for name in model.importance]
    total = {"euclidean": f"sqrt({' + '.join(terms)})", "chebyshev": f"max({'; '.join(terms)})"}
    working = total.get(space.metric, " + ".join(terms))
    return f"The distance to {voter.name} is {working} = {distance_figure(voter.distance)}."
