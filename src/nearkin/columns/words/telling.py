"""The words of a text that do most to raise or lower a linear score."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nearkin.columns.words.tokens import TERMS, Found, Tokens
from nearkin.columns.words.vocabulary import Vocabulary
from nearkin.core.numeric import Floats

MOST_PHRASES = 2  # a reason names up to three columns, and must still be read at a glance
WORTH_NAMING = 0.4  # of the strongest word's push


def telling_words(
    texts: list[str], vocabulary: Vocabulary, weights: Floats, signs: Floats
) -> Iterator[list[str]]:
    """For each text, its words or pairs of words that push hardest the way that its sign says."""
    done = 0
    for tokens in Tokens.blocks(texts):
        pushes = _pushes(tokens, vocabulary, weights) * signs[done + tokens.text_of_word]
        ends = np.searchsorted(tokens.text_of_word, np.arange(tokens.count + 1)).tolist()
        strongest = np.lexsort((-pushes[0], tokens.text_of_word)).tolist()
        own, with_next = pushes.tolist()
        for start, end in pairwise(ends):
            yield _phrases(tokens, strongest[start:end], range(start, end), own, with_next)
        done += tokens.count


def _pushes(tokens: Tokens, vocabulary: Vocabulary, weights: Floats) -> Floats:
    """Each word's part of its text's score, with its letters'; and that of the pair it begins."""
    words, pairs, *runs = tokens.all_terms()
    found = Found(*map(np.concatenate, zip(pairs, words, *runs, strict=True)))
    keys, inverse, counts = np.unique(tokens.keys(found), return_inverse=True, return_counts=True)
    texts, terms = np.divmod(keys.astype(np.int64), TERMS)
    _, places, values = vocabulary.weigh(texts, terms)
    parts = np.zeros(len(keys))
    parts[vocabulary.place_of_term[terms] >= 0] = values * weights[places]
    is_pair, count = np.arange(len(inverse)) < len(pairs.words), len(tokens.starts)
    totals = np.bincount(found.words + count * is_pair, (parts / counts)[inverse], 2 * count)
    return totals.astype(float).reshape(2, count)


def _phrases(
    tokens: Tokens, strongest: list[int], words: range, own: list[float], with_next: list[float]
) -> list[str]:
    phrases: list[str] = []
    named: set[int] = set()
    for word in strongest:
        least = WORTH_NAMING * max(own[strongest[0]], 0)
        if own[word] <= least or len(phrases) == MOST_PHRASES:
            break
        gains = {
            other: own[other] + with_next[min(word, other)]
            for other in (word - 1, word + 1)
            if other in words and other not in named and with_next[min(word, other)] > 0
        }
        fellow = max(gains, key=gains.__getitem__, default=word)
        span = sorted((word, fellow if gains.get(fellow, 0) > least else word))
        if word not in named and (phrase := tokens.phrase(*span)) not in phrases:
            phrases.append(phrase)
            named.update(span)
    return phrases
