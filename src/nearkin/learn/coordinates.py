"""The coordinates that a learned space may have, and the space that their weights make."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Float32s, Floats, Integers
from nearkin.learn.bases import Basis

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

    Last comes the overall score. Shapes and scores differ from model to model.
    """

    def __init__(
        self,
        bases: list[Basis],
        terms: list[Floats],
        scores: Float32s,  # folds × outputs × rows
        held_out: Float32s,
        score_start: float,
        has_text: bool = False,
    ) -> None:
        self.bases, self.scores = bases, scores
        covariance = np.atleast_2d(np.cov(held_out))
        deviation = np.sqrt(covariance.trace()) + 1e-6
        # Classes that words tell apart each lie in a direction of their own.
        most = len(held_out) if has_text else SCORE_DIRECTIONS
        self.directions = _principal(covariance, most)[1] / deviation
        least = LEAST_PLAIN * min(1, np.sqrt(MANY_COLUMNS / len(bases)))
        self.groups = []
        for index, (basis, term) in enumerate(zip(bases, terms, strict=True)):
            shapes = _principal(basis.covariance(term[-1]), SHAPE_DIRECTIONS)[1] @ term
            shapes /= deviation
            self.groups.append(Group(index, shapes, START))
            start = START * (least + float(basis.deviation(shapes[-1])))
            for table in basis.plain:
                same = np.broadcast_to(table, (len(term), *table.shape))
                self.groups.append(Group(index, same, start))
        widths = [*(group.tables.shape[1] for group in self.groups), len(self.directions)]
        self.group_of_coordinate = np.repeat(np.arange(len(widths)), widths)
        self.starts = np.array([*(group.start for group in self.groups), START * score_start])

    def unweighted(self, model: int, rows: Integers) -> Float32s:
        """Rows × coordinates."""
        located = [basis.located.take(rows) for basis in self.bases]
        own = [located[g.column].read(g.tables[model].astype(np.float32)) for g in self.groups]
        score = self.directions @ self.scores[model][:, rows]
        return np.vstack(
            [*own, score - score.mean(axis=1, keepdims=True)], dtype=np.float32
        ).T.copy()

    def tables(
        self, model: int, weights: Floats, user_weights: Floats, negligible: float
    ) -> tuple[Floats, ...]:
        """Each feature's weighted coordinates × places.

        A column's coordinates say much the same, so they are turned to their principal directions.
        The slightest are dropped, up to a total variance of `negligible`.
        """
        stacks: list[list[Floats]] = [[] for _ in self.bases]
        for group, weight in zip(self.groups, weights, strict=False):
            stacks[group.column].append(group.tables[model] * weight)
        tables, variances = [], []
        for basis, stack, weight in zip(self.bases, stacks, user_weights, strict=True):
            table = basis.centred(np.vstack(stack))
            spread, turn = _principal(basis.covariance(table), len(table))
            tables.append(weight * (turn @ table))
            variances.append(weight**2 * np.maximum(spread, 0))
        ascending = np.sort(np.concatenate(variances))
        floor = ascending[np.cumsum(ascending) <= negligible].max(initial=0)
        return tuple(table[v > floor] for table, v in zip(tables, variances, strict=True))


def _principal(covariance: Floats, most: int) -> tuple[Floats, Floats]:
    """The largest variances, and their directions as rows."""
    variances, directions = np.linalg.eigh(covariance)
    return variances[::-1][:most], directions.T[::-1][:most]
