"""Choose k and calibrate the interval from one search, with each row left out of its own vote."""

from dataclasses import replace

import numpy as np

from nearkin.neighbours import KnownPoints, Neighbours
from nearkin.rows import Floats, Integers, KnownRows, sample_rows
from nearkin.rule import COVERAGE, Interval, Rule
from nearkin.scores import squared_errors
from nearkin.settings import Settings
from nearkin.space import Space
from nearkin.vote import ClassBallots, NumberBallots, Voting, shares

CANDIDATE_KS = (1, 2, 3, 4, 5, 7, 9, 11, 15, 21, 31, 45, 63, 91, 127)
HELD_OUT_ROWS = 3000
MOST_ROWS_OF_A_RECORD = 256


def tune_vote(rows: KnownRows, space: Space, voting: Voting, settings: Settings) -> Rule:
    _, record_sizes = np.unique(rows.records, return_counts=True)
    own = min(int(record_sizes.max()), MOST_ROWS_OF_A_RECORD, len(rows) - 1)
    ks = [settings.k] if settings.k else [k for k in CANDIDATE_KS if k <= len(rows) - own]
    trials = [replace(voting, k=min(k, len(rows) - own)) for k in ks]

    known = KnownPoints(space, rows.values, settings.threads)
    ballots = ClassBallots(known, rows) if rows.classes else NumberBallots(known, rows)
    held_out = sample_rows(len(rows), HELD_OUT_ROWS)
    errors, spreads = np.zeros((2, len(trials), len(held_out)))
    for found in known.nearest(rows.values[held_out], trials[-1].k + own):
        asking = held_out[found.rows]
        others, at_home = _without_own_record(found, asking, known, rows.records, own)
        for place, trial in enumerate(trials):
            row_shares = shares(others, trial)
            row_shares[others.counts == 0] = 0
            own_share = row_shares.sum(axis=1, where=at_home)
            if isinstance(ballots, ClassBallots):
                chances = ballots.tally(found.points, row_shares)
                chances[np.arange(len(asking)), rows.targets[asking]] -= own_share
                errors[place, found.rows] = squared_errors(chances, rows.targets[asking])
            else:
                truth = ballots.numbers[asking]
                means, spreads[place, found.rows] = ballots.tally(
                    found.points, row_shares * found.counts, left_out=(own_share, truth)
                )
                errors[place, found.rows] = truth - means

    losses = (errors if rows.classes else errors**2).mean(axis=1)
    best = int(np.argmax(losses <= losses.min() * (1 + 1e-9) + 1e-12 * losses.max()))
    interval = None if rows.classes else calibrate_interval(errors[best], spreads[best])
    return Rule(space, replace(voting, k=ks[best]), interval)


def _without_own_record(
    found: Neighbours, asking: Integers, known: KnownPoints, records: Integers, most: int
) -> tuple[Neighbours, np.ndarray]:
    """Take out the asking row, and points that hold only its record: they would flatter k = 1."""
    by_point = records[known.members]
    lowest = np.minimum.reduceat(by_point, known.starts[:-1])
    single_record = lowest == np.maximum.reduceat(by_point, known.starts[:-1])
    own_record = np.where(single_record, lowest, -1)[found.points] == records[asking, None]
    own_record &= np.cumsum(own_record * found.counts, axis=1) <= most
    at_home = found.points == known.point_of_row[asking, None]
    return replace(found, counts=np.where(own_record, 0, found.counts - at_home)), at_home


def calibrate_interval(residuals: Floats, spreads: Floats) -> Interval:
    """Split conformal quantiles of held-out residuals, relative to the voters' spread."""
    floor = float(np.abs(residuals).mean() / 2)
    if floor == 0:
        return Interval(0.0, 0.0, 0.0)
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(residuals / (spreads + floor), [tail, 1 - tail], method="weibull")
    return Interval(below=max(-float(low), 0.0), above=max(float(high), 0.0), floor=floor)
