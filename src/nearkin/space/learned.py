"""The learned space: a few coordinates for each feature that counts, and the overall score."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.columns.schema import Schema
from nearkin.columns.words.telling import WORTH_NAMING
from nearkin.core.caching import cached_property
from nearkin.core.numeric import BLOCK_ROWS, CACHED_CELLS, EPSILON, Floats, slices, sum_in_order
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.data.dataset import Dataset
from nearkin.space import members  # noqa: F401  (so that a model file can name them)
from nearkin.space.base import Placed, Rounding, Space
from nearkin.space.donors import Donors
from nearkin.space.grids import Grid, Gridded, Grids, Tables
from nearkin.space.members.word_weights import check_words, quoted_words
from nearkin.space.scaled import ScaledSpace
from nearkin.space.score import Score

LARGEST_PART = 4  # of a score, in standard scores or log odds; it only bounds rounding
PLACED_AT_ONCE = 1024  # rows, whose inputs then stay in the processor's cache


@dataclass(frozen=True)
class Link(Part, tag="link"):
    """From a score to the number that it stands for, within the range of the known ones."""

    lowest: float  # of the score
    highest: float
    growth: float  # 0 if columns add to the number; else they multiply it, by exp(growth × score)
    unit: float
    origin: float
    share: float = 1.0  # of the whole number that this gives; the voters bring the rest

    def numbers(self, scores: Floats) -> Floats:
        scores = np.minimum(np.maximum(scores, self.lowest), self.highest)
        return self.origin + self.unit * (np.exp(self.growth * scores) if self.growth else scores)

    def check(self) -> None:
        require_within(list(vars(self).values()), "adjustments")
        require_within(self.share, "adjustments", 1e-3, 1)


@dataclass(frozen=True, eq=False)
class LearnedSpace(Space, tag="learned space"):
    is_checkable, saves_points = False, True

    grids: tuple[Grid, ...]  # for each feature
    tables: tuple[Floats, ...]  # for each feature, its coordinates × places
    score: Score
    directions: Floats  # the score's coordinates × its outputs
    origin: Floats  # of those coordinates
    towards: Floats  # classes × outputs: the direction in which that class, or the number, rises
    shares: Floats  # each compared column's share of the held-out skill
    adjustment: Link | None = None  # from the score to a baseline

    @property
    def description(self) -> str:
        return "a learned scaling"

    @cached_property
    def widths(self) -> list[int]:
        return [*map(len, self.tables), len(self.directions)]

    @cached_property
    def feature_coordinates(self) -> Tables:
        return Tables(self.tables)

    def place(self, rows: Dataset) -> Placed:
        points, scores = self._points_and_scores(rows)
        return Placed(points, self.adjustment.numbers(scores[0]) if self.adjustment else None)

    def donors(self, known: Dataset) -> Donors:
        return Donors(known, self)

    def amid(self, completions: Dataset, count: int) -> Placed:
        """Where rows lie that may each be any of `count` consecutive completions."""
        points, scores = self._points_and_scores(completions)
        middles = points.reshape(-1, count, points.shape[1]).mean(axis=1)
        scores = scores.reshape(len(scores), -1, count)
        if self.adjustment:
            baselines = self.adjustment.numbers(scores[0])
            doubts = baselines.std(axis=1, ddof=1) / self.adjustment.share
            return Placed(middles, baselines.mean(axis=1), doubts)
        if len(self.towards) > 1:  # chances must be averaged: the mean of log odds is too sure
            shifts = _log_mean_odds(scores) - scores.mean(axis=2)
            for direction, shift in zip(self.directions.T, shifts, strict=True):
                middles[:, -len(direction) :] += shift[:, None] * direction
        return Placed(middles)

    def _points_and_scores(self, rows: Dataset) -> tuple[Floats, Floats]:
        """Rows × coordinates, and outputs × rows."""
        own, (width, outputs) = self.feature_coordinates, self.directions.shape
        points = np.empty((len(rows), len(own.owners) + width))
        scores = np.empty((outputs, len(rows)))
        for some in slices(len(rows), PLACED_AT_ONCE):
            block = self.inputs(rows.take(some))
            scores[:, some] = totals = self.score.totals(block)
            points[some, :-width] = own.read(block).T
            points[some, -width:] = self._score_coordinates(block, totals).T
        return points, scores

    def _score_coordinates(self, rows: Gridded, totals: Floats) -> Floats:
        coordinates = np.empty((len(self.origin), totals.shape[1]))
        for some in slices(totals.shape[1], CACHED_CELLS // self.directions.size):
            products = self.directions.T[..., None] * totals[:, None, some]
            coordinates[:, some] = sum_in_order(products) - self.origin[:, None]
        schema = rows.dataset.schema
        if schema.weighted:
            for coordinate, direction in zip(coordinates, self.directions, strict=True):
                parts = self.score.parts(rows, direction)
                coordinate += sum((schema.weights[i] - 1) * parts[i] for i in schema.weighted)
        return coordinates

    @cached_property
    def _rounding(self) -> Rounding:
        errors = [4 * EPSILON * (1 + grid.cancellation()) for grid in self.grids]
        own = [e * np.abs(table).max(axis=1) for e, table in zip(errors, self.tables, strict=True)]
        own.append(sum(errors) * LARGEST_PART * np.abs(self.directions).sum(axis=1))
        return Rounding(np.hstack(own)[None], np.full(sum(self.widths), 4 * EPSILON))

    def rounding(self, rows: Dataset) -> Rounding:
        return self._rounding

    def importance(self, schema: Schema) -> Floats:
        return self.shares

    def effects(self, rows: Dataset, class_index: int) -> Floats:
        effects = np.empty(rows.main_values.shape)
        for some in slices(len(rows), BLOCK_ROWS):
            block = self.inputs(rows.take(some))
            parts = self.score.parts(block, self.towards[class_index])
            effects[some] = rows.schema.by_column(parts * rows.schema.weights[:, None]).T
        return effects

    def causes(self, rows: Dataset, place: int, class_index: int) -> pl.Series | None:
        schema, towards = rows.schema, self.towards[class_index]
        column, own = schema.compared[place], schema.owners == place
        if own.sum() == 1 or schema.levels[place] or not len(rows):
            return None
        blocks = (self.inputs(rows.take(some)) for some in slices(len(rows), BLOCK_ROWS))
        parts = np.hstack([self.score.parts(block, towards)[own] for block in blocks])
        signs = np.sign(parts.sum(axis=0))
        if schema.features[place].is_text:
            return quoted_words(self.score, rows, place, towards, signs)
        matter = parts * signs > WORTH_NAMING * (parts * signs).max(axis=0)
        phrases = column.encoder.telling(rows.values[:, own], matter.T)
        return None if phrases is None else f"{column.name} = " + phrases

    def inputs(self, rows: Dataset) -> Gridded:
        return self.score.inputs(rows, self._input_grids)

    @cached_property
    def _input_grids(self) -> Grids:
        return self.score.grids(self.grids)

    def scaled_columns(self, rows: Dataset) -> dict[str | None, Floats]:
        points, owners = self.place(rows).points, self.owners(rows.schema)
        names = enumerate([*rows.schema.order, None])
        return {name: points[:, owners == owner] for owner, name in names}

    def contrast(self, rows: Dataset) -> Space | None:
        is_plain = len(rows.schema.order) > 1 and not rows.texts
        return ScaledSpace.fit(rows, "none", self.metric) if is_plain else None

    def check(self) -> None:
        count, outputs = len(self.grids), self.directions.shape[-1]
        require(self.metric == "euclidean", "its space is of no known kind")
        require(len(self.tables) == count, "its tables do not match its grids")
        for grid, table in zip(self.grids, self.tables, strict=True):
            require_array(table, "tables", (len(table), grid.size))
        require(self.origin.size and outputs, "its score has no coordinates")
        require_array(self.directions, "directions", (len(self.origin), outputs))
        require_array(self.origin, "directions", (len(self.origin),))
        self.score.check_against([grid.size for grid in self.grids], outputs)

    def check_against(self, rows: Dataset, classes: int) -> None:
        levels = [grid.levels for grid in self.grids]
        require(levels == rows.schema.levels.tolist(), "its grids do not match its columns")
        require_array(self.shares, "columns' shares", (len(rows.schema.order),), 0, 1 + 1e-9)
        require_array(self.towards, "directions", (max(classes, 1), self.directions.shape[1]))
        check_words(self.score, rows.schema)
        require(not (classes and self.adjustment), "it adjusts a category")


def _log_mean_odds(scores: Floats) -> Floats:
    """Outputs × rows: the scores whose chances are the mean of those along the last axis."""
    logs = np.vstack([scores, 0 * scores]) if len(scores) == 1 else scores
    odds = np.exp(np.maximum(logs - logs.max(axis=0), -30))
    means = np.log((odds / odds.sum(axis=0)).mean(axis=2))
    return (
        means[:1] - means[1:]
        if len(scores) == 1
        else means - means.mean(axis=0) + scores.mean(axis=(0, 2))
    )
