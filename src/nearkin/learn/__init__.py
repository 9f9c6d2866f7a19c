"""Fit a space and a vote on the known rows."""

from nearkin.errors import InputError
from nearkin.learn.held_out import choose_voting
from nearkin.learn.learned import learn_spaces
from nearkin.learn.leave_one_out import tune_vote
from nearkin.notices import progress
from nearkin.rows import KnownRows
from nearkin.rule import Rule
from nearkin.settings import Settings
from nearkin.space import fit_scaled_space
from nearkin.vote import Voting

ENOUGH_ROWS = 20  # with fewer, nothing is tuned: held-out rows would measure only noise


def learn(rows: KnownRows, settings: Settings) -> Rule:
    # From a target that never varies there is nothing to learn.
    if learns_space(len(rows), settings) and rows.targets.min() < rows.targets.max():
        return _learned_rule(rows, settings)
    rule = plain_rule(rows, settings)
    if len(rows) < ENOUGH_ROWS or (settings.k and rows.classes):
        return rule
    return tune_vote(rows, rule.space, rule.voting, settings)


def learns_space(count: int, settings: Settings) -> bool:
    """Whether the distance is learned, for that many known rows."""
    by_default = count >= ENOUGH_ROWS and settings.metric == "euclidean"
    return settings.scale == "learned" or (settings.scale == "auto" and by_default)


def plain_rule(rows: KnownRows, settings: Settings) -> Rule:
    """The rule as the settings give it, with nothing learned or tuned and no interval."""
    scale = "minmax" if settings.scale in ("auto", "learned") else settings.scale
    space = fit_scaled_space(rows, scale, settings.metric)
    return Rule(space, _given_voting(rows, settings, "equal"), interval=None)


def _learned_rule(rows: KnownRows, settings: Settings) -> Rule:
    voting = _given_voting(rows, settings, "kernel")
    with progress("Learning", total=1) as advance:
        fold_of_row, (*spaces, space) = learn_spaces(rows, advance)
        if len(rows) < ENOUGH_ROWS:
            return Rule(space, voting, interval=None)
        return Rule(space, *choose_voting(rows, fold_of_row, spaces, voting.weighing, settings))


def _given_voting(rows: KnownRows, settings: Settings, usual_weighing: str) -> Voting:
    if settings.k is not None and settings.k > len(rows):
        raise InputError(
            f"-k {settings.k} asks for more voters than the {len(rows)} known rows. "
            f"Pass a k from 1 to {len(rows)}."
        )
    return Voting(settings.k or 1, usual_weighing if settings.vote == "auto" else settings.vote)
