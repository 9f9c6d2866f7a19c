"""Learn from held-out errors which rows are noisy. The metric cannot, as it looks only at means."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.numeric import Floats
from nearkin.data.dataset import Dataset
from nearkin.data.folds import FOLDS, split_folds
from nearkin.data.target import Target
from nearkin.learn.additive import fit_additive
from nearkin.learn.bases import feature_bases
from nearkin.learn.blending import learn_blend, learn_terms
from nearkin.learn.boosting import Forest, learn_trees
from nearkin.learn.objective import objective_of
from nearkin.space.noise import WIDEST, Noise

FEWEST_ROWS = 100  # fewer cannot show a noisy group
SIGNIFICANT = 2.0  # standard errors
TIER_ROWS, TIER_GROWTH = 25, 0.7  # a tier's mean error is then good to a seventh, or better
CAUTION = 1.15  # a power of the wide factors, since the score misses a noisy group's edges
# Two questions and long steps find a group's edges more sharply than deep trees do.
LEARNERS = (
    partial(learn_trees, forest=Forest(2, rate=0.5, head_start=0, luck=0, most_trees=50)),
    learn_terms,
)


def learn_noise(rows: Dataset, target: Target, errors: Floats) -> tuple[Noise | None, Floats]:
    """With each row's held-out factor. The `errors` are in units of the voters' spread."""
    sizes, unchanged = np.abs(errors), (None, np.ones(len(rows)))
    if len(np.unique(rows.group_of_row)) < FEWEST_ROWS or not np.median(sizes):
        return unchanged
    logs = replace(target, values=np.log1p(sizes / np.median(sizes)))
    objective = objective_of(rows, logs, split_folds(rows.group_of_row, FOLDS))
    rows = replace(rows, texts=tuple(text.clear(len(text)).fill_null("") for text in rows.texts))
    with threadpool_limits(1, "blas"):
        bases = feature_bases(rows)
        additive = fit_additive(bases, objective, may_multiply=False)
        blend = learn_blend(rows, bases, additive, LEARNERS, threads=1)
    if not objective.is_gain(objective.prior()[:, None], blend.held_out, SIGNIFICANT):
        return unchanged
    grids, scores = tuple(basis.grid for basis in bases), blend.held_out[0].astype(float)
    noise = Noise(grids, blend.whole, *_factors_by_score(scores, sizes))
    return noise, noise.of_scores(scores)


def _factors_by_score(scores: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean score of each tier of rows, and its mean error as a multiple of a middling tier's.

    The tiers grow narrower towards the top, where a small noisy group would lie.
    """
    count, above = len(scores), [0]
    while (step := np.clip(TIER_GROWTH * above[-1], TIER_ROWS, count / 4)) < count - above[
        -1
    ] - TIER_ROWS:
        above.append(above[-1] + int(step))
    edges = np.sort(scores)[::-1][above[1:]][::-1]
    tiers = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
    knots, means = (np.bincount(tiers, each) / np.bincount(tiers) for each in (scores, sizes))
    logs = np.log(means + np.median(sizes) / WIDEST)
    logs = (np.maximum.accumulate(logs) + np.minimum.accumulate(logs[::-1])[::-1]) / 2  # rising
    logs -= np.median(logs[tiers])
    return knots, np.exp(np.maximum(logs, CAUTION * logs)).clip(1 / WIDEST, WIDEST)
