"""The one path from known rows to a model, for the command, Python and the estimators."""

from dataclasses import replace

import numpy as np

from nearkin.columns.inference import ENOUGH_ROWS, learns_space
from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import progress
from nearkin.core.numeric import hash_rows
from nearkin.core.settings import Settings
from nearkin.core.threads import usable_threads
from nearkin.data.column_order import in_column_order
from nearkin.data.dataset import Dataset
from nearkin.data.groups import arrange
from nearkin.data.target import Target
from nearkin.learn.held_out import HeldOut
from nearkin.learn.screening import screen_texts
from nearkin.learn.trends import find_trends
from nearkin.learn.tuning import CANDIDATE_KS, KERNEL_KS, best_k, tune_kernel
from nearkin.neighbours.neighbour_index import MOST_LEFT_OUT, NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.vote import Vote
from nearkin.space.scaled import ScaledSpace


def fit_model(
    rows: Dataset,
    target: Target,
    settings: Settings,
    *,
    calibrated: bool = True,
    quick: bool = False,
) -> NeighbourModel:
    """Fit on rows in any order. A calibrated model also has its interval and its reach.

    A quick one learns for a fraction of the time, and is a little less accurate.
    """
    target.check_limits()
    rows = screen_texts(rows, target, settings)
    if calibrated or settings["k"] is None or learns_space(len(rows), settings):
        rows, order = arrange(in_column_order(rows, target.values), target.values)
    else:
        # No row is held out, so the order only settles how sums round, and a cheaper one will do.
        order = np.argsort(hash_rows(rows.values) + hash_rows(target.values[:, None] + 0.0))
        rows = rows.take(order)
    model = fit_arranged(rows, target.take(order), settings, calibrated=calibrated, quick=quick)
    if calibrated and len(rows) >= ENOUGH_ROWS:
        return replace(model, reach=model.index.usual_reach())
    return model


def fit_arranged(
    rows: Dataset,
    target: Target,
    settings: Settings,
    *,
    calibrated: bool = True,
    quick: bool = False,
    whole: int | None = None,
) -> NeighbourModel:
    """Fit on rows that are in content order and have their groups.

    A fold is given the method that suits the `whole` number of rows, since that is what it tests.
    """
    k, threads = settings["k"], settings["threads"]
    if k is not None and k > len(rows):
        raise InputError(
            f"{Option('k', k)} asks for more voters than the {len(rows)} known rows. "
            f"Pass a k from 1 to {len(rows)}."
        )
    # From a target that never varies there is nothing to learn.
    learns = learns_space(whole or len(rows), settings) and target.varies
    weighing = "kernel" if learns else "equal"
    vote = Vote(k or 1, weighing if settings["vote"] == "auto" else settings["vote"])
    needs_interval, is_long = calibrated and not target.classes, (whole or len(rows)) >= ENOUGH_ROWS
    if learns:
        from nearkin.learn.metric import learn_metric
        from nearkin.learn.problem import Effort

        with progress("Learning", total=1) as advance:
            metric = learn_metric(rows, target, Effort(usable_threads(threads), quick), advance)
            index = NeighbourIndex(rows, metric.space, metric.placement, threads)
            if is_long:
                held_out = HeldOut.by_folds(index, target, metric)
                if vote.weighing == "kernel":
                    vote = tune_kernel(held_out, rows, k)
                elif k is None:
                    vote = best_k(held_out, vote, [k for k in KERNEL_KS if k <= len(rows) / 2])
    else:
        scale = "minmax" if settings["scale"] in ("auto", "learned") else settings["scale"]
        scaled = ScaledSpace.fit(rows, scale, settings["metric"])
        index = NeighbourIndex(rows, scaled, threads=threads)
        held_out = HeldOut.row_by_row(index, target)
        if is_long and k is None:
            left_out = min(np.bincount(rows.group_of_row).max(), MOST_LEFT_OUT, len(rows) - 1)
            vote = best_k(held_out, vote, [k for k in CANDIDATE_KS if k <= len(rows) - left_out])
    interval = held_out.interval(vote, learns) if is_long and needs_interval else None
    model = NeighbourModel(index, target, vote, interval)
    return replace(model, trends=find_trends(model)) if learns and not target.classes else model
