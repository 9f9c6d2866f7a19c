"""The coordinates that a learned space may have, and the space that their weights make."""

from dataclasses import dataclass

import numpy as np

from nearkin.learn.features import Feature, Singles
from nearkin.rows import Floats, Integers
from nearkin.space.score import Score

SHAPE_DIRECTIONS, SCORE_DIRECTIONS = 2, 8  # with many classes, the principal ones are kept
START = 3.0  # the weight of a shape; the kernel is exp(−distance)
LEAST_PLAIN = 0.02  # even a column with no additive term may matter together with others
MANY_COLUMNS = 50  # more columns share that much weight between them


@dataclass(frozen=True)
class Group:
    """Coordinates of one column that share a weight."""

    column: int
    tables: Floats  # models × coordinates × places
    start: float


class Coordinates:
    """For each column its shape, which is its additive term, and its plain coordinates.

    Last comes the overall score. Shapes and the score differ from model to model.
    """

    def __init__(
        self, features: list[Feature], terms: list[Floats], scores: Singles, score_start: float
    ) -> None:
        self.features, self.scores = features, scores
        covariance = np.atleast_2d(np.cov(scores[-1]))
        deviation = np.sqrt(covariance.trace()) + 1e-6
        self.directions = _principal(covariance, SCORE_DIRECTIONS)[1] / deviation
        least = LEAST_PLAIN * min(1, np.sqrt(MANY_COLUMNS / len(features)))
        self.groups = []
        for index, (feature, term) in enumerate(zip(features, terms, strict=True)):
            shapes = _principal(feature.covariance(term[-1]), SHAPE_DIRECTIONS)[1] @ term
            shapes /= deviation
            self.groups.append(Group(index, shapes, START))
            start = START * (least + float(feature.deviation(shapes[-1])))
            for table in feature.plain:
                same = np.broadcast_to(table, (len(scores), *table.shape))
                self.groups.append(Group(index, same, start))
        widths = [*(group.tables.shape[1] for group in self.groups), len(self.directions)]
        self.group_of_coordinate = np.repeat(np.arange(len(widths)), widths)
        self.starts = np.array([*(group.start for group in self.groups), START * score_start])

    def unweighted(self, model: int, rows: Integers) -> Singles:
        """Rows × coordinates."""
        located = [feature.located.take(rows) for feature in self.features]
        own = [located[g.column].read(g.tables[model].astype(np.float32)) for g in self.groups]
        score = self.directions @ self.scores[model][:, rows]
        return np.vstack(
            [*own, score - score.mean(axis=1, keepdims=True)], dtype=np.float32
        ).T.copy()

    def weighted(
        self, model: int, score: Score, weights: Floats, user_weights: Floats, negligible: float
    ) -> tuple[list[Floats], Score]:
        """Each column's table, and the score's coordinates.

        A column's coordinates say much the same, so they are turned to their principal directions.
        The slightest are dropped, up to a total variance of `negligible`.
        """
        stacks: list[list[Floats]] = [[] for _ in self.features]
        for group, weight in zip(self.groups, weights, strict=False):
            stacks[group.column].append(group.tables[model] * weight)
        tables, variances = [], []
        for feature, stack, weight in zip(self.features, stacks, user_weights, strict=True):
            table = feature.centred(np.vstack(stack))
            spread, turn = _principal(feature.covariance(table), len(table))
            tables.append(weight * (turn @ table))
            variances.append(weight**2 * np.maximum(spread, 0))
        ascending = np.sort(np.concatenate(variances))
        floor = ascending[np.cumsum(ascending) <= negligible].max(initial=0)
        kept = [table[spread > floor] for table, spread in zip(tables, variances, strict=True)]
        return kept, score.projected(weights[-1] * self.directions, user_weights)


def _principal(covariance: Floats, most: int) -> tuple[Floats, Floats]:
    """The largest variances, and their directions as rows."""
    variances, directions = np.linalg.eigh(covariance)
    return variances[::-1][:most], directions.T[::-1][:most]
