"""A scorecard's tables as rows of cells, headings first, for a terminal and a page alike."""

import math
from collections.abc import Iterable
from functools import partial

from nearkin.core.phrases import percent
from nearkin.core.text import figure
from nearkin.report.layout import WIDEST_CELL, told_apart
from nearkin.tasks.evaluation.measures import Measure
from nearkin.tasks.evaluation.scorecard import Scorecard

MEASURE_NAMES = {
    "skill": "skill",
    "r2": "skill (R2)",
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "mae": "MAE",
}
MOST_CLASSES = 12  # more do not fit side by side
MOST_VALUES = 60  # about a screenful
MOST_MISTAKES = 10  # the rest are rarely common enough to act on
CLASS_WIDTH = 20  # of a heading, so that a few long names fit side by side


def score_rows(card: Scorecard) -> list[list[str]]:
    shown = [name for name in MEASURE_NAMES if name in card.scores]
    if "r2" in shown:
        shown.remove("skill")
    methods = {"this model": card.scores, **card.baselines}
    rows = [[method, *_cells(scores, shown)] for method, scores in methods.items()]
    return [["", *(MEASURE_NAMES[name] for name in shown)], *rows]


def by_rows(card: Scorecard) -> list[list[str]]:
    """With fewer measures than the main table, so as to fit the same width."""
    shown = ["skill", "accuracy" if card.classes else "mae"]
    mean = percent if card.classes else partial(amount, card, digits=4)
    names = told_apart(list(card.by_value)[:MOST_VALUES], WIDEST_CELL)
    rows = [["", "rows", *(MEASURE_NAMES[name] for name in shown), "predicted", "actual"]]
    for name, one in zip(names, card.by_value.values(), strict=False):
        means = mean(one.predicted), mean(one.observed)
        rows.append([name, f"{one.rows:,}", *_cells(one.scores, shown), *means])
    return rows


def _cells(scores: dict[str, Measure], names: list[str]) -> list[str]:
    return [
        _error(scores[name]) if name in ("rmse", "mae") else _with_margin(scores[name], 3)
        for name in names
    ]


def _with_margin(score: Measure, decimals: int) -> str:
    return f"{round(score.value, decimals) + 0.0:,.{decimals}f} +/- {score.margin:,.{decimals}f}"


def _error(score: Measure) -> str:
    """In the target's unit, to the digits that the margin leaves meaningful."""
    size = max(score.margin, abs(score.value) / 1e4) or 1
    if not 1e-5 < size < 1e12 and not 0.01 < abs(score.value) < 1e12:  # too many zeros to read
        return f"{score.value:.3g} +/- {score.margin:.2g}"
    decimals = 3 if 0.01 < abs(score.value) <= 1 else max(1 - math.floor(math.log10(size)), 0)
    return _with_margin(score, decimals)


def confusion_rows(card: Scorecard) -> list[list[str]]:
    """The whole table, or with many classes its commonest mistakes."""
    everyone = list({*card.classes, *card.confusion})
    short = dict(zip(everyone, told_apart(everyone, WIDEST_CELL), strict=True))
    if len(card.classes) <= MOST_CLASSES:
        rows = [["truth \\ predicted", *told_apart(card.classes, CLASS_WIDTH)]]
        for truth, counts in card.confusion.items():
            rows.append([short[truth], *(f"{counts.get(name, 0):,}" for name in card.classes)])
        return rows
    mistakes = [
        (rows, f"{short[truth]} taken for {short[answer]}")
        for truth, counts in card.confusion.items()
        for answer, rows in counts.items()
        if answer != truth
    ]
    commonest = sorted(mistakes, key=lambda mistake: -mistake[0])[:MOST_MISTAKES]
    return [["commonest mistakes", "rows"], *([text, f"{rows:,}"] for rows, text in commonest)]


def gain_rows(card: Scorecard) -> list[list[str]]:
    rows = [["best", "hold", "lift", "rate in this tenth"]]
    for gain in card.gains:
        found = f"{gain.found:.0%} +/- {gain.margin * 100:2.0f}"
        lift = f"{gain.lift:.2f} +/- {gain.margin / gain.listed:.2f}"
        rows.append([f"{gain.listed:.0%}", found, lift, f"{gain.rate:.1%}"])
    return rows


def k_rows(card: Scorecard, ks: Iterable[int]) -> list[list[str]]:
    rows = [["k", *["share wrong"] * bool(card.classes), "RMSE"]]
    for k in ks:
        wrong = [percent(card.wrong_by_k[k])] if card.classes else []
        rows.append([str(k), *wrong, amount(card, math.sqrt(card.error_by_k[k]), 4)])
    return rows


def amount(card: Scorecard, number: float, digits: int) -> str:
    """An error in the target's own unit, such as its currency."""
    if card.classes:
        return figure(number, digits)
    return card.target_column.show(float(figure(number, digits).replace(",", "")))
