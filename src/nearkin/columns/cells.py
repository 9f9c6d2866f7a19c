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
from nearkin.core.text import GAP_WORDS, fold, quote
from nearkin.tables.table import Table, as_text

# Up to this many cells, plain Python is quicker than a call of Polars' string functions.
FEW = 256
LARGEST = 1e300  # Beyond this, the difference of two numbers can overflow.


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

    @property
    def are_single_values(self) -> bool:
        return not (self.typed.dtype.is_nested() or self.typed.dtype in (pl.Binary, pl.Object))

    @property
    def are_declared_categories(self) -> bool:
        is_typed_so = self.typed.dtype in (pl.Categorical, pl.Enum)
        return is_typed_so or self.header in self.table.categorical

    @cached_property
    def text(self) -> pl.Series:
        return text_of(self.typed)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings.of(self.text)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        return tuple(sorted({*map(fold, self.reading["missing"]), *self.also_missing}))

    @cached_property
    def gap_words(self) -> frozenset[str]:
        """What marks a gap among numbers or dates."""
        return GAP_WORDS.union(self.missing)

    @cached_property
    def sample(self) -> list[str]:
        """Some cells from the top. They may choose a short cut, but never decide a result."""
        top = self.text.drop_nulls().head(16).to_list()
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
    def are_whole(self) -> bool:
        return all((part == np.rint(part)).all() for part in (self.present[:FEW], self.present))

    def accept(self, fixes: list[str]) -> np.ndarray:
        """The values, unless anything is wrong. `fixes` are further ways to get past a word."""
        make_gap = f"pass it to {Option('missing')} to make it a gap"
        if self.doubt:
            raise InputError(self.doubt)
        if len(self.words):
            count, more = len(self.present), len(self.words) - 1
            others = "1 other cell is" if count == 1 else f"{count:,} other cells are"
            ways = ["Correct the cell", *self.fixes, make_gap, *fixes]
            raise InputError(
                f"{self.cells.describe(self.words[0])} is not a {self.kind}"
                + (f", though {others}" if count else "")
                + (f" ({more:,} more {'is' if more == 1 else 'are'} not)" if more else "")
                + f". {', '.join(ways[:-1])}, or {ways[-1]}."
            )
        if (is_infinite := np.isinf(self.values)).any():
            raise InputError(
                f"{self.cells.describe(is_infinite.argmax())} is infinite, so no distance to it "
                f"can be measured. Correct the cell, or {make_gap}."
            )
        if len(self.present) and max(self.present.max(), -self.present.min()) > LARGEST:
            raise InputError(
                f"{self.cells.describe(np.nanargmax(np.abs(self.values)))} is past the limit of "
                f"{LARGEST:g}. Correct the cell, or {make_gap}."
            )
        for code, text in self.notes.items():
            self.cells.note(code, text)
        return self.values
