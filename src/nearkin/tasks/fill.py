"""A table with its gaps filled: each column is predicted from the others.

A gap gets a copy of the cell that is closest to its prediction. So it is spelt like its column,
whatever the kind, and holds a value that can occur.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells, Spellings
from nearkin.columns.encoder import Column
from nearkin.columns.inference import ENOUGH_ROWS, NothingToCompareError, learns_space
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.places import place_named, unwrapped
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note, progress
from nearkin.core.numeric import Floats, Integers, Mask, sample_rows
from nearkin.core.settings import Settings
from nearkin.core.text import GAP_WORDS, count_of, figure, fold, header_words, quote
from nearkin.data.dataset import Dataset
from nearkin.data.target import MAX_CLASSES, ClassTarget, NumberTarget, Target
from nearkin.data.target_choice import is_unknown
from nearkin.learn.fitting import fit_model
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.table import Table
from nearkin.tasks.answers import Answer, joined
from nearkin.tasks.two_tables import Input, infer_rows

VOTERS = 128  # their noise adds under 1% to the error; searching for k would double the time
TESTED_ROWS = 1000  # the error is then known to a few percent
MARGIN = 1.5  # standard errors, by which pure noise beats the average one time in fifteen
USUAL_SPELLING = 0.2  # of the commonest one's cells; rarer ones, such as 90+, are not copied
# Under such a header, even phrases that repeat are what someone said of that one row.
_REMARKS = re.compile(r"\b(?:remark|comment|note|description|feedback|memo)s?$")


def fill_gaps(given: Input, settings: Settings, names: Sequence[str]) -> Answer:
    table = given.table
    with progress("Reading"):
        rows = infer_rows(given, settings, learns=learns_space(len(table), settings))
        wanted = _columns_to_fill(table, rows, names)
        gaps = _gaps(given, rows, wanted)
    donors, cells = {}, table.cells.clone()
    with progress("Filling", len(gaps)) as advance:
        for name, is_gap in gaps.items():
            donors[name], typed = np.arange(len(rows)), Cells(table, name, given.reading)
            donors[name][is_gap] = _donors(typed, rows, is_gap, settings)
            cells.replace_column(cells.get_column_index(name), table.cells[name][donors[name]])
            advance(1)
    if not gaps:
        note("no gaps", f"{table.name} has no gap to fill in a compared column.", table.name)
    marks = [pl.Series([None, name]).gather(is_gap.astype(int)) for name, is_gap in gaps.items()]
    filled = joined(marks or [pl.Series(dtype=pl.String).clear(len(rows))], ", ")
    values = rows.values.copy(order="F")
    for place, name in enumerate(rows.schema.order):
        values[:, place] = values[donors.get(name, slice(None)), place]
    return Answer(cells, replace(rows, values=values), {"filled": filled}, donors=donors)


def _columns_to_fill(table: Table, rows: Dataset, names: Sequence[str]) -> list[Column]:
    asked, columns = set(map(table.find, names)), []
    for column in rows.schema.columns:
        why = _why_not_filled(column, column.name in asked)
        if why and column.name in asked:
            raise InputError(
                f"{Option('column', column.name)} cannot be filled: {why}. If it holds numbers, "
                f"dates or categories, pass {Option('kind', {column.name: 'KIND'})}."
            )
        if why and column.gaps and not asked:
            text = f"Not filling {quote(column.name)}: {why}."
            note("not filled", text, columns=[column.name])
        if not why and (column.name in asked or not asked):
            columns.append(column)
    return columns


def _why_not_filled(column: Column, is_named: bool) -> str:
    is_remark = column.is_category and _REMARKS.search(header_words(column.name))
    if column.kind in ("identifier", "text") or (is_remark and not is_named):
        return "identifiers and free text are never invented"
    if column.is_left_out:
        return f"it is not compared ({column.reason})"
    if not column.encoder.features[0].is_plain:
        return "its cells are not single values"
    if column.encoder.features[0].levels > MAX_CLASSES:
        return f"it has more than {MAX_CLASSES:,} different values"
    if column.encoder.features[0].levels == 2 and column.gaps and not is_named:
        return "it has only one value, so a blank is taken to mean no"
    return ""


def _gaps(given: Input, rows: Dataset, columns: list[Column]) -> dict[str, Mask]:
    """In a category, NA is a value, unless the table's numbers show that it marks its gaps.

    Among numbers, other words such as "about 40" say something, and so stay as typed.
    """
    gaps, marks = {}, set[str]()
    for name, values in zip(rows.schema.order, rows.values.T, strict=False):
        cells, gaps[name] = Cells(given.table, name, given.reading), np.isnan(values)
        unread = Spellings.of(cells.at(np.flatnonzero(gaps[name])))
        words = list(map(fold, unread.texts))
        gaps[name][gaps[name]] = unread.spread((w in cells.gap_words for w in words), bool)
        marks |= cells.gap_words.intersection(words)
    for column in (column for column in columns if column.is_category):
        cells = Cells(given.table, column.name, given.reading, tuple(marks))
        gaps[column.name] = is_unknown(cells, None)
        for word in sorted(set(cells.spellings.texts)):
            if fold(word) in GAP_WORDS - marks - {"", "?", *cells.missing}:
                cells.note(
                    "kept gap word",
                    f"{cells.place}: {quote(word)} counts as a value. "
                    f"To fill such cells, pass {Option('missing', word.strip())}.",
                )
    return {c.name: gaps[c.name] for c in columns if 0 < gaps[c.name].sum() < len(rows)}


def _donors(cells: Cells, rows: Dataset, is_gap: Mask, settings: Settings) -> Integers:
    """For each gap, the row whose cell it gets."""
    place = rows.schema.order.index(cells.header)
    column = rows.schema.compared[place]
    known = np.flatnonzero(~is_gap & ~np.isnan(rows.values[:, place]))
    pair, own = place_named(column.name, rows.schema.order), rows.values[known, place]
    is_longitude = pair and column.name == pair[1] and not column.is_category
    target = _target(column, unwrapped(own) if is_longitude and np.ptp(own) <= 360 else own)
    target.check_limits()
    values, sources = _copiable(cells.at(known), target)
    target = target.without_outliers()  # one mistyped number must not steer the fills or the test

    def closest(answers: np.ndarray) -> Integers:
        return np.searchsorted(values[:-1] / 2 + values[1:] / 2, answers)

    average = closest(target.average(1).answers)
    chosen, plain, losses = average.repeat(is_gap.sum()), _losses(target, values[average]), None
    others = [name for name in rows.schema.order if name != column.name]
    if (
        others
        and target.varies
        and (model := _fit(rows.take(known).select(others), target, settings))
    ):
        tested = sample_rows(len(known), TESTED_ROWS)
        truths = model.target.take(tested)
        held_out = model.predict(replace(model.rows.take(tested), known_as=tested)).answers
        # A tested row can be given its own cell, so rounding to cells must not count as a gain.
        losses = max((_losses(truths, a) for a in (held_out, values[closest(held_out)])), key=sum)
        plain = _losses(truths, values[average])
        gains = plain - losses
        # A test on very few rows shows only luck, and must not overrule the nearest row.
        if len(known) < ENOUGH_ROWS or gains.mean() > MARGIN * gains.std() / np.sqrt(len(gains)):
            chosen = closest(model.predict(rows.take(is_gap).conformed(model.schema)).answers)
        else:
            losses = None
    _note_error(column, len(chosen), losses, plain, cells.text[int(known[sources[average[0]]])])
    return known[sources[chosen]]


def _fit(rows: Dataset, target: Target, settings: Settings) -> NeighbourModel | None:
    """None if the other columns are texts that prove not to help."""
    voters = min(VOTERS, len(rows) // 2) if len(rows) >= ENOUGH_ROWS else None
    with collect_notices(silent=True), suppress(NothingToCompareError):
        return fit_model(rows, target, settings | {"k": voters}, calibrated=False, quick=True)
    return None


def _target(column: Column, values: Floats) -> Target:
    if not isinstance(encoder := column.encoder, CategoryEncoder):
        return NumberTarget(replace(column, encoder=NumberEncoder()), values)
    codes, classes = np.unique(values.astype(int), return_inverse=True)
    names = tuple(encoder.levels[code] for code in codes)
    return ClassTarget(replace(column, encoder=type(encoder)(names)), classes, pl.Series(names))


def _losses(truths: Target, answers: np.ndarray) -> Floats:
    """Whether each class is wrong, or each number's squared error."""
    return 1.0 * (truths.values != answers) if truths.classes else (truths.values - answers) ** 2


def _copiable(text: pl.Series, target: Target) -> tuple[np.ndarray, Integers]:
    """The values that may be copied, ascending, and for each a cell in its commonest spelling."""
    cells = pl.DataFrame({"text": text, "value": target.values}).with_row_index()
    if not target.classes:
        shape = pl.col("text").str.replace_all(r"[\d.,-]", "").str.replace_all(r"\p{L}+", "a")
        cells = cells.with_columns(alike=pl.len().over(shape))
        cells = cells.filter(pl.col("alike") >= USUAL_SPELLING * pl.col("alike").max())
    ordered = cells.sort("value", pl.len().over("text"), "text", descending=[False, True, False])
    values, firsts = np.unique(ordered["value"].to_numpy(), return_index=True)
    return values, ordered["index"].to_numpy()[firsts].astype(np.int64)


def _note_error(
    column: Column, count: int, losses: Floats | None, plain: Floats, usual: str
) -> None:
    """`losses` are None if the gaps got the `usual` cell, whose losses are `plain`."""

    def shown(losses: Floats) -> str:
        if column.is_category:
            return f"{losses.mean():.0%}"
        error = float(f"{np.sqrt(losses.mean()):.3g}")
        return column.show(error) if column.encoder.has_unit else f"{figure(error)} days"

    average = "its commonest value" if column.is_category else "its average"
    measure = "share wrong" if column.is_category else "error (RMSE)"
    text = f"Filled {count_of(count, 'gap')} in {quote(column.name)}"
    if losses is None:
        text += (
            f" with {average}, {quote(usual.strip())}, since it cannot be predicted better than "
            f"that. The held-out {measure} is {shown(plain)}."
        )
    else:
        text += f". The held-out {measure} is {shown(losses)}, against {shown(plain)} for {average}"
        text += ", but so few rows show little." if len(losses) < ENOUGH_ROWS else "."
    note("filled", text, columns=[column.name])
