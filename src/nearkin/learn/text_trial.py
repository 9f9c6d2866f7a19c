"""Whether a text column's words tell something that the other columns do not."""

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.numeric import Floats, sample_rows
from nearkin.data.column_order import in_column_order
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.groups import arrange
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.objective import Objective, objective_of
from nearkin.learn.sparse_linear import TextDesign

MOST_ROWS = 10_000  # a gain that so many cannot show is not worth keeping anyone's words for
MOST_DIRECTIONS = 4  # of the errors among many classes
PENALTIES = (10.0, 1.0)  # for words that say little, and for words that say much
SIGNIFICANT = 3.0  # standard errors; random words reach that about once in a thousand tables


def helpful_texts(rows: Dataset, target: Target, names: list[str]) -> list[str]:
    """Those whose words tell something of what an additive model of the other columns misses."""
    rows, order = arrange(in_column_order(rows, target.values), target.values)
    picked = sample_rows(len(rows), MOST_ROWS)
    rows, target = rows.take(picked), target.take(order[picked])
    groups = rows.group_of_row
    if len(np.unique(groups)) < FOLDS:
        return []
    objective = objective_of(rows, target, split_folds(groups, FOLDS))
    on_trial = {column.name for column in rows.schema.on_trial or ()}
    others = [name for name in rows.schema.order if name not in on_trial]
    with threadpool_limits(1, "blas"):
        errors = objective.truth - objective.truth.mean(axis=1, keepdims=True)
        errors = np.broadcast_to(errors, (FOLDS, *errors.shape))
        if others:
            additive = fit_additive(feature_bases(rows.select(others)), objective)
            objective = additive.objective
            errors = objective.truth - objective.expected(additive.scores[:FOLDS])
        directions = np.linalg.eigh(errors[0] @ errors[0].T)[1].T[-MOST_DIRECTIONS:]
        errors = directions @ errors
        return [
            n
            for n in names
            if _evidence(rows, rows.schema.order.index(n), objective, errors) > SIGNIFICANT
        ]


def _evidence(rows: Dataset, place: int, objective: Objective, errors: Floats) -> float:
    """By how many standard errors held-out rows' errors agree with what their words foretell.

    `errors` is folds × outputs × rows, by the model that did not see that fold.
    """
    design = TextDesign.of(rows, [place], errors.shape[1])
    folds, agreement = (
        objective.fold_of_row[design.picked],
        np.zeros((len(PENALTIES), len(design.picked))),
    )
    for fold, own in enumerate(errors):
        wanted, tested = own.T[design.picked], np.flatnonzero(folds == fold)
        path = design.path(np.flatnonzero(folds != fold), wanted, np.zeros_like(wanted), PENALTIES)
        for row, weights in zip(agreement, path, strict=True):
            said = design.vectors[tested] @ weights
            row[tested] = ((said - said.sum(axis=0) / max(len(said), 1)) * wanted[tested]).sum(
                axis=1
            )
    by_group = np.array([np.bincount(objective.groups[design.picked], row) for row in agreement])
    # Twice the variance, since two rows that share a word vouch for each other.
    z = by_group.sum(axis=1) / np.sqrt(2 * (by_group**2).sum(axis=1) + 1e-30)
    return float(z.max())
