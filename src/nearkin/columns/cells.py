"""One column's cells, and what every kind of column needs to parse them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import Notice, send
from nearkin.core.reading import Reading
from nearkin.core.text import GAP_WORDS, count_of, fold, quote, quote_some
from nearkin.tables.table import Table, as_text

# Up to this many cells, plain Python is quicker than a call of Polars' string functions.
FEW = 256
_TOP = 16  # enough cells to show what a column is likely to hold
LARGEST = 1e300  # Beyond this, the difference of two numbers can overflow.
ENOUGH_VALUES = 100  # so many numbers or dates show what a column is, whatever else it holds
_MOST_STRAY_WORDS = 20  # more, with no value among them, are values in some other spelling
# A spreadsheet saves these for a formula that failed. They are gaps in every kind of column.
SHEET_ERRORS = frozenset(
    {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!"}
    | {"#wert!", "#bezug!", "#zahl!", "#nv", "#valeur!", "#nombre!", "#¡div/0!", "#¡valor!"}
)


def text_of(cells: pl.Series) -> pl.Series:
    """Any column as text. A whole float has no `.0`, and NaN is null."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_float():
        require_polars()
        return (cells.fill_nan(None) + 0.0).cast(pl.String).str.strip_suffix(".0")
    return as_text(cells)


@dataclass(frozen=True)
class Spellings:
    """The distinct texts of some cells, and each cell's index among them. Null is empty text."""

    texts: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, text: pl.Series) -> "Spellings":
        if len(text) <= FEW:
            seen: dict[str, int] = {}
            codes = [seen.setdefault(cell or "", len(seen)) for cell in text.to_list()]
            return cls(list(seen), np.array(codes, dtype=np.intp))
        categories = pl.Categories.random()
        coded = (text.fill_null("") if text.has_nulls() else text).cast(pl.Categorical(categories))
        return cls(categories.to_series().to_list(), coded.to_physical().to_numpy().astype(np.intp))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.texts))

    def spread(self, per_text: Iterable[object], dtype: type = float) -> np.ndarray:
        """From one value for each distinct text to one for each cell."""
        return np.array(list(per_text), dtype=dtype).take(self.codes)


@dataclass(frozen=True, eq=False)
class Cells:
    table: Table
    header: str
    reading: Reading
    # Gap texts that the column had among the known rows, if these are new ones.
    also_missing: tuple[str, ...] = ()
    # What has been worked out of these cells, so that each kind need not parse them again.
    memo: dict[str, Any] = field(default_factory=dict, init=False)

    @cached_property
    def typed(self) -> pl.Series:
        return self.table.column(self.header)

    @cached_property
    def dtype(self) -> pl.DataType:
        return self.typed.dtype

    @property
    def are_single_values(self) -> bool:
        return not (self.dtype.is_nested() or isinstance(self.dtype, pl.Binary | pl.Object))

    @property
    def are_declared_categories(self) -> bool:
        is_typed_so = isinstance(self.dtype, pl.Categorical | pl.Enum)
        return is_typed_so or self.header in self.table.categorical

    @cached_property
    def text(self) -> pl.Series:
        return self.typed if isinstance(self.dtype, pl.String) else text_of(self.typed)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings.of(self.text)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        return tuple(sorted({*map(fold, self.reading["missing"]), *self.also_missing}))

    @cached_property
    def gap_words(self) -> frozenset[str]:
        """What marks a gap among numbers or dates."""
        return GAP_WORDS.union(SHEET_ERRORS, self.missing)

    @cached_property
    def top(self) -> list[Any]:
        """The first few cells as text, gaps and all."""
        return self.text.slice(0, _TOP).to_list()

    @cached_property
    def sample(self) -> list[str]:
        """Some cells from the top. They may choose a short cut, but never decide a result."""
        top = self.top if None not in self.top else self.text.drop_nulls().head(_TOP).to_list()
        return [cell for cell in top if fold(cell) not in self.gap_words]

    @cached_property
    def seldom_repeats(self) -> bool:
        """Whether `spellings` would be slow, as it is for a million identifiers."""
        top = self.text.head(50_000) if len(self.text) > 50_000 else None
        is_varied = len(set(self.sample)) == len(self.sample)
        return is_varied and top is not None and 2 * top.n_unique() > len(top)

    def at(self, rows: np.ndarray) -> pl.Series:
        return self.text if len(rows) == len(self.text) else self.text.gather(rows)

    def describe(self, row: int | np.integer) -> str:
        """A cell's place and its text, to begin a message with."""
        text = text_of(self.typed.slice(int(row), 1))[0] or ""
        return f"{self.table.place(int(row), self.header)}: {quote(text.strip())}"

    @property
    def place(self) -> str:
        return f"{self.table.name}, column {quote(self.header)}"

    def as_kind(self, kind: str) -> Option:
        return Option("kind", {self.header: kind})

    def note(self, code: str, text: str) -> None:
        """A streamed file repeats its first notice of each code, so that it is told only once."""
        notice = Notice(code, text, self.table.name, (self.header,))
        if self.table.stream is not None:
            notice = self.table.settled.setdefault((code, self.header), notice)
        send(notice)


def _no_rows() -> np.ndarray:
    return np.empty(0, dtype=np.intp)


@dataclass
class Parsed:
    """Cells read as numbers or dates, before it is decided that this is what they are."""

    cells: Cells
    kind: str
    # NaN for gaps and for words.
    values: np.ndarray
    # The rows that are neither a value nor a gap, and those such as 90+.
    words: np.ndarray = field(default_factory=_no_rows)
    bounds: np.ndarray = field(default_factory=_no_rows)
    # The rows that spell out the unit, which is the prefix or the suffix.
    with_unit: np.ndarray = field(default_factory=_no_rows)
    prefix: str = ""
    suffix: str = ""
    decimal: str = ""
    # Why the values cannot be trusted without an option.
    doubt: str | None = None
    # The ways to get past a word that only this kind has.
    fixes: tuple[str, ...] = ()
    notes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def present(self) -> np.ndarray:
        is_gap = np.isnan(self.values)
        return self.values[~is_gap] if is_gap.any() else self.values

    @cached_property
    def ends(self) -> tuple[float, float]:
        values = self.present if len(self.present) else np.zeros(1)
        return float(values.min()) + 0.0, float(values.max()) + 0.0

    @cached_property
    def are_whole(self) -> bool:
        present = self.present
        return not len(present) or bool(
            present[0] == np.rint(present[0]) and (present == np.rint(present)).all()
        )

    def find_words(self) -> None:
        """Of the cells that have no value, those that do not mark a gap are words."""
        rows = np.flatnonzero(np.isnan(self.values))
        spellings = Spellings.of(text_of(self.cells.typed.gather(rows)))
        is_word = (fold(text) not in self.cells.gap_words for text in spellings.texts)
        self.words = rows[spellings.spread(is_word, bool)]

    @cached_property
    def word_counts(self) -> dict[str, int]:
        """How often each word occurs, the commonest first."""
        spellings = Spellings.of(self.cells.at(self.words))
        pairs = zip(spellings.texts, spellings.counts.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    def accept(
        self, _: object = None, *, forgiving: bool = False, as_target: bool = False
    ) -> np.ndarray:
        """The values, unless anything is wrong. Among enough of them, words are gaps.

        They are so among any number, if it is `forgiving`.
        """
        cells = self.cells
        # Kept with the source, so that its last few rows are read as the others were.
        enough = ("enough", self.kind, cells.header)
        if len(self.present) >= ENOUGH_VALUES:
            cells.table.settled[enough] = True
        faults = [self.doubt, self._too_large()]
        if len(self.words):
            is_all_words = not len(self.present) and len(self.word_counts) > _MOST_STRAY_WORDS
            if is_all_words or not (forgiving or enough in cells.table.settled):
                faults.append(self._refuse_words(as_target))
        if any(faults):
            raise InputError("\n".join(filter(None, faults)))
        if len(self.words):
            cells.note("words", self._note_words(as_target))
        for code, text in self.notes.items():
            cells.note(code, text)
        return self.values

    def _refuse_words(self, as_target: bool) -> str:
        cells, count, more = self.cells, len(self.present), len(self.words) - 1
        first = cells.text[int(self.words[0])]
        others = "1 other cell is" if count == 1 else f"{count:,} other cells are"
        said = f"{cells.describe(self.words[0])} is not a {self.kind}"
        said += f", though {others}" if count else ""
        if more:
            rest = quote_some((word.strip() for word in self.word_counts if word != first), 4)
            said += f" ({more:,} more {'is' if more == 1 else 'are'} not{rest and ': '}{rest})"
        ways = ["Correct the cell", *self.fixes]
        if as_target:
            ways.append(f"pass {Option('unknown', first.strip())} if it marks a row to predict")
        # Never the option `missing`, which would blank the word in every other column too.
        effect = "leave out such rows" if as_target else "make such cells gaps"
        ways.append(f"fit with {cells.as_kind(self.kind)} to {effect}")
        other = Option("task", "category") if as_target else cells.as_kind("category")
        return f"{said}. {', '.join(ways)}, or with {other}."

    def _note_words(self, as_target: bool) -> str:
        cells, words = self.cells, quote_some(map(str.strip, self.word_counts), 5)
        # A streamed file is noted once, at its first batch with a word.
        count = "at least " * bool(cells.table.stream) + count_of(len(self.words), "cell")
        said = f"{cells.place} has {count} with no {self.kind} ({words})."
        if as_target:
            return (
                f"{said} Such rows are left out. Pass {Option('unknown', 'TEXT')} if a word marks "
                f"the rows to predict, or {Option('task', 'category')} if the words are classes."
            )
        return f"{said} Such cells are gaps."

    def _too_large(self) -> str | None:
        if self.ends[0] >= -LARGEST and self.ends[1] <= LARGEST:
            return None
        row = int(np.nanargmax(np.abs(self.values)))
        what = f"is past the limit of {LARGEST:g}"
        if np.isinf(self.values[row]):
            what = "is infinite, so no distance to it can be measured"
        text = self.cells.text[row].strip()
        fix = f"pass {Option('missing', text)} to make it a gap"
        if _is_a_value_elsewhere(text, self.cells):
            fix = "leave it blank"
        return f"{self.cells.describe(row)} {what}. Correct the cell, or {fix}."


def _is_a_value_elsewhere(text: str, cells: Cells) -> bool:
    """Whether a column that holds no finite number has this text, as a category may have inf."""
    for column in cells.table.cells.select(pl.col(pl.String)):
        stripped = column.alias("cell").str.strip_chars().str.to_lowercase()
        has_numbers = stripped.cast(pl.Float64, strict=False).is_finite().any()
        if column.name != cells.header and not has_numbers and (stripped == text.lower()).any():
            return True
    return False
