"""Rules that say which points a query may have as neighbours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearkin.core.errors import InputError
from nearkin.search.arrays import as_matrix

AXES = 3  # of a ball
MARGIN = 1e-9  # of a cube around its ball: far more than rounding can move a point


class Ball(NamedTuple):
    """The three attributes from `column` on lie at most `radius` from the query's centre.

    For places that are unit vectors, the radius is the chord of the greatest angle between them.
    """

    column: int
    centres: ArrayLike  # [query, axis]
    radius: ArrayLike  # one for all, or one for each query


class Rule(NamedTuple):
    """A point is eligible if every attribute lies from `low` to `high`, and it is in every ball.

    `low` and `high` broadcast to [query, attribute]. Equal ends ask for the same value. A point
    with a NaN attribute is never eligible, and a query with a NaN in its rule has no such point.
    """

    low: ArrayLike = -np.inf
    high: ArrayLike = np.inf
    balls: Sequence[Ball] = ()

    def bounds(self, queries: int, width: int) -> "Bounds":
        if width == 0:
            raise InputError("A rule needs an index that was given attributes.")
        low = _filled(self.low, (queries, width), "low")
        high = _filled(self.high, (queries, width), "high")
        has_range = np.ones(width, np.uint8)
        spheres = np.empty((queries, len(self.balls), AXES + 1))
        for at, ball in enumerate(self.balls):
            if ball.column not in range(width - AXES + 1):
                raise InputError(
                    f"A ball needs {AXES} attributes from its column on, but its column is "
                    f"{ball.column!r} and the index has {width:,}."
                )
            centres = _filled(ball.centres, (queries, AXES), "centres")
            radius = _filled(ball.radius, (queries,), "radius")[:, None]
            axes = np.s_[:, int(ball.column) : int(ball.column) + AXES]
            is_free = (low[axes] == -np.inf).all() and (high[axes] == np.inf).all()
            # A point in a ball is in its cube, unless squares leave the range of float64.
            has_range[axes[1]] = not is_free or ((radius < 1e-150) | (radius > 1e150)).any()
            with np.errstate(all="ignore"):
                spheres[:, at] = np.hstack([centres, np.where(radius < 0, np.nan, radius**2)])
                # The cube around a ball lets boxes rule out points by their ranges alone.
                half = radius + MARGIN * (radius + np.abs(centres))
                low[axes] = np.maximum(low[axes], centres - half)
                high[axes] = np.minimum(high[axes], centres + half)
        columns = np.array([ball.column for ball in self.balls], np.int64)
        return Bounds(low, high, has_range, len(columns), columns, spheres)


class Bounds(NamedTuple):
    """A checked rule, in the form that the searches take."""

    low: Any  # [query, attribute]
    high: Any
    has_range: Any  # [attribute]: 0 where the range is only the cube around a ball
    balls: int
    columns: Any  # [ball]: its first attribute
    spheres: Any  # [query, ball]: the centre, then the squared radius

    def take(self, queries: slice | np.ndarray) -> "Bounds":
        low, high, spheres = self.low[queries], self.high[queries], self.spheres[queries]
        return self._replace(low=low, high=high, spheres=spheres)

    @np.errstate(all="ignore")
    def eligible(self, attributes: np.ndarray, queries: slice) -> np.ndarray:
        """A mask of [query, point]. It defines eligibility, and `sieve` rounds as it does."""
        some = self.take(queries)
        mask = np.ones((len(some.low), len(attributes)), bool)
        for values, low, high in zip(attributes.T, some.low.T, some.high.T, strict=True):
            mask &= (low[:, None] <= values) & (values <= high[:, None])
        for column, sphere in zip(self.columns, some.spheres.swapaxes(0, 1), strict=True):
            gaps = (attributes[:, column + axis] - sphere[:, axis, None] for axis in range(AXES))
            mask &= sum(gap * gap for gap in gaps) <= sphere[:, AXES, None]
        return mask


def checked_attributes(attributes: ArrayLike | None, points: int) -> np.ndarray:
    """A float64 copy, with no columns if there are no attributes."""
    if attributes is None:
        return np.empty((points, 0))
    checked = np.array(as_matrix(attributes, "attributes"), np.float64, order="C")
    if len(checked) != points:
        raise InputError(f"There are {points:,} points, but {len(checked):,} rows of attributes.")
    if np.isinf(checked).any():
        row, column = np.argwhere(np.isinf(checked))[0]
        raise InputError(
            f"The attributes must be finite or NaN, but attributes[{row}, {column}] is "
            f"{checked[row, column]}."
        )
    return checked


def _filled(values: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    try:
        return np.broadcast_to(values, shape).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(
            f"A rule's {name} must be numbers that broadcast to the shape {shape}, with a row for "
            "each query."
        ) from None
