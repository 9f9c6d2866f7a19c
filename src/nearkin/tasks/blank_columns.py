"""Columns that a whole list leaves blank. A model of the others does better than any stand-in."""

from collections.abc import Callable, Iterable

from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.core.text import GAP_WORDS, fold, quote_some
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.table import GIVEN_ROW, Table
from nearkin.tasks.drift import ENOUGH_TO_JUDGE
from nearkin.tasks.leaks import is_filled

WORTH_A_FIT = 0.02  # of the model's skill; stand-ins lose less than that for lesser columns


def blank_throughout(
    model: NeighbourModel, first: Table, tables: Callable[[], Iterable[Table]], reading: Reading
) -> list[str]:
    """The columns to fit again without: those whose blanks say nothing, in every row of a list.

    The `tables` are read only if the `first` of them begins with such a blank.
    """
    donors, schema = model.index.donors, model.schema
    if donors is None or not len(first) or first.name == GIVEN_ROW:
        return []
    gaps = GAP_WORDS.union(map(fold, reading["missing"]))
    blank = [
        name
        for place, name in enumerate(schema.order)
        if _begins_with(first, name, gaps) and donors.lacks_meaning[place]
    ]
    count = 0
    for table in tables() if _is_worth_a_fit(model, blank) else ():
        try:
            with collect_notices(silent=True):
                rows = Dataset.encode(
                    table, model.rows.take(slice(0)).select(blank).schema, reading
                )
        except InputError:  # predicting refuses it, along with all else that is wrong
            return []
        count, blank = (
            count + len(rows),
            [n for i, n in enumerate(blank) if not is_filled(rows, i).any()],
        )
        if not _is_worth_a_fit(model, blank):
            return []
    return blank if count >= ENOUGH_TO_JUDGE and len(blank) < len(schema.order) else []


def without_columns(model: NeighbourModel, names: list[str], settings: Settings) -> NeighbourModel:
    from nearkin.learn.fitting import fit_model  # a saved model seldom needs it

    rows = model.rows.select([name for name in model.schema.order if name not in names])
    return fit_model(rows, model.target, settings)


def note_blank(names: list[str]) -> None:
    note(
        "blank columns",
        f"Every row to predict leaves {quote_some(names, 5)} blank, so the distance was learned "
        "again from the other columns.",
        columns=names,
    )


def _begins_with(table: Table, name: str, gaps: frozenset[str]) -> bool:
    if (header := table.match(name)) is None:
        return False
    cell = table.cells.get_column(header)[0]
    return cell is None or (isinstance(cell, str | float) and fold(str(cell)) in gaps)


def _is_worth_a_fit(model: NeighbourModel, names: list[str]) -> bool:
    return sum(model.importance[name] for name in names) >= WORTH_A_FIT
