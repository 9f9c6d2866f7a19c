"""That a file's space fits its columns. Compiled code does not check its indices."""

import math

import numpy as np

from nearkin.columns import Column, Known
from nearkin.settings import METRICS
from nearkin.space import Space
from nearkin.space.grid import CategoryGrid, NumberGrid
from nearkin.space.learned import LearnedSpace
from nearkin.space.linear import Linear
from nearkin.space.scaled import MAX_ONE_HOT_CELLS, SCALINGS, NumberAxis, ScaledSpace
from nearkin.space.score import Score, Trees
from nearkin.store.bounds import require_floats, require_indices, require_shape, require_within
from nearkin.store.container import require


def check_space(space: Space, known: Known) -> None:
    columns, width = len(known.compared), space.owners.size
    require(space.metric in METRICS and width, "its space is of no known kind")
    require_indices(space.owners, "coordinates", (width,), columns + 1)
    require_floats(space.importance, "columns' shares", (columns,), 0, 1 + 1e-9)
    if space.caps is not None:
        require_floats(space.caps, "caps", (width,), 0, math.inf)
    if isinstance(space, ScaledSpace):
        _check_scaled(space, known)
    else:
        assert isinstance(space, LearnedSpace), "every kind of space needs its checks"
        _check_learned(space, known)


def _check_scaled(space: ScaledSpace, known: Known) -> None:
    cosine = space.metric == "cosine"
    require(space.scale in SCALINGS, "its scaling is of no known kind")
    require(len(space.axes) == len(known.compared), "its axes do not match its columns")
    require_floats(space.weights, "weights", (len(space.axes),), low=0)
    for axis, column in zip(space.axes, known.compared, strict=True):
        if isinstance(axis, NumberAxis):
            require(not column.is_category, "its axes do not match its columns")
            _check_number_axis(axis)
        else:
            width = len(column.levels) + 1 if cosine else 1
            require(column.is_category and axis.width == width, "its axes do not match its columns")
    widths = [axis.width for axis in space.axes]
    owners = np.repeat(np.arange(len(widths)), widths)
    require(np.array_equal(space.owners, owners), "its coordinates do not match its axes")
    if max(widths) > 2:  # one-hot, so the points are far larger than the file
        require(len(owners) * len(known.values) <= MAX_ONE_HOT_CELLS, "its points are too many")


def _check_number_axis(axis: NumberAxis) -> None:
    scaling = axis.scaling
    require_within([axis.median, scaling.span_error], "scalings")
    if isinstance(scaling, Linear):
        require_within([scaling.origin, scaling.anchor], "scalings")
        require(scaling.span > 0, "its scalings are out of range")
    else:
        _check_knots(scaling.knots)
        require_floats(scaling.shares, "ranks", scaling.knots.shape, 0, 1)


def _check_learned(space: LearnedSpace, known: Known) -> None:
    columns, classes = len(known.compared), max(len(known.target.levels), 1)
    usual = (space.scale, space.metric) == ("learned", "euclidean") and space.caps is None
    require(usual, "its space is of no known kind")
    require(len(space.grids) == len(space.tables) == columns, "its grids do not match its columns")
    require_floats(space.weights, "weights", (columns,), low=0)
    for grid, table, column in zip(space.grids, space.tables, known.compared, strict=True):
        _check_grid(grid, column)
        require_floats(table, "tables", (len(table), grid.size))
    sizes = [grid.size for grid in space.grids]
    _check_score(space.score_coordinates, sizes)
    _check_score(space.score, sizes)
    require_within(len(space.score.intercept), "score's outputs", 1, classes)
    require_floats(space.towards, "directions", (classes, len(space.score.intercept)))
    widths = [*map(len, space.tables), len(space.score_coordinates.intercept)]
    owners = np.repeat(np.arange(columns + 1), widths)
    require(np.array_equal(space.owners, owners), "its coordinates do not match its tables")
    if space.adjustment:
        require(not known.target.levels, "it adjusts a category")
        require_within(list(vars(space.adjustment).values()), "adjustments")


def _check_grid(grid: NumberGrid | CategoryGrid, column: Column) -> None:
    require(isinstance(grid, CategoryGrid) == column.is_category, "a grid does not suit its column")
    if isinstance(grid, NumberGrid):
        _check_knots(grid.knots)
        require_within(grid.gap_place, "places", 0, len(grid.knots))
    else:
        count = len(column.levels) + 1
        require_indices(grid.place_of_code, "places", (count,), count)
        require_within(grid.place_of_code, "places", 0, grid.size - 1)


def _check_knots(knots: np.ndarray) -> None:
    require_floats(knots, "knots", (max(knots.size, 1),))
    require((knots[1:] > knots[:-1]).all(), "its knots are out of order")


def _check_score(score: Score, sizes: list[int]) -> None:
    outputs = len(score.intercept)
    require_floats(score.intercept, "scores", (outputs,))
    require(len(score.terms) == len(sizes), "its terms do not match its columns")
    for term, size in zip(score.terms, sizes, strict=True):
        require_floats(term, "terms", (outputs, size))
    if score.trees:
        _check_trees(score.trees, outputs, sizes)


def _check_trees(trees: Trees, outputs: int, sizes: list[int]) -> None:
    count, depth = len(trees.columns), trees.columns.shape[-1]
    require(count and 1 <= depth <= 8, "its trees are empty or too deep")
    require_indices(trees.columns, "trees", (count, depth), len(sizes))
    require_shape(trees.thresholds, "trees", (count, depth), np.uint8)
    require_floats(trees.leaves, "leaves", (count, outputs, 2**depth))
    require_floats(trees.leaf_rows, "leaves", (count, 2**depth), low=0)
    shapes = [bins.shape for bins in trees.bin_of_place]
    require(shapes == [(size,) for size in sizes], "its trees do not match its columns")
