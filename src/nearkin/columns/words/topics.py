"""Latent semantic analysis: the few directions in which a column's texts differ most."""

from dataclasses import dataclass

import polars as pl

from nearkin.columns.encoder import Feature
from nearkin.columns.principal import principal_directions
from nearkin.columns.words.vocabulary import Vocabulary, some_texts
from nearkin.core.numeric import Floats
from nearkin.core.parts import Part, require_array

MOST_TERMS = 8000  # rarer terms hardly turn the leading directions, and would swell a model file
SAMPLE_LETTERS = 500_000  # the leading directions have settled by then


@dataclass(frozen=True, eq=False)
class Topics(Part, tag="topics"):
    vocabulary: Vocabulary
    directions: Floats  # terms × topics

    @classmethod
    def fit(cls, cells: pl.Series, most: int) -> "Topics":
        vocabulary, vectors = Vocabulary.fit(some_texts(cells, SAMPLE_LETTERS), MOST_TERMS)
        return cls(vocabulary, principal_directions(vectors, most))

    @property
    def features(self) -> tuple[Feature, ...]:
        return (Feature(learned_only=True, in_block=True),) * self.directions.shape[1]

    def of(self, cells: pl.Series) -> Floats:
        """Cells × topics."""
        return self.vocabulary.project(cells, self.directions)

    def check(self) -> None:
        shape = len(self.vocabulary.terms), self.directions.shape[-1]
        require_array(self.directions, "topics", shape, -2, 2)
