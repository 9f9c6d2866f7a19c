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
# Width and span share, sharpest first. The weights were fitted for a width of 1.
KERNELS = (
    (
        (0.25, 0.0),
        (0.35, 0.0),
        (0.5, 0.0),
        (0.7, 0.0),
        (1.0, 0.0),
        (1.4, 0.0),
        (2.0, 0.0),
        (4.0, 0.0),
    ),
    ((0.0, 0.08), (0.0, 0.12), (0.0, 0.17), (0.0, 0.24), (0.0, 0.33), (0.0, 0.5), (0.0, 1.0)),
)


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
        voting = _some(rows, fold_of_row != fold, max(MOST_VOTING_ROWS, ks[0]))
        folds.append(_Fold(space, asking, voting, ks[0], settings.threads))
    unit = 1 if rows.classes else np.ptp(rows.targets) or 1

    @cache
    def loss(voting: Voting) -> float:
        errors = np.concatenate([fold.outcomes(voting)[0] for fold in folds])
        # Rounded, so that losses which differ only by rounding leave the choice to their order.
        return round(float(np.mean(errors if rows.classes else (errors / unit) ** 2)), 13)

    # Fewer voters make search faster and accounts shorter. In a long table that is worth more.
    allowed = 1 + float(np.clip(len(rows) / 1e7, 0.001, 0.01))
    chosen, least, places = Voting(ks[0], weighing), np.inf, [len(way) // 2 for way in KERNELS]
    for k in ks:
        trials = [Voting(k, weighing)]
        if weighing == "kernel":
            ways = [[Voting(k, weighing, *kernel) for kernel in way] for way in KERNELS]
            places = [_downhill(way, i, loss) for way, i in zip(ways, places, strict=True)]
            trials = [way[i] for way, i in zip(ways, places, strict=True)]
        best = min(trials, key=loss)
        least = min(least, loss(best))
        if loss(best) <= allowed * least:
            chosen = best
        elif loss(best) > 1.02 * least:
            break
    if rows.classes:
        return chosen, None
    return chosen, calibrate_interval(*np.hstack([fold.outcomes(chosen) for fold in folds]))


def _candidate_ks(rows: int) -> list[int]:
    """Descending. A noisy target needs hundreds of voters, whose own noise costs 1 ÷ k of skill."""
    most = min(rows, 512 if rows < 20_000 else 256)
    return sorted({min(2**power, most) for power in range(10)}, reverse=True)


def _downhill(trials: list[Voting], place: int, loss: Callable[[Voting], float]) -> int:
    """The place of the nearest local minimum."""
    for way in (1, -1):
        while 0 <= place + way < len(trials) and loss(trials[place + way]) < loss(trials[place]):
            place += way
    return place


def _some(rows: KnownRows, eligible: np.ndarray, most: int) -> KnownRows:
    indices = np.flatnonzero(eligible)
    return rows.take(indices[sample_rows(len(indices), most)])
