"""Explanations and evaluations as HTML with no script, for a notebook's cell."""

from collections.abc import Sequence

from nearkin.accounts import Account
from nearkin.fitted import Fitted
from nearkin.report.account_text import TERM_RULES
from nearkin.report.comparison import Comparer
from nearkin.report.markup import render
from nearkin.report.page import scores_of
from nearkin.report.summary import evaluation_summary
from nearkin.trials.scorecard import Scorecard

MOST_ACCOUNTS = 20


def explanation_html(fitted: Fitted, accounts: Sequence[Account]) -> str:
    comparer = Comparer(fitted, with_terms=True)
    comparisons = [comparer.compare(account) for account in accounts[:MOST_ACCOUNTS]]
    rule, more = TERM_RULES[fitted.rule.space.metric], len(accounts) - len(comparisons)
    return str(render("explanation_cell.html", comparisons=comparisons, rule=rule, more=more))


def evaluation_html(card: Scorecard) -> str:
    summary, scores = evaluation_summary(card), scores_of(card, card.k)
    return str(render("evaluation_cell.html", summary=summary, scores=scores))
