"""Text in a space that is not learned: TF-IDF vectors, hashed into so many coordinates."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.columns.cells import Spellings
from nearkin.columns.words.tokens import Tokens
from nearkin.columns.words.vocabulary import Vocabulary, count_terms, rarity
from nearkin.core.numeric import Floats, Integers
from nearkin.core.parts import Part, require_within
from nearkin.space.scalings import NORMS

# Hashing blurs a cosine by about 1 ÷ √width. A long table gets fewer coordinates, to fit in memory.
NARROWEST, WIDEST, MOST_CELLS = 64, 1024, 64_000_000
# Rarity is raised to this power. It is a rare term, such as a model number, that marks a twin.
SHARPNESS = 2


@dataclass(frozen=True, eq=False)
class TextAxis(Part, tag="text axis"):
    """Texts with no term in common differ by about 1, as two categories do. A blank lies at 0."""

    width: int
    vocabulary: Vocabulary  # the terms that several known rows have
    rarest: float  # the rarity of any other term

    @classmethod
    def fit(cls, cells: pl.Series, text_columns: int) -> "TextAxis":
        spellings = Spellings.of(cells)
        blocks = ((tokens.count, *_terms(tokens)) for tokens in Tokens.blocks(spellings.texts))
        counts = count_terms(blocks, spellings.counts)
        shared = np.flatnonzero(counts > 1)
        width = int(np.clip(MOST_CELLS // (len(cells) * text_columns), NARROWEST, WIDEST))
        vocabulary = Vocabulary(shared, rarity(counts[shared], len(cells)))
        return cls(width, vocabulary, float(rarity(1, len(cells))))

    def coordinates(self, cells: pl.Series, metric: str) -> Floats:
        spellings, power, done = Spellings.of(cells), NORMS.get(metric, 2), 0
        weights = np.r_[self.vocabulary.rarities, self.rarest] ** SHARPNESS
        points = np.empty((len(spellings.texts), self.width))
        for tokens in Tokens.blocks(spellings.texts):
            texts, terms = _terms(tokens)
            # With signs, terms that share a coordinate cancel on average.
            signed = weights[self.vocabulary.place_of_term[terms]] * (1 - 2 * (terms & 1))
            places = texts * self.width + (terms >> 1) % self.width
            sums = np.bincount(places, signed, tokens.count * self.width).reshape(tokens.count, -1)
            lengths = np.linalg.norm(sums, power, axis=1, keepdims=True) * 2 ** (1 / power)
            points[done : done + tokens.count] = sums / np.where(lengths > 0, lengths, 1)
            done += tokens.count
        return points[spellings.codes]

    def check(self) -> None:
        require_within(self.width, "texts' widths", NARROWEST, WIDEST)
        require_within(self.rarest, "terms' weights", 1, 100)


def _terms(tokens: Tokens) -> tuple[Integers, Integers]:
    """Words and letter triples. Pairs of words would set apart texts that differ only in order."""
    return tokens.distinct([tokens.words_and_pairs()[0], tokens.runs(3)])
