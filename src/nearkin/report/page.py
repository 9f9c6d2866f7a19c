"""The report: one HTML page that needs nothing else, for predictions or for an evaluation."""

import base64
import hashlib
import html
import io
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
from nearkin.report import evaluation_text, score_tables
from nearkin.report.call_list import FEW_ROWS, MOST_BYTES, call_list
from nearkin.report.charts import charts_of
from nearkin.report.inspection_text import counts_for_sentence, model_summary
from nearkin.report.markup import render, shortened
from nearkin.report.preview import Preview
from nearkin.report.summary import evaluation_summary, prediction_summary
from nearkin.tables.outputs import Inputs, whole_file
from nearkin.tables.write import check_ending
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.evaluation.scoring import score_known_rows

ENOUGH_TESTED = 5000  # fewer than an evaluation tests, so that the page comes sooner
MOST_NOTES = 40  # more are not read
LONGEST_NOTE = 1000  # all of them then take a small part of a page's size


@dataclass(frozen=True, repr=False)
class Report:
    """A page. Save it, or look at it in a notebook."""

    html: str  # the whole page
    inputs: Inputs = field(default_factory=Inputs)

    def save(self, path: str | Path) -> None:
        """Write the page to a file whose name ends in .html."""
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
        plot = _plot_address(preview)
        return render_page(
            "prediction.html",
            model.importance,
            not model.space.is_checkable,
            notices,
            preview.hidden,
            summary=prediction_summary(preview, card, shareable(notices, preview.hidden)),
            preview=preview,
            listing=call_list(preview, show, MOST_BYTES - len(plot)),
            plot=plot,
            method=model_summary(model),
            scores=card and scores_of(replace(card, k=model.vote.k, fold_ks=()), listed),
            untested=untested,
        )


@spelt_as_flags()
def evaluation_report(card: Scorecard, notices: Sequence[Notice]) -> Report:
    return render_page(
        "evaluation.html",
        card.importance,
        card.is_learned,
        notices,
        card.ignored,
        summary=evaluation_summary(card),
        scores=scores_of(card),
    )


def scores_of(card: Scorecard, listed: float | None = None) -> dict[str, Any]:
    """What the templates show of a scorecard."""
    shows_by = card.by and name_key(card.by) not in map(name_key, card.ignored)
    return {
        "card": card,
        "verdict": evaluation_text.verdicts(card)[0],
        "tested": evaluation_text.tested_sentence(card),
        "table": score_tables.score_rows(card),
        "key": evaluation_text.KEY,
        "by": evaluation_text.by_sentence(card),
        "by_table": score_tables.by_rows(card) if shows_by else [],
        "confusion": score_tables.confusion_rows(card) if card.confusion else [],
        "charts": charts_of(card, listed),
    }


def render_page(
    template: str,
    importance: Mapping[str, float],
    is_learned: bool,
    notices: Sequence[Notice],
    hidden: Sequence[str],
    **values: Any,
) -> Report:
    """Every page says what each column counts for, and has the notes on columns not `hidden`."""
    notes = list(dict.fromkeys(map(str, shareable(notices, hidden))))
    values |= {
        "importance": sorted(importance.items(), key=lambda pair: -pair[1]),
        "counts_for": counts_for_sentence(is_learned),
        "notes": [shortened(text, LONGEST_NOTE) for text in notes[:MOST_NOTES]],
        "notes_cut": max(len(notes) - MOST_NOTES, 0),
        "ignored": len(set(map(name_key, hidden))),
    }
    # The page's policy lets this one script run, and nothing be fetched.
    script = render("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Report(str(render(template, script=script, digest=digest, **values)))


def _plot_address(preview: Preview) -> str:
    """The address of an image that holds the plot; empty unless the page has just a few rows."""
    if not preview.answered or preview.listed > FEW_ROWS:
        return ""
    from nearkin.report.plot import draw_plot

    # Unlike a PNG, an SVG takes its letters from the reader's fonts.
    drawn = draw_plot(preview.model, preview.first_rows, (), preview.positive)
    drawn.savefig(held := io.BytesIO(), format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(held.getvalue()).decode()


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
            card = score_known_rows(model, settings, testing, enough=ENOUGH_TESTED, baselines=False)
        return card, ""
    except InputError:
        return None, "Too few different known rows are left for the vote when some are held out."
