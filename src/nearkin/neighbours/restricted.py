"""A model in which only the known rows that a restriction allows are neighbours."""

from dataclasses import replace

import numpy as np

from nearkin.core.numeric import Floats, sample_rows
from nearkin.data.restriction import Restriction
from nearkin.data.tallies import Predictions
from nearkin.neighbours.interval import COVERAGE, Interval
from nearkin.neighbours.neighbour_model import NeighbourModel

TRIED_ROWS = 1000  # enough to measure an interval's coverage to within two in a hundred


def restricted_model(model: NeighbourModel, restriction: Restriction | None) -> NeighbourModel:
    """Eligible neighbours lie farther off, so known rows show how far and how wrong is usual."""
    if restriction is None:
        return model
    model = replace(model, index=replace(model.index, restriction=restriction))
    if model.interval is None and model.reach is None:
        return model
    tried = sample_rows(len(model.rows), TRIED_ROWS)
    rows = replace(model.rows.take(tried), known_as=tried)
    found = model.predict(restriction.on_known(rows))
    if found.is_empty.all() or np.array_equal(found.distances, model.predict(rows).distances):
        return model
    found, truths = found.take(~found.is_empty), model.target.values[tried[~found.is_empty]]
    if model.reach is not None:
        model = replace(model, reach=max(model.reach, float(np.quantile(found.distances, 0.99))))
    return replace(model, interval=model.interval and _stretched(model.interval, found, truths))


def _stretched(interval: Interval, found: Predictions, truths: Floats) -> Interval:
    """Wide enough for these rows too."""
    if not interval.floor:
        return Interval.calibrate(truths - found.answers, found.spreads)
    errors, tail = (truths - found.answers) / (found.spreads + interval.floor), (1 - COVERAGE) / 2
    low, high = np.quantile(errors, [tail, 1 - tail], method="weibull").tolist()
    return replace(interval, below=max(interval.below, -low), above=max(interval.above, high))
