"""Rows to predict that are known rows, and so must not vote on themselves."""

from dataclasses import replace
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from nearkin.columns.inference import ENOUGH_ROWS
from nearkin.core.caching import cached_property
from nearkin.core.notices import note
from nearkin.core.numeric import BLOCK_ROWS, Floats, Integers, hash_cells, sample_rows, slices
from nearkin.data.dataset import Dataset
from nearkin.data.groups import is_roomy

NO_DOUBT = 1e-5  # that a stranger has a known row's cells; small, as columns are not independent
FEW_ROWS = 10  # looking through the known rows for each is quicker than making a register
COUNTED_ROWS = 2000  # enough to see how often a column's values repeat


def recognised(rows: Dataset, known: Dataset) -> Dataset:
    """The rows, marked with the known row that each is.

    That is one with the same cells and label, or with the same cells where strangers seldom match.
    """
    if len(known) == 1:  # no other row could vote
        return rows
    if len(rows) <= FEW_ROWS and known not in _registers and not _may_be_known(rows, known):
        return rows
    register, keys = register_of(known), _cell_keys(rows)
    found = register.by_cells.find(keys)
    if not len(same := (found >= 0).nonzero()[0]):
        return rows
    if not register.cells_suffice(known):
        found[:] = -1
    if rows.labels is not None and register.labels is not None:
        labels = _text_keys(rows.labels)
        same = same[labels[same] != np.int64(hash("")).view(np.uint64)]
        labelled = register.by_label.find(keys[same] + labels[same])
        # Another label means another person, unless the cells leave no doubt: files get renumbered.
        otherwise = found[same] if register.twin_chance < NO_DOUBT else -1
        found[same] = np.where(labelled >= 0, labelled, otherwise)
    return replace(rows, known_as=found) if (found >= 0).any() else rows


def register_of(known: Dataset) -> "_Register":
    if (register := _registers.get(known)) is None:
        register = _registers[known] = _Register(known)
    return register


def _may_be_known(rows: Dataset, known: Dataset) -> bool:
    def has_twin(cells: Floats) -> bool:
        twins: Any = slice(None)
        for cell, column in zip(cells, known.main_values.T, strict=True):
            agree = np.flatnonzero(
                np.isnan(column[twins]) if cell != cell else column[twins] == cell
            )
            twins = agree if isinstance(twins, slice) else twins[agree]
        return len(twins) > 0

    return any(map(has_twin, rows.main_values))


def count_known(rows: Dataset) -> int:
    return 0 if rows.known_as is None else int(np.count_nonzero(rows.known_as >= 0))


def note_known(count: int, total: int) -> None:
    if count:
        which = f"Known rows among the rows to predict: {count:,} of {total:,}. Each"
        if total == 1:
            which = "The row to predict is a known row. It"
        note("known rows", f"{which} was predicted from the others, without its own vote.")


class _Lookup:
    """The first row that has a key."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys, self.rows, self.key_of_row = np.unique(
            keys, return_index=True, return_inverse=True
        )

    def find(self, keys: np.ndarray) -> Integers:
        places = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[places] == keys, self.rows[places], -1)


class _Register:
    """What is worked out once for a model's rows. It must not hold them, or they would never go."""

    def __init__(self, known: Dataset) -> None:
        self.by_cells, self.labels = _Lookup(_cell_keys(known)), known.labels
        self._cells_suffice: bool | None = None
        self._sample = known.main_values[sample_rows(len(known), COUNTED_ROWS)]

    @cached_property
    def twin_chance(self) -> float:
        """That a stranger has the cells of some known row, if the columns are independent."""
        chance, pairs = float(len(self.by_cells.keys)), len(self._sample) * (len(self._sample) - 1)
        for column in self._sample.T:
            counts = np.unique(column, return_counts=True)[1]
            chance *= max(int(counts @ (counts - 1)), 1) / pairs
        return chance

    @cached_property
    def by_label(self) -> _Lookup:
        assert self.labels is not None
        return _Lookup(self.by_cells.keys[self.by_cells.key_of_row] + _text_keys(self.labels))

    def cells_suffice(self, known: Dataset) -> bool:
        """Whether equal rows are one record, as folds have it. A few rows cannot show that."""
        if self._cells_suffice is None:
            groups, firsts = known.group_of_row, self.by_cells.rows[self.by_cells.key_of_row]
            are_copies = len(self.by_cells.keys) < len(known) and (groups == groups[firsts]).all()
            self._cells_suffice = len(known) >= ENOUGH_ROWS and bool(
                are_copies or is_roomy(*known.free_values())
            )
        return self._cells_suffice


_registers: WeakKeyDictionary[Dataset, _Register] = WeakKeyDictionary()


def _cell_keys(rows: Dataset) -> np.ndarray:
    """What is learned of a column's words is left out, as its last bits may vary with the batch."""
    schema = rows.schema
    if not schema.worded:
        return hash_cells(rows.values)
    is_exact = [
        i < len(schema.order) or o not in schema.worded for i, o in enumerate(schema.owners)
    ]
    keys = hash_cells(rows.values.T[is_exact].T)
    for place in schema.worded:
        if schema.features[place].is_text:
            keys += _text_keys(rows.text(place)) * np.uint64(2 * place + 1)
    return keys


def _text_keys(texts: pl.Series) -> np.ndarray:
    """By Python's hash, which also works after a fork. The keys never leave this process."""
    blocks = (texts[some].to_list() for some in slices(len(texts), BLOCK_ROWS))
    return np.fromiter(map(hash, chain.from_iterable(blocks)), np.int64).view(np.uint64)
