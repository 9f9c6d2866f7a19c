"""Which mark is decimal in a column: by its cells, else the file's, else the known rows' range.

The evidence is always the whole source's, so it does not matter which rows are in hand.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from nearkin.columns.cells import FEW, Cells
from nearkin.columns.number_spelling import OTHER_MARK, Spelled, spell
from nearkin.core.advice import Option
from nearkin.core.text import GAP_WORDS, fold, name_key, quote
from nearkin.tables.table import Table

if TYPE_CHECKING:
    from nearkin.columns.kinds.number import NumberEncoder

MARK_NAMES = {".": "point", ",": "comma"}
_CELLS_JUDGED = 24  # enough to show whether a column holds numbers, despite a few slips
_AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
# The usual reading gives way to the other only this far outside the known range. New values are
# often a little outside it, and the two readings differ by a factor of 1,000.
FAR = math.log(3)


@dataclass(frozen=True)
class Mark:
    mark: str = "."
    is_shown: bool = False  # by an option, or by a cell in this column or another
    is_assumed: bool = False  # 1.200 was taken for 1.2 with no sign either way
    doubt: str | None = None  # why the column must be refused
    note: str | None = None


@dataclass(frozen=True)
class _Signs:
    """The first cell that can be read only one way, and the largest that can be read both."""

    mark: str = ""
    proof: str = ""
    ambiguous: tuple[str, ...] = ()

    @property
    def is_final(self) -> bool:
        """0,000 may be a careless zero, so any other proof overrules it."""
        return bool(self.mark) and _spelled(self.proof).value(self.mark) != 0

    def then(self, later: "_Signs") -> "_Signs":
        if self.mark or later.mark:
            return self if self.is_final or not later.mark else later
        return _Signs(ambiguous=_largest([*self.ambiguous, *later.ambiguous]))


def _largest(cells: list[str]) -> tuple[str, ...]:
    """The largest with a point and the largest with a comma."""
    groups = ([cell for cell in cells if mark in _spelled(cell).digits] for mark in ".,")
    return tuple(max(group, key=lambda cell: (len(cell), cell)) for group in groups if group)


def _spelled(cell: str) -> Spelled:
    spelled = spell(cell)
    assert spelled is not None
    return spelled


def _signs_among(cells: list[str]) -> _Signs:
    zero, ambiguous = _Signs(), []
    for cell in cells:
        if ("." in cell or "," in cell) and (spelled := spell(cell)):
            if len(spelled.marks) == 1:
                if spelled.value(spelled.marks):
                    return _Signs(spelled.marks, cell.strip())
                zero = _Signs(spelled.marks, cell.strip())
            ambiguous += [cell] if spelled.is_ambiguous else []
    return zero if zero.mark else _Signs(ambiguous=_largest(ambiguous))


def _signs_in(text: pl.Series) -> _Signs:
    signs = _signs_among(list(filter(None, text.slice(0, FEW).to_list())))
    if signs.is_final or len(text) <= FEW:
        return signs
    marked = text.filter(text.str.contains("[.,]"))
    is_ambiguous = marked.str.contains(_AMBIGUOUS)
    others = marked.filter(~is_ambiguous).unique(maintain_order=True).to_list()
    ambiguous = marked.filter(is_ambiguous)
    for mark in ".,":
        group = ambiguous.filter(ambiguous.str.contains(mark, literal=True))
        lengths = group.str.len_chars()
        others += group.filter(lengths == (lengths.max() or 0)).top_k(1).to_list()
    return signs.then(_signs_among(others))


def _first_signs(table: Table, header: str) -> _Signs:
    key = ("first signs", header)
    if key not in table.settled:
        cells = table.first_batch.column(header)
        is_text = cells.dtype in (pl.String, pl.Categorical, pl.Enum)
        table.settled[key] = _signs_in(cells.cast(pl.String)) if is_text else _Signs()
    return table.settled[key]


def _may_hold_numbers(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    top = [
        cell
        for cell in cells.drop_nulls().head(_CELLS_JUDGED).to_list()
        if fold(cell) not in GAP_WORDS
    ]
    return 2 * sum(spell(cell) is not None for cell in top) >= len(top)


def _all_signs(table: Table) -> dict[str, _Signs]:
    """The signs in every column of numbers. This reads a streamed file through, once."""
    if "signs" not in table.settled:
        headers = [h for h in table.cells.columns if _may_hold_numbers(table.first_batch.column(h))]
        signs = {header: _first_signs(table, header) for header in headers}
        for batch in table.all_batches() if table.stream else ():
            for header in (header for header in headers if not signs[header].mark):
                signs[header] = signs[header].then(_signs_in(batch.column(header)))
        proofs = {signs[header].mark: (header, signs[header].proof) for header in reversed(headers)}
        table.settled["proofs"] = {mark: proof for mark, proof in proofs.items() if mark}
        table.settled["signs"] = signs
    return table.settled["signs"]


def _parts_alike(table: Table) -> list[dict[str, _Signs]]:
    """The signs in each part of the table's list, unless a column shows another mark there."""

    def by_key(part: Table) -> dict[str, _Signs]:
        return {name_key(header): signs for header, signs in _all_signs(part).items()}

    own = by_key(table)
    return [
        part
        for part in table.survey("signs", by_key)
        if not any(key in own and {s.mark, own[key].mark} == {".", ","} for key, s in part.items())
    ]


def settle_mark(cells: Cells, known: "NumberEncoder | None") -> Mark:
    table, given = cells.table, cells.reading["decimal"]
    own = _first_signs(table, cells.header)
    if not own.mark and table.stream and cells.typed.dtype == pl.String:
        own = _all_signs(table).get(cells.header, own)
    if own.mark:
        return Mark(own.mark, is_shown=True)
    if given or not own.ambiguous:
        return Mark(given or ".", is_shown=bool(given))
    _all_signs(table)
    proofs = table.settled["proofs"]
    if parts := _parts_alike(table):
        same = [part.get(name_key(cells.header), _Signs()) for part in parts]
        if len(marks := {signs.mark for signs in same} - {""}) == 1:
            return Mark(marks.pop(), is_shown=True)
        own = _Signs(ambiguous=_largest([c for signs in (own, *same) for c in signs.ambiguous]))
        others = {s.mark: (name, s.proof) for part in parts for name, s in part.items() if s.mark}
        proofs = proofs or others
    example = own.ambiguous[-1].strip()
    if len(proofs) == 1:
        return Mark(next(iter(proofs)), is_shown=True)
    if proofs or len(own.ambiguous) == 2:
        shown = [f"{quote(cell)} in column {quote(header)}" for header, cell in proofs.values()]
        conflict = " and ".join(shown or [quote(cell.strip()) for cell in own.ambiguous])
        return Mark(
            doubt=f"{cells.place}: {quote(example)} may hold a decimal mark or a thousands mark, "
            f"and the file has both {conflict}. "
            f"Pass {Option('decimal', '.')} or {Option('decimal', ',')} to say which."
        )
    return _without_signs(cells, example, known)


def _without_signs(cells: Cells, example: str, known: "NumberEncoder | None") -> Mark:
    spelled = _spelled(example)
    written = "." if "." in spelled.digits else ","
    # Nobody writes euros to three places with a decimal point.
    is_euros = spelled.affix.unit == "€" or spelled.affix.suffix[:1] == " "
    are_thousands = written == "." and (is_euros or (known is None and _has_bare_hundreds(cells)))
    mark = Mark("," if are_thousands else ".", is_assumed=written == "." and not are_thousands)
    if known is not None:
        usual = known.decimal if known.decimal == "," and written == "." else mark.mark
        usual = OTHER_MARK[written] if known.whole else usual
        miss = {other: miss_of(spelled.value(other), known) for other in ".,"}
        is_far = miss[usual] > FAR and miss[OTHER_MARK[usual]] < miss[usual]
        mark = Mark(OTHER_MARK[usual] if is_far else usual)
    if written == mark.mark == ".":
        return mark
    role = "the decimal mark" if written == mark.mark else "a thousands mark"
    return replace(
        mark,
        note=f"{cells.place}: the {MARK_NAMES[written]} in {quote(example)} is read as {role}. "
        f"Pass {Option('decimal', OTHER_MARK[mark.mark])} if that is wrong.",
    )


def _has_bare_hundreds(cells: Cells) -> bool:
    """Whoever always gives three decimals would write 824.000. But 999 may mark a gap."""
    text = cells.table.first_batch.column(cells.header).cast(pl.String)
    bare = text.filter(text.str.contains("^[^0-9.,]*[1-9][0-9]{2}[^0-9.,]*$"))
    return any("999" not in cell and fold(cell) not in cells.missing for cell in bare)


def miss_of(value: float, known: "NumberEncoder") -> float:
    """By what factor, as a logarithm, a value's size lies outside the known sizes."""
    low, high = known.ends
    smallest, largest = sorted((abs(low), abs(high)))
    smallest = 0.0 if low <= 0 <= high else smallest
    nearest = min(max(abs(value), smallest), largest)
    return abs(math.log(abs(value) / nearest)) if nearest else 0.0
