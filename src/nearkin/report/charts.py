"""A scorecard's line charts, as the coordinates that the template turns into SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from nearkin.core.phrases import percent
from nearkin.core.text import figure
from nearkin.report.evaluation_text import gains_sentence, k_sentence
from nearkin.report.score_tables import gain_rows, k_rows
from nearkin.tasks.evaluation.scorecard import Scorecard

LEFT, RIGHT, TOP, BOTTOM = 46, 340, 28, 218  # of the frame, in a picture of 360 by 264
Point = tuple[float, float]


class Scale(NamedTuple):
    title: str
    ticks: dict[float, str]  # ascending; the first and last are the ends

    def place(self, value: float, start: float, end: float) -> float:
        low, *_, high = self.ticks
        return round(start + (end - start) * (value - low) / (high - low), 1)


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    summary: str
    across: Scale
    up: Scale
    points: list[Point]
    table: list[list[str]]  # the same figures, for those who cannot see the chart
    diagonal: str = ""  # what the line from corner to corner stands for
    band: Sequence[Point] = ()  # the outline of the margins
    marked: tuple[Point, str] | None = None

    def x(self, value: float) -> float:
        return self.across.place(value, LEFT, RIGHT)

    def y(self, value: float) -> float:
        return self.up.place(value, BOTTOM, TOP)

    def path(self, points: Sequence[Point]) -> str:
        return " ".join(f"{self.x(across)},{self.y(up)}" for across, up in points)


def charts_of(card: Scorecard, listed: float | None = None) -> list[Chart]:
    """`listed` is the share of the rows that a list holds, to mark among the gains."""
    charts = [_gains(card, listed)] if card.gains else []
    charts.append(_calibration(card))
    return charts + ([_error_by_k(card)] if len(card.error_by_k) > 1 else [])


def _gains(card: Scorecard, listed: float | None) -> Chart:
    points = [(0.0, 0.0), *((gain.listed, gain.found) for gain in card.gains)]
    above = [(gain.listed, min(gain.found + gain.margin, 1)) for gain in card.gains]
    below = [(gain.listed, max(gain.found - gain.margin, 0)) for gain in card.gains]
    name = "this list"
    if card.best_list and card.best_list.rows:
        listed, name = card.best_list.listed, "pays best"
    return Chart(
        "gains",
        "Gains: what the top holds",
        gains_sentence(card),
        _scale("Share of the list, best first", [0, 1], percent),
        _scale("Share of the positive rows reached", [0, 1], percent),
        points,
        gain_rows(card),
        diagonal="at random",
        band=[(0, 0), *above, *reversed(below)],
        marked=(_along(points, listed), name) if listed else None,
    )


def _calibration(card: Scorecard) -> Chart:
    points = [(one.predicted, one.observed) for one in card.calibration]
    values = [value for point in points for value in point]
    shown: Callable[[float], str] = percent if card.classes else _brief
    if card.classes:
        outcome = f"{card.target} = {card.positive}" if card.positive else "a right prediction"
        titles = "Chance given", "How often it came true"
        summary = f"Tested rows, grouped by their chance of {outcome}."
        scale = _scale(titles[0], [0, max(*values, 0.01)], percent)
    else:
        titles = "Average prediction", "Average truth"
        summary = f"Tested rows, grouped by their predicted {card.target}."
        scale = _scale(titles[0], values, _brief)
    rows = [
        [shown(one.predicted), shown(one.observed), f"{one.rows:,}"] for one in card.calibration
    ]
    return Chart(
        "calibration",
        "Calibration: does it come true?",
        f"{summary} Dots near the dashed line mean that the figures can be taken at face value.",
        scale,
        scale._replace(title=titles[1]),
        points,
        [[*map(str.lower, titles), "rows"], *rows],
        diagonal="exact",
    )


def _error_by_k(card: Scorecard) -> Chart:
    k = card.k
    ks, errors = list(card.error_by_k), [math.sqrt(error) for error in card.error_by_k.values()]
    points = [(math.log(one), error) for one, error in zip(ks, errors, strict=True)]
    # A mark too near the last would overlap it.
    marks = [ks[0], *(mark for mark in (3, 10, 30, 100) if 1.5 * mark < ks[-1]), ks[-1]]
    is_marked = k <= ks[-1] and not card.fold_ks
    return Chart(
        "error",
        "Error against k: how many voters?",
        f"Lower is better. Few voters are noisy, and many can blur. {k_sentence(card)}",
        Scale("k, on a logarithmic scale", {math.log(mark): str(mark) for mark in marks}),
        _scale("Root mean squared error (RMSE)", errors, _brief),
        points,
        k_rows(card, ks),
        marked=(_along(points, math.log(k)), f"k = {k}") if is_marked else None,
    )


def _along(points: list[Point], across: float) -> Point:
    """The place on the line through the points."""
    (left, low), (right, high) = next(pair for pair in pairwise(points) if across <= pair[1][0])
    return across, low + (high - low) * (across - left) / (right - left)


def _scale(title: str, values: Sequence[float], shown: Callable[[float], str]) -> Scale:
    """Round ticks, at most seven, from below the values to above them."""
    low, high = min(values), max(values)
    span = max(high - low, abs(high) * 1e-4) or 1  # labels have four digits to tell them apart
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * size for size in (1, 2, 5, 10) if 5.001 * power * size >= span)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return Scale(title, {place * step: shown(place * step) for place in range(first, last + 1)})


def _brief(number: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if size * (10 if suffix == "k" else 1) <= abs(number) < 1e12:
            return figure(number / size, 4) + suffix
    return figure(number, 4)
