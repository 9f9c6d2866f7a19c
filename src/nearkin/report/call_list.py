"""The list on a page: a line for each row, which opens to its neighbours."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from nearkin.accounts import Account, give_accounts
from nearkin.columns import Known
from nearkin.report.account_text import compared_in_order, shown_target
from nearkin.report.comparison import Comparer
from nearkin.report.markup import render
from nearkin.report.preview import Preview
from nearkin.report.words import percent
from nearkin.results import Result
from nearkin.words import name_key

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
    fitted, result = preview.fitted, preview.first_rows
    accounts = give_accounts(fitted, result, min(show, MOST_VOTERS))
    ranked = "rank" in result.extras
    columns = _columns(preview, result, accounts, ranked)
    reasons = result.extras["reason"] if ranked else [""] * len(result)
    others = [result.cells[name] for name in _other_columns(fitted.known, result)]
    comparer, rows, size = Comparer(fitted, with_terms=False), [], 0
    for index, account in enumerate(accounts):
        typed = {column.name: _as_typed(column[index]) for column in others}
        row = render(
            "row.html",
            by_chance=preview.positive is not None,
            entries=[(heading, entries[index]) for heading, entries in columns],
            unusual=account.unusual,
            others={name: text for name, text in typed.items() if text},
            comparison=comparer.compare(account, reasons[index]),
        )
        size += len(row.encode())
        if size > MOST_BYTES:
            break
        rows.append(row)
    return CallList([heading for heading, _ in columns], rows)


def _columns(
    preview: Preview, result: Result, accounts: list[Account], ranked: bool
) -> list[tuple[Heading, list[Entry]]]:
    fitted, known = preview.fitted, preview.fitted.known
    places = range(1, len(result) + 1)
    labelled = known.identifier is not None and result.labels is not None
    names = [Entry(one.name, None if labelled else one.row) for one in accounts]
    columns = [
        (
            Heading("Rank" if ranked else "Order", "place", True),
            [Entry(f"{n:,}", n) for n in places],
        ),
        (Heading(known.identifier.name if labelled else "Row", "name", not labelled), names),  # type: ignore[union-attr]
    ]
    merits = preview.merits(result).tolist()
    answers = [shown_target(one.prediction, fitted) for one in accounts]
    if not fitted.classes:
        entries = list(map(Entry, answers, merits))
        columns.append((Heading(f"Predicted {known.target.name}", "answer", True), entries))
        if fitted.rule.interval:
            ends = [one.interval or (0, 0) for one in accounts]
            spans = [" to ".join(shown_target(end, fitted) for end in pair) for pair in ends]
            entries = [
                Entry(span, high - low) for span, (low, high) in zip(spans, ends, strict=True)
            ]
            columns.append((Heading("90% interval", "range", True), entries))
    else:
        if preview.positive is None:
            title = f"Predicted {known.target.name}"
            columns.append((Heading(title, "answer", False), list(map(Entry, answers))))
        top = max(merits) if ranked and any(merits) else 1
        title = (
            "Chance"
            if preview.positive is None
            else f"Chance of {fitted.classes[preview.positive]}"
        )
        entries = [Entry(percent(chance), chance, chance / top) for chance in merits]
        columns.append((Heading(title, "chance", True), entries))
    for column in compared_in_order(fitted)[: LEADING_COLUMNS - ranked]:
        values = result.values[:, known.compared.index(column)].tolist()
        keys = [None if column.is_category or np.isnan(value) else value for value in values]
        entries = [
            Entry(one.cells[column.name], key) for one, key in zip(accounts, keys, strict=True)
        ]
        columns.append((Heading(column.name, "value", not column.is_category), entries))
    if ranked:
        reasons = result.extras["reason"].str.replace(" Nearest rows:", "\nNearest rows:")
        columns.append((Heading("Why", "why", False), list(map(Entry, reasons))))
    return columns


def _other_columns(known: Known, result: Result) -> list[str]:
    """The predicted rows' columns that play no part, such as a telephone number.

    Ignored ones stay out even here, since a row to predict may be a known row too.
    """
    ignored = [column for column in known.columns if column.kind == "ignored"]
    used = [*known.compared, known.target, *filter(None, [known.identifier]), *ignored]
    taken = {name_key(column.name) for column in used}
    others = [name for name in result.cells.columns if name_key(name) not in taken]
    return others[:MOST_OTHER_COLUMNS]


def _as_typed(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
