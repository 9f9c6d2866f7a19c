"""Choose k, and the kernel's width, by the error of held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.learn.held_out import HeldOut
from nearkin.neighbours.neighbour_index import MOST_LEFT_OUT
from nearkin.neighbours.vote import Vote

# The small ones that a textbook tries, then odd ones that grow by about √2.
CANDIDATE_KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)
WIDTHS = tuple(2 ** (step / 2) for step in range(-10, 7))  # the metric is learned for 1
SPAN_SHARE = 0.03  # for each unit of width: the kernel widens a little where rows lie thin
FEWEST_K, FIRST_K = (
    4,
    32,
)  # under a kernel, spare voters cost no accuracy, so the search starts high
MOST_K = 2048  # a voter's own noise then adds only 0.05% to the error
STEEP_GAIN = 0.005  # k passes its usual limit only while a doubling gains this share of the loss
REST_SHARES = np.array([0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1])
LONG_TABLE = 100_000  # from here, the time that voters take matters more than the last gain


def best_of_ks(held_out: HeldOut, start: Vote, rows: Dataset) -> Vote:
    """The smallest of the candidates with the least error."""
    left_out = min(np.bincount(rows.group_of_row).max(), MOST_LEFT_OUT, len(rows) - 1)
    votes = [replace(start, k=k) for k in CANDIDATE_KS if k <= len(rows) - left_out]
    held_out.search(votes[-1].k)
    losses = np.array([held_out.errors(vote).mean() for vote in votes])
    return votes[np.argmax(losses <= losses.min() * (1 + 1e-9) + 1e-12 * losses.max())]


def search_vote(held_out: HeldOut, start: Vote, rows: int, *, keeps_k: bool) -> Vote:
    """The best width, and unless k was given the smallest k that is about as good as any."""
    held_out.search(start.k if keeps_k else _usual_most_k(rows))
    unit = held_out.trials[0].model.target.variance() or 1

    @cache
    def loss(vote: Vote) -> float:
        errors = held_out.errors(vote)
        # On few held-out rows, some other width than 1 always looks better by chance, so it must
        # be better by a margin.
        doubt = 8 * np.log(vote.width or 1) ** 2
        # Rounded, so that losses which differ only by rounding leave the choice to their order.
        return round(float(np.mean(errors / unit) * (1 + doubt / len(errors))), 11)

    if keeps_k:
        return _best_width(start, loss)
    return _best_k(_best_width(replace(start, k=min(FIRST_K, rows)), loss), loss, rows)


def _best_width(start: Vote, loss: Callable[[Vote], float]) -> Vote:
    """Step through the widths, from that of `start`, for as long as the loss falls."""
    if start.weighing != "kernel":
        return start
    trials = [replace(start, width=width, span_share=SPAN_SHARE * width) for width in WIDTHS]
    place = WIDTHS.index(start.width or 1)
    for way in (1, -1):
        while 0 <= place + way < len(trials) and loss(trials[place + way]) < loss(trials[place]):
            place += way
    return trials[place]


def _best_k(start: Vote, loss: Callable[[Vote], float], rows: int) -> Vote:
    """The smallest k whose loss is within a tolerance of the least, by doubling and halving.

    A noisy target needs hundreds of voters, whose own noise adds 1 ÷ k to the error. Fewer make
    search faster and explanations shorter, which is worth more in a long table.
    """
    tolerance = 0.0005 if rows < LONG_TABLE else 0.008
    tried, most = [start], _usual_most_k(rows)

    def is_good(vote: Vote, slack: float = 0) -> bool:
        return loss(vote) <= (1 + tolerance + slack) * min(map(loss, tried))

    while tried[-1].k < min(rows, most) and is_good(tried[-1], slack=0.003):
        tried.append(_best_width(replace(tried[-1], k=min(2 * tried[-1].k, rows)), loss))
        steep = loss(tried[-1]) < (1 - tolerance - STEEP_GAIN) * loss(tried[-2])
        most = MOST_K if steep else _usual_most_k(rows)
    while tried[0].k > FEWEST_K and is_good(tried[0]):
        tried.insert(0, _best_width(replace(tried[0], k=max(tried[0].k // 2, FEWEST_K)), loss))
    return next(filter(is_good, tried))


def _usual_most_k(rows: int) -> int:
    return 512 if rows < LONG_TABLE else 256


def with_rest_share(held_out: HeldOut, vote: Vote, rows: int) -> Vote:
    """The share for all the known rows together that gives the least log loss."""
    chances, usual = held_out.true_chances(vote)
    # One imagined row that no voter foresaw keeps the share above 0 when no held-out row is missed.
    chances, usual = np.r_[chances, 0], np.r_[usual, 1]
    mixed = (1 - REST_SHARES[:, None]) * chances + REST_SHARES[:, None] * usual
    return replace(vote, rest_share=float(REST_SHARES[np.log(mixed).sum(axis=1).argmax()]))
