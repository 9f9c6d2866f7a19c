"""The report: one HTML page that needs nothing else, for predictions or for an evaluation."""

import base64
import hashlib
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.core.advice import spelt_as_flags
from nearkin.core.errors import InputError
from nearkin.core.notices import Notice, collect_notices, progress, shareable
from nearkin.core.options import checked
from nearkin.core.settings import Settings, Testing
from nearkin.core.text import name_key
from nearkin.learn.fitting import ENOUGH_ROWS
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report import evaluation_text
from nearkin.report.call_list import call_list
from nearkin.report.charts import charts_of
from nearkin.report.inspection_text import model_summary
from nearkin.report.markup import render
from nearkin.report.preview import Preview
from nearkin.report.summary import evaluation_summary, prediction_summary
from nearkin.tables.outputs import Inputs, whole_file
from nearkin.tables.write import check_ending
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.evaluation.scoring import score_known_rows

ENOUGH_TESTED = 5000  # fewer than an evaluation tests, so that the page comes sooner
MOST_NOTES = 40


@dataclass(frozen=True, repr=False)
class Report:
    """A page. Save it, or look at it in a notebook."""

    html: str
    inputs: Inputs = field(default_factory=Inputs)

    def save(self, path: str | Path) -> None:
        check_ending(Path(path), "html", "htm")
        with whole_file(Path(path), self.inputs) as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<nearkin report of {len(self.html):,} characters; write it with .save(path)>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )


# A page is the same from the command and from Python.
@spelt_as_flags()
def prediction_report(
    preview: Preview, settings: Settings, notices: Sequence[Notice], show: int
) -> Report:
    model = preview.model
    with progress("Writing the report"):
        card, untested = _tested(model, settings, preview.positive)
        cut = preview.positive is not None and preview.listed < preview.predicted
        listed = preview.listed / preview.predicted if cut else None
        return _page(
            "prediction.html",
            summary=prediction_summary(preview, card, shareable(notices, preview.hidden)),
            preview=preview,
            listing=call_list(preview, show),
            method=model_summary(model),
            learned=not model.space.is_checkable,
            importance=_by_share(model.importance),
            scores=card and scores_of(replace(card, k=model.vote.k, fold_ks=()), listed),
            untested=untested,
            **_notes(notices, preview.hidden),
        )


@spelt_as_flags()
def evaluation_report(card: Scorecard, notices: Sequence[Notice]) -> Report:
    return _page(
        "evaluation.html",
        summary=evaluation_summary(card),
        learned=card.is_learned,
        importance=_by_share(card.importance),
        scores=scores_of(card),
        **_notes(notices, card.ignored),
    )


def scores_of(card: Scorecard, listed: float | None = None) -> dict[str, Any]:
    """What the templates show of a scorecard."""
    return {
        "card": card,
        "verdict": evaluation_text.verdicts(card)[0],
        "tested": evaluation_text.tested_sentence(card),
        "table": evaluation_text.score_rows(card),
        "key": evaluation_text.KEY,
        "confusion": evaluation_text.confusion_rows(card) if card.confusion else [],
        "charts": charts_of(card, listed),
    }


def _page(template: str, **values: Any) -> Report:
    # The page's policy lets this one script run, and nothing be fetched.
    script = render("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Report(str(render(template, script=script, digest=digest, **values)))


def _tested(
    model: NeighbourModel, settings: Settings, positive: int | None
) -> tuple[Scorecard | None, str]:
    """The scores on held-out known rows, or why there are none."""
    if len(model.target.values) < ENOUGH_ROWS:
        return None, f"A test needs {ENOUGH_ROWS} known rows; with fewer, it would show only luck."
    if positive is None and len(model.target.classes) == 2:
        positive = int(np.bincount(model.target.values, minlength=2).argmin())
    testing = checked(
        Testing, {"positive": None if positive is None else model.target.classes[positive]}
    )
    try:
        with collect_notices(silent=True):
            return score_known_rows(
                model, settings, testing, enough=ENOUGH_TESTED, baselines=False
            ), ""
    except InputError:
        return None, "Too few different known rows are left for the vote when some are held out."


def _by_share(importance: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(importance.items(), key=lambda pair: -pair[1])


def _notes(notices: Sequence[Notice], hidden: Sequence[str]) -> dict[str, Any]:
    kept = list(dict.fromkeys(map(str, shareable(notices, hidden))))
    return {
        "notes": kept[:MOST_NOTES],
        "notes_cut": max(len(kept) - MOST_NOTES, 0),
        "ignored": len(set(map(name_key, hidden))),
    }
