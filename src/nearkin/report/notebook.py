"""Explanations and evaluations as HTML with no script, for a notebook's cell."""

from collections.abc import Sequence

from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.comparison import Comparer
from nearkin.report.explanation_text import TERM_RULES
from nearkin.report.markup import render
from nearkin.report.page import scores_of
from nearkin.report.summary import evaluation_summary
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.explain import RowExplanation

MOST_EXPLANATIONS = 20


def explanation_html(model: NeighbourModel, explanations: Sequence[RowExplanation]) -> str:
    comparer = Comparer(model, with_terms=True)
    comparisons = [
        comparer.compare(explanation) for explanation in explanations[:MOST_EXPLANATIONS]
    ]
    rule, more = TERM_RULES[model.space.metric], len(explanations) - len(comparisons)
    return str(render("explanation_cell.html", comparisons=comparisons, rule=rule, more=more))


def evaluation_html(card: Scorecard) -> str:
    summary, scores = evaluation_summary(card), scores_of(card)
    return str(render("evaluation_cell.html", summary=summary, scores=scores))
