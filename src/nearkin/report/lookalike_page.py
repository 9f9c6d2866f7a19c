"""The page of `lookalikes`: the call list's page, with likeness in place of a chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearkin.core.advice import spelt_as_flags
from nearkin.core.notices import Notice, progress
from nearkin.core.options import checked
from nearkin.core.settings import Explaining, Listing, Settings
from nearkin.core.text import count_of
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.vote import Vote
from nearkin.report.call_list import call_list
from nearkin.report.page import Report, render_page
from nearkin.report.preview import Preview
from nearkin.report.summary import Summary, Tile
from nearkin.tasks.lookalikes import CLASSES, CUSTOMER, TOP_SHARE, Lookalikes
from nearkin.tasks.prediction import Prediction


@spelt_as_flags()
def lookalike_report(found: Lookalikes, settings: Settings, notices: Sequence[Notice]) -> Report:
    listing = checked(Listing, {"positive": CLASSES[CUSTOMER], "ignore": settings["ignore"]})
    show = checked(Explaining)["show"]
    preview = Preview(Prediction(found.model, listing))
    preview.model = _of_customers(found.model, show)
    ranked = replace(found.ranked, rows=replace(found.ranked.rows, known_as=None))
    preview.parts = [ranked.take(np.arange(min(len(ranked), preview.room)))]
    preview.predicted, preview.listed = found.scored, len(ranked)
    with progress("Writing the report"):
        return render_page(
            "lookalikes.html",
            found.model.importance,
            not found.model.space.is_checkable,
            [notice for notice in notices if notice.code != "tested"],  # that one is the verdict
            preview.hidden,
            summary=_summary(found),
            preview=preview,
            listing=call_list(preview, show),
            plot="",
            verdict=found.verdict,
        )


def _of_customers(model: NeighbourModel, show: int) -> NeighbourModel:
    """The model knows the prospects too, but an opened row is set beside customers only."""
    kept = np.flatnonzero(model.target.values == CUSTOMER)
    index = NeighbourIndex(model.rows.take(kept), model.space, None, model.index.threads)
    return NeighbourModel(index, model.target.take(kept), Vote(min(show, len(kept)), "equal"))


def _summary(found: Lookalikes) -> Summary:
    listed, likeness = len(found.ranked), found.ranked.merits.mean()
    title = f"{count_of(listed, 'prospect')}, by their likeness to the customers"
    tiles = [Tile(f"{listed:,}", "prospects ranked")]
    if listed < found.scored:
        title = f"The {count_of(listed, 'prospect')} most like the customers"
        tiles = [
            Tile(f"{listed:,}", f"on the list, of {found.scored:,} prospects"),
            Tile(f"{likeness:.1f}×", "average likeness on the list"),
        ]
    tested = f"of the customers would be in the top {TOP_SHARE:.0%}, in a test"
    said = (
        "Start at the top. The average prospect has a likeness of 1. A likeness of 2 means that "
        f"such rows are twice as common among the {count_of(found.customers, 'customer')} as "
        "among the prospects."
    )
    warnings = [] if found.is_telling else [found.verdict]
    return Summary(title, [said], [*tiles, Tile(f"{found.share:.0%}", tested)], warnings)
