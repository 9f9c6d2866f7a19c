"""One column's cells, and what every kind of column needs to parse them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.caching import cached_property
from nearkin.core.forks import require_polars
from nearkin.core.notices import Notice, send
from nearkin.core.reading import Reading
from nearkin.core.text import GAP_WORDS, fold, quote
from nearkin.tables.table import Table, as_text
from nearkin.tables.value_labels import Labels, as_labels

# Up to this many cells, plain Python is quicker than a call of Polars' string functions.
FEW = 256
_TOP = 16  # enough cells to show what a column is likely to hold
_QUICKLY_SPELT = 4096  # cells; even if all differ, listing them takes about a millisecond
_FEW_TEXTS = 4  # comparing a column with so few texts is quicker than hashing its cells
LARGEST = 1e300  # Beyond this, the difference of two numbers can overflow.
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
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    return as_text(cells)


def text_of_one(cell: Any) -> str | None:
    """As `text_of` for a Python value, with a gap as empty text. None if it is of another type."""
    if type(cell) is str:
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if cell is None or cell != cell:
        return ""
    if type(cell) is float and (not cell or 1e-4 <= abs(cell) < 1e15):  # so it has no exponent
        return str(cell + 0.0).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, int) else None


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
        top = list(dict.fromkeys(text.head(FEW).to_list())) if len(text) > _QUICKLY_SPELT else []
        if 0 < len(top) <= _FEW_TEXTS and not text.has_nulls():
            places = sum((text == cell).to_numpy() * np.int8(at) for at, cell in enumerate(top, 1))
            if np.all(places):
                return cls(top, np.subtract(places, 1, dtype=np.intp))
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
        is_labelled = bool(self.value_labels) and self.dtype == pl.String
        return is_typed_so or is_labelled or self.header in self.table.categorical

    @property
    def value_labels(self) -> Labels | None:
        return self.table.value_labels.get(self.header)

    @cached_property
    def text(self) -> pl.Series:
        """With labels for codes, since another file of the same codes may show those."""
        if isinstance(self.dtype, pl.String):
            return self.typed
        labels = self.value_labels
        return as_labels(self.typed, labels) if labels else text_of(self.typed)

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
        if len(self.text) <= _QUICKLY_SPELT or len(set(self.sample)) < len(self.sample):
            return False
        top = self.text.head(50_000)
        return 2 * top.n_unique() > len(top)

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


_NO_ROWS = np.empty(0, dtype=np.intp)


def _no_rows() -> np.ndarray:
    return _NO_ROWS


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
        return self.values[~is_gap] if np.count_nonzero(is_gap) else self.values

    @cached_property
    def ends(self) -> tuple[float, float]:
        values = self.present if len(self.present) else np.zeros(1)
        return float(values[values.argmin()]) + 0.0, float(values[values.argmax()]) + 0.0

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
