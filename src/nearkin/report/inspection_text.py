"""What `inspect` prints."""

import textwrap

import polars as pl
from rich.cells import cell_len

from nearkin.core.phrases import percent
from nearkin.core.text import count_of, printable
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.layout import aligned, clipped, fitted, wrapped

VOTE_NAMES = {
    "equal": "equally",
    "distance": "weighed by 1/distance",
    "kernel": "the nearer counting more",
}


def method_sentence(model: NeighbourModel) -> str:
    vote = model.vote
    who = f"The {vote.k:,} nearest rows" if vote.k < len(model.rows) else "All known rows"
    voters = f"{who} vote, {VOTE_NAMES[vote.weighing]}"
    return (
        f"Rows are compared by {model.space.metric.capitalize()} distance with "
        f"{model.space.description}. {'The nearest row decides' if vote.k == 1 else voters}."
    )


def model_summary(model: NeighbourModel) -> str:
    return printable(
        f"{model.target.name} is predicted from {count_of(len(model.schema.order), 'column')} of "
        f"{count_of(len(model.rows), 'known row')}. {method_sentence(model)}"
    )


def counts_for_sentence(is_learned: bool) -> str:
    if is_learned:
        return (
            "A column counts for its share of the model's skill on held-out rows: how much worse "
            "predictions get without it. That is no proof that it causes anything."
        )
    return "A column counts for its share of the weights, which were set and not learned."


def columns_text(description: pl.DataFrame, width: int) -> str:
    rows = [["column", "kind", "role", "gaps", "range", "why this kind"]]
    for name, kind, role, gaps, span, reason in description.iter_rows():
        rows.append([printable(name), kind, role, f"{gaps:,}", clipped(span), printable(reason)])
    right = [False, False, False, True]
    lines = aligned(rows, right)
    if max(map(cell_len, lines)) > width:  # the reasons go below, each said once
        lines = [*fitted([row[:-1] for row in rows], width, right), "", "Why these kinds:"]
        by_reason: dict[str, list[str]] = {}
        for name, *_, reason in rows[1:]:
            by_reason.setdefault(reason, []).append(name)
        for reason, names in by_reason.items():
            text = f"{', '.join(names)}: {reason}"
            lines += textwrap.wrap(text, width, initial_indent="  ", subsequent_indent="    ")
    return "\n".join(lines)


def shares_text(model: NeighbourModel, width: int) -> str:
    shares = [[name, percent(share)] for name, share in model.importance.items()]
    table = fitted([["column", "counts for"], *shares], width, [False, True])
    meaning = wrapped(counts_for_sentence(not model.space.is_checkable), width)
    return "\n".join([*wrapped(model_summary(model), width), "", *table, "", *meaning])
