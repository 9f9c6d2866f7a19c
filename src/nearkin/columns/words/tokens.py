"""Split texts of any script into terms: words, pairs of words, and runs of three or four letters.

A term is known by a hash of its letters. Saved models hold these hashes, so they must not change.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import GOLDEN, Integers
from nearkin.core.text import fold

TERM_BITS = 20  # a column's terms seldom collide, and a table over all hashes is a few megabytes
TERMS = 1 << TERM_BITS  # the lower half is for words and pairs, the upper for runs of letters
_BLOCK_TEXTS = 1 << (32 - TERM_BITS)  # a text's number and a term then share 32 bits
_BLOCK_LETTERS = 1 << 16  # the arrays of a block stay in the processor's cache
_GAP, _LETTER, _ALONE, _SILENT = range(4)  # what a character is to a word
_JOINERS = "-‐‑'’\ufe0f\u200c\u200d"  # "X-200" is "X200", and an emoji is one in any style


@cache
def _role(point: int) -> tuple[int, int]:
    """What a character is to a word, and the character that it counts as."""
    char = chr(point)
    group = unicodedata.category(char)
    if char in _JOINERS:
        return _SILENT, point
    if (group[0] == "S" and char != "|") or char in "!?%#@&":
        return _ALONE, point
    if group[0] not in "LMN":
        return _GAP, 0
    if 0x3040 <= point <= 0x9FFF or point >= 0x20000:  # Chinese and Japanese have no spaces
        return _ALONE, point
    is_latin = point < 0x250  # its accents are often left off
    return _LETTER, ord(unicodedata.normalize("NFD", char)[0]) if is_latin else point


def _hashed(numbers: np.ndarray) -> np.ndarray:
    mixed = numbers * GOLDEN
    mixed ^= mixed >> np.uint64(29)
    mixed *= GOLDEN
    return mixed


def _terms(numbers: np.ndarray, half: int) -> np.ndarray:
    return (_hashed(numbers) >> np.uint64(65 - TERM_BITS)).astype(np.uint32) | half * TERMS // 2


class Found(NamedTuple):
    """Occurrences of terms."""

    words: Integers  # the word that each lies in; for a pair, the first
    terms: np.ndarray


@dataclass(frozen=True)
class Tokens:
    """The words of a block of texts."""

    count: int  # of texts
    joined: str  # the texts, folded
    starts: Integers  # of each word in `joined`
    ends: Integers
    text_of_word: Integers
    spaced: np.ndarray  # the words' letters, with a zero before and after each word
    word_of_letter: Integers  # for each of `spaced`; a zero belongs to the word after it

    @classmethod
    def blocks(cls, texts: Sequence[str]) -> Iterator["Tokens"]:
        reached, start = np.cumsum([0, *map(len, texts)]), 0
        while start < len(texts):
            end = int(np.searchsorted(reached, reached[start] + _BLOCK_LETTERS))
            end = min(end, start + _BLOCK_TEXTS)
            yield cls.of(texts[start:end])
            start = end

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Tokens":
        joined = "\n" + "\n".join(map(fold, texts)) + "\n"  # folding leaves no line break
        points = np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.intp)
        present = np.flatnonzero(np.bincount(points))
        table = np.zeros((2, present[-1] + 1), np.int32)
        table[:, present] = np.transpose([_role(point) for point in present.tolist()])
        places = np.flatnonzero(table[0].take(points) != _SILENT)
        roles, letters = table.take(points[places], axis=1)
        goes_on = np.r_[False, (roles[1:] == _LETTER) & (roles[:-1] == _LETTER)]
        inside = np.flatnonzero(roles != _GAP)
        begins, places = ~goes_on[inside], places[inside]
        word = np.cumsum(begins) - 1
        starts, ends = places[begins], places[np.roll(begins, -1)] + 1
        spaced = np.zeros(len(word) + len(starts) + 1, np.uint64)
        spaced[np.arange(1, len(word) + 1) + word] = letters[inside]
        text_of_word = np.searchsorted(np.flatnonzero(points == ord("\n")), starts) - 1
        return cls(
            len(texts), joined, starts, ends, text_of_word, spaced, np.cumsum(spaced == 0) - 1
        )

    def words_and_pairs(self) -> tuple[Found, Found]:
        gaps = np.flatnonzero(self.spaced == 0)
        offsets = (np.arange(len(self.spaced)) - gaps[self.word_of_letter]).astype(np.uint64)
        sums = np.cumsum(_hashed(self.spaced | offsets << np.uint64(32)))
        hashes = np.diff(sums[gaps])
        firsts = np.flatnonzero(self.text_of_word[1:] == self.text_of_word[:-1])
        pairs = _hashed(hashes[firsts]) + hashes[firsts + 1]
        return Found(np.arange(len(hashes)), _terms(hashes, 0)), Found(firsts, _terms(pairs, 0))

    def runs(self, length: int) -> Found:
        """Runs of letters within words. A word's two ends count as letters."""
        count = max(len(self.spaced) - length + 1, 0)
        # From 1, or a word's start would leave no mark in the hash.
        hashes, is_within = self.spaced[:count] + np.uint64(1), np.ones(count, bool)
        for step in range(1, length):
            letters = self.spaced[step : step + count]
            hashes *= GOLDEN
            hashes += letters
            if step < length - 1:
                is_within &= letters != 0
        firsts = np.flatnonzero(is_within)
        return Found(self.word_of_letter[firsts], _terms(hashes[firsts], 1))

    def all_terms(self) -> list[Found]:
        return [*self.words_and_pairs(), self.runs(3), self.runs(4)]

    def keys(self, found: Found) -> np.ndarray:
        """Each occurrence's text and term as one number."""
        return (self.text_of_word.astype(np.uint32) << TERM_BITS)[found.words] | found.terms

    def distinct(self, found: Sequence[Found]) -> tuple[Integers, Integers]:
        """Texts and their terms, each pair once, in ascending order."""
        keys = np.sort(np.concatenate([self.keys(some) for some in found]))
        keys = keys[np.r_[True, keys[1:] != keys[:-1]][: len(keys)]].astype(np.int64)
        return keys >> TERM_BITS, keys & TERMS - 1

    def phrase(self, first: int, last: int) -> str:
        return self.joined[self.starts[first] : self.ends[last]]
