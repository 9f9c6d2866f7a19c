"""Which prospects are customers already."""

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.identifiers import is_name_header
from nearkin.columns.personal import is_personal
from nearkin.core.numeric import Floats, Integers, hash_cells
from nearkin.core.text import fold
from nearkin.data.dataset import Dataset
from nearkin.tasks.two_tables import Input

MOST_REPEATS = 3  # an identifier that more prospects share is a stand-in, such as 000-000-0000
MOST_BY_CHANCE = 0.1  # of the rows that are equal in both files, if these are to be the same people


def same_people(customers: Input, prospects: Input, own: Dataset, other: Dataset) -> Integers:
    """For each prospect, the customer that it is, or −1: by identifiers, else by equal cells."""
    found = np.full(len(other), -1)
    for column in other.schema.columns:
        if column.kind == "identifier" and (header := customers.table.match(column.name)):
            cells = Cells(prospects.table, column.name, prospects.reading)
            keys = (
                _keys(Cells(customers.table, header, customers.reading)),
                _keys(cells, MOST_REPEATS),
            )
            matches = _matches(*keys)
            surplus = _agreement(own, other, matches)
            if is_name_header(header) and "mail" not in fold(header):  # namesakes are common
                matches = np.where(surplus > 0, matches, -1)
            elif not is_personal(cells) and surplus[matches >= 0].sum() <= 0:
                continue  # each file may count its rows from 1
            found = np.where(found < 0, matches, found)
    if (found >= 0).any():
        return found
    hashes = [pl.Series(hash_cells(r.values)) for r in (own, other)]
    matches = _matches(*hashes)
    # Strangers are equal as often as within each file, and no less than their columns suggest.
    chance = max(*map(_chance_equal, hashes), float(np.prod(_chances_equal(own, other))))
    is_telling = chance * len(own) * len(other) <= MOST_BY_CHANCE * (matches >= 0).sum()
    return matches if is_telling else found


def _keys(cells: Cells, most_repeats: float = np.inf) -> pl.Series:
    key = pl.first().str.to_lowercase().str.replace_all(r"\s", "")
    is_gap = key.is_in([word.replace(" ", "") for word in cells.gap_words])
    is_key = ~is_gap & (pl.len().over(key) <= most_repeats)
    return cells.text.to_frame().select(pl.when(is_key).then(key)).to_series()


def _matches(own: pl.Series, other: pl.Series) -> Integers:
    firsts = pl.DataFrame({"key": own}).with_row_index().unique("key", keep="first")
    found = pl.DataFrame({"key": other}).join(firsts, "key", "left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _agreement(own: Dataset, other: Dataset, matches: Integers) -> Floats:
    """Above 0 for each prospect that has enough cells in common with its match to be that one."""
    theirs, these = own.main_values[matches], other.main_values
    equal = np.mean((theirs == these) | (np.isnan(theirs) & np.isnan(these)), axis=1)
    # A third of the way from strangers to copies, since a customer's details may have changed.
    return 3 * equal - 1 - 2 * np.mean(_chances_equal(own, other))


def _chances_equal(own: Dataset, other: Dataset) -> list[float]:
    pairs = zip(own.main_values.T, other.main_values.T, strict=True)
    return [_chance_equal(pl.Series(np.r_[theirs, these])) for theirs, these in pairs]


def _chance_equal(values: pl.Series) -> float:
    """That two different rows have the same value."""
    counts = values.unique_counts().to_numpy().astype(float)
    return float(counts @ (counts - 1) / (len(values) * (len(values) - 1)))
