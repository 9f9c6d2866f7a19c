"""The space of a table with no target: columns count alike, and none counts twice."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from nearkin.core.numeric import EPSILON, Floats, sample_rows
from nearkin.data.column_order import in_column_order
from nearkin.data.dataset import Dataset
from nearkin.data.groups import content_order
from nearkin.space.scaled import NumberAxis, ScaledSpace
from nearkin.space.scalings import Linear

SAMPLE_ROWS = 8000  # spreads and correlations are then known to about 1%
PAIRED_ROWS, PAIRS = 2000, 16_000  # enough pairs for some to share a rare category
TAME_SHARE = 0.95  # of the numbers; the rest, and always the farthest, cannot stretch a scale
FAR = 1e6  # typical differences, past which a number would drown the other columns in rounding
LARGE_DIFFERENCE = 3  # in typical ones; a few wild pairs must not decide a correlation
# At 1, each column would have the same say among strangers. But a twin's prices and dates often
# differ as much as a stranger's, so the sharpest columns need more.
SHARPNESS = 1.5


class _Tamed(Linear):
    """Linear up to `FAR`, and logarithmic from there."""

    def placed(self, numbers: Floats) -> Floats:
        away, far = numbers - self.anchor, FAR * self.span
        is_far = np.abs(away) > far
        away[is_far] = (
            np.sign(away[is_far]) * far * (1 + np.log(np.abs(away[is_far])) - np.log(far))
        )
        return away / self.span


def typical_rows(rows: Dataset) -> Dataset:
    """A shuffled sample, the same whatever the order and names of rows and columns."""
    rows_by_content = in_column_order(rows, np.zeros(len(rows), np.int64))
    order = content_order(rows_by_content.main_values, *rows_by_content.texts)
    chosen = order[sample_rows(len(rows), SAMPLE_ROWS)]
    return rows.take(np.random.default_rng(0).permutation(chosen))


def balanced_space(rows: Dataset, sample: Dataset, *, matches: bool = False) -> ScaledSpace:
    """Where two rows differ in a column, they typically differ by 1, as two categories do.

    A space that `matches` records instead weighs each column by how sharply it singles rows out.
    Nearly all names and postcodes differ, so a pair that agrees in one says much.
    """
    space = ScaledSpace.fit(rows, "minmax", "euclidean")
    axes = tuple(
        replace(axis, scaling=_robust_scaling(values, axis.median))
        if isinstance(axis, NumberAxis) and not feature.in_block
        else axis
        for axis, feature, values in zip(
            space.axes, rows.schema.features, rows.values.T, strict=True
        )
    )
    space, schema = replace(space, axes=axes, weights=np.ones(len(axes))), rows.schema
    sample = sample.take(slice(PAIRED_ROWS))
    points, shifts = (
        space.place(sample).points,
        range(1, min(PAIRS // len(sample) + 1, len(sample))),
    )
    terms = [space.terms(schema, points, np.roll(points, shift, axis=0)) for shift in shifts]
    apart, units = np.sqrt(np.vstack(terms)), np.ones(len(schema.order))
    for place in np.flatnonzero(apart.any(axis=0)):
        if not schema.features[place].is_plain:  # text and vectors are scaled as a whole
            units[place] = np.median(apart[apart[:, place] > 0, place])
    apart = np.minimum(apart / units, LARGE_DIFFERENCE)
    shares = _own_shares(apart, len(sample))
    if matches:
        # No column is sharper than one in which each row has a single twin.
        shares /= np.maximum((apart**2).std(axis=0), len(sample) ** -0.5) ** SHARPNESS
        shares /= shares.max()
    weights = np.sqrt(shares) / units
    return replace(space, weights=schema.weights * weights[schema.owners])


def _robust_scaling(values: Floats, median: float) -> Linear:
    """By the mean difference between unequal numbers (Gini's), with the wildest pulled in.

    Equal pairs are left out, or a column that is mostly zeros would outweigh the rest.
    """
    ordered = np.sort(values[~np.isnan(values)]) - median
    sizes = np.sort(np.abs(ordered[ordered != 0]))
    if not len(sizes):  # a new number can only be measured against the size of the known one
        return _Tamed(median, abs(median) / 10 or 1.0, median, 0.0)
    limit = sizes[max(min(int(TAME_SHARE * len(sizes)), len(sizes) - 2), 0)]
    ordered, count = np.clip(ordered, -limit, limit) / limit, len(ordered)
    runs = np.diff(np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True]))
    total = (ordered * (2 * np.arange(count) - count + 1)).sum()
    span = float(limit * (2 * total / (count**2 - (runs**2).sum())))
    return _Tamed(median, span, median, EPSILON * (abs(median) / span + 4))


def _own_shares(apart: Floats, count: int) -> Floats:
    """For each column, the share of what it says that is its own: a half, if it has one copy.

    Two columns say the same thing if the pairs of rows that differ in one differ in the other.
    That holds for columns of any two kinds. `apart` has pairs of `count` rows × columns.
    """
    apart = apart - apart.mean(axis=0)
    lengths = np.linalg.norm(apart, axis=0)
    apart /= np.where(lengths > 1e-9, lengths, np.inf)
    with threadpool_limits(1, "blas"):  # on more threads it adds up in another order
        shared = np.maximum(apart.T @ apart, 0) ** 2
    shared = np.maximum(shared - 1 / count, 0) / (1 - 1 / count)  # less what chance gives
    np.fill_diagonal(shared, 1)
    # Copies are merged first, so that adding one changes no other column's share.
    shares = 1 / (shared**64).sum(axis=1)
    return shares / (shared * shares).sum(axis=1)
