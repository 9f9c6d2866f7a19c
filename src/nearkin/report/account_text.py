"""An account of a prediction, in plain words. The signs are ASCII, so any terminal shows them."""

import math
from functools import partial

from nearkin.accounts import Account, Voter
from nearkin.columns import Column
from nearkin.fitted import Fitted
from nearkin.report.words import (
    aligned,
    clipped,
    column_widths,
    distance_figure,
    figure,
    percent,
    wrapped,
)
from nearkin.rows import Floats
from nearkin.space.linear import Linear
from nearkin.space.scaled import NumberAxis, ScaledSpace
from nearkin.words import count_of, printable

SCALING_RULES = {
    "minmax": "Each number is scaled as (value - min) / (max - min), by the known rows' range:",
    "standard": "Each number is scaled as (value - mean) / deviation, by the known rows:",
    "rank": "Each number is scaled to the share of known values below it, equal ones as half:",
}
TERM_RULES = {
    "euclidean": "its difference squared. The distance is the square root of their sum",
    "manhattan": "its difference. The distance is their sum",
    "chebyshev": "its difference. The distance is the largest of them",
    "cosine": "its part of 1 - cosine. The distance is their sum",
}
MOST_TERMS_SPELT_OUT = 6
MOST_LEARNED_TERMS = 12
LONGEST_REPEATED = 12  # characters of a value that a voter shares with the row


def account_text(account: Account, fitted: Fitted, width: int) -> str:
    lines_of = partial(wrapped, width=width)

    sections = [lines_of(headline(account, fitted))]
    if formulas := _scaling_formulas(account, fitted):
        sections.append(lines_of(SCALING_RULES[fitted.rule.space.scale]) + _indented(formulas))
    if account.voters:
        sections.append(lines_of(_introduction(account, fitted)))
        sections += map(_indented, _side_by_side(account, fitted, width - 2))
    sections += [lines_of(remark) for remark in remarks(account, fitted)]
    return "\n\n".join("\n".join(section) for section in sections)


def headline(account: Account, fitted: Fitted) -> str:
    """The answer and its support."""
    voting = fitted.rule.voting
    name = account.name if account.name != f"row {account.row}" else f"Row {account.row}"
    answer = f"{name}: {fitted.known.target.name} is predicted to be "
    answer += shown_target(account.prediction, fitted)
    voters = count_of(len(account.voters) + account.other_voters, "nearest row")
    if isinstance(account.prediction, float):
        mean = "average" if voting.weighing == "equal" else "weighted average"
        answer += f", from the {mean} of its {voters}."
        if account.interval:
            low, high = (shown_target(end, fitted) for end in account.interval)
            answer += f" Nine times in ten, the truth lies from {low} to {high}."
        return answer
    chances = dict(account.probabilities)
    chance = chances.pop(account.prediction)
    if voting.weighing == "equal" or voting.k == 1:
        answer += f", with {figure(chance * voting.k, 4)} of {voting.k:,} votes."
        others = [f"{name} has {figure(share * voting.k, 4)}" for name, share in chances.items()]
    else:
        answer += f", with {percent(chance)} of the vote of its {voters}."
        others = [f"{name} has {percent(share)}" for name, share in chances.items()]
    return answer + (f" {'; '.join(others[:3])}." if others else "")


def shown_target(value: str | float, fitted: Fitted) -> str:
    if isinstance(value, str):
        return value
    target = fitted.known.target
    # Digits finer than a hundred-thousandth of the known range say nothing.
    spread = (target.high or 0) - (target.low or 0)
    decimals = 4 - math.floor(math.log10(spread)) if spread > 0 else 15
    return target.show(round(value, max(decimals, 0)))


def remarks(account: Account, fitted: Fitted) -> list[str]:
    """What a reader needs, beyond the table of voters, to check the answer by hand."""
    voting, said = fitted.rule.voting, []
    if account.unusual:
        said.append(
            "This row is unusual: it lies outside what the known rows cover, so trust it less."
        )
    if account.voters and (working := _working(account.voters[0], fitted)):
        said.append(working)
    if account.other_voters:
        others = count_of(account.other_voters, "more row")
        said.append(f"The other {percent(account.other_share)} of the vote is with {others}.")
    if len(account.voters) + account.other_voters > voting.k:
        said.append(f"Rows tied for place {voting.k:,} share the votes that are left equally.")
    chances = list(account.probabilities.values())
    if len(chances) > 1 and chances[0] == chances[1]:
        said.append(
            "The vote is level. It goes to the class whose voters are nearer on average, "
            "then to the commoner class, then to the first in alphabetical order."
        )
    if account.unscaled_prediction is not None:
        said.append(
            "Scaling matters here: with the columns left unscaled (--scale none), the answer "
            f"would be {shown_target(account.unscaled_prediction, fitted)}."
        )
    return said


def compared_in_order(fitted: Fitted) -> list[Column]:
    """The compared columns as the file has them, or in a learned space by how much they count."""
    known, space = fitted.known, fitted.rule.space
    if space.scale == "learned":
        return [known.compared[i] for i in (-space.importance).argsort(kind="stable")]
    compared = {column.name for column in known.compared}
    return [column for column in known.columns if column.name in compared]


def _indented(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def _introduction(account: Account, fitted: Fitted) -> str:
    space = fitted.rule.space
    nearest = "nearest known row" + ("s" if len(account.voters) > 1 else "")
    text = f"The {nearest}. In brackets is what each column adds: {TERM_RULES[space.metric]}."
    if space.scale == "learned":
        text += (
            " Differences are learned from the known rows, and the overall score sums up "
            f"what all the columns say of {fitted.known.target.name}."
        )
    if any(voter.adjustment for voter in account.voters):
        text += " Each row's number is adjusted for how it differs from this one."
    return text


def _scaling_formulas(account: Account, fitted: Fitted) -> list[str]:
    space = fitted.rule.space
    if not isinstance(space, ScaledSpace) or space.scale == "none":
        return []
    places = {column.name: index for index, column in enumerate(fitted.known.compared)}
    rows = []
    for column in compared_in_order(fitted):
        index = places[column.name]
        axis = space.axes[index]
        if isinstance(axis, NumberAxis):
            formula = _formula(column, axis, space.scale, account.values[index : index + 1])
            weight = space.weights[index]
            weighted = "" if weight == 1 else f", then times its weight of {figure(weight)}"
            rows.append([clipped(column.name), printable(formula + weighted)])
    return aligned(rows) if rows else []


def _formula(column: Column, axis: NumberAxis, scale: str, cell: Floats) -> str:
    def operand(number: float) -> str:
        return f"({column.show(number)})" if number < 0 else column.show(number)

    filled, scaling = axis.filled(cell), axis.scaling
    value, scaled = operand(filled[0]), figure(scaling.scaled(filled)[0], 6)
    gap = "blank counts as the median: " if math.isnan(cell[0]) else ""
    if not isinstance(scaling, Linear):
        return f"{gap}{value} becomes {scaled}"
    if scale == "minmax":
        low, high = operand(scaling.origin), operand(scaling.origin + scaling.span)
        return f"{gap}({value} - {low}) / ({high} - {low}) = {scaled}"
    mean = operand(scaling.origin if column.kind == "date" else float(f"{scaling.origin:.7g}"))
    return f"{gap}({value} - {mean}) / {figure(scaling.span, 7)} = {scaled}"


def _side_by_side(account: Account, fitted: Fitted, width: int) -> list[list[str]]:
    """Tables of the row beside its voters, as many to a table as the width allows."""
    names = [column.name for column in compared_in_order(fitted)]
    most = MOST_LEARNED_TERMS if fitted.rule.space.scale == "learned" else len(names)
    shown, rest = (names, []) if len(names) <= most + 1 else (names[:most], names[most:])
    score = [name for name in account.voters[0].terms if name not in account.cells]
    adjusted = any(voter.adjustment for voter in account.voters)
    cell_width = max(12, min(28, width // 4))

    def column_of(voter: Voter) -> list[str]:
        def adds(*terms: str) -> str:
            total = sum(voter.terms[name] for name in terms)
            return f"[{figure(total, 5 if len(names) <= MOST_TERMS_SPELT_OUT else 2)}]"

        cells = [clipped(voter.name, cell_width)]
        cells.append(clipped(shown_target(voter.target, fitted), cell_width))
        if adjusted:
            cells.append(shown_target(float(voter.target) + voter.adjustment, fitted))
        cells += [distance_figure(voter.distance), _share(voter, fitted)]
        for name in shown:
            own = voter.cells[name]
            repeats = own == account.cells[name] and len(own) > LONGEST_REPEATED
            cells.append(f"{'same' if repeats else clipped(own, cell_width)} {adds(name)}")
        return cells + [adds(*terms) for terms in (rest, score) if terms]

    labels = ["", fitted.known.target.name, *["adjusted"] * adjusted, "distance", "share of vote"]
    own = [account.name, "?", *[""] * (len(labels) - 2), *(account.cells[name] for name in shown)]
    labels += [*shown, *[count_of(len(rest), "other column")] * bool(rest), *score]
    own += [""] * (len(labels) - len(own))
    lead = [[clipped(cell, cell_width) for cell in column] for column in (labels, own)]

    tables = [list(lead)]
    for column in map(column_of, account.voters):
        widths = column_widths(list(zip(*tables[-1], column, strict=True)))
        if len(tables[-1]) > len(lead) and sum(widths) + 2 * (len(widths) - 1) > width:
            tables.append(list(lead))
        tables[-1].append(column)
    return [aligned(list(zip(*table, strict=True))) for table in tables]


def _share(voter: Voter, fitted: Fitted) -> str:
    voting = fitted.rule.voting
    if voting.weighing == "equal":
        return f"{figure(voter.share * voting.k, 3)} of {voting.k:,}"
    return percent(voter.share)


def _working(voter: Voter, fitted: Fitted) -> str | None:
    """The sum behind the nearest distance, if it is short enough to follow."""
    space = fitted.rule.space
    if space.scale == "learned" or not 1 < len(voter.terms) <= MOST_TERMS_SPELT_OUT:
        return None
    terms = [figure(voter.terms[column.name]) for column in compared_in_order(fitted)]
    total = {"euclidean": f"sqrt({' + '.join(terms)})", "chebyshev": f"max({'; '.join(terms)})"}
    working = total.get(space.metric, " + ".join(terms))
    return f"The distance to {voter.name} is {working} = {distance_figure(voter.distance)}."
