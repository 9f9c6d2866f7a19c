"""Text that is compared by its wording and spelling: sentences, names and lists of tags."""

import re
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Spellings
from nearkin.columns.encoder import Column, Encoded, Encoder, Feature, OneCell
from nearkin.columns.words.topics import Topics
from nearkin.columns.words.wording import wording, wording_of_one
from nearkin.core.numeric import Floats
from nearkin.core.text import count_of, fold, quote

TOPICS = 12  # each slows learning and search, and single words are the overall score's business
_WORDS_QUOTED = 4  # of each side of a difference, so that it fits on a line


@dataclass(frozen=True)
class TextEncoder(Encoder, tag="text"):
    """The main value is the text's length. Spaces work on the cells, which the rows keep.

    Topics follow, or without them a checksum, so that different texts have different values.
    """

    kind = "text"
    longest: int = 0
    topics: Topics | None = None

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        """No later kind could read such cells."""
        if cells.are_single_values:
            return None
        return Encoded(Column(cells.header, cls.kind, "its cells are not single values"))

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        lengths = wording(cells).str.len_chars().to_numpy()
        encoder, gaps = cls(int(lengths.max())), int(np.sum(lengths == 0))
        column = Column(cells.header, cls.kind, reason, gaps, encoder, cells.missing)
        return Encoded(column, encoder.encode(cells))

    def for_learning(self, cells: Cells, values: Floats) -> tuple[Encoder, Floats]:
        encoder = replace(self, topics=Topics.fit(wording(cells), TOPICS))
        return encoder, encoder.encode(cells)

    @property
    def features(self) -> tuple[Feature, ...]:
        further = self.topics.features if self.topics else (Feature(learned_only=True),)
        return Feature(is_text=True), *further

    @property
    def keeps_text(self) -> bool:
        return True

    def encode(self, cells: Cells) -> Floats:
        return self._features(wording(cells), wording(cells).str.len_chars().to_numpy())

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        text = wording_of_one(cell, column.missing)
        return None if text is None else self._features(text, np.array([len(text[0])]))[0].tolist()

    def _features(self, text: pl.Series, lengths: np.ndarray) -> Floats:
        further = self.topics.of(text) if self.topics else _checksums(text)
        return np.c_[np.where(lengths > 0, lengths, np.nan), further]

    def show(self, value: float) -> str:
        return count_of(round(value), "character")

    def extent(self) -> str:
        return f"up to {self.show(self.longest)}"

    def differences(self, mine: pl.Series, theirs: pl.Series) -> pl.Series:
        pairs = zip(mine.to_list(), theirs.to_list(), strict=True)
        return pl.Series([_difference(*pair) for pair in pairs], dtype=pl.String)


def _checksums(text: pl.Series) -> Floats:
    spellings = Spellings.of(text)
    return spellings.spread(zlib.crc32(fold(one).encode()) for one in spellings.texts)


def _difference(mine: str, theirs: str) -> str:
    """The words that only one of the two has."""
    if "blank" in (mine, theirs):
        return " vs ".join(text if text == "blank" else quote(text) for text in (mine, theirs))
    words = [{fold(w): w for w in re.findall(r"[^\s,;|]+", text)} for text in (mine, theirs)]
    own = [[a[key] for key in a if key not in b] for a, b in (words, words[::-1])]
    first, second = (
        quote(" ".join(some[:_WORDS_QUOTED]) + " ..." * (len(some) > _WORDS_QUOTED)) for some in own
    )
    if all(own):
        return f"{first} vs {second}"
    return f"has {first}" if own[0] else f"lacks {second}" if own[1] else "the same words"
