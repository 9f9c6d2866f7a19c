"""Explanations and evaluations as HTML with no script, for a notebook's cell."""

from collections.abc import Sequence

from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.comparison import compare
from nearkin.report.markup import render
from nearkin.report.page import scores_of
from nearkin.report.summary import evaluation_summary
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.explain import RowExplanation

MOST_EXPLANATIONS = 20  # more would make a notebook slow to open


def explanation_html(model: NeighbourModel, explanations: Sequence[RowExplanation]) -> str:
    comparisons = [compare(explanation, model) for explanation in explanations[:MOST_EXPLANATIONS]]
    more = len(explanations) - len(comparisons)
    return str(render("explanation_cell.html", comparisons=comparisons, more=more))


def evaluation_html(card: Scorecard) -> str:
    summary, scores = evaluation_summary(card), scores_of(card)
    return str(render("evaluation_cell.html", summary=summary, scores=scores))
