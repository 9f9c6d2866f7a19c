"""Columns that predict the target almost perfectly on their own, and so probably leak it."""

from nearkin.core.numeric import Integers, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.data.folds import split_folds
from nearkin.data.target import Target
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.vote import Vote
from nearkin.space.scaled import ScaledSpace

LEAKING_SKILL = 0.9  # honest columns seldom come near this alone
FEWEST_ROWS, MOST_ROWS = 20, 4000  # fewer reach that skill by luck, and more tell nothing new
TESTED_FIRST = 200  # most columns are cleared by a few rows


def find_leaks(rows: Dataset, target: Target) -> dict[str, float]:
    """The skill of each such column. Half the rows predict the other half."""
    sample = sample_rows(len(rows), MOST_ROWS)
    half = split_folds(rows.group_of_row[sample], 2) == 0
    known, tested = sample[half], sample[~half]
    if min(len(known), len(tested)) < FEWEST_ROWS // 2:
        return {}
    few = tested[sample_rows(len(tested), TESTED_FIRST)]
    voters, first, others = (rows.take(some) for some in (known, few, tested))

    def skill(model: NeighbourModel, asked: Dataset, places: Integers) -> float:
        truths, alone = target.take(places), asked.select(model.schema.order)
        return truths.skill(truths.squared_errors(model.predict(alone).estimates))

    found = {}
    for name in rows.schema.order:
        alone = voters.select([name])
        index = NeighbourIndex(alone, ScaledSpace.fit(alone, "rank", "euclidean"), threads=1)
        model = NeighbourModel(index, target.take(known), Vote(3, "distance"))
        if target.take(few).varies and skill(model, first, few) < LEAKING_SKILL / 3:
            continue
        if (own := skill(model, others, tested)) >= LEAKING_SKILL:
            found[name] = own
    return found
