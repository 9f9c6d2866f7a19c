"""The space in which unusual rows stand out: a robust Mahalanobis distance, and rare categories.

Whitening stretches the directions in which ordinary rows vary least. So a tall row that is very
light lies far out, though neither of its numbers does.
"""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.columns.schema import Schema
from nearkin.core.caching import cached_property
from nearkin.core.numeric import BLOCK_ROWS, Floats, Integers, slices
from nearkin.data.dataset import Dataset
from nearkin.space.base import Placed, Rounding, Space
from nearkin.space.scaled import ScaledSpace

CORE_SHARE = 0.75  # of the rows; the usual choice for the minimum covariance determinant
CORE_STEPS = 3  # later ones hardly change the core
RIDGE = 0.05  # added to each variance, so that no direction is stretched more than 4.5 times
GAP_SWEEPS = 4  # each brings a row's several gaps nearer to their likeliest values
ROUNDING = 1e-12  # far above that of a sum of ordinary coordinates, and far below any real gap


@dataclass(frozen=True, eq=False)
class WhitenedSpace(Space):
    """The coordinates of `base` with its numbers mixed, then each category's rarity."""

    is_checkable, saves_points = False, False

    base: ScaledSpace
    numbers: Integers  # the features that are mixed
    places: Integers  # their coordinates
    centre: Floats
    whitening: Floats  # symmetric, so that each coordinate stays close to its own column
    weights: Floats  # the user's, for those coordinates
    rarities: dict[int, Floats]  # for a category's feature: by code, and last for a new value

    @classmethod
    def fit(cls, base: ScaledSpace, rows: Dataset, sample: Dataset) -> "WhitenedSpace":
        schema = rows.schema
        main = schema.features[: len(schema.order)]
        numbers = np.flatnonzero([one.is_plain and not one.levels for one in main])
        places = np.cumsum([0, *base.widths])[numbers]
        scaled = base.place(sample).points[:, places] / base.weights[numbers]
        is_gap = np.isnan(sample.values[:, numbers])
        with threadpool_limits(1, "blas"):  # on more threads it adds up in another order
            centre, whitening = _fit_core(scaled, is_gap)
        rarities = {
            feature: schema.weights[feature] * _rarities(rows.values[:, feature], levels)
            for feature, levels in enumerate(schema.levels)
            if levels
        }
        weights = schema.weights[numbers]
        return cls("euclidean", base, numbers, places, centre, whitening, weights, rarities)

    @cached_property
    def widths(self) -> list[int]:
        return [*self.base.widths[:-1], len(self.rarities), 0]

    @cached_property
    def caps(self) -> Floats | None:
        caps = self.base.caps
        return None if caps is None else np.r_[caps, np.full(len(self.rarities), np.inf)]

    @cached_property
    def _unmixing(self) -> Floats:
        return np.linalg.inv(self.whitening).astype(float)

    def owners(self, schema: Schema) -> Integers:
        return np.r_[self.base.owners(schema), schema.owners[list(self.rarities)]]

    def place(self, rows: Dataset) -> Placed:
        points = np.empty((len(rows), sum(self.widths)), order="F")
        for some in slices(len(rows), BLOCK_ROWS):
            block = rows.take(some)
            own = self.base.place(block).points
            scaled = own[:, self.places] / self.base.weights[self.numbers] - self.centre
            is_gap = np.isnan(block.values[:, self.numbers])
            own[:, self.places] = _whitened(scaled, is_gap, self.whitening) * self.weights
            rare = [by_code[block.values[:, f].astype(int)] for f, by_code in self.rarities.items()]
            points[some] = np.column_stack([own, *rare])
        return Placed(points)

    def place_unmixed(self, rows: Dataset) -> Placed:
        """The rows in `base`, but with no sign of a missing number: it suits its row."""
        points, is_gap = self.base.place(rows).points, np.isnan(rows.values[:, self.numbers])
        if len(gapped := np.flatnonzero(is_gap.any(axis=1))):
            mixed = self.place(rows.take(gapped)).points[:, self.places] / self.weights
            scaled = _whitened(mixed, np.zeros(mixed.shape, bool), self._unmixing) + self.centre
            cells = np.ix_(gapped, self.places)
            likeliest = scaled * self.base.weights[self.numbers]
            points[cells] = np.where(is_gap[gapped], likeliest, points[cells])
            points[:, self.places[np.take(self.base.widths, self.numbers) > 1] + 1] = 0
        return Placed(points)

    def rounding(self, rows: Dataset) -> Rounding:
        width = sum(self.widths)
        return Rounding(np.broadcast_to(ROUNDING, (len(rows), width)), np.full(width, ROUNDING))

    def terms(self, schema: Schema, points: Floats, others: Floats) -> Floats:
        """A number's term is nothing where the two cells are equal, and can be below nothing."""
        terms = super().terms(schema, points, others)
        mixed = (points - others).T[self.places] / self.weights[:, None]
        own = (self._unmixing @ mixed) * (self.whitening @ mixed) - mixed**2
        terms.T[self.numbers] += own * self.weights[:, None] ** 2
        return terms


def _fit_core(scaled: Floats, is_gap: np.ndarray) -> tuple[Floats, Floats]:
    """The centre of the rows that lie closest together, and the matrix that whitens them."""
    centre, whitening = np.zeros(scaled.shape[1]), np.eye(scaled.shape[1])
    for _ in range(CORE_STEPS):
        whitened = _whitened(scaled - centre, is_gap, whitening)
        # Rounded, so that a change of unit cannot move equal rows out of the core.
        radii = np.linalg.norm(whitened, axis=1).astype(np.float32)
        in_core = radii <= np.quantile(radii, CORE_SHARE, method="higher")
        core, present = np.where(is_gap, 0, scaled)[in_core], 1.0 - is_gap[in_core]
        centre = core.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        core = (core - centre) * present
        variances, axes = np.linalg.eigh(core.T @ core / np.maximum(present.T @ present, 1))
        # Few rows leave some directions narrow by chance.
        ridge = RIDGE + len(centre) / len(core) / 4
        whitening = axes / np.sqrt(np.maximum(variances, 0) + ridge) @ axes.T
    return centre, whitening


def _whitened(centred: Floats, is_gap: np.ndarray, whitening: Floats) -> Floats:
    """A gap takes the value that best suits the row, so that it breaks no correlation."""
    whitened = np.zeros(centred.shape[::-1])
    # Not a matrix product, whose rounding depends on how many rows there are.
    for direction, numbers in zip(whitening, centred.T, strict=True):
        whitened += direction[:, None] * numbers
    for feature in np.tile(np.flatnonzero(is_gap.any(axis=0)), GAP_SWEEPS):
        direction, gaps = whitening[feature, :, None], np.flatnonzero(is_gap[:, feature])
        along = np.cumsum(direction * whitened[:, gaps], axis=0)[-1]
        whitened[:, gaps] -= direction * (along / (direction**2).sum())
    return whitened.T


def _rarities(codes: Floats, levels: int) -> Floats:
    """The standard score at which a normal curve has thinned as much as each value is rare.

    That is against a typical row's value, so in a column of many rare values none stands out.
    """
    counts = np.bincount(codes.astype(int), minlength=levels)
    typical = np.median(counts[codes.astype(int)])
    return np.sqrt(2 * np.log(np.maximum(typical / np.maximum(np.r_[counts, 0], 0.5), 1)))
