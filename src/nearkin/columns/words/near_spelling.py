"""The known value of which a new one is a misspelling."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from nearkin.columns.words.tokens import TERMS
from nearkin.columns.words.vocabulary import Vocabulary
from nearkin.core.numeric import slices
from nearkin.core.text import fold

ALIKE = 0.85  # the share of letters that match: one slip in a word of seven
MOST_KNOWN = 5000  # among more values few have rows enough to be worth finding, and it is slow
_PAIRS_AT_ONCE = 2_000_000  # 16 MB


class Speller:
    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        # Counted twice, so that a term of only one value is kept.
        self.vocabulary, vectors = Vocabulary.fit(known, TERMS, np.full(len(known), 2))
        self.by_term = vectors.T.tocsr()

    def places(self, texts: Sequence[str]) -> list[int]:
        """Each text's place among the known ones, or −1. Other digits make another value."""
        places = []
        for some in slices(len(texts), _PAIRS_AT_ONCE // len(self.known)):
            nearest = (self.vocabulary.vectors(texts[some]) @ self.by_term).toarray().argmax(axis=1)
            for text, place in zip(texts[some], nearest.tolist(), strict=True):
                places.append(place if _is_slip(fold(text), fold(self.known[place])) else -1)
        return places


def _is_slip(text: str, known: str) -> bool:
    if not text or re.findall(r"\d+", text) != re.findall(r"\d+", known):
        return False
    return SequenceMatcher(None, text, known).ratio() >= ALIKE
