"""The list on a page: a line for each row, which opens to its neighbours."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nearkin.core.phrases import percent
from nearkin.core.text import figure, name_key
from nearkin.report.comparison import LONGEST_CELL, compare
from nearkin.report.markup import render
from nearkin.report.page_columns import PageColumns
from nearkin.report.preview import Preview
from nearkin.tasks.explain import RowExplanation, explain_rows
from nearkin.tasks.reasons import support_sentences
from nearkin.tasks.results import Result

MOST_BYTES = 4_300_000  # leaves room under 5 MB for the rest of the page, which is bounded too
MOST_VOTERS = 50_000  # over all rows; a page is full before it holds this many
FEW_ROWS = 20  # a page of no more is read rather than searched, so it has a plot and every detail
LEADING_COLUMNS = 3  # as many as fit beside the name and the answer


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
    columns: PageColumns
    unusual: int  # of these rows


def call_list(preview: Preview, show: int, most_bytes: int = MOST_BYTES) -> CallList:
    """As many of the first rows as fit in the page."""
    model, own = preview.model, PageColumns.of(preview)
    result = preview.first_rows.take(slice(MOST_VOTERS // min(show, len(model.rows)) + 1))
    explanations = explain_rows(model, result, show, preview.positive)
    columns = _columns(preview, result, explanations)
    rows, size = [], len(Markup.escape(own.headers).encode())
    for index, explanation in enumerate(explanations):
        comparison = compare(explanation, model, brief=len(result) > FEW_ROWS)
        if "reason" in result.extras:  # the row's own line gives the causes
            comparison = replace(comparison, causes="")
        if preview.predicted == 1:  # the page opens with the headline
            comparison = replace(comparison, headline="")
        if "likeness" in result.extras:  # there is no outcome to vote on, only customers to show
            lines = [line for line in comparison.lines if line.role != "outcome"]
            comparison = replace(comparison, headline="", ledger=None, lines=lines, remarks=[])
        row = render(
            "row.html",
            entries=[(heading, entries[index]) for heading, entries in columns],
            unusual=explanation.unusual,
            beside_name=own.beside_name(index),
            others=own.other_cells(index),
            searchable=own.searchable(index, explanation),
            comparison=comparison,
        )
        size += len(row.encode())
        if size > most_bytes:
            break
        rows.append(row)
    unusual = sum(explanation.unusual for explanation in explanations[: len(rows)])
    return CallList([heading for heading, _ in columns], rows, own, unusual)


def _columns(
    preview: Preview, result: Result, explanations: list[RowExplanation]
) -> list[tuple[Heading, list[Entry]]]:
    model, schema, ranked = preview.model, preview.model.schema, "rank" in result.extras
    places = [Entry(f"{place:,}", place) for place in range(1, len(result) + 1)]
    label = None if result.rows.labels is None else schema.label
    names = [Entry(one.name, None if label else one.row) for one in explanations]
    columns = [
        (Heading("Rank" if ranked else "Order", "place", True), places),
        (Heading(label or "Row", "name", not label), names),
    ]
    for heading, entries in _answers(preview, result, explanations):
        answered = zip(entries, explanations, strict=True)
        columns.append((heading, [Entry("") if one.is_empty else own for own, one in answered]))
    leading = [name for name in model.importance if name != label][: LEADING_COLUMNS - ranked]
    for place in map(schema.order.index, leading):
        column, values = schema.compared[place], result.rows.values[:, place].tolist()
        is_ordered = schema.features[place].is_plain and not column.is_category
        keys = [value if is_ordered and not np.isnan(value) else None for value in values]
        entries = [
            Entry(one.cells[column.name], key) for one, key in zip(explanations, keys, strict=True)
        ]
        is_long = any(len(entry.text) > LONGEST_CELL for entry in entries)
        columns.append((Heading(column.name, "value" + " long" * is_long, is_ordered), entries))
    if ranked:
        support = support_sentences(model, result, preview.positive)
        reasons = [
            reason.replace(f" {own}", f"\n{own}")
            for reason, own in zip(result.extras["reason"], support, strict=True)
        ]
        columns.append((Heading("Why", "why", False), list(map(Entry, reasons))))
    return columns


def _answers(
    preview: Preview, result: Result, explanations: list[RowExplanation]
) -> list[tuple[Heading, list[Entry]]]:
    target, merits = preview.model.target, result.merits.tolist()
    title = f"Predicted {target.name}"
    answers = ["" if one.is_empty else target.show(one.prediction) for one in explanations]
    if not target.classes:
        columns = [(Heading(title, "answer", True), list(map(Entry, answers, merits)))]
        if preview.model.interval:
            ends = [one.interval or (0, 0) for one in explanations]
            spans = [Entry(f"{target.show(a)} to {target.show(b)}", b - a) for a, b in ends]
            columns.append((Heading("90% interval", "range", True), spans))
        return columns
    top = max(merits) if "rank" in result.extras and any(merits) else 1
    chances = [Entry(percent(chance), chance, chance / top) for chance in merits]
    if "likeness" in result.extras:
        pairs = zip(result.extras["likeness"], chances, strict=True)
        entries = [Entry(f"{likeness:.1f}×", likeness, one.bar) for likeness, one in pairs]
        return [(Heading("Likeness", "chance", True), entries)]
    if preview.positive is not None:
        title = f"Chance of {target.classes[preview.positive]}"
        columns = [(Heading(title, "chance", True), chances)]
        # With the chance, the earnings would give away a hidden column of values.
        hidden = map(name_key, preview.hidden)
        if (
            "expected" in result.extras
            and name_key(str(preview.job.listing["value"])) not in hidden
        ):
            earned = [
                Entry("" if e is None else figure(e, 4), e) for e in result.extras["expected"]
            ]
            columns.append((Heading("Expected", "answer", True), earned))
        return columns
    return [
        (Heading(title, "answer", False), list(map(Entry, answers))),
        (Heading("Chance", "chance", True), chances),
    ]
