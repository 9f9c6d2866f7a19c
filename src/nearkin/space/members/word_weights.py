"""A linear model of a text column's terms: what each word says of the target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin.columns.schema import Schema
from nearkin.columns.words.telling import telling_words
from nearkin.columns.words.vocabulary import Vocabulary
from nearkin.core.numeric import Floats
from nearkin.core.parts import require, require_array, require_within
from nearkin.core.text import quote
from nearkin.data.dataset import Dataset
from nearkin.space.derived import Derived, Deriver
from nearkin.space.grids import Gridded
from nearkin.space.score import Member, Score


@dataclass(frozen=True, eq=False)
class Words(Member, tag="words"):
    place: int  # of the column, and so of its main feature
    vocabulary: Vocabulary
    weights: Floats  # terms × outputs
    average: Floats  # for each output, of the known rows' sums

    def sums(self, rows: Dataset) -> Floats:
        """Outputs × rows, measured from the average."""
        return (self.vocabulary.project(rows.text(self.place), self.weights) - self.average).T

    def along(self, direction: Floats) -> "Words":
        """With the one output `direction @ sums`."""
        weights, average = (
            np.sum(a * direction, axis=-1, keepdims=True) for a in (self.weights, self.average)
        )
        return Words(self.place, self.vocabulary, weights, average)

    def totals(self, rows: Gridded) -> Floats:
        return self.sums(rows.dataset)

    def parts(self, rows: Gridded, direction: Floats) -> Floats:
        parts = np.zeros((self.place + 1, len(rows.dataset)))
        parts[self.place] = self.along(direction).sums(rows.dataset)[0]
        return parts

    def check(self) -> None:
        require(self.average.ndim == 1, "its words' weights have the wrong shape")
        require_within(self.average, "words' weights")
        require_array(
            self.weights, "words' weights", (len(self.vocabulary.terms), len(self.average))
        )

    def check_against(self, sizes: Sequence[int], outputs: int) -> None:
        require(len(self.average) == outputs, "its words do not match its score")


@dataclass(frozen=True, eq=False)
class WordScore(Derived, tag="word score"):
    """What a text's words say, as an input from which other members learn."""

    words: Words

    @classmethod
    def deriver(cls, inputs: Sequence[Self]) -> Deriver:
        return lambda rows: np.vstack([one.words.sums(rows) for one in inputs])

    def check(self) -> None:
        require(len(self.words.average) == 1, "a word score has no single output")


def quoted_words(
    score: Score, rows: Dataset, place: int, direction: Floats, signs: Floats
) -> pl.Series:
    """As in '"refund" and "charged twice" in Text': what pushes each row the way of its sign."""
    texts, name = rows.text(place).to_list(), rows.schema.order[place]
    found: Iterable[list[str]] = [[]] * len(texts)
    for member in score.members:
        if isinstance(member, Words) and member.place == place:
            weights = member.along(direction).weights[:, 0]
            found = telling_words(texts, member.vocabulary, weights, signs)
    phrases = [
        f"{' and '.join(map(quote, words)) or 'the wording'} in {name}" if text else None
        for text, words in zip(texts, found, strict=True)
    ]
    return pl.Series(phrases, dtype=pl.String)


def check_words(score: Score, schema: Schema) -> None:
    scores = [one.words for one in score.derived if isinstance(one, WordScore)]
    places = {one.place for one in [*score.members, *scores] if isinstance(one, Words)}
    require(places.issubset(schema.worded), "its words are of a column that has no text")
