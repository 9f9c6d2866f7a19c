"""The report: one HTML page that needs nothing else, for predictions or for an evaluation."""

import base64
import hashlib
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.fitted import Fitted
from nearkin.learn import ENOUGH_ROWS
from nearkin.notices import collect_notes, progress
from nearkin.report import evaluation_text
from nearkin.report.call_list import call_list
from nearkin.report.charts import charts_of
from nearkin.report.inspection_text import model_summary
from nearkin.report.markup import render
from nearkin.report.preview import Preview
from nearkin.report.summary import evaluation_summary, prediction_summary
from nearkin.settings import Trial
from nearkin.tables.write import check_ending, whole_file
from nearkin.trials.run import score_known_rows
from nearkin.trials.scorecard import Scorecard
from nearkin.words import fold, quote

ENOUGH_TESTED = 5000
MOST_NOTES = 40
_QUOTED_ROWS = re.compile(r'(left out [^"]*?) \(".*', re.DOTALL)


@dataclass(frozen=True, repr=False)
class Report:
    """A page. Save it, or look at it in a notebook."""

    html: str

    def save(self, path: str | Path) -> None:
        check_ending(Path(path), "html", "htm")
        with whole_file(Path(path)) as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<nearkin report of {len(self.html):,} characters; write it with .save(path)>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="Report" sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )


def prediction_report(preview: Preview, notes: Sequence[str], show: int) -> Report:
    fitted, known = preview.fitted, preview.fitted.known
    with progress("Writing the report"):
        card, untested = _tested(fitted, preview.positive)
        cut = preview.positive is not None and preview.listed < preview.predicted
        listed = preview.listed / preview.predicted if cut else None
        names = [column.name for column in known.compared]
        ignored = [column.name for column in known.columns if column.kind == "ignored"]
        noted = _notes(notes, ignored)
        return _page(
            "prediction.html",
            summary=prediction_summary(preview, card, noted["notes"]),
            preview=preview,
            listing=call_list(preview, show),
            method=model_summary(fitted),
            learned=fitted.rule.space.scale == "learned",
            importance=_by_share(dict(zip(names, fitted.rule.space.importance, strict=True))),
            scores=card and scores_of(card, fitted.rule.voting.k, listed),
            untested=untested,
            **noted,
        )


def evaluation_report(card: Scorecard, notes: Sequence[str]) -> Report:
    return _page(
        "evaluation.html",
        summary=evaluation_summary(card),
        importance=_by_share(card.importance),
        scores=scores_of(card, card.k),
        **_notes(notes, card.ignored),
    )


def scores_of(card: Scorecard, k: int, listed: float | None = None) -> dict[str, Any]:
    """What the templates show of a scorecard."""
    return {
        "card": card,
        "verdict": evaluation_text.verdicts(card)[0],
        "tested": evaluation_text.tested_sentence(card),
        "table": evaluation_text.score_rows(card),
        "key": evaluation_text.KEY,
        "confusion": evaluation_text.confusion_rows(card) if card.confusion else [],
        "charts": charts_of(card, k, listed),
    }


def _page(template: str, **values: Any) -> Report:
    # The page's policy lets this one script run, and nothing be fetched.
    script = render("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Report(str(render(template, script=script, digest=digest, **values)))


def _tested(fitted: Fitted, positive: int | None) -> tuple[Scorecard | None, str]:
    """The scores on held-out known rows, or why there are none."""
    if len(fitted.known.targets) < ENOUGH_ROWS:
        return None, f"A test needs {ENOUGH_ROWS} known rows; with fewer, it would show only luck."
    if positive is None and len(fitted.classes) == 2:
        positive = int(np.bincount(fitted.known.targets, minlength=2).argmin())
    trial = Trial(positive=None if positive is None else fitted.classes[positive])
    try:
        with collect_notes(silent=True):
            return score_known_rows(fitted, trial, enough=ENOUGH_TESTED, baselines=False), ""
    except InputError:
        return None, "Too few different known rows are left for the vote when some are held out."


def _by_share(importance: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(importance.items(), key=lambda pair: -pair[1])


def _notes(notes: Sequence[str], ignored: Sequence[str]) -> dict[str, Any]:
    """An ignored column's cells may be quoted by a note on it, or on rows around the table."""
    if ignored:
        notes = [_QUOTED_ROWS.sub(r"\1.", note) for note in notes]
    names = [fold(quote(name)) for name in ignored]
    kept = [note for note in dict.fromkeys(notes) if not any(name in fold(note) for name in names)]
    return {
        "notes": kept[:MOST_NOTES],
        "notes_cut": max(len(kept) - MOST_NOTES, 0),
        "ignored": len(ignored),
    }
