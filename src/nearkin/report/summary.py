"""The opening of a page: the answer in plain words, and a few figures to remember."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.core.notices import Notice
from nearkin.core.phrases import percent
from nearkin.core.text import count_of, figure
from nearkin.report.evaluation_text import (
    best_list_sentence,
    gains_sentence,
    has_skill,
    ranks_well,
    tested_sentence,
    verdicts,
)
from nearkin.report.markup import shortened
from nearkin.report.preview import Preview
from nearkin.report.score_tables import amount
from nearkin.report.sentences import headline
from nearkin.tasks.evaluation.scorecard import Gain, Scorecard
from nearkin.tasks.explain import explain_rows

MOST_WARNINGS = 8  # more would push the list off the first screens
MOST_CLASSES_NAMED = 3  # with one for the other classes, their tiles fill a line


class Tile(NamedTuple):
    figure: str
    meaning: str


@dataclass(frozen=True)
class Summary:
    title: str
    sentences: list[str]
    tiles: list[Tile]
    warnings: list[str]


def prediction_summary(
    preview: Preview, card: Scorecard | None, notices: Sequence[Notice]
) -> Summary:
    if not preview.predicted:
        return Summary("There are no rows to predict", [], [], [])
    model, first = preview.model, preview.first_rows.take(np.arange(1))
    target, warnings = shortened(model.target.name), _warnings(card) if card else []
    # The tests say less about rows that differ from the known ones, so that note comes first too.
    warnings += [str(notice) for notice in notices if notice.code in ("drift", "no neighbour")]
    if not preview.answered:
        return Summary("No row has an eligible neighbour", [], [], warnings)
    if preview.predicted == 1:
        explanation = explain_rows(model, first, 1, preview.positive)[0]
        title = f"{target}: {shortened(model.target.show(explanation.prediction))}"
        if (positive := explanation.positive) is not None:
            title = f"Chance of {target} = {shortened(positive)}: {percent(explanation.outcome)}"
        return Summary(title, [headline(explanation, model)], [], warnings)
    if preview.positive is not None:
        return _ranked_summary(preview, preview.positive, card, warnings)
    rows = count_of(preview.predicted - preview.empty, "row")
    title = f"{target}, predicted for {rows}"
    if model.target.classes:
        sizes = preview.class_sizes
        commonest = [i for i in np.argsort(-sizes, kind="stable")[:MOST_CLASSES_NAMED] if sizes[i]]
        named = [(f"{sizes[i]:,}", shortened(model.target.classes[i])) for i in commonest]
        if rest := int(sizes.sum() - sizes[commonest].sum()):
            named.append((f"{rest:,}", "another class"))
        parts = ", ".join(f"{name} for {size}" for size, name in named)
        said = [f"The prediction is {parts}."]
        tiles = [Tile(size, f"predicted to be {name}") for size, name in named]
    else:
        numbers = (preview.lowest, preview.highest, preview.merit / preview.answered)
        low, high, mean = (model.target.show(number) for number in numbers)
        said = [f"The predictions run from {low} to {high}, and average {mean}."]
        tiles = [Tile(mean, f"average predicted {target}")]
        if "rank" in first.extras:
            title = f"The {count_of(preview.answered, 'row')} with the highest predicted {target}"
            said.insert(0, f"They were chosen from {rows}.")
    return Summary(title, said, tiles + (_tested_tiles(card)[:1] if card else []), warnings)


def _ranked_summary(
    preview: Preview, positive: int, card: Scorecard | None, warnings: list[str]
) -> Summary:
    model, listed, everyone = preview.model, preview.answered, preview.predicted - preview.empty
    outcome = f"{shortened(model.target.name)} = {shortened(model.target.classes[positive])}"
    usual = preview.chances[positive] / everyone
    expected = _rough_count(preview.merit)
    if listed < everyone:
        title = f"The {count_of(listed, 'row')} most likely to have {outcome}"
        said = (
            f"Start at the top. By their chances, about {expected} of these {listed:,} will have "
            f"{outcome}, against {_rough_count(usual * listed)} of as many picked at random."
        )
        tiles = [
            Tile(f"{listed:,}", f"on the list, of {everyone:,} rows"),
            Tile(
                percent(preview.merit / listed),
                f"average chance on the list, against {percent(usual)} for all rows",
            ),
        ]
    else:
        title = f"{count_of(listed, 'row')}, by their chance of {outcome}"
        said = f"Start at the top. By their chances, about {expected} of them will have {outcome}."
        tiles = [Tile(f"{listed:,}", "rows ranked"), Tile(percent(usual), "average chance")]
    if preview.job.listing["value"] is not None:
        title = f"{count_of(listed, 'row')}, by what each is expected to earn"
    elif card and card.gains:  # the gains hold only for a list in order of chance
        # The tenth nearest to the list's length; for a nearly whole list, the best fifth.
        tenth = max(round(10 * listed / everyone), 1) if listed < 0.95 * everyone else 2
        tiles.append(_lift_tile(card.gains[tenth - 1]))
    return Summary(title, [said], tiles, warnings)


def _rough_count(count: float) -> str:
    """An expected number of rows, whose fraction matters only while it is small."""
    return f"{count:,.0f}" if count >= 10 else figure(count, 2)


def evaluation_summary(card: Scorecard) -> Summary:
    warnings = _warnings(card)
    said = [gains_sentence(card)] if card.gains and not warnings else []
    said += [verdict for verdict in verdicts(card)[:1] if verdict not in warnings]
    said += [best_list_sentence(card)] if card.best_list else []
    tiles = [*map(_lift_tile, card.gains[1:2]), *_tested_tiles(card)]
    title = f"How well {shortened(card.target)} can be predicted"
    return Summary(title, [*said, tested_sentence(card)], tiles, warnings)


def _warnings(card: Scorecard) -> list[str]:
    """The verdicts, less the first if it is good news."""
    return verdicts(card)[has_skill(card) or ranks_well(card) :][:MOST_WARNINGS]


def _lift_tile(gain: Gain) -> Tile:
    margin = gain.margin / gain.listed
    return Tile(
        f"{gain.lift:.1f}×",
        f"a random pick's hit rate, for the best {gain.listed:.0%} in tests (±\xa0{margin:.1f})",
    )


def _tested_tiles(card: Scorecard) -> list[Tile]:
    scores, guess = card.scores, card.baselines["the average"]
    if card.classes:
        right, by_guessing = (percent(one["accuracy"].value) for one in (scores, guess))
        first = Tile(right, f"right in tests, against {by_guessing} for the commonest class")
    else:
        miss, by_guessing = (amount(card, one["mae"].value, 3) for one in (scores, guess))
        first = Tile(miss, f"average miss in tests, against {by_guessing} for guessing the average")
    skill = scores["skill"]
    meaning = f"skill (±\xa0{skill.margin:.2f}), where 0 is guessing and 1 is perfect"
    return [first, Tile(f"{round(skill.value, 2) + 0.0:.2f}", meaning)]
