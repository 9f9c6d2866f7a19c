"""What `inspect` prints."""

import textwrap

import polars as pl

from nearkin.fitted import Fitted
from nearkin.report.words import aligned, clipped, column_widths, percent
from nearkin.rule import Rule
from nearkin.words import count_of, printable

SCALE_NAMES = {
    "learned": "a learned scaling",
    "minmax": "min-max scaling",
    "standard": "standard scaling",
    "rank": "rank scaling",
    "none": "no scaling",
}
VOTE_NAMES = {
    "equal": "equally",
    "distance": "weighed by 1/distance",
    "kernel": "the nearer counting more",
}


def method_sentence(rule: Rule) -> str:
    voting = rule.voting
    vote = f"The {voting.k:,} nearest rows vote, {VOTE_NAMES[voting.weighing]}"
    return (
        f"Rows are compared by {rule.space.metric.capitalize()} distance with "
        f"{SCALE_NAMES[rule.space.scale]}. {'The nearest row decides' if voting.k == 1 else vote}."
    )


def model_summary(fitted: Fitted) -> str:
    known = fitted.known
    return printable(
        f"{known.target.name} is predicted from {count_of(len(known.compared), 'column')} of "
        f"{count_of(len(known.targets), 'known row')}. {method_sentence(fitted.rule)}"
    )


def columns_text(fitted: Fitted, description: pl.DataFrame, width: int) -> str:
    rows = [["column", "kind", "counts for", "gaps", "range", "why this kind"]]
    for name, kind, role, share, gaps, span, reason in description.iter_rows():
        counts_for = role if share is None else percent(share)
        rows.append(
            [clipped(name), kind, counts_for, f"{gaps:,}", clipped(span), printable(reason)]
        )
    right = [False, False, True, True]
    lines = aligned(rows, right)
    if sum(column_widths(rows)) + 10 > width:  # the reasons go below, each said once
        lines = [*aligned([row[:-1] for row in rows], right), "", "Why these kinds:"]
        by_reason: dict[str, list[str]] = {}
        for name, *_, reason in rows[1:]:
            by_reason.setdefault(reason, []).append(name)
        for reason, names in by_reason.items():
            text = f"{', '.join(names)}: {reason}"
            lines += textwrap.wrap(text, width, initial_indent="  ", subsequent_indent="    ")
    return "\n".join([*textwrap.wrap(model_summary(fitted), width), "", *lines])
