"""Choose k and the kernel, and calibrate the interval, on rows that their space never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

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
FEWEST_K, FIRST_K, MOST_K = 4, 32, 2048
STEEP_GAIN = 0.005  # k passes its usual limit only while a doubling gains this share of the loss
LONG_TABLE = 100_000


class _Fold:
    """One fold's rows, with their nearest among the other rows, which serve every trial."""

    def __init__(
        self, space: Space, asking: KnownRows, voting: KnownRows, k: int, threads: int | None
    ) -> None:
        self.known = KnownPoints(space, voting.values, threads)
        self.ballots = (ClassBallots if voting.classes else NumberBallots)(self.known, voting)
        self.asking, self.voters = asking, len(voting)
        self._search(min(k, self.voters))
        baseline = space.baseline(asking.values)
        self.truth = asking.targets if baseline is None else asking.targets - baseline

    def _search(self, k: int) -> None:
        self.searched, self.blocks = k, list(self.known.nearest(self.asking.values, k))

    def outcomes(self, voting: Voting) -> Floats:
        """Errors and spreads: the Brier score and 0, or the residual and the voters' deviation."""
        voting = replace(voting, k=min(voting.k, self.voters))
        if voting.k > self.searched:
            self._search(voting.k)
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
    searched = settings.k or _usual_most_k(len(rows))
    folds = []
    for fold, space in enumerate(spaces):
        asking = _some(rows, fold_of_row == fold, ASKING_ROWS // len(spaces))
        voting = _some(rows, fold_of_row != fold, max(MOST_VOTING_ROWS, searched))
        folds.append(_Fold(space, asking, voting, searched, settings.threads))
    unit = 1 if rows.classes else np.ptp(rows.targets) or 1

    def outcomes(voting: Voting) -> Floats:
        return np.hstack([fold.outcomes(voting) for fold in folds])

    @cache
    def loss(voting: Voting) -> float:
        errors = outcomes(voting)[0]
        mean = np.mean(errors if rows.classes else (errors / unit) ** 2)
        # The weights were fitted for a width of 1. On few held-out rows, some other
        # width always looks better by chance, so it must be better by a margin.
        doubt = 8 * np.log(voting.width or 1) ** 2
        # Rounded, so that losses which differ only by rounding leave the choice to their order.
        return round(float(mean * (1 + doubt / len(errors))), 13)

    chosen = _best_kernel(Voting(settings.k or min(FIRST_K, len(rows)), weighing), loss)
    if not settings.k:
        chosen = _best_k(chosen, loss, len(rows))
    return chosen, None if rows.classes else calibrate_interval(*outcomes(chosen))


def _best_kernel(start: Voting, loss: Callable[[Voting], float]) -> Voting:
    """Step through the widths, from that of `start`, for as long as the loss falls."""
    if start.weighing != "kernel":
        return start
    trials = [replace(start, width=width, span_share=SPAN_SHARE * width) for width in WIDTHS]
    place = WIDTHS.index(start.width or 1)
    for way in (1, -1):
        while 0 <= place + way < len(trials) and loss(trials[place + way]) < loss(trials[place]):
            place += way
    return trials[place]


def _best_k(start: Voting, loss: Callable[[Voting], float], rows: int) -> Voting:
    """The smallest k whose loss is within a tolerance of the least, by doubling and halving.

    A noisy target needs hundreds of voters, whose own noise adds 1 ÷ k to the error. Fewer make
    search faster and accounts shorter, which is worth more in a long table.
    """
    tolerance = 0.0005 if rows < LONG_TABLE else 0.008
    tried, most = [start], _usual_most_k(rows)

    def is_good(voting: Voting, slack: float = 0) -> bool:
        return loss(voting) <= (1 + tolerance + slack) * min(map(loss, tried))

    while tried[-1].k < min(rows, most) and is_good(tried[-1], slack=0.003):
        tried.append(_best_kernel(replace(tried[-1], k=min(2 * tried[-1].k, rows)), loss))
        steep = loss(tried[-1]) < (1 - tolerance - STEEP_GAIN) * loss(tried[-2])
        most = MOST_K if steep else _usual_most_k(rows)
    while tried[0].k > FEWEST_K and is_good(tried[0]):
        tried.insert(0, _best_kernel(replace(tried[0], k=max(tried[0].k // 2, FEWEST_K)), loss))
    return next(filter(is_good, tried))


def _usual_most_k(rows: int) -> int:
    return 512 if rows < LONG_TABLE else 256


def _some(rows: KnownRows, eligible: np.ndarray, most: int) -> KnownRows:
    indices = np.flatnonzero(eligible)
    return rows.take(indices[sample_rows(len(indices), most)])
