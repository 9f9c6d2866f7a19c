"""The list on a page: a line for each row, which opens to its neighbours."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from nearkin.core.text import name_key
from nearkin.report.comparison import Comparer
from nearkin.report.layout import percent
from nearkin.report.markup import render
from nearkin.report.preview import Preview
from nearkin.tasks.explain import RowExplanation, explain_rows
from nearkin.tasks.reasons import support_sentences
from nearkin.tasks.results import Result

MOST_BYTES = 4_300_000  # leaves room under 5 MB for the rest of the page, which is bounded too
MOST_VOTERS = 10
LEADING_COLUMNS = 3
MOST_OTHER_COLUMNS = 8


class Heading(NamedTuple):
    title: str
    role: str  # the class of its cells in the style sheet
    numeric: bool


class Entry(NamedTuple):
    text: str
    key: float | None = None  # what a number sorts by
    bar: float | None = None  # from 0 to 1


@dataclass(frozen=True)
class CallList:
    headings: list[Heading]
    rows: list[Markup]


def call_list(preview: Preview, show: int) -> CallList:
    """As many of the first rows as fit in the page."""
    model, result = preview.model, preview.first_rows
    explanations = explain_rows(model, result, min(show, MOST_VOTERS))
    ranked = "rank" in result.extras
    columns = _columns(preview, result, explanations, ranked)
    reasons = result.extras["reason"] if ranked else [""] * len(result)
    others = [result.cells[name] for name in _other_columns(preview, result)]
    comparer, rows, size = Comparer(model, with_terms=False), [], 0
    for index, explanation in enumerate(explanations):
        typed = {column.name: _as_typed(column[index]) for column in others}
        row = render(
            "row.html",
            by_chance=preview.positive is not None,
            entries=[(heading, entries[index]) for heading, entries in columns],
            unusual=explanation.unusual,
            others={name: text for name, text in typed.items() if text},
            comparison=comparer.compare(explanation, reasons[index]),
        )
        size += len(row.encode())
        if size > MOST_BYTES:
            break
        rows.append(row)
    return CallList([heading for heading, _ in columns], rows)


def _columns(
    preview: Preview, result: Result, explanations: list[RowExplanation], ranked: bool
) -> list[tuple[Heading, list[Entry]]]:
    model, schema = preview.model, preview.model.schema
    places = range(1, len(result) + 1)
    label = None if result.rows.labels is None else schema.label
    names = [Entry(one.name, None if label else one.row) for one in explanations]
    columns = [
        (
            Heading("Rank" if ranked else "Order", "place", True),
            [Entry(f"{n:,}", n) for n in places],
        ),
        (Heading(label or "Row", "name", not label), names),
    ]
    merits = result.merits.tolist()
    answers = [model.target.show(one.prediction) for one in explanations]
    if not model.target.classes:
        entries = list(map(Entry, answers, merits))
        columns.append((Heading(f"Predicted {model.target.name}", "answer", True), entries))
        if model.interval:
            ends = [one.interval or (0, 0) for one in explanations]
            spans = [" to ".join(model.target.show(end) for end in pair) for pair in ends]
            entries = [
                Entry(span, high - low) for span, (low, high) in zip(spans, ends, strict=True)
            ]
            columns.append((Heading("90% interval", "range", True), entries))
    else:
        if preview.positive is None:
            title = f"Predicted {model.target.name}"
            columns.append((Heading(title, "answer", False), list(map(Entry, answers))))
        top = max(merits) if ranked and any(merits) else 1
        title = (
            "Chance"
            if preview.positive is None
            else f"Chance of {model.target.classes[preview.positive]}"
        )
        entries = [Entry(percent(chance), chance, chance / top) for chance in merits]
        columns.append((Heading(title, "chance", True), entries))
    for place in map(schema.order.index, list(model.importance)[: LEADING_COLUMNS - ranked]):
        column, values = schema.compared[place], result.rows.values[:, place].tolist()
        keys = [None if column.is_category or np.isnan(value) else value for value in values]
        entries = [
            Entry(one.cells[column.name], key) for one, key in zip(explanations, keys, strict=True)
        ]
        columns.append((Heading(column.name, "value", not column.is_category), entries))
    if ranked:
        support = support_sentences(model, result.evidence, preview.positive)
        pairs = zip(result.extras["reason"], support, strict=True)
        reasons = [f"{reason.removesuffix(own).strip()}\n{own}".strip() for reason, own in pairs]
        columns.append((Heading("Why", "why", False), list(map(Entry, reasons))))
    return columns


def _other_columns(preview: Preview, result: Result) -> list[str]:
    """The predicted rows' columns that play no part, such as a telephone number.

    Ignored ones stay out even here, since a row to predict may be a known row too.
    """
    schema = preview.model.schema
    used = [*schema.order, preview.model.target.name, schema.label or "", *preview.hidden]
    taken = set(map(name_key, used))
    others = [name for name in result.cells.columns if name_key(name) not in taken]
    return others[:MOST_OTHER_COLUMNS]


def _as_typed(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
