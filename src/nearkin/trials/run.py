"""From known rows, and perhaps a test table, to a scorecard."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.columns import Known, encode, encode_ordered, encode_target, understand
from nearkin.errors import InputError
from nearkin.fitted import Fitted, arrange, find_class, rows_of
from nearkin.notices import note
from nearkin.predictor import Predictor
from nearkin.rows import KnownRows, content_order, find_records
from nearkin.settings import Reading, Settings, Trial
from nearkin.shift import Yardstick
from nearkin.tables import Table
from nearkin.trials.giveaways import find_giveaways
from nearkin.trials.outcomes import run_splits
from nearkin.trials.scorecard import Scorecard, score_card
from nearkin.trials.splits import ENOUGH_TESTED, Split, fold_splits, time_splits
from nearkin.words import quote


def score_table(table: Table, settings: Settings, reading: Reading, trial: Trial) -> Scorecard:
    """Test a table's rows on each other."""
    group, time = (name and table.find(name) for name in (trial.group, trial.time))
    if settings.target is not None and table.find(settings.target) in (group, time):
        raise InputError(
            f"{quote(settings.target)} is the target, so it cannot also split the rows."
        )
    if time:  # it moves to the front, so as not to be taken for the target
        columns = sorted(table.cells.get_columns(), key=lambda column: column.name != time)
        table = replace(table, cells=pl.DataFrame(columns))
    if group and group != (settings.id and table.find(settings.id)):
        # A held-out group is never among the known ones, so its name can tell nothing.
        known = understand(table, replace(settings, ignore=(*settings.ignore, group)), reading)
    else:
        known = understand(table, settings, reading)
    groups = [_group_labels(table.column(group).gather(known.known_indices))] if group else []
    known, records = arrange(known, *groups)
    rows = rows_of(known, records)
    if not time:
        splits = fold_splits(rows)
        return _score(known, splits, settings, trial, _folds_in_words(splits, group))
    dated = table.take(known.known_indices)
    times = encode_ordered(dated, time, reading)
    if np.isnan(times).any():
        place = dated.place(int(np.isnan(times).argmax()), time)
        raise InputError(f"{place} is blank, but --time needs every row's time. Fill in the cell.")
    splits = time_splits(rows, times, apart_by_record=bool(group))
    testing = f"the later ones by {time}, each predicted from earlier rows only"
    return _score(known, splits, settings, trial, testing)


def score_known_rows(
    fitted: Fitted, trial: Trial, *, enough: int = ENOUGH_TESTED, baselines: bool = True
) -> Scorecard:
    """Test a model's own rows on each other, fitting afresh with its settings."""
    _refuse_splitting(trial, "a saved model, which keeps too little of its table")
    splits = fold_splits(fitted.predictor.rows, enough)
    testing = _folds_in_words(splits, None)
    return _score(fitted.known, splits, fitted.settings, trial, testing, baselines=baselines)


def score_test_table(fitted: Fitted, test: Table, reading: Reading, trial: Trial) -> Scorecard:
    """Test the model as it is on another table."""
    _refuse_splitting(trial, "a TEST file, which already says which rows are tested")
    known, rows = fitted.known, fitted.predictor.rows
    truths = encode_target(known.target, test, reading, fitted.settings.unknown)
    answered = np.flatnonzero(~np.isnan(truths))
    if not len(answered):
        raise InputError(f"{test.name} has no row with a value in {quote(known.target.name)}.")
    if len(answered) < len(test):
        note(f"Rows of {test.name} with no target were not tested: {len(test) - len(answered):,}.")
    values, truths = encode(known.compared, test, reading)[answered], truths[answered]
    yardstick = Yardstick(known, trial.allow_shift)
    yardstick.judge(yardstick.count(values), test.name)
    if rows.classes:
        truths = np.where(truths < 0, rows.classes, truths).astype(np.int64)
    order = content_order(values, truths)
    values, truths = values[order], truths[order]
    split = Split(
        rows, np.arange(len(rows)), values, truths, find_records(values, rows.levels, truths)
    )
    testing = f"those of {test.name}, predicted from all the known rows"
    return _score(known, [split], fitted.settings, trial, testing, fitted.predictor)


def _score(
    known: Known,
    splits: list[Split],
    settings: Settings,
    trial: Trial,
    testing: str,
    fitted: Predictor | None = None,
    baselines: bool = True,
) -> Scorecard:
    rows = splits[0].rows
    positive = None if trial.positive is None else find_class(known, trial.positive)
    tested = run_splits(splits, settings, positive or 0, fitted, baselines)
    return score_card(
        known,
        tested,
        np.concatenate([split.truths for split in splits]),
        np.concatenate([split.records for split in splits]),
        trial,
        positive,
        testing=testing,
        giveaways={known.compared[i].name: own for i, own in find_giveaways(rows).items()},
        copied_share=0.0 if fitted is None else _copied_share(rows, splits[0]),
    )


def _copied_share(rows: KnownRows, split: Split) -> float:
    """How many tested rows are one record with a known row."""
    values = np.vstack([rows.values, split.values])
    targets = np.concatenate([rows.targets, split.truths])
    order = content_order(values, targets)
    records = find_records(values[order], rows.levels, targets[order])
    is_known = order < len(rows)
    return float(np.isin(records[~is_known], records[is_known]).mean())


def _group_labels(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.to_lowercase()


def _folds_in_words(splits: list[Split], group: str | None) -> str:
    rows = splits[0].rows
    words = "each was predicted by a model fitted without it"
    if group:
        return f"{words} or any row with the same {group}"
    return words + (" or its repeats" if len(np.unique(rows.records)) < len(rows) else "")


def _refuse_splitting(trial: Trial, source: str) -> None:
    if trial.group or trial.time:
        raise InputError(f"--group and --time split a table, and do not go with {source}.")
