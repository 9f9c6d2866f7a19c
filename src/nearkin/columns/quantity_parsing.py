"""A column's cells as numbers with units, such as 23.4 kmpl, €105M or 2h 50m.

Each cell is split into a figure, which is read as any number is, and what follows it.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from nearkin.columns.cells import FEW, Cells, Parsed, Spellings
from nearkin.columns.decimal_mark import FAR, miss_of
from nearkin.columns.number_parsing import parse_numbers
from nearkin.columns.number_spelling import CURRENCY
from nearkin.columns.unit_names import LENGTH, TIME, Unit, Written, is_listed, sense_of, unit_of
from nearkin.core.forks import require_polars
from nearkin.core.patterns import regex
from nearkin.core.text import quote
from nearkin.tables.table import Table

if TYPE_CHECKING:
    from nearkin.columns.kinds.quantity import QuantityEncoder

_FIGURE = (
    rf"[<>≤≥]?=? ?[-+−]?(?:(?:{CURRENCY}) ?-?)?"
    r"[.,]?[0-9]+(?:[.,][0-9]+|[ '\u00a0\u202f][0-9]{3})*\+?"
)
_START = r"""\s*[^\s0-9.,+()$€£¥₹-]"""
_CELL = rf"^\s*({_FIGURE})((?:{_START}.{{0,30}}?)??)( ?(?:{CURRENCY}))?\s*$"
HAS_UNIT = rf"^\s*{_FIGURE}{_START}"
_HAS_UNIT_IN_PYTHON = regex(HAS_UNIT)
_MOST_FAMILIES = 4  # a column with more is one of names, such as 12 Oak and 7 Elm
_MOST_STRAYS = 0.05  # of the cells; so few in yet other units are slips, and count as words
_LONGEST = 40  # characters; a longer cell is a sentence that begins with a quantity
# Cells such as 1.2K continue bare numbers if the smallest is within so many times the largest bare
# one. Rare Ks may be slips, so they must lie closer.
_WIDE_STEP, _NARROW_STEP = 100, 3


@dataclass
class Quantities(Parsed):
    # The units that cannot be converted to each other, commonest first, and each cell's among them.
    families: tuple[str, ...] = ()
    family_of: np.ndarray = field(default_factory=lambda: np.empty(0))
    sizes: tuple[float, ...] = ()  # for each family, that of the unit which its values are in
    sense: str = LENGTH
    # The first family's units as they are written, smallest first, with the value of one of each.
    written: Written = ()
    is_compound: bool = False
    names: tuple[str, ...] = ()  # for each family, its unit as it is written

    def in_first_family(self) -> "Quantities":
        """With the cells in any other unit as words."""
        first = {name: getattr(self, name)[:1] for name in ("families", "sizes", "names")}
        parsed = replace(self, values=np.where(self.family_of == 0, self.values, np.nan), **first)
        parsed.find_words()
        return parsed


@dataclass
class _Split:
    figures: Parsed
    tails: Spellings

    @classmethod
    def of(cls, cells: Cells, known: "QuantityEncoder | None") -> "_Split":
        table = _with_figures(cells.table, cells.header)
        if known is not None and [size for _, size in known.written] != [1]:
            # The known values are not the figures that were written, so say nothing of their marks.
            decimal = "," if known.decimal == "," else ""
            known = replace(known, low=0, high=0, whole=False, decimal=decimal)
        figures = parse_numbers(replace(cells, table=table), known)
        is_gap = cells.text.str.strip_chars().str.to_lowercase().is_in(list(cells.gap_words))
        figures.values = np.where(is_gap.fill_null(True).to_numpy(), np.nan, figures.values)
        return cls(figures, Spellings.of(_parts(cells.table, cells.header)[1]))

    def units(self, sense: str) -> list[Unit | None]:
        return [unit_of(tail, sense) for tail in self.tails.texts]


def _parts(table: Table, header: str) -> tuple[pl.Series, pl.Series]:
    """Each cell's figure with its currency, and its unit. Null where the cell has no such shape."""
    spellings = Spellings.of(table.column(header).cast(pl.String))
    groups = pl.Series(spellings.texts, dtype=pl.String).str.extract_groups(_CELL).struct.unnest()
    figure, tail, currency = groups.get_columns()
    return (figure + currency.fill_null("")).gather(spellings.codes), tail.gather(spellings.codes)


def _with_figures(table: Table, name: str) -> Table:
    """The same source without this column's units, so that all of it settles the decimal mark."""
    convert, stream = partial(_with_figures, name=name), table.stream
    if (header := table.match(name)) is None:  # another part of a list may lack it
        return table
    return replace(
        table,
        cells=table.cells.with_columns(_parts(table, header)[0].alias(header)),
        origin=table.origin and convert(table.origin),
        stream=stream and (lambda: map(convert, stream())),
        survey=lambda key, find: table.survey((key, header), lambda part: find(convert(part))),
        settled=table.settled.setdefault(("figures", header), {}),
    )


def find_quantities(cells: Cells, *, certain: bool = False) -> Quantities | None:
    """The known rows' quantities, if they have units. Unless it is `certain`, 12B is a code."""
    if cells.typed.dtype != pl.String or not _may_have_units(cells):
        return None
    split = _Split.of(cells, None)
    figures, codes = split.figures, split.tails.codes
    is_read = ~np.isnan(figures.values)
    has_currency = bool(figures.prefix or figures.suffix)
    sense = sense_of(list(filter(None, split.units(LENGTH))), has_currency)
    units = split.units(sense)
    counts = np.bincount(codes[is_read], minlength=len(units)).tolist()
    used = [(unit, n) for unit, n in zip(units, counts, strict=True) if unit and unit.written and n]
    totals = Counter[str]()
    for unit, count in used:
        totals[unit.family] += count
    families = sorted(totals, key=lambda family: (-totals[family], family))[:_MOST_FAMILIES]
    if sum(totals[family] for family in families) <= (1 - _MOST_STRAYS) * totals.total():
        return None
    is_bare = split.tails.spread((unit == Unit("") for unit in units), bool) & is_read
    bare = np.abs(figures.values[is_bare & (figures.values != 0)])
    if len(bare) > totals.total():
        # Among plain numbers, a unit says that the cell is not like the others, unless it is a K.
        if not _continue_the_scale(split, units, bare):
            return None
        families = [""]
    if not certain and _are_codes(split, units, families):
        return None
    sizes = [_commonest_size(used, family) for family in families]
    parsed = _converted(cells, split, units, families, sizes)
    parsed.sense = sense
    spellings = [_written(used, *pair) for pair in zip(families, sizes, strict=True)]
    parsed.names, parsed.written = tuple(map(_name_of, families, spellings)), spellings[0]
    parsed.is_compound = any(len(unit.written) > 1 for unit, _ in used)
    has_one_unit = len({(unit.family, unit.size) for unit, _ in used}) == 1
    if families[0] and not (has_one_unit and not parsed.is_compound):
        parsed.values[is_bare & (figures.values != 0)] = np.nan  # it might be in any of the units
    elif len(bare) and not families[0]:
        # Where thousands are written out too, that is how they are shown.
        larger = (unit for unit in parsed.written if unit[1] > bare.max())
        parsed.written = (("", 1.0), *larger)
    parsed.find_words()
    return parsed


def parse_quantities(cells: Cells, known: "QuantityEncoder") -> Quantities:
    """New cells in the known rows' units. One in any other unit is a word."""
    require_polars()
    if cells.typed.dtype == pl.Duration and known.families[0] == TIME:
        return durations_of(parse_numbers(cells), known.sizes[0])
    if cells.typed.dtype.is_numeric():
        split = _Split(parse_numbers(cells), Spellings([""], np.zeros(len(cells.typed), np.intp)))
    else:
        split = _Split.of(cells, known)
    units = split.units(known.sense)
    parsed = _converted(cells, split, units, list(known.families), list(known.sizes))
    is_bare = split.tails.spread((unit == Unit("") for unit in units), bool)
    is_bare[split.figures.with_unit] = False
    _guess_units(parsed, np.flatnonzero(is_bare & (np.abs(parsed.values) > 0)), known)
    parsed.find_words()
    return parsed


def durations_of(seconds: Parsed, size: float = 1.0) -> Quantities:
    """Typed durations, in a unit of that many seconds."""
    parsed = Quantities(seconds.cells, "number", seconds.values / size, is_compound=True)
    parsed.families, parsed.sizes, parsed.names = (TIME,), (size,), ("seconds",)
    parsed.family_of, parsed.written = np.zeros(len(parsed.values)), ((":", 1.0), (":", 3600.0))
    return parsed


def _may_have_units(cells: Cells) -> bool:
    """A quick test that spares most columns of text from being split."""
    if cells.seldom_repeats:
        text, counts = cells.text, np.ones(len(cells.text))
    elif len(texts := cells.spellings.texts) <= FEW:
        return any(map(_HAS_UNIT_IN_PYTHON.match, texts))
    else:
        text, counts = pl.Series(texts), cells.spellings.counts
    has_unit = text.str.contains(HAS_UNIT).fill_null(False).to_numpy()
    if not has_unit.any():
        return False
    is_long = (text.str.len_chars() > _LONGEST).fill_null(False).to_numpy()
    return bool(counts[has_unit & ~is_long].sum() > counts[is_long].sum())


def _continue_the_scale(split: _Split, units: list[Unit | None], bare: np.ndarray) -> bool:
    """Whether cells such as 1.2K go on from the bare numbers. A lone 150k among years does not."""
    scales = (unit.scale if unit and unit.written and not unit.family else np.nan for unit in units)
    sizes = np.abs(split.figures.values) * split.tails.spread(scales)
    sizes = sizes[~np.isnan(sizes)]
    step = _WIDE_STEP if len(sizes) > _MOST_STRAYS * len(bare) else _NARROW_STEP
    return bool(len(sizes) and sizes.min() / step <= bare.max())


def _are_codes(split: _Split, units: list[Unit | None], families: list[str]) -> bool:
    """Whether these are labels, such as 12B and 14C, or 1 Low and 2 High."""
    values = split.figures.values
    is_first = split.tails.spread((bool(u and u.family == families[0]) for u in units), bool)
    kept = [unit for unit in units if unit and unit.family in families]
    if np.fmin.reduce(values[is_first]) == np.fmax.reduce(values[is_first]):
        is_one_cell = len({unit for unit in kept if unit.family == families[0]}) == 1
        if is_one_cell and (len(families) > 1 or not is_listed(families[0])):
            return True
    coded = [unit.family for unit in kept if unit.may_be_code]
    return bool(coded) and split.figures.are_whole and (len(families) > 1 or len(coded[0]) == 1)


def _commonest_size(used: list[tuple[Unit, int]], family: str) -> float:
    """Of the unit that the values will be in. For 2h 50m, it is that of the last part."""
    own = [(unit, count) for unit, count in used if unit.family == family]
    if lasts := [unit.written[-1][1] for unit, _ in own if len(unit.written) > 1]:
        return float(min(lasts))
    counts = Counter[float]()
    for unit, count in own:
        counts[unit.size] += count
    return float(min(counts, key=lambda size: (-counts[size], size)))


def _written(used: list[tuple[Unit, int]], family: str, base: float) -> Written:
    """The commonest spelling of each of a family's units, and its value."""
    counts = Counter[tuple[str, float]]()
    for unit, count in used:
        counts.update(dict.fromkeys(unit.written if unit.family == family else (), count))
    names = {size: name for name, size in sorted(counts, key=lambda pair: (counts[pair], pair))}
    return tuple((names[size], size / base) for size in sorted(names))


def _name_of(family: str, written: Written) -> str:
    """Of the unit that a family's values are in."""
    name = next((name.strip() for name, worth in written if worth == 1), family)
    return {":": "seconds", "m": "minutes"}.get(name, name) if family == TIME else name


def _converted(
    cells: Cells, split: _Split, units: list[Unit | None], families: list[str], sizes: list[float]
) -> Quantities:
    """A bare number is taken to be in the first family's unit."""
    factors, rests, places = np.full(len(units), np.nan), np.zeros(len(units)), np.zeros(len(units))
    for index, unit in enumerate(units):
        if unit and unit.family in families:
            place = places[index] = families.index(unit.family)
            factors[index] = unit.scale * unit.size / sizes[place]
            rests[index] = unit.rest / sizes[place]
        elif unit and not unit.family:
            factors[index] = unit.scale
    figures, codes = split.figures, split.tails.codes
    values = figures.values * factors[codes] + np.copysign(rests[codes], figures.values)
    # 4.1M must be the same number as 4100K.
    values = pl.Series(values).round_sig_figs(14).to_numpy(writable=True)
    kept = ("bounds", "with_unit", "prefix", "suffix", "decimal", "doubt", "notes")
    parsed = Quantities(cells, "number", values, **{name: getattr(figures, name) for name in kept})
    parsed.families, parsed.sizes, parsed.family_of = tuple(families), tuple(sizes), places[codes]
    return parsed


def _guess_units(parsed: Quantities, rows: np.ndarray, known: "QuantityEncoder") -> None:
    """Beside 40K and 90K, a bare 55 is 55K, and a bare 55000 is too."""
    others = [(name, size) for name, size in known.written if size != 1 and name != ":"]
    if not others or ("", 1.0) in known.written:
        return
    figures, inverse = np.unique(parsed.values[rows], return_inverse=True)
    for index, figure in enumerate(figures.tolist()):
        fitting = [one for one in others if miss_of(figure * one[1], known) <= FAR]
        if len(fitting) == 1 and miss_of(figure, known) > FAR:
            figures[index] *= fitting[0][1]
            parsed.notes.setdefault(
                "bare",
                f"{parsed.cells.place}: the bare {figure:g} is read as "
                f"{quote(known.show(figures[index]))}, to fit the known values ({known.extent()}).",
            )
    parsed.values[rows] = figures[inverse]
