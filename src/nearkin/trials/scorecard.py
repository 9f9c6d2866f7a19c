"""The scores of the tested rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.columns import Known
from nearkin.rows import Floats, Integers
from nearkin.scores import Jackknife, Ladder, Mask, Score, skill
from nearkin.settings import Trial
from nearkin.space import EPSILON
from nearkin.trials.outcomes import Outcomes, Tested

NEW_CLASS = "(a class never seen)"
CALIBRATION_BINS = 10


class Gain(NamedTuple):
    """What the best part of a ranked list holds."""

    listed: float  # the share of all rows
    found: float  # the share of all positive rows that they hold
    margin: float  # of `found`, for a fresh list of the same size
    lift: float  # found ÷ listed
    rate: float  # the share of positive rows in this tenth alone


class BestList(NamedTuple):
    rows: int  # of the tested ones
    listed: float
    lowest_chance: float | None
    profit: float
    profit_of_all: float  # if every row were on the list


class Bin(NamedTuple):
    """Rows with similar predictions: their mean chance or number, and what was true of them."""

    predicted: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Scorecard:
    target: str
    classes: tuple[str, ...]  # empty for a number
    known_rows: int
    rows: int  # how many were tested
    testing: str  # which rows were tested, in words
    scores: dict[str, Score]  # skill, accuracy, auc, log_loss; or skill, r2, rmse, mae, coverage
    baselines: dict[str, dict[str, Score]]
    confusion: dict[str, dict[str, int]]  # true class, then predicted class; no zero counts
    positive: str | None
    gains: list[Gain]  # by tenth; empty without a positive class
    best_list: BestList | None
    calibration: list[Bin]  # of the positive class, else of the predicted class or number
    error_by_k: dict[int, float]
    k: int  # the middle one of those chosen
    importance: dict[str, float]  # how much each compared column counted
    ignored: tuple[str, ...]  # the columns that options left out
    giveaways: dict[str, float]  # columns, with their skill alone
    copied_share: float  # of the tested rows, that are copies of otherwise distinct known rows
    one_valued: bool  # the tested rows all have the same target


def score_card(
    known: Known,
    tested: Tested,
    truths: NDArray[Any],
    records: Integers,
    trial: Trial,
    positive: int | None,
    **findings: Any,
) -> Scorecard:
    classes, jackknife = known.target.levels, Jackknife(records)
    scores = {
        method: {name: jackknife.score(measure) for name, measure in measures.items()}
        for method, outcomes in tested.by_method.items()
        for measures in [_measures(outcomes, truths, len(classes), positive)]
    }
    model = tested.by_method["model"]
    gains, best_list = [], None
    if positive is not None:
        ladder = Ladder(model.positive_chances, truths == positive)
        gains, best_list = _gains(ladder, jackknife), _best_list(ladder, trial)
        calibration = _bins(model.positive_chances, ladder.hits)
    elif classes:
        calibration = _bins(model.answer_chances, model.answers == truths)
    else:
        calibration = _bins(model.answers, truths)
    names = [column.name for column in known.compared]
    return Scorecard(
        target=known.target.name,
        classes=classes,
        known_rows=len(known.targets),
        rows=len(truths),
        scores=scores.pop("model"),
        baselines=scores,
        confusion=_confusion(model.answers, truths, classes) if classes else {},
        positive=None if positive is None else classes[positive],
        gains=gains,
        best_list=best_list,
        calibration=calibration,
        error_by_k=tested.error_by_k,
        k=sorted(tested.ks)[len(tested.ks) // 2],
        importance=dict(zip(names, tested.importance.tolist(), strict=True)),
        ignored=tuple(column.name for column in known.columns if column.kind == "ignored"),
        one_valued=bool(truths.min() == truths.max()),
        **findings,
    )


def _measures(
    outcomes: Outcomes, truths: NDArray[Any], classes: int, positive: int | None
) -> dict[str, Callable[[Mask], Any]]:
    def mean_of(per_row: NDArray[Any]) -> Callable[[Mask], Any]:
        return lambda rows: per_row[rows].mean()

    errors = outcomes.squared_errors
    measures: dict[str, Callable[[Mask], Any]] = {}
    measures["skill"] = lambda rows: skill(errors[rows], truths[rows])
    if classes:
        measures["accuracy"] = mean_of(outcomes.answers == truths)
        if classes == 2 or positive is not None:
            measures["auc"] = Ladder(outcomes.positive_chances, truths == (positive or 0)).auc
        measures["log_loss"] = mean_of(-np.log(np.maximum(outcomes.truth_chances, EPSILON)) + 0.0)
        return measures
    measures["r2"] = measures["skill"]
    measures["rmse"] = lambda rows: np.sqrt(errors[rows].mean())
    measures["mae"] = mean_of(np.sqrt(errors))
    if not np.isnan(outcomes.low).any():
        measures["coverage"] = mean_of((outcomes.low <= truths) & (truths <= outcomes.high))
    return measures


def _confusion(
    answers: Integers, truths: Integers, classes: tuple[str, ...]
) -> dict[str, dict[str, int]]:
    names = [*classes, NEW_CLASS]
    table: dict[str, dict[str, int]] = {}
    for pair, rows in zip(
        *np.unique(truths * len(names) + answers, return_counts=True), strict=True
    ):
        truth, answer = divmod(pair, len(names))
        table.setdefault(names[truth], {})[names[answer]] = int(rows)
    return table


def _gains(ladder: Ladder, jackknife: Jackknife) -> list[Gain]:
    if not ladder.hits.any():
        return []
    found, margins = jackknife.spread(ladder.gains)
    listed = np.arange(1, 11) / 10
    rates = np.diff(found, prepend=0) * 10 * ladder.hits.mean()
    # The next list has its own luck, as large as that of the tested rows.
    columns = np.array([listed, found, margins * np.sqrt(2), found / listed, rates])
    return [Gain(*row) for row in columns.T.tolist()]


def _best_list(ladder: Ladder, trial: Trial) -> BestList | None:
    if trial.value is None or trial.cost is None:
        return None
    listed, found = ladder.climb(np.ones(len(ladder.hits), bool))
    profits = trial.value * found - trial.cost * listed
    best = int(profits.argmax())
    lowest = float(ladder.chances[best - 1]) if best else None
    share = float(listed[best] / listed[-1])
    return BestList(int(listed[best]), share, lowest, float(profits[best]), float(profits[-1]))


def _bins(predicted: Floats, observed: NDArray[Any]) -> list[Bin]:
    """Bins of about equal size that never part equal predictions."""
    edges = np.quantile(predicted, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
    places = np.searchsorted(edges, predicted)
    members = [places == place for place in np.unique(places)]
    return [
        Bin(float(predicted[m].mean()), float(observed[m].mean()), int(m.sum())) for m in members
    ]
