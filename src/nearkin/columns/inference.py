"""Infer a schema from the known rows: each column's kind, and which column names the rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from nearkin.columns.cells import Cells
from nearkin.columns.encoder import Column, Encoded
from nearkin.columns.identifiers import (
    has_many_cases,
    is_unnamed,
    label_rank,
    never_repeats,
    why_not_compared,
)
from nearkin.columns.kinds import ENCODERS
from nearkin.columns.kinds.free_text import TextEncoder
from nearkin.columns.personal import is_personal
from nearkin.columns.refusals import map_all
from nearkin.columns.schema import Schema
from nearkin.columns.words.candidates import may_be_text
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import Notice, collect_notices, note, send
from nearkin.core.numeric import Floats
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import name_key, quote, quote_some
from nearkin.core.threads import usable_threads
from nearkin.tables.table import Table

ENOUGH_ROWS = 20  # with fewer, nothing is learned or tuned: held-out rows would measure only noise
_ROWS_WORTH_THREADS = 50_000  # with fewer, the threads mostly wait for each other
_MAY_BE_COMPARED = ("identifier", "text")  # of the kinds that are left out
_ENCODER_OF_KIND = {encoder.kind: encoder for encoder in ENCODERS}


class NothingToCompareError(InputError):
    pass


class Inferred(NamedTuple):
    schema: Schema
    values: Floats
    # The column whose repeats mark the rows of one case, even if never shown.
    identifier: str | None


def learns_space(count: int, settings: Settings) -> bool:
    """Whether a model of that many known rows learns its space."""
    by_default = count >= ENOUGH_ROWS and settings["metric"] == "euclidean"
    return settings["scale"] == "learned" or (settings["scale"] == "auto" and by_default)


def columns_left_out(table: Table, settings: Settings) -> dict[str, Column]:
    """Those that the options keep from being compared."""
    unweighted = [name for name, weight in settings["weight"].items() if not weight]
    columns = [Column(table.find(name), "ignored", "given a weight of 0") for name in unweighted]
    texts = {table.find(name) for name, kind in settings["kind"].items() if kind == "text"}
    if settings["id"] is not None and table.find(settings["id"]) not in texts:
        columns.append(Column(table.find(settings["id"]), "identifier", f"named by {Option('id')}"))
    if settings["row_weight"] is not None:
        columns.append(Column(table.find(settings["row_weight"]), "ignored", "the rows' weights"))
    # Last, so that an ignored column is never shown, even if it is the identifier too.
    reason = f"named by {Option('ignore')}"
    columns += [Column(table.find(name), "ignored", reason) for name in settings["ignore"]]
    return {column.name: column for column in columns}


def infer_schema(
    table: Table,
    settings: Settings,
    reading: Reading,
    target: Column | None = None,
    learns: bool = False,
) -> Inferred:
    if not len(table):
        raise InputError(f"{table.name} is empty: it has column names but no rows.")
    kinds = {table.find(name): kind for name, kind in settings["kind"].items()}
    weights = {table.find(name): weight for name, weight in settings["weight"].items()}
    settled = columns_left_out(table, settings) | ({target.name: target} if target else {})
    headers = [header for header in table.cells.columns if header not in settled]
    headers.sort(key=lambda header: (name_key(header), header))
    kept: dict[str, Cells] = {}  # those of the left-out columns, which are looked at again

    def cells(header: str) -> Cells:
        return kept.get(header) or Cells(table, header, reading)

    def encode(header: str) -> Encoded:
        own = Cells(table, header, reading)
        encoded = _unless_useless(own, kinds.get(header), keeps_constants)
        if encoded.values is None:
            kept[header] = own
        else:
            own.memo.clear()  # It refers back to the cells, which would delay freeing them.
        return encoded

    # A constant still turns a row's direction, if nothing shifts it to zero.
    keeps_constants = settings["scale"] == "none" and settings["metric"] == "cosine"
    threads = usable_threads(settings["threads"]) if len(table) >= _ROWS_WORTH_THREADS else 1
    found = _encode_all(encode, headers, threads)
    left_out = {column.name: column for column, values in found if values is None}
    if learns:
        from threadpoolctl import threadpool_limits

        # BLAS adds up in another order on more threads, and the answer must not depend on them.
        with threadpool_limits(1, "blas"):
            found = [_for_learning(one, cells(one.column.name)) for one in found]
    blocks = {column.name: values for column, values in found if values is not None}
    detected = {column.name: column for column, _ in found}
    detected |= {n: replace(detected[n], weight=w) for n, w in weights.items() if n in detected}
    if not blocks:
        raise nothing_to_compare(table.name, [*detected.values(), *settled.values()], target)
    note_left_out([column for column in detected.values() if column.is_left_out])

    columns = tuple(settled.get(header) or detected[header] for header in table.cells.columns)
    chosen = settings["id"] and table.find(settings["id"])
    named = [column.name for column in columns if _names_rows(column, cells, chosen)]
    named.sort(key=lambda name: (name != chosen, label_rank(name)))
    shown = (name for name in named if name == chosen or not is_personal(cells(name)))
    on_trial = tuple(column for name, column in left_out.items() if name in blocks)
    schema = Schema(columns, tuple(blocks), next(shown, None), on_trial)
    if named and named[0] != chosen:
        _note_label(schema.label)
    grouping = (name for name in named if name == chosen or has_many_cases(cells(name)))
    identifier = next(grouping, None)
    if identifier is not None and never_repeats(cells(identifier)):
        identifier = None
    return Inferred(schema, schema.joined(list(blocks.values())), identifier)


def _names_rows(column: Column, cells: Callable[[str], Cells], chosen: str | None) -> bool:
    """An identifier still does so when it is compared as text."""
    if not column.encoder.features[0].is_text:
        return column.kind == "identifier"
    return column.name == chosen or "identifier" in (why_not_compared(cells(column.name)) or ())


def _for_learning(encoded: Encoded, cells: Cells) -> Encoded:
    """With its further features. Left-out text is taken in, to be tried on held-out rows."""
    column, values = encoded
    if column.is_left_out and column.kind in _MAY_BE_COMPARED and may_be_text(cells):
        column, values = TextEncoder.fit(cells, "its words help on held-out rows")
    if values is None:
        return encoded
    encoder, values = column.encoder.for_learning(cells, values)
    return Encoded(
        column if encoder is column.encoder else replace(column, encoder=encoder), values
    )


def _encode_all(
    encode: Callable[[str], Encoded], headers: list[str], threads: int
) -> list[Encoded]:
    """Notices are held back until no column is refused, and then told in the columns' order."""

    def with_notices(some: list[str]) -> tuple[list[Encoded], list[Notice]]:
        with collect_notices(silent=True) as notices:
            return map_all(encode, some), notices

    if threads == 1:
        outcomes = [with_notices(headers)]
    else:
        with ThreadPoolExecutor(threads) as pool:
            outcomes = map_all(with_notices, ([header] for header in headers), pool.map)
    for notice in chain.from_iterable(notices for _, notices in outcomes):
        send(notice)
    return [encoded for some, _ in outcomes for encoded in some]


def _encoded(cells: Cells, kind: str | None) -> Encoded:
    if kind is not None:
        return _ENCODER_OF_KIND[kind].fit(cells, f"set by {Option('kind')}")
    return next(found for encoder in ENCODERS if (found := encoder.detect(cells)))


def _unless_useless(cells: Cells, kind: str | None, keeps_constants: bool) -> Encoded:
    column, values = encoded = _encoded(cells, kind)
    if values is None:
        return encoded
    if column.gaps == len(values):
        return Encoded(Column(column.name, "empty", "it has no values", column.gaps))
    if kind is None and 2 * column.gaps > len(values) and is_unnamed(column.name):
        return Encoded(Column(column.name, "text", "remarks beside the table", column.gaps))
    is_constant = values[-1].tolist() == values[0].tolist() and (values == values[0]).all()
    if is_constant and not column.gaps and not keeps_constants:
        return Encoded(Column(column.name, "constant", "it has one value in every known row"))
    return encoded


def note_left_out(columns: list[Column]) -> None:
    groups: dict[tuple[str, str], list[str]] = {}
    for column in columns:
        groups.setdefault((column.kind, column.reason), []).append(column.name)
    last = next((group for group in reversed(groups) if group[0] in _MAY_BE_COMPARED), None)
    for (kind, reason), names in groups.items():
        what = f"an identifier: {reason}" if kind == "identifier" else reason
        fix = f" Pass {Option('kind', {'COLUMN': 'KIND'})} to compare such a column."
        text = f"Not comparing {quote_some(names)} ({what})."
        note("left out", text + fix * ((kind, reason) == last), columns=names)


def _note_label(label: str | None) -> None:
    said = "Rows go by number, since contact details and personal numbers are not shown as labels."
    if label is not None:
        said = f"Rows are labelled by {quote(label)}."
    fix = f" Pass {Option('id', 'COLUMN')} to choose the label."
    note("label", said + fix, columns=[label] if label else [])


def nothing_to_compare(name: str, columns: list[Column], target: Column | None) -> InputError:
    if not (others := [column for column in columns if column is not target]):
        return InputError(
            f"{name} has no usable column: its only column is {quote(columns[0].name)}. "
            f"If it should have more, pass {Option('delimiter')} with the character between "
            "its cells."
        )
    reasons = "; ".join(f"{quote(column.name)}: {column.reason}" for column in others[:6])
    return NothingToCompareError(
        f"{name} has no usable column to compare rows by ({reasons}). Add one, or pass "
        f"{Option('kind', {'COLUMN': 'KIND'})} to compare one that was taken for an identifier."
    )
