"""Choose k and the kernel, and calibrate the interval, on rows that their space never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np

from nearkin.learn.features import without_strays
from nearkin.learn.leave_one_out import calibrate_interval
from nearkin.neighbours import KnownPoints, Neighbours
from nearkin.rows import Floats, Integers, KnownRows, sample_rows
from nearkin.rule import Interval
from nearkin.scores import squared_errors
from nearkin.settings import Settings
from nearkin.space import Space
from nearkin.vote import ClassBallots, NumberBallots, Voting, shares

ASKING_ROWS = 4000  # over all folds
MOST_VOTING_ROWS = 200_000
WIDTHS = tuple(2 ** (step / 2) for step in range(-10, 7))
SPAN_SHARE = 0.03  # for each unit of width: the kernel widens a little where rows lie thin
FIRST_K = 32
LONG_TABLE = 100_000


class _Fold:
    """One fold's rows, with their nearest among the other rows, searched once for all trials."""

    def __init__(
        self, space: Space, asking: KnownRows, voting: KnownRows, k: int, threads: int | None
    ) -> None:
        known = KnownPoints(space, voting.values, threads)
        self.ballots = (ClassBallots if voting.classes else NumberBallots)(known, voting)
        self.voters = len(voting)
        self.blocks = list(known.nearest(asking.values, min(k, self.voters)))
        baseline = space.baseline(asking.values)
        self.truth = asking.targets if baseline is None else asking.targets - baseline

    def outcomes(self, voting: Voting) -> Floats:
        """Errors and spreads: the Brier score and 0, or the residual and the voters' deviation."""
        voting = replace(voting, k=min(voting.k, self.voters))
        outcomes = np.zeros((2, len(self.truth)))
        for block in self.blocks:
            near, truth = _narrowed(block, voting.k), self.truth[block.rows]
            row_shares = shares(near, voting)
            if isinstance(self.ballots, ClassBallots):
                chances = self.ballots.tally(near.points, row_shares)
                outcomes[0, block.rows] = squared_errors(chances, truth)
            else:
                means, spreads = self.ballots.tally(near.points, row_shares * near.counts)
                outcomes[:, block.rows] = truth - means, spreads
        return outcomes


def _narrowed(found: Neighbours, k: int) -> Neighbours:
    """Without the points that lie past every row's k-th."""
    kth = found.distances[:, :k][:, -1:]
    near = np.s_[:, : np.count_nonzero((found.distances <= kth).any(axis=0))]
    return replace(
        found, points=found.points[near], distances=found.distances[near], counts=found.counts[near]
    )


def choose_voting(
    rows: KnownRows,
    fold_of_row: Integers,
    spaces: Sequence[Space],
    weighing: str,
    settings: Settings,
) -> tuple[Voting, Interval | None]:
    """`spaces[i]` was learned without fold i."""
    if not rows.classes:  # or else one mistyped number would choose k
        rows = replace(rows, targets=without_strays(rows.targets))
    ks = [settings.k] if settings.k else _candidate_ks(len(rows))
    folds = []
    for fold, space in enumerate(spaces):
        asking = _some(rows, fold_of_row == fold, ASKING_ROWS // len(spaces))
        voting = _some(rows, fold_of_row != fold, max(MOST_VOTING_ROWS, ks[-1]))
        folds.append(_Fold(space, asking, voting, ks[-1], settings.threads))
    unit = 1 if rows.classes else np.ptp(rows.targets) or 1

    def outcomes(voting: Voting) -> Floats:
        return np.hstack([fold.outcomes(voting) for fold in folds])

    @cache
    def loss(voting: Voting) -> float:
        errors = outcomes(voting)[0]
        mean = np.mean(errors if rows.classes else (errors / unit) ** 2)
        # The weights were fitted for every row voting at a width of 1. On few held-out rows, some
        # other vote always looks better by chance, so it must be better by a margin.
        doubt = 8 * np.log(voting.width or 1) ** 2 + 2 * np.log(ks[-1] / voting.k)
        # Rounded, so that losses which differ only by rounding leave the choice to their order.
        return round(float(mean * (1 + doubt / len(errors))), 13)

    # Fewer voters make search faster and accounts shorter. In a long table that is worth more.
    chosen = _cheapest_good_vote(ks, weighing, loss, 0.001 if len(rows) < LONG_TABLE else 0.01)
    return chosen, None if rows.classes else calibrate_interval(*outcomes(chosen))


def _cheapest_good_vote(
    ks: list[int], weighing: str, loss: Callable[[Voting], float], tolerance: float
) -> Voting:
    """The vote of the fewest rows whose loss is within `tolerance` of the least, as a share."""
    place = WIDTHS.index(1)

    @cache
    def best_for(k: int) -> Voting:
        nonlocal place  # the next k starts from this one's kernel
        if weighing != "kernel":
            return Voting(k, weighing)
        trials = [Voting(k, weighing, each, SPAN_SHARE * each) for each in WIDTHS]
        place = _downhill(trials, place, loss)
        return trials[place]

    def loss_of(k: int) -> float:
        return loss(best_for(k))

    best = _downhill(ks, min(len(ks) - 1, int(np.searchsorted(ks, FIRST_K))), loss_of)
    enough = (1 + tolerance) * loss_of(ks[best])
    *_, fewest = takewhile(lambda k: loss_of(k) <= enough, ks[best::-1])
    return best_for(fewest)


def _candidate_ks(rows: int) -> list[int]:
    """A noisy target needs hundreds of voters, whose own noise costs 1 ÷ k of skill."""
    most = min(rows, 512 if rows < LONG_TABLE else 256)
    return sorted({min(2**power, most) for power in range(10)})


def _downhill(trials: list[Any], place: int, loss: Callable[[Any], float]) -> int:
    """The place of the nearest local minimum."""
    for way in (1, -1):
        while 0 <= place + way < len(trials) and loss(trials[place]) > loss(trials[place + way]):
            place += way
    return place


def _some(rows: KnownRows, eligible: np.ndarray, most: int) -> KnownRows:
    indices = np.flatnonzero(eligible)
    return rows.take(indices[sample_rows(len(indices), most)])
