"""Learn from held-out errors which rows are noisy. The metric cannot, as it looks only at means."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.numeric import Floats
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.blending import learn_blend
from nearkin.learn.objective import objective_of
from nearkin.learn.problem import Effort
from nearkin.space.noise import Noise

FEWEST_ROWS = 100
SOFTENING = 0.1  # of the median error, added so that an error of nothing has a logarithm
STRETCHES = (1.0, 1.25, 1.5, 1.75, 2.0)  # a score is shrunk towards the average, so may need one
SIGNIFICANT = 2.0  # standard errors


def learn_noise(rows: Dataset, target: Target, errors: Floats) -> tuple[Noise | None, Floats]:
    """With each row's held-out factor. The `errors` are in units of the voters' spread."""
    sizes, unchanged = np.abs(errors), (None, np.ones(len(rows)))
    if len(np.unique(rows.group_of_row)) < FEWEST_ROWS or not np.median(sizes):
        return unchanged
    logs = replace(target, values=np.log(sizes / np.median(sizes) + SOFTENING))
    objective = objective_of(rows, logs, split_folds(rows.group_of_row, FOLDS))
    rows = replace(rows, texts=tuple(text.clear(len(text)).fill_null("") for text in rows.texts))
    with threadpool_limits(1, "blas"):
        bases = feature_bases(rows)
        additive = fit_additive(bases, objective, may_multiply=False)
        blend = learn_blend(rows, bases, additive, Effort(threads=1, is_quick=True))
    if not objective.is_gain(objective.prior()[:, None], blend.held_out, SIGNIFICANT):
        return unchanged
    grids, scores = tuple(basis.grid for basis in bases), blend.held_out[0].astype(float)
    noises = [Noise(grids, blend.whole, stretch * objective.unit) for stretch in STRETCHES]

    def deviance(noise: Noise) -> float:  # of normal errors, so too narrow costs the most
        factors = noise.of_scores(scores)
        return float(np.log(factors).mean() + np.log(np.mean((sizes / factors) ** 2)) / 2)

    noise = min(noises, key=deviance)
    return noise, noise.of_scores(scores)
