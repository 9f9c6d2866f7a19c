"""How many rows each known row stands for: by a column of weights, and by base rates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.columns.cells import Cells
from nearkin.columns.number_parsing import parse_numbers
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.numeric import Floats, hash_cells
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import quote, quote_some
from nearkin.data.dataset import Dataset
from nearkin.data.groups import is_roomy
from nearkin.data.target import Target
from nearkin.tables.table import Table

WIDEST_RATIO = 1e12  # between two weights; past it, the lighter row would be lost in rounding
LONG_ENOUGH = 50  # rows; in a shorter table, one line may well count most of the cases
MOST_COPIES = 100_000  # more cases than this tell no rate more exactly than it matters


def row_weights(
    table: Table, target: Target, settings: Settings, reading: Reading
) -> Floats | None:
    """For rows that have these targets. None if they all count alike."""
    name = settings["row_weight"]
    weights = None if name is None else column_weights(table, name, reading)
    return _at_rates(weights, target, settings["base_rate"]) if settings["base_rate"] else weights


def column_weights(table: Table, name: str, reading: Reading) -> Floats:
    cells = Cells(table, table.find(name), reading)
    weights = parse_numbers(cells).values
    if len(wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        fault = "negative" if weights[wrong[0]] < 0 else "missing, or is not a number"
        raise InputError(
            f"{table.place(int(wrong[0]), cells.header)}: this row's weight is {fault}. "
            f"{Option('row_weight')} needs a number from 0 up in every known row."
        )
    checked_weights(weights, f"Column {quote(cells.header)}")
    if len(weights) >= LONG_ENOUGH and weights.max() > weights.sum() / 2:
        note(
            "heavy row",
            f"{table.place(int(weights.argmax()), cells.header)}: this row outweighs all the "
            "others together, so it decides most predictions. Check its weight.",
            table.name,
            [cells.header],
        )
    return weights


def are_counts(rows: Dataset, target: Target) -> bool:
    """Whether the table is a tally: each mix of a few values is listed once for each class."""
    if rows.weights is None or (rows.weights % 1).any() or not target.classes:
        return False
    values, levels = rows.free_values()
    mixes = hash_cells(values)
    lines = np.unique(mixes + target.values.astype(np.uint64))
    return len(np.unique(mixes)) < len(lines) == len(rows) and not is_roomy(values, levels)


def untallied(rows: Dataset, target: Target) -> tuple[Dataset, Target]:
    """A row for each case that a tally counts. Holding out whole lines would hide the rates."""
    assert rows.weights is not None
    copies = np.ceil(rows.weights * min(1, MOST_COPIES / rows.weights.sum())).astype(np.int64)
    note(
        "tally",
        f"These {len(rows):,} rows are read as a tally of {rows.weights.sum():,.0f} cases. Each "
        "case votes, so a row may be listed several times among the nearest.",
    )
    each, lines = rows.weights / copies, np.arange(len(rows)).repeat(copies)
    return replace(rows, weights=each if np.ptp(each) else None).take(lines), target.take(lines)


def checked_weights(weights: Floats, source: str) -> Floats:
    if not weights.any():
        raise InputError(f"{source} gives every known row a weight of zero, so none can vote.")
    largest, least = weights.max(), weights[weights > 0].min()
    if largest > 1e100 or least < max(largest / WIDEST_RATIO, 1e-100):
        raise InputError(
            f"{source} has weights from {least:g} to {largest:g}, which is too wide a range. "
            "Give a weight of 0 to the rows that should not count."
        )
    return weights


def _at_rates(weights: Floats | None, target: Target, rates: Mapping[str, Any]) -> Floats:
    """Classes that are given no rate share what is left, in the proportions that they have."""
    classes, option = target.classes, Option("base_rate")
    if not classes:
        raise InputError(f"{option} gives a class's share, but {quote(target.name)} is a number.")
    wanted = np.zeros(len(classes) + 1)  # a test table may hold a class that is never seen
    for name, rate in rates.items():
        try:
            wanted[target.find_class(name)] = rate
        except InputError:
            raise InputError(
                f"{option} names {quote(name)}, which is not a class of {quote(target.name)}. "
                f"Its classes are {quote_some(classes)}."
            ) from None
    sizes = np.bincount(target.values, weights, len(wanted))
    others, left = wanted == 0, 1 - wanted.sum()
    if others[:-1].any() == (left < 1e-6):
        raise InputError(
            f"The shares of {option} add up to {1 - left:g}. They must add up to 1 if they name "
            f"every class of {quote(target.name)}, and to less if they do not."
        )
    wanted[others] = max(left, 0) * sizes[others] / (sizes[others].sum() or 1)
    factors = wanted * sizes.sum() / np.where(sizes > 0, sizes, 1)
    return factors[target.values] * (1 if weights is None else weights)
