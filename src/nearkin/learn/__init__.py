"""Fit a space and a vote on the known rows."""

from nearkin.errors import InputError
from nearkin.learn.leave_one_out import tune_vote
from nearkin.rows import KnownRows
from nearkin.rule import Rule
from nearkin.settings import Settings
from nearkin.space import fit_scaled_space
from nearkin.vote import Voting

ENOUGH_ROWS = 20  # with fewer, nothing is tuned: held-out rows would measure only noise


def learn(rows: KnownRows, settings: Settings) -> Rule:
    if settings.k is not None and settings.k > len(rows):
        raise InputError(
            f"-k {settings.k} asks for more voters than the {len(rows)} known rows. "
            f"Pass a k from 1 to {len(rows)}."
        )
    scale = "minmax" if settings.scale in ("auto", "learned") else settings.scale
    space = fit_scaled_space(rows, scale, settings.metric)
    voting = Voting(settings.k or 1, "equal" if settings.vote == "auto" else settings.vote)
    if len(rows) < ENOUGH_ROWS or (settings.k and rows.classes):
        return Rule(space, voting, interval=None)
    return tune_vote(rows, space, voting, settings)
