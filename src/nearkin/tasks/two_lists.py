"""Customers and prospects as one set of rows, without what only tells the two files apart."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.encoder import Column
from nearkin.columns.inference import learns_space
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note
from nearkin.core.numeric import Floats, hash_rows
from nearkin.core.settings import Settings
from nearkin.core.text import quote
from nearkin.data.dataset import Dataset
from nearkin.tables.table import Table
from nearkin.tasks.drift import OUTLIER_FACTOR
from nearkin.tasks.leaks import is_filled
from nearkin.tasks.two_tables import Input, infer_rows

FEWEST_TO_MISS = 5  # cells; fewer may be absent from the other file by chance
# Some prospects are like the customers, so what is common among customers occurs among them too.
# A column is recorded differently if each file has a tenth of its cells in values that the other
# lacks, or if nearly all of the customers' values are unknown among the prospects.
RESPELT_SHARE, OUTSIDE_SHARE = 0.1, 0.9
# Customers and prospects may truly differ in their shares of blanks. A wide contrast drops the
# column, and past this ratio the blanks are evened out.
GAP_CONTRAST, GAP_RATIO = 0.4, 2


def joint_rows(customers: Input, prospects: Input, settings: Settings) -> tuple[Dataset, Dataset]:
    """The rows of each, under one schema."""
    learns = learns_space(len(customers.table) + len(prospects.table), settings)
    rows = infer_rows(prospects, settings, customers.table, learns=learns)
    theirs = infer_rows(customers, settings, prospects.table)
    unfit = {
        c.name for c in theirs.schema.columns if c.is_left_out and c.kind in ("identifier", "text")
    }
    columns, reasons = {}, {}
    for column, values in zip(rows.schema.compared, rows.values.T, strict=False):
        if customers.table.find(column.name) in unfit:
            continue  # the note on the customers' columns has said so
        try:
            columns[column.name], own, other = _read_both(column, values, customers, prospects)
            reasons[column.name] = _how_recorded(column, own, other)
        except InputError:
            reasons[column.name] = "the customers' cells are of another kind or unit"
    for name, reason in reasons.items():
        if reason:
            note(
                "recorded differently",
                f"Not comparing {quote(name)}, which the two files record differently: {reason}.",
                columns=[name],
            )
    if all(reasons.values()):
        raise InputError(
            f"{customers.table.name} and {prospects.table.name} have no column that both "
            "record in the same way. Give their shared columns the same units and spellings."
        )
    schema = replace(
        rows.schema,
        columns=tuple(columns.get(column.name, column) for column in rows.schema.columns),
        order=tuple(name for name, reason in reasons.items() if not reason),
        on_trial=None,
    )
    return (
        replace(Dataset.encode(customers.table, schema, customers.reading), labels=theirs.labels),
        Dataset.encode(prospects.table, schema, prospects.reading),
    )


def with_gaps_of(customers: Dataset, prospects: Dataset) -> Dataset:
    """The customers, with blanks as common as the prospects' where one file has far more.

    Else the model would learn which file was filled in with more care.
    """
    schema, values = customers.schema, customers.values.copy(order="F")
    by_content = np.argsort(hash_rows(np.nan_to_num(values)))
    for place in range(len(schema.order)):
        own, theirs = (~is_filled(rows, place) for rows in (customers, prospects))
        fewer, more = sorted([own.mean(), theirs.mean()])
        if place in schema.worded or more <= GAP_RATIO * fewer or own.all():
            continue
        shuffled = np.random.default_rng(place).permutation(by_content)
        gaps, filled = shuffled[own[shuffled]], shuffled[~own[shuffled]]
        features, lack = schema.owners == place, round(theirs.mean() * len(own)) - len(gaps)
        if lack > 0:
            values[np.ix_(filled[:lack], features)] = prospects.values[theirs.argmax(), features]
        else:
            values[np.ix_(gaps[:-lack], features)] = values[np.resize(filled, -lack)][:, features]
    return replace(customers, values=values)


def _read_both(
    column: Column, values: Floats, customers: Input, prospects: Input
) -> tuple[Column, Floats, Floats]:
    """The prospects' column as it suits both files, and its main values in each."""
    own, other = (Cells(t, t.find(column.name), reading) for t, reading in (customers, prospects))
    if not column.is_category:
        return column, column.encoder.encode(own).reshape(len(own.table), -1)[:, 0], values
    text = pl.DataFrame({column.name: pl.concat([own.text, other.text])})
    both = Table("the two files", text, np.arange(len(text)) + 1)
    with collect_notices(silent=True):  # each file's own notes have told it all
        cells = Cells(both, column.name, own.reading, other.missing)
        joint, codes = column.encoder.fit(cells, column.reason)
    assert codes is not None
    if column.encoder.features[1:]:
        joint = replace(joint, encoder=joint.encoder.for_learning(cells, codes)[0])
    codes = np.where(joint.shown(codes) == joint.show(np.nan), np.nan, codes)
    return replace(joint, weight=column.weight), codes[: len(own.text)], codes[len(own.text) :]


def _how_recorded(column: Column, own: Floats, other: Floats) -> str:
    """How the customers' values and the prospects' show that they were recorded differently."""
    gaps = np.isnan(own).mean(), np.isnan(other).mean()
    by_chance = np.sqrt(1 / len(own) + 1 / len(other))
    own, other = own[~np.isnan(own)], other[~np.isnan(other)]
    if abs(gaps[0] - gaps[1]) > GAP_CONTRAST + by_chance or not len(own):
        return f"it is blank for {gaps[0]:.0%} of the customers and {gaps[1]:.0%} of the prospects"
    if min(len(own), len(other)) < FEWEST_TO_MISS:
        return ""
    if column.is_category:
        lacking = _lacking(own, other), _lacking(other, own)
        if lacking[0] > OUTSIDE_SHARE or min(lacking) > RESPELT_SHARE:
            return "each has values that the other never has"
    elif column.encoder.ends:
        low, high = np.quantile(other, [0.01, 0.99])
        outside = np.mean((own < low) | (own > high))
        sizes = [float(np.median(np.abs(v[v != 0]))) if v.any() else 0 for v in (own, other)]
        is_multiple = 0 < OUTLIER_FACTOR * min(sizes) < max(sizes)
        if column.encoder.has_unit and is_multiple and outside > 0.5:
            return "it looks as if it were in another unit"
        if outside > OUTSIDE_SHARE:
            return "the customers' values lie outside the prospects' range"
    return ""


def _lacking(own: Floats, other: Floats) -> float:
    """The share of cells whose value the other file lacks, though it is too common to miss."""
    codes, counts = np.unique(own, return_counts=True)
    is_common = counts * min(len(other) / len(own), 1) >= FEWEST_TO_MISS
    return float(counts[is_common & ~np.isin(codes, other)].sum() / len(own))
