"""The scores of the tested rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.columns.encoder import Column
from nearkin.core.numeric import EPSILON, Floats, Integers, Mask
from nearkin.core.settings import Testing
from nearkin.data.target import Target
from nearkin.tasks.evaluation.bias import Bias, find_bias
from nearkin.tasks.evaluation.measures import (
    Jackknife,
    Measure,
    RankingCurve,
)
from nearkin.tasks.evaluation.outcomes import Outcomes, Tested, weights_of
from nearkin.tasks.evaluation.tested_rows import TestedRows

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
    rows: float  # of the tested ones, or of those that they stand for
    listed: float
    lowest_chance: float | None
    profit: float
    profit_of_all: float  # if every row were on the list
    found: float  # the positive rows on the list
    value: float  # of each of those
    cost: float  # of each listed row
    rate: float  # the share of positive rows, on which all this rests


class ValueScores(NamedTuple):
    """Of the tested rows with one value in a column."""

    rows: int
    scores: dict[str, Measure]
    predicted: float  # as in a bin
    observed: float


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
    unscored: int  # how many more had no eligible neighbour
    testing: str  # which rows were tested, in words
    scores: dict[str, Measure]  # skill, accuracy, auc, log_loss; or skill, r2, rmse, mae, coverage
    baselines: dict[str, dict[str, Measure]]
    leads: dict[str, Measure]  # each baseline's skill less the model's, on the same rows
    bias: Bias | None
    by: str | None  # the column of `by_value`
    by_value: dict[str, ValueScores]  # the commonest value first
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
    known_share: float  # of the tested rows, that are known rows and had no vote on themselves
    copied_share: float  # of the tested rows, that are copies of known rows that did vote
    is_weighted: bool  # whether each tested row counted for the rows that it stands for
    tested_rows: TestedRows = field(compare=False)
    predicted: pl.DataFrame = field(compare=False)  # for each of those
    one_valued: bool  # the tested rows all have the same target


def score_card(
    tested: Tested,
    rows: TestedRows,
    members: dict[str, Integers],
    options: Testing,
    positive: int | None,
    **findings: Any,
) -> Scorecard:
    """`members` are the rows with each value of the column that the option `by` names."""
    target, weights, groups = rows.truths, weights_of(rows.rows), rows.rows.group_of_row
    classes, truths, jackknife = target.classes, target.values, Jackknife(groups)
    measures = {
        method: _measures(outcomes, target, weights, positive)
        for method, outcomes in tested.by_method.items()
    }
    scores = {method: _scores(own, jackknife) for method, own in measures.items()}
    model, own_skill = tested.by_method["model"], measures.pop("model")["skill"]

    def lead(other: Callable[[Mask], Any]) -> Measure:
        return jackknife.score(lambda some: other(some) - own_skill(some))

    def value_scores(some: Integers) -> ValueScores:
        own = _measures(model.take(some), target.take(some), weights[some], positive)
        means = _bin(predicted[some], observed[some], weights[some])
        return ValueScores(len(some), _scores(own, Jackknife(groups[some])), *means[:2])

    gains, best_list = [], None
    if positive is not None:
        curve = RankingCurve(model.positive_chances, truths == positive, weights)
        gains, best_list = _gains(curve, jackknife), _best_list(curve, options)
        predicted, observed = model.positive_chances, curve.hits
    elif classes:
        predicted, observed = model.answer_chances, model.answers == truths
    else:
        predicted, observed = model.answers, truths
    return Scorecard(
        target=target.name,
        target_column=target.column,
        classes=classes,
        rows=len(truths),
        scores=scores.pop("model"),
        baselines=scores,
        leads={method: lead(own["skill"]) for method, own in measures.items()},
        bias=find_bias(tested.mean_estimates, rows, positive),
        by=options["by"],
        by_value={value: value_scores(some) for value, some in members.items()},
        confusion=_confusion(model.answers, truths, weights, classes) if classes else {},
        positive=None if positive is None else classes[positive],
        gains=gains,
        best_list=best_list,
        calibration=_bins(predicted, observed, weights),
        error_by_k=tested.error_by_k,
        wrong_by_k=tested.wrong_by_k,
        k=sorted(tested.ks)[len(tested.ks) // 2],
        fold_ks=tuple(tested.ks),
        is_learned=tested.is_learned,
        importance=tested.importance,
        one_valued=not target.varies,
        is_weighted=rows.rows.weights is not None,
        tested_rows=rows,
        predicted=tested.predicted,
        **findings,
    )


def _scores(measures: dict[str, Callable[[Mask], Any]], jackknife: Jackknife) -> dict[str, Measure]:
    return {name: jackknife.score(measure) for name, measure in measures.items()}


def _measures(
    outcomes: Outcomes, target: Target, weights: Floats, positive: int | None
) -> dict[str, Callable[[Mask], Any]]:
    def mean_of(per_row: NDArray[Any]) -> Callable[[Mask], Any]:
        return lambda rows: np.average(per_row[rows], weights=weights[rows])

    errors, truths, classes = outcomes.squared_errors, target.values, len(target.classes)
    measures: dict[str, Callable[[Mask], Any]] = {}
    measures["skill"] = lambda rows: target.take(rows).skill(errors[rows], weights[rows])
    if classes:
        measures["accuracy"] = mean_of(outcomes.answers == truths)
        if classes == 2 or positive is not None:
            hits = truths == (positive or 0)
            measures["auc"] = RankingCurve(outcomes.positive_chances, hits, weights).auc
        measures["log_loss"] = mean_of(-np.log(np.maximum(outcomes.truth_chances, EPSILON)) + 0.0)
        return measures
    measures["r2"] = measures["skill"]
    measures["rmse"] = lambda rows: np.sqrt(mean_of(errors)(rows))
    measures["mae"] = mean_of(np.sqrt(errors))
    if not np.isnan(outcomes.low).any():
        measures["coverage"] = mean_of((outcomes.low <= truths) & (truths <= outcomes.high))
    return measures


def _confusion(
    answers: Integers, truths: Integers, weights: Floats, classes: tuple[str, ...]
) -> dict[str, dict[str, int]]:
    names = [*classes, NEW_CLASS]
    table: dict[str, dict[str, int]] = {}
    pairs, pair_of_row = np.unique(truths * len(names) + answers, return_inverse=True)
    for pair, rows in zip(pairs, np.bincount(pair_of_row, weights), strict=True):
        truth, answer = divmod(pair, len(names))
        table.setdefault(names[truth], {})[names[answer]] = max(round(rows), 1)
    return table


def _gains(curve: RankingCurve, jackknife: Jackknife) -> list[Gain]:
    if not curve.hits.any():
        return []
    found, margins = jackknife.spread(curve.gains)
    listed = np.arange(1, 11) / 10
    rates = np.diff(found, prepend=0) * 10 * curve.rate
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
    rows, hits = (int(n) if n.is_integer() else float(n) for n in (listed[best], found[best]))
    return BestList(rows, share, lowest, *earned, hits, value, cost, curve.rate)


def _bins(predicted: Floats, observed: NDArray[Any], weights: Floats) -> list[Bin]:
    """Bins of about equal weight that never part equal predictions."""
    shares = np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS
    edges = np.quantile(predicted, shares, weights=weights, method="inverted_cdf")
    places = np.searchsorted(edges, predicted)
    members = [places == place for place in np.unique(places)]
    return [_bin(predicted[some], observed[some], weights[some]) for some in members]


def _bin(predicted: Floats, observed: NDArray[Any], weights: Floats) -> Bin:
    means = (float(np.average(values, weights=weights)) for values in (predicted, observed))
    return Bin(next(means), next(means), len(weights))
