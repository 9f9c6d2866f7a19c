"""A table's known rows together with the rule fitted on them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.columns import Known
from nearkin.errors import InputError
from nearkin.learn import ENOUGH_ROWS, learn
from nearkin.predictor import Predictor
from nearkin.rows import Integers, KnownRows, content_order, find_records, take_rows
from nearkin.rule import Rule
from nearkin.settings import Settings
from nearkin.words import fold, name_key, quote, quote_some

MAX_CLASSES = 5000
LARGEST_TARGET = 1e140
PERSON_HEADER = re.compile(
    r"id|(customer|cust|client|user|member|patient|employee|student|account|person|subject)"
    r"(id|no|nr|number)"
)
FEWEST_PEOPLE = 20


@dataclass(frozen=True, eq=False)
class Fitted:
    known: Known  # in content order, so its indices are the predictor's
    predictor: Predictor
    settings: Settings
    reach: float | None  # a row farther than this from every known row is unusual

    @property
    def rule(self) -> Rule:
        return self.predictor.rule

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty when the target is a number."""
        return self.known.target.levels

    def names_of(self, rows: Integers) -> pl.Series:
        """Known rows as users know them: by identifier, or else by number."""
        labels = None if self.known.labels is None else self.known.labels.gather(rows)
        return row_names(self.known.row_numbers[rows], labels)


def fit_known(known: Known, settings: Settings) -> Fitted:
    known, records = arrange(known)
    rows = rows_of(known, records)
    predictor = Predictor(rows, learn(rows, settings), settings.threads)
    reach = predictor.known.usual_reach() if len(rows) >= ENOUGH_ROWS else None
    return Fitted(known, predictor, settings, reach)


def arrange(known: Known, *groups: pl.Series) -> tuple[Known, Integers]:
    """The rows in content order, so that nothing can depend on the file's, and their records."""
    labels = [*groups] if known.labels is None else [*groups, known.labels]
    order = content_order(known.values, known.targets, *labels)
    known = replace(
        known,
        values=take_rows(known.values, order),
        targets=known.targets[order],
        labels=None if known.labels is None else known.labels.gather(order),
        row_numbers=known.row_numbers[order],
        known_indices=known.known_indices[order],
    )
    labels = [label.gather(order) for label in labels]
    labels += _people(known)
    return known, find_records(known.values, _levels(known), known.targets, *labels)


def _people(known: Known) -> list[pl.Series]:
    """Compared columns that number people. They repeat, or they would be identifiers."""
    named = (
        pl.Series(values, nan_to_null=True)
        for column, values in zip(known.compared, known.values.T, strict=True)
        if PERSON_HEADER.fullmatch(name_key(column.name))
    )
    return [people for people in named if people.n_unique() >= FEWEST_PEOPLE]


def rows_of(known: Known, records: Integers) -> KnownRows:
    classes = len(known.target.levels)
    if classes > MAX_CLASSES:
        raise InputError(
            f"Column {quote(known.target.name)} has {classes:,} different values, "
            f"and the limit is {MAX_CLASSES:,} classes. Name another column with --target."
        )
    if not classes and np.abs(known.targets).max() > LARGEST_TARGET:
        raise InputError(
            f"Column {quote(known.target.name)} has numbers past {LARGEST_TARGET:g}, whose errors "
            "are too large to square. Give it in a larger unit."
        )
    return KnownRows(known.values, _levels(known), known.weights, known.targets, classes, records)


def find_class(known: Known, name: str) -> int:
    """The class that `--positive` names."""
    target = known.target.name
    if known.class_values is None:
        raise InputError(
            f"--positive names a class, but {quote(target)} is a number. "
            "Pass --top N to rank by that number, or --task category."
        )
    typed = [str(value) for value in known.class_values]
    for spelling in (str, fold):
        for names in (known.target.levels, typed):
            if spelling(name) in (spelt := [spelling(other) for other in names]):
                return spelt.index(spelling(name))
    raise InputError(
        f"--positive {quote(name)} is not a class of {quote(target)}. "
        f"Its classes are {quote_some(known.target.levels)}."
    )


def row_names(numbers: Integers, labels: pl.Series | None) -> pl.Series:
    numbered = "row " + pl.Series(numbers).cast(pl.String)
    return numbered if labels is None else labels.zip_with(labels.fill_null("") != "", numbered)


def _levels(known: Known) -> Integers:
    return np.array([len(column.levels) for column in known.compared], np.int64)
