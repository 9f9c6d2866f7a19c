"""Under a restriction, only the rows that have an eligible neighbour can be scored."""

from dataclasses import replace

import numpy as np

from nearkin.core.errors import InputError
from nearkin.core.numeric import Mask
from nearkin.data.dataset import Dataset
from nearkin.data.restriction import Restriction
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tasks.evaluation.holdouts import Split


def answerable(
    splits: list[Split], known: Dataset, restriction: Restriction, fitted: NeighbourModel | None
) -> list[Split]:
    """The splits less the other rows. Rows of a test table come with their attributes."""
    kept = []
    for split in splits:
        if fitted:
            tested, has = split.tested, _has_voter(fitted, split.tested)
        else:
            tested = restriction.on_known(split.tested)
            has = restriction.has_neighbour(tested, known.take(split.learned_from))
        if has.any():
            kept.append(replace(split, tested=tested.take(has), truths=split.truths.take(has)))
    if not kept:
        raise InputError(
            f"No tested row has a known row that is eligible under {restriction.options}, so "
            "there is nothing to score. Loosen the restriction, or leave it out."
        )
    total = count_tested(splits)
    restriction.note_empty(total - count_tested(kept), total, "Such a row is not scored.")
    return kept


def count_tested(splits: list[Split]) -> int:
    return sum(len(split.tested) for split in splits)


def _has_voter(model: NeighbourModel, rows: Dataset) -> Mask:
    """A tested row may be a known row, which is no neighbour of its own."""
    has = np.empty(len(rows), bool)
    for found in model.index.nearest(rows, 1):
        has[found.rows] = found.counts.any(axis=1)
    return has
