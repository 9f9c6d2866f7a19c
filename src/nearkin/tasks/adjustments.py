"""A voter's adjustment, itemised by the columns that cause it."""

import numpy as np

from nearkin.core.numeric import Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.space.base import Space


def itemise(
    model: NeighbourModel, vote: VoteResult, rows: Dataset, beside: Integers, voters: Dataset
) -> Floats:
    """Voters × columns: what each column's difference from the row beside it adds to its number."""
    (own, own_baselines), (theirs, baselines) = (
        _parts(model.space, rows),
        _parts(model.space, voters),
    )
    parts, moved = own[beside] - theirs, own_baselines[beside] - baselines
    # A step in the score is worth more to a dear house than to a cheap one, so each pair has its
    # own rate. Where the parts cancel, the rate is lost in rounding.
    total = parts.sum(axis=1)
    is_sure = np.abs(total) > 1e-9 * np.abs(parts).sum(axis=1)
    items = parts * np.divide(moved, total, out=np.zeros(len(total)), where=is_sure)[:, None]
    if (unknown := model.index.unknown(rows)).any():  # these cells stand for what donors have
        by_donors = np.asarray(model.index.place(rows).baselines) - own_baselines
        items += (unknown * (by_donors / np.maximum(unknown.sum(axis=1), 1))[:, None])[beside]
    for name, amounts in vote.carried.items():
        items[:, model.schema.order.index(name)] += amounts[beside]
    return items


def _parts(space: Space, rows: Dataset) -> tuple[Floats, Floats]:
    effects, baselines = space.effects(rows, 0), space.place(rows).baselines
    assert effects is not None
    assert baselines is not None
    # The user's weights change who is near, but not what a difference is worth.
    return effects / rows.schema.weights[: effects.shape[1]], baselines
