"""Permutation importance: how much held-out skill is lost when a column's part is shuffled."""

from collections.abc import Sequence

import numpy as np

from nearkin.core.numeric import Floats, sample_rows
from nearkin.data.dataset import Dataset
from nearkin.learn.blending import Blend
from nearkin.learn.objective import Objective
from nearkin.space.grids import Grid

MOST_ROWS = 2000  # the larger shares are then good to about a tenth of themselves


def skill_shares(
    rows: Dataset, grids: Sequence[Grid], blend: Blend, objective: Objective, directions: Floats
) -> Floats:
    """For each compared column. `directions` are those of the outputs that matter most."""
    schema, sample = rows.schema, sample_rows(len(rows), MOST_ROWS)
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    parts = np.empty((len(schema.order), len(directions), len(sample)))
    for fold, score in enumerate(blend.by_fold):
        own = objective.fold_of_row[sample] == fold
        inputs = score.inputs(rows.take(sample[own]), score.grids(grids))
        for place, direction in enumerate(directions):
            parts[:, place, own] = schema.by_column(score.parts(inputs, direction))
    scores, truth = blend.held_out[:, sample], objective.truth[:, sample]
    shuffled = np.random.default_rng(0).permutation(len(sample))

    def loss(change: Floats) -> float:
        misses = objective.expected(scores + directions.T @ change) - truth
        return float((misses**2 * objective.weights[sample]).sum())

    costs = np.array([loss(part[:, shuffled] - part) for part in parts]) - loss(0 * parts[0])
    costs = np.maximum(costs, 0) * schema.weights[: len(costs)]
    return costs / costs.sum() if costs.any() else np.full(len(costs), 1 / len(costs))
