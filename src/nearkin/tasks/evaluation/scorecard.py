"""The scores of the tested rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.columns.encoder import Column
from nearkin.core.numeric import EPSILON, Floats, Integers, Mask
from nearkin.core.settings import Testing
from nearkin.data.target import Target
from nearkin.tasks.evaluation.measures import Jackknife, Measure, RankingCurve
from nearkin.tasks.evaluation.outcomes import Outcomes, Tested

NEW_CLASS = "(a class never seen)"
CALIBRATION_BINS = 10  # tenths, as the gains have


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
    found: int  # the positive rows on the list
    value: float  # of each of those
    cost: float  # of each listed row


class Bin(NamedTuple):
    """Rows with similar predictions: their mean chance or number, and what was true of them."""

    predicted: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Scorecard:
    target: str
    target_column: Column  # which shows its numbers with their currency
    classes: tuple[str, ...]  # empty for a number
    known_rows: int
    rows: int  # how many were tested
    testing: str  # which rows were tested, in words
    scores: dict[str, Measure]  # skill, accuracy, auc, log_loss; or skill, r2, rmse, mae, coverage
    baselines: dict[str, dict[str, Measure]]
    confusion: dict[str, dict[str, int]]  # true class, then predicted class; no zero counts
    positive: str | None
    gains: list[Gain]  # by tenth; empty without a positive class
    best_list: BestList | None
    calibration: list[Bin]  # of the positive class, else of the predicted class or number
    error_by_k: dict[int, float]  # mean squared
    wrong_by_k: dict[int, float]  # the share of wrong classes; empty for a number
    k: int  # the fitted model's, or without one the middle one of `fold_ks`
    fold_ks: tuple[int, ...]  # of the models fitted for the test; empty if `k` is the model's own
    is_learned: bool  # whether `importance` was measured, rather than set by weights
    importance: dict[str, float]  # how much each compared column counted
    ignored: tuple[str, ...]  # the columns that options left out
    leaks: dict[str, float]  # columns, with their skill alone
    copied_share: float  # of the tested rows, that are copies of otherwise distinct known rows
    one_valued: bool  # the tested rows all have the same target


def score_card(
    tested: Tested,
    target: Target,
    groups: Integers,
    options: Testing,
    positive: int | None,
    **findings: Any,
) -> Scorecard:
    classes, truths, jackknife = target.classes, target.values, Jackknife(groups)
    scores = {
        method: {name: jackknife.score(measure) for name, measure in measures.items()}
        for method, outcomes in tested.by_method.items()
        for measures in [_measures(outcomes, target, positive)]
    }
    model = tested.by_method["model"]
    gains, best_list = [], None
    if positive is not None:
        curve = RankingCurve(model.positive_chances, truths == positive)
        gains, best_list = _gains(curve, jackknife), _best_list(curve, options)
        calibration = _bins(model.positive_chances, curve.hits)
    elif classes:
        calibration = _bins(model.answer_chances, model.answers == truths)
    else:
        calibration = _bins(model.answers, truths)
    return Scorecard(
        target=target.name,
        target_column=target.column,
        classes=classes,
        rows=len(truths),
        scores=scores.pop("model"),
        baselines=scores,
        confusion=_confusion(model.answers, truths, classes) if classes else {},
        positive=None if positive is None else classes[positive],
        gains=gains,
        best_list=best_list,
        calibration=calibration,
        error_by_k=tested.error_by_k,
        wrong_by_k=tested.wrong_by_k,
        k=sorted(tested.ks)[len(tested.ks) // 2],
        fold_ks=tuple(tested.ks),
        is_learned=tested.is_learned,
        importance=tested.importance,
        one_valued=not target.varies,
        **findings,
    )


def _measures(
    outcomes: Outcomes, target: Target, positive: int | None
) -> dict[str, Callable[[Mask], Any]]:
    def mean_of(per_row: NDArray[Any]) -> Callable[[Mask], Any]:
        return lambda rows: per_row[rows].mean()

    errors, truths, classes = outcomes.squared_errors, target.values, len(target.classes)
    measures: dict[str, Callable[[Mask], Any]] = {}
    measures["skill"] = lambda rows: target.take(rows).skill(errors[rows])
    if classes:
        measures["accuracy"] = mean_of(outcomes.answers == truths)
        if classes == 2 or positive is not None:
            measures["auc"] = RankingCurve(outcomes.positive_chances, truths == (positive or 0)).auc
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


def _gains(curve: RankingCurve, jackknife: Jackknife) -> list[Gain]:
    if not curve.hits.any():
        return []
    found, margins = jackknife.spread(curve.gains)
    listed = np.arange(1, 11) / 10
    rates = np.diff(found, prepend=0) * 10 * curve.hits.mean()
    # The next list has its own luck, as large as that of the tested rows.
    columns = np.array([listed, found, margins * np.sqrt(2), found / listed, rates])
    return [Gain(*row) for row in columns.T.tolist()]


def _best_list(curve: RankingCurve, options: Testing) -> BestList | None:
    if (value := options["value"]) is None or (cost := options["cost"]) is None:
        return None
    listed, found = curve.totals(np.ones(len(curve.hits), bool))
    profits = value * found - cost * listed
    best = int(profits.argmax())
    lowest = float(curve.chances[best - 1]) if best else None
    share = float(listed[best] / listed[-1])
    earned = float(profits[best]), float(profits[-1])
    return BestList(int(listed[best]), share, lowest, *earned, int(found[best]), value, cost)


def _bins(predicted: Floats, observed: NDArray[Any]) -> list[Bin]:
    """Bins of about equal size that never part equal predictions."""
    edges = np.quantile(predicted, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
    places = np.searchsorted(edges, predicted)
    members = [places == place for place in np.unique(places)]
    return [
        Bin(float(predicted[m].mean()), float(observed[m].mean()), int(m.sum())) for m in members
    ]
