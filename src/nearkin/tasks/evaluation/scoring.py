"""From known rows, and perhaps a test table, to a scorecard."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns.cells import Cells
from nearkin.columns.detection import ordered_values
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings, Testing
from nearkin.core.text import quote
from nearkin.data.column_order import in_column_order
from nearkin.data.dataset import Dataset, group_codes
from nearkin.data.groups import arrange, content_order, find_groups
from nearkin.data.restriction import Restriction
from nearkin.data.row_weights import row_weights
from nearkin.data.target import Target
from nearkin.data.target_column import read_known, read_truths
from nearkin.learn.screening import screen_texts
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.table import Table
from nearkin.tasks.drift import DriftReference
from nearkin.tasks.evaluation.answerable import answerable, count_tested
from nearkin.tasks.evaluation.holdouts import ENOUGH_TESTED, Split, fold_splits, time_splits
from nearkin.tasks.evaluation.outcomes import run_splits
from nearkin.tasks.evaluation.scorecard import Scorecard, score_card
from nearkin.tasks.evaluation.tested_rows import TestedRows
from nearkin.tasks.known_rows import count_known, recognised
from nearkin.tasks.leaks import find_leaks


def score_table(table: Table, settings: Settings, reading: Reading, testing: Testing) -> Scorecard:
    """Test a table's rows on each other."""
    group, time = (name and table.find(name) for name in (testing["group"], testing["time"]))
    if (named := settings["target"]) is not None and table.find(named) in (group, time):
        raise InputError(f"{quote(named)} is the target, so it cannot also split the rows.")
    typed = table
    if time:  # it moves to the front, so as not to be taken for the target
        columns = sorted(table.cells.get_columns(), key=lambda column: column.name != time)
        table = replace(table, cells=pl.DataFrame(columns))
    if group and group != (settings["id"] and table.find(settings["id"])):
        # A held-out group is never among the known ones, so its name can tell nothing.
        settings = settings | {"ignore": (*settings["ignore"], group)}
    rows, target = read_known(table, settings, reading)
    target.check_limits()
    rows = screen_texts(rows, target, settings)
    known = table.take(rows.row_numbers - 1)
    codes = group_codes(Cells(known, group, reading).text.str.to_lowercase()) if group else None
    rows = in_column_order(rows, target.values)
    rows, order = arrange(rows, target.values, *([] if codes is None else [codes]))
    target = target.take(order)
    restriction = Restriction.of(testing, rows, table, reading, target.name)
    if not time:
        splits = fold_splits(rows, target)
        return _score(
            rows,
            target,
            splits,
            settings,
            testing,
            _folds_in_words(rows, group),
            typed,
            restriction,
        )
    times = ordered_values(Cells(known, time, reading))
    if np.isnan(times).any():
        place = known.place(int(np.isnan(times).argmax()), time)
        raise InputError(
            f"{place} is blank, but {Option('time')} needs every row's time. Fill it in."
        )
    splits = time_splits(rows, target, times[order], by_group=bool(group))
    which = f"the later ones by {time}, each predicted from earlier rows only"
    return _score(rows, target, splits, settings, testing, which, typed, restriction)


def score_known_rows(
    model: NeighbourModel,
    settings: Settings,
    testing: Testing,
    *,
    enough: int = ENOUGH_TESTED,
    baselines: bool = True,
) -> Scorecard:
    """Test a model's own rows on each other, fitting afresh with its settings."""
    _refuse_splitting(testing, "a saved model, which keeps too little of its table")
    rows, target = model.rows, model.target
    splits, which = fold_splits(rows, target, enough), _folds_in_words(rows, None)
    return _score(
        rows,
        target,
        splits,
        settings,
        testing,
        which,
        None,
        model.index.restriction,
        baselines=baselines,
    )


def score_test_table(
    model: NeighbourModel, settings: Settings, test: Table, reading: Reading, testing: Testing
) -> Scorecard:
    """Test the model as it is on another table."""
    _refuse_splitting(testing, "a TEST file, which already says which rows are tested")
    answered, truths = read_truths(model.target, test, reading, settings["unknown"])
    if not len(answered):
        raise InputError(f"{test.name} has no row with a value in {quote(truths.name)}.")
    if untested := len(test) - len(answered):
        said = f"Rows of {test.name} with no target were not tested: {untested:,}."
        note("untested", said, test.name)
    # A test table need not have the column of weights.
    own = settings | {"row_weight": settings["row_weight"] and test.match(settings["row_weight"])}
    if (weights := row_weights(test.take(answered), truths, own, reading)) is not None:
        answered, truths, weights = (
            answered[weights > 0],
            truths.take(weights > 0),
            weights[weights > 0],
        )
    tested = Dataset.encode(test, model.schema, reading)
    if restriction := model.index.restriction:
        tested = restriction.on_new(tested, test, reading)
    tested = recognised(replace(tested.take(answered), weights=weights), model.rows)
    reference = DriftReference(model.rows, testing["allow_shift"])
    reference.judge(reference.count(tested), test.name)
    tested, order = arrange(tested, truths.values)
    split = Split(np.arange(len(model.rows)), tested, truths.take(order))
    which = "those of the test table, predicted from all the known rows"
    return _score(
        model.rows, model.target, [split], settings, testing, which, test, restriction, model
    )


def _score(
    rows: Dataset,
    target: Target,
    splits: list[Split],
    settings: Settings,
    testing: Testing,
    which: str,
    table: Table | None,
    restriction: Restriction | None,
    fitted: NeighbourModel | None = None,
    baselines: bool = True,
) -> Scorecard:
    """`table` holds the tested rows as typed."""
    asked = count_tested(splits)
    if restriction:
        splits = answerable(splits, rows, restriction, fitted)
    positive, tested = target.find_class(testing["positive"]), TestedRows.of(splits, table)
    members = {} if testing["by"] is None else tested.by_value(testing["by"])
    return score_card(
        run_splits(rows, target, splits, settings, positive or 0, fitted, baselines, restriction),
        tested,
        members,
        testing,
        positive,
        known_rows=len(rows),
        unscored=asked - count_tested(splits),
        testing=which,
        ignored=tuple(rows.schema.ignored),
        leaks=find_leaks(rows, target),
        known_share=count_known(tested.rows) / len(tested.rows),
        copied_share=0.0 if fitted is None else _copied_share(rows, target, splits[0]),
    )


def _copied_share(rows: Dataset, target: Target, split: Split) -> float:
    """How many tested rows are copies of a known row that votes on them."""
    values, levels = Dataset.joined([rows, split.tested.conformed(rows.schema)]).free_values()
    targets = np.concatenate([target.values, split.truths.values])
    order = content_order(values, targets)
    groups = find_groups(values[order], levels, targets[order])
    is_known = order < len(rows)
    is_copy = np.isin(groups[~is_known], groups[is_known])
    if (known_as := split.tested.known_as) is not None:
        is_copy &= known_as[order[~is_known] - len(rows)] < 0
    return float(is_copy.mean())


def _folds_in_words(rows: Dataset, group: str | None) -> str:
    words = "each was predicted by a model fitted without it"
    if group:
        return f"{words} or any row with the same {group}"
    return words + (" or its repeats" if len(np.unique(rows.group_of_row)) < len(rows) else "")


def _refuse_splitting(testing: Testing, source: str) -> None:
    if testing["group"] or testing["time"]:
        both = f"{Option('group')} and {Option('time')}"
        raise InputError(f"{both} split a table, and do not go with {source}.")
