"""The known rows nearest to some predicted rows, each with its part in the prediction."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.tasks.adjustments import itemise
from nearkin.tasks.nearest_rows import nearest_rows
from nearkin.tasks.own_cells import OwnCells

SCORE_TERM = "overall score"


@dataclass(frozen=True)
class Voter:
    """A known row that voted; or with a share of 0, one that was not near enough to."""

    row: int  # counted from 1 in the known table
    name: str  # its label, or "row 10"
    target: str | float
    distance: float
    share: float  # of the whole vote
    adjustment: float  # added to its number, for how it differs from the predicted row
    adjustments: dict[str, float]  # the part of that from each column in which they differ
    cells: dict[str, str]  # each compared column, in the user's own terms
    differs_in: frozenset[str]  # the compared columns in which it differs from the predicted row
    terms: dict[str, float]  # what each column adds to the distance (Euclidean: to its square)
    values: Floats  # the compared columns as numbers and codes

    @property
    def adjusted(self) -> float:
        return float(self.target) + self.adjustment

    @property
    def remainder(self) -> float:
        """The part of the adjustment that no one column causes."""
        return self.adjustment - sum(self.adjustments.values())


def nearest_voters(
    model: NeighbourModel, vote: VoteResult, own: OwnCells, cells: list[dict[str, str]], show: int
) -> list[list[Voter]]:
    """Up to `show` for each row of the vote. `cells` are those of all the rows in `own`."""
    placement, neighbours, names = model.index.placement, vote.neighbours, model.schema.order
    nearest = nearest_rows(placement, neighbours, show)
    beside, places = np.nonzero(nearest.known >= 0)
    indices, slots = nearest.known[beside, places], nearest.slots[beside, places]
    rows, known = own.rows.take(neighbours.rows), model.rows.take(indices)
    positions = neighbours.rows[beside]

    points = placement.points[placement.point_of_row[indices]]
    terms = model.space.terms(model.schema, model.index.place(rows).points[beside], points)
    term_names = [*names, f"nearkin's {SCORE_TERM}" if SCORE_TERM in names else SCORE_TERM]
    shares = vote.shares[beside, slots] * (1 if known.weights is None else known.weights)
    adjustments, items = np.zeros(len(known)), np.zeros((len(known), 0))
    if vote.baselines is not None and placement.baselines is not None:
        adjustments = vote.baselines[beside] - placement.baselines[indices]
        items = itemise(model, vote, rows, beside, known)
    columns = (own.beside(place, positions, known) for place in range(len(names)))
    # All vectors are shown alike, so only their terms tell whether they differ.
    features = zip(names, model.schema.features, terms.T, strict=False)
    unseen = {n: own > 0 for n, main, own in features if not (main.is_plain or main.is_text)}

    voters: list[list[Voter]] = [[] for _ in neighbours.rows]
    for i, (name, *texts) in enumerate(zip(known.names(), *columns, strict=True)):
        theirs, ours = dict(zip(names, texts, strict=True)), cells[positions[i]]
        unlike = {n for n in names if theirs[n] != ours[n]} | {n for n in unseen if unseen[n][i]}
        itemised = zip(names, items[i].tolist(), strict=False)
        voter = Voter(
            row=int(known.row_numbers[i]),
            name=name,
            target=model.target.answer(model.target.values[indices[i]]),
            distance=float(neighbours.distances[beside[i], slots[i]]),
            share=float(shares[i]),
            adjustment=float(adjustments[i]),
            adjustments={n: amount for n, amount in itemised if amount and n in unlike},
            cells=theirs,
            differs_in=frozenset(unlike),
            terms=dict(zip(term_names, terms[i].tolist(), strict=False)),
            values=known.main_values[i],
        )
        voters[beside[i]].append(voter)
    return voters
