"""Choose k, the kernel's width and the rest's share, by the error of held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.learn.held_out import HeldOut
from nearkin.neighbours.vote import Vote

# The small ones that a textbook tries, then odd ones that grow by about √2.
CANDIDATE_KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)
KERNEL_KS = (4, 8, 16, 32, 64, 128, 256, 512, 1024)  # voters' own noise adds 1 ÷ k to the error
WIDTHS = tuple(2 ** (step / 2) for step in range(-10, 7))  # the metric is learned for 1
SPAN_SHARE = 0.03  # for each unit of width: the kernel widens a little where rows lie thin
REST_SHARES = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02)
LONG_TABLE = 100_000  # from here, the time that voters take matters more than the last gain
MK = 1024
Z = 1.0
TOL = 0.0005
DOUBT = 0


def best_k(held_out: HeldOut, start: Vote, ks: Sequence[int]) -> Vote:
    """The smallest of these with the least squared error."""
    votes = [replace(start, k=k) for k in ks]
    held_out.search(votes[-1].k)
    losses = np.array([held_out.squared_errors(vote).mean() for vote in votes])
    return votes[np.argmax(losses <= losses.min() * (1 + 1e-9) + 1e-12 * losses.max())]


def tune_kernel(held_out: HeldOut, rows: int, k: int | None) -> Vote:
    """The width is tuned with many voters. Unless k is given, the ones that add nothing then go."""
    most = k or min(rows, MK if rows < LONG_TABLE else 256)
    vote = _best_width(held_out, Vote(most, "kernel", rest_share=0.002 * bool(held_out.classes)))
    if k is None:
        vote = _fewest_voters(held_out, vote, TOL if rows < LONG_TABLE else 0.008)
    return _best_rest_share(held_out, vote) if held_out.classes else vote


def _best_width(held_out: HeldOut, start: Vote) -> Vote:
    """Step through the widths, from 1, for as long as the loss falls."""
    votes = [replace(start, width=width, span_share=SPAN_SHARE * width) for width in WIDTHS]

    @cache
    def losses(place: int) -> Floats:
        own = held_out.losses(votes[place])
        return own * (1 + DOUBT * np.log(WIDTHS[place]) ** 2 / len(own))

    def lead(place: int, other: int) -> float:
        """By how many standard errors one is better than the other."""
        gains = losses(other) - losses(place)
        # Rounded, so that a difference of rounding alone settles nothing.
        return round(
            float(gains.sum() / (np.linalg.norm(gains) + 1e-9 * losses(place).sum() + 1e-300)), 6
        )

    place = WIDTHS.index(1)
    while place + 1 < len(votes) and lead(place + 1, place) > -Z:
        place += 1
    while 0 < place <= WIDTHS.index(1) and lead(place - 1, place) > Z:
        place -= 1
    return votes[place]


def _fewest_voters(held_out: HeldOut, vote: Vote, tolerance: float) -> Vote:
    """Halve k while the predictions stay within `tolerance` of the loss of those with all voters.

    Comparing predictions, and not their errors, keeps the held-out rows' luck out of the choice.
    """
    full, allowed = held_out.estimates(vote), tolerance * held_out.losses(vote).mean()
    for k in reversed([k for k in KERNEL_KS if k < vote.k]):
        # The kernel keeps about the width that it had, though the span to the k-th shrinks.
        fewer = replace(vote, k=k)
        if held_out.divergence(full, held_out.estimates(fewer)) > allowed:
            break
        vote = fewer
    return vote


def _best_rest_share(held_out: HeldOut, vote: Vote) -> Vote:
    chances = held_out.true_chances(replace(vote, rest_share=0.0))
    # One imagined row that no voter foresaw keeps the share up when no held-out row is missed.
    shares, chances = np.array(REST_SHARES)[:, None], np.r_[chances, 0]
    likelihoods = np.log((1 - shares) * chances + shares / held_out.classes).sum(axis=1)
    return replace(vote, rest_share=REST_SHARES[likelihoods.argmax()])
