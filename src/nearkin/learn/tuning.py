"""Choose k, the kernel's width and the rest's share, by the error of held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.data.dataset import Dataset
from nearkin.learn.held_out import HeldOut
from nearkin.neighbours.vote import Vote

# The small ones that a textbook tries, then odd ones that grow by about √2.
CANDIDATE_KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)
# Time goes by k, so the steps are finer than doubling.
KERNEL_KS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
WIDTHS = tuple(2 ** (step / 2) for step in range(-10, 7))  # the metric is learned for 1
SPAN_SHARE = 0.03  # for each unit of width: the kernel widens a little where rows lie thin
REST_SHARES = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02)  # more would blur a sure vote
LONG_TABLE = 100_000  # from here, the time that voters take matters more than the last gain
# The most voters, and the share of the loss of guessing that is given up for fewer. Their own noise
# adds 1 ÷ k to the error. Where rows have text, reading it takes longer than many voters do.
USUAL, FOR_TEXT, FOR_LONG_TABLES = (512, 0.0004), (1024, 0.0001), (256, 0.004)
FOR_MANY_CLASSES = (1024, 0.0004)  # the voters of a row's less likely classes lie far off
USUAL_REST_SHARE = 0.002  # while the rest is tuned, so that no log loss is infinite
# A wider kernel ranks rows more smoothly, so a narrower one must lead by this many standard errors.
LEAD = 1.0


def best_k(held_out: HeldOut, start: Vote, ks: Sequence[int]) -> Vote:
    """The smallest of these with the least squared error."""
    votes = [replace(start, k=k) for k in ks]
    losses = np.array([held_out.squared_errors(vote).mean() for vote in votes[::-1]])[::-1]
    return votes[np.argmax(losses <= losses.min() * (1 + 1e-9) + 1e-12 * losses.max())]


def tune_kernel(held_out: HeldOut, rows: Dataset, k: int | None) -> Vote:
    """The width is tuned with many voters. Unless k is given, the ones that add nothing then go."""
    usual = FOR_TEXT if rows.texts else FOR_MANY_CLASSES if held_out.classes > 2 else USUAL
    most, tolerance = usual if len(rows) < LONG_TABLE else FOR_LONG_TABLES
    rest_share = USUAL_REST_SHARE * bool(held_out.classes)
    vote = _best_width(held_out, Vote(k or min(len(rows), most), "kernel", rest_share=rest_share))
    if k is None:
        vote = _fewest_voters(held_out, vote, tolerance)
    return _best_rest_share(held_out, vote) if held_out.classes else vote


def _best_width(held_out: HeldOut, start: Vote) -> Vote:
    """Step through the widths, from 1, for as long as the loss falls."""
    votes = [replace(start, width=width, span_share=SPAN_SHARE * width) for width in WIDTHS]

    @cache
    def losses(place: int) -> Floats:
        return held_out.losses(votes[place]) / (held_out.truths.variance() or 1)

    def lead(place: int, other: int) -> float:
        """By how many standard errors one is better than the other."""
        gains = losses(other) - losses(place)
        # The second term keeps a difference of rounding alone from settling anything.
        error = np.linalg.norm(gains) + 1e-9 * losses(place).sum()
        return float(gains.sum() / error) if error else 0.0

    place = WIDTHS.index(1)
    while place + 1 < len(votes) and lead(place + 1, place) > -LEAD:
        place += 1
    while 0 < place <= WIDTHS.index(1) and lead(place - 1, place) > LEAD:
        place -= 1
    return votes[place]


def _fewest_voters(held_out: HeldOut, vote: Vote, tolerance: float) -> Vote:
    """Lower k while the predictions stay within `tolerance` of those with all voters.

    Comparing predictions, and not their errors, keeps the held-out rows' luck out of the choice.
    """
    full, allowed = held_out.estimates(vote), tolerance * held_out.loss_of_guessing()
    for k in reversed([k for k in KERNEL_KS if k < vote.k]):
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
