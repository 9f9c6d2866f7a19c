"""Categories, and codes, which are categories kept letter for letter."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.columns.category_keys import YES_OR_NO, category_keys, is_yes_or_no, only_yes_or_no
from nearkin.columns.cells import Cells, text_of_one
from nearkin.columns.detection import read_values
from nearkin.columns.encoder import Column, Encoded, Encoder, Feature, OneCell
from nearkin.columns.identifiers import why_not_compared
from nearkin.columns.words.candidates import WORD, names_people
from nearkin.columns.words.near_spelling import MOST_KNOWN, Speller
from nearkin.columns.words.topics import Topics
from nearkin.columns.words.wording import wording, wording_of_one
from nearkin.core.caching import cached_property
from nearkin.core.notices import note
from nearkin.core.numeric import Floats
from nearkin.core.parts import require
from nearkin.core.text import count_of, fold, quote, quote_some
from nearkin.tables.table import GIVEN_ROW

LEVELS_LISTED = 6  # as many as fit beside a column's other facts
TOPICS = 4  # fewer than a text's, since the values are also told apart as they are
MANY_LEVELS = 40  # fewer values have rows enough to be learned one by one


@dataclass(frozen=True)
class CategoryEncoder(Encoder, tag="category"):
    """A value's code is its place in `levels`."""

    kind = "category"
    merges_spellings = True
    levels: tuple[str, ...]
    topics: Topics | None = None  # of the values' spelling, which places a new value too

    @classmethod
    def keys(cls, texts: Iterable[str], missing: tuple[str, ...]) -> list[str]:
        return category_keys(texts, missing)

    @classmethod
    def detect(cls, cells: Cells) -> Encoded | None:
        if left_out := why_not_compared(cells):
            return Encoded(Column(cells.header, *left_out, gaps=cells.text.null_count()))
        return cls.fit(cells, str(read_values(cells)))

    @classmethod
    def fit(cls, cells: Cells, reason: str) -> Encoded:
        spellings = cells.spellings
        texts, counts = spellings.texts, spellings.counts.tolist()
        keys = cls.keys(texts, cells.missing)
        if cls.merges_spellings and only_yes_or_no(keys) and is_yes_or_no(cells):
            keys = [YES_OR_NO.get(key, key) for key in keys]
        groups: dict[str, list[str]] = {}
        for index in sorted(range(len(texts)), key=lambda index: (-counts[index], texts[index])):
            groups.setdefault(keys[index], []).append(texts[index])
        order = sorted(groups, key=lambda key: (key.casefold(), key))
        shown = (groups[key][0] if key else "" for key in order)
        encoder = cls(tuple(map(str.strip, shown) if cls.merges_spellings else shown))
        if merged := [groups[key] for key in order if key and len(groups[key]) > 1]:
            others = len(merged) - 1
            cells.note(
                "merged",
                f"{cells.place}: {quote_some(merged[0], 4)} count as one value"
                + (f", and so for {count_of(others, 'other')}" if others else "")
                + f". Pass {cells.as_kind('code')} to keep them apart.",
            )
        code_of = {key: code for code, key in enumerate(order)}
        gaps = sum(count for key, count in zip(keys, counts, strict=True) if not key)
        column = Column(cells.header, cls.kind, reason, gaps, encoder, cells.missing)
        return Encoded(column, spellings.spread(code_of[key] for key in keys))

    def for_learning(self, cells: Cells, values: Floats) -> tuple[Encoder, Floats]:
        wordy = sum(WORD.search(level) is not None for level in self.levels)
        is_wordy = wordy > max(MANY_LEVELS, len(self.levels) / 2)
        if not (self.merges_spellings and is_wordy) or names_people(cells):
            return self, values
        topics = Topics.fit(wording(cells), TOPICS)
        return replace(self, topics=topics), np.c_[values, topics.of(wording(cells))]

    @property
    def features(self) -> tuple[Feature, ...]:
        return Feature(len(self.levels)), *(self.topics.features if self.topics else ())

    @property
    def keeps_text(self) -> bool:
        return self.topics is not None

    @cached_property
    def _code_of_key(self) -> dict[str, int]:
        # Backwards, so that the first wins if an older model has two values of one key.
        code_of = {key: code for code, key in [*enumerate(self.keys(self.levels, ()))][::-1]}
        if self.merges_spellings and only_yes_or_no(code_of):
            answers = {YES_OR_NO.get(key): code for key, code in code_of.items()}
            code_of = {key: answers[a] for key, a in YES_OR_NO.items() if a in answers} | code_of
        return code_of

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.levels)

    def codes(self, texts: list[str], missing: tuple[str, ...]) -> list[int]:
        return [self._code_of_key.get(key, -1) for key in self.keys(texts, missing)]

    def encode(self, cells: Cells) -> Floats:
        codes, unseen = self._new_codes(cells.spellings.texts, cells.missing)
        if unseen:
            cells.note("unseen", self._say_unseen(unseen, cells.table.name, cells.header))
        values = cells.spellings.spread(codes)
        return np.c_[values, self.topics.of(wording(cells))] if self.topics else values

    def encode_one(self, cell: Any, column: Column) -> OneCell:
        if (text := text_of_one(cell)) is None:
            return None
        if column.missing or (code := self._code_of_level.get(text)) is None:
            (code,), unseen = self._new_codes([text], column.missing)
            if unseen:
                said = self._say_unseen(unseen, GIVEN_ROW, column.name)
                note("unseen", said, GIVEN_ROW, [column.name])
        if not self.topics:
            return code
        words = wording_of_one(cell, column.missing)
        return None if words is None else [code, *self.topics.of(words)[0].tolist()]

    @cached_property
    def _code_of_level(self) -> dict[str, int]:
        return dict(zip(self.levels, self.codes(list(self.levels), ()), strict=True))

    def _new_codes(self, texts: list[str], missing: tuple[str, ...]) -> tuple[list[int], list[str]]:
        """With the texts that no known row has. A slip in spelling gets its known value's code."""
        codes = self.codes(texts, missing)
        new = [index for index, code in enumerate(codes) if code < 0]
        if new and self.topics and len(self.levels) <= MOST_KNOWN:
            for index, code in zip(new, self._speller.places([texts[i] for i in new]), strict=True):
                codes[index] = code
        return codes, sorted({texts[index].strip() for index in new})

    def _say_unseen(self, unseen: list[str], table: str, header: str) -> str:
        listed = "a blank" if unseen == [""] else quote_some(unseen, 5)
        effect = (
            "is compared by its spelling" if self.topics else "matches none of the known values"
        )
        return f"{table}: no known row has {listed} in column {quote(header)}. It {effect}."

    def show(self, value: float) -> str:
        return "a new value" if value < 0 else self.levels[int(value)] or "blank"

    @property
    def blank_code(self) -> int:
        return 0 if self.levels[0] == "" else -1  # it sorts before every other value

    def extent(self) -> str:
        shown = [level or "blank" for level in self.levels[:LEVELS_LISTED]]
        more = len(self.levels) - len(shown)
        return ", ".join(shown) + (f" and {more:,} more" if more else "")

    def check(self) -> None:
        require(0 < len(self.levels) == len(set(self.levels)), "a category's values repeat")


@dataclass(frozen=True)
class CodeEncoder(CategoryEncoder, tag="code"):
    kind = "code"
    merges_spellings = False

    @classmethod
    def keys(cls, texts: Iterable[str], missing: tuple[str, ...]) -> list[str]:
        return [text if text.strip() and fold(text) not in missing else "" for text in texts]

    @classmethod
    def detect(cls, cells: Cells) -> None:
        """Only the user can say that case and spacing matter."""
