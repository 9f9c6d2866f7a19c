"""The terms of a column's known texts, and texts as TF-IDF vectors over them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Spellings
from nearkin.columns.words.tokens import TERMS, Tokens
from nearkin.core.caching import cached_property
from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part, require, require_array

Sparse = Any  # a CSR array of SciPy, which is imported only where there is text
Block = tuple[int, Integers, Integers]  # how many texts, and their distinct pairs of text and term
_PIVOTS = np.array([500, 2000])  # the squared lengths of a typical sentence's words and its runs


@dataclass(frozen=True, eq=False)
class Vocabulary(Part, tag="vocabulary"):
    terms: Integers  # ascending
    rarities: Floats  # each one's inverse document frequency
    # Whether vectors are scaled only half way to length 1: a long text holds more evidence.
    is_pivoted: bool = False

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        most: int,
        copies: Integers | None = None,
        *,
        pivoted: bool = False,
    ) -> tuple["Vocabulary", Sparse]:
        """The commonest terms that several texts share, and these texts' vectors.

        `copies` says how many texts each stands for.
        """
        copies = np.ones(len(texts), np.int64) if copies is None else copies
        blocks = list(_terms_of(texts))
        counts = count_terms(blocks, copies)
        shared = np.flatnonzero(counts > 1)
        terms = np.sort(shared[np.argsort(-counts[shared], kind="stable")[:most]])
        vocabulary = cls(terms, rarity(counts[terms], copies.sum()), pivoted)
        return vocabulary, _stacked([vocabulary._vectors(*block) for block in blocks])

    @cached_property
    def place_of_term(self) -> np.ndarray:
        """−1 for a term that is not in the vocabulary."""
        places = np.full(TERMS, -1, np.int32)
        places[self.terms] = np.arange(len(self.terms))
        return places

    def blocks(self, texts: Sequence[str]) -> Iterator[Sparse]:
        """Texts × terms, some texts at a time."""
        for block in _terms_of_one(texts[0]) if len(texts) == 1 else _terms_of(texts):
            yield self._vectors(*block)

    def vectors(self, texts: Sequence[str]) -> Sparse:
        return _stacked(list(self.blocks(texts)))

    def project(self, cells: pl.Series, table: Floats) -> Floats:
        """The cells' vectors times a table of terms × anything.

        A sparse product adds up each row on its own, so no bit depends on the other cells.
        """
        spellings, none = Spellings.of(cells), np.empty((0, table.shape[1]))
        products = [block @ table for block in self.blocks(spellings.texts)]
        return np.concatenate([none, *products])[spellings.codes]

    def weigh(self, texts: Integers, terms: Integers) -> tuple[Integers, Integers, Floats]:
        """Of distinct pairs of a text and a term, those that are known: text, place and weight.

        Words count as much as runs of letters, though these are far more.
        """
        places = self.place_of_term.take(terms)
        known = np.flatnonzero(places >= 0)
        texts, places = texts.take(known), places.take(known)
        weights, halves = self.rarities.take(places), 2 * texts + (terms.take(known) >= TERMS // 2)
        squares = np.bincount(halves, weights**2)
        if self.is_pivoted:
            squares = np.sqrt(squares * _PIVOTS[np.arange(len(squares)) % 2])
        return texts, places, weights / np.sqrt(2 * squares).take(halves)

    def _vectors(self, count: int, texts: Integers, terms: Integers) -> Sparse:
        from scipy.sparse import csr_array

        texts, places, weights = self.weigh(texts, terms)
        starts = np.searchsorted(texts, np.arange(count + 1)).astype(np.int32)
        return csr_array((weights, places, starts), shape=(count, len(self.terms)))

    def check(self) -> None:
        require_array(self.terms, "terms", (self.terms.size,), 0, TERMS - 1)
        require((np.diff(self.terms) > 0).all(), "its terms are out of order")
        require_array(self.rarities, "terms' weights", self.terms.shape, 1, 100)


def _terms_of(texts: Sequence[str]) -> Iterator[Block]:
    return ((one.count, *one.distinct(one.all_terms())) for one in Tokens.blocks(texts))


@lru_cache(maxsize=16)  # one row's text is read by several vocabularies in turn
def _terms_of_one(text: str) -> list[Block]:
    return list(_terms_of([text]))


def count_terms(blocks: Iterable[Block], copies: Integers) -> Integers:
    """How many texts have each term."""
    counts, done = np.zeros(TERMS, np.int64), 0
    for count, texts, terms in blocks:
        np.add.at(counts, terms, copies[done + texts])
        done += count
    return counts


def rarity(counts: Any, texts: int) -> Floats:
    """Inverse document frequency, smoothed as in scikit-learn."""
    return 1 + np.log((1 + texts) / (1 + counts))


def some_texts(cells: pl.Series, letters: int) -> list[str]:
    """Distinct texts of about that many letters in all, whatever the order of the cells."""
    texts = cells.unique().sort()
    texts = texts.gather(np.random.default_rng(0).permutation(len(texts)))
    return texts.filter(texts.str.len_chars().cast(pl.Int64).cum_sum() <= letters).to_list()


def _stacked(blocks: list[Sparse]) -> Sparse:
    from scipy.sparse import vstack

    return vstack(blocks, format="csr")
