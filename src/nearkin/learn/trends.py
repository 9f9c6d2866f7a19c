"""Find how a number's level moves with time, all else being equal."""

from dataclasses import replace

import numpy as np

from nearkin.core.numeric import Floats, sample_rows
from nearkin.data.outliers import without_outliers
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.trend import Trend

MOST_ROWS = 3000  # each period's level is then good to a few hundredths of the error
MOST_COLUMNS = 3  # each costs a prediction of those rows
PERIODS, LATER = 12, 4  # of equal numbers of rows; the later ones test the earlier ones' line
FEWEST_ROWS = 5 * PERIODS
BORNE_OUT = 0.6  # the line's squared error on the later periods, as a share of a level line's
SUGGESTIVE, SIGNIFICANT = 2.0, 4.0  # standard errors of the slope
SLOPE_DOUBT = 0.3  # of a trend, since none goes on just as it has


def find_trends(model: NeighbourModel) -> tuple[Trend, ...]:
    """By the date columns that count most."""
    schema = model.schema
    if model.index.placement.baselines is None:
        return ()
    dates = {
        name for name, main in zip(schema.order, schema.features, strict=False) if main.is_time
    }
    chosen = [name for name in model.importance if name in dates][:MOST_COLUMNS]
    return tuple(trend for name in chosen if (trend := _trend(model, name)))


def _trend(model: NeighbourModel, name: str) -> Trend | None:
    place = model.schema.order.index(name)
    dated = np.flatnonzero(~np.isnan(model.rows.values[:, place]))
    if len(dated) < FEWEST_ROWS:
        return None
    # One mistyped year must not move the present.
    known = without_outliers(model.rows.values[dated, place])
    latest, span = float(known.max()), float(np.ptp(known))
    picked = sample_rows(len(dated), MOST_ROWS)
    picked = picked[np.argsort(known[picked], kind="stable")]
    if len(np.unique(known[picked])) < LATER:
        return None

    rows = model.rows.take(dated[picked])
    truths = model.target.without_outliers().values[dated[picked]]
    values = rows.values.copy()
    values[:, place] = latest
    today = model.predict(replace(rows, values=values)).answers
    times, then, now = (_by_period(a) for a in ((known[picked] - latest) / span, truths, today))
    multiplies = bool(np.quantile(truths, 0.01) >= 0 and min(then.min(), now.min()) > 0)
    levels = np.log(then / now) if multiplies else then - now
    line, evidence = np.polyfit(times, levels, 1)[0], _evidence(times, levels)
    slope = line if evidence > SIGNIFICANT and _is_borne_out(times, levels) else 0
    # A line that is not borne out may still go on.
    doubt = abs(line) * (SLOPE_DOUBT if slope else evidence > SUGGESTIVE)
    # Neighbouring rows differ by noise alone. That shows in the steps too, but does not add up.
    noise = np.mean(np.diff(truths - today) ** 2) * PERIODS / len(truths)
    noise /= np.mean(now**2) if multiplies else 1
    wander = np.sqrt(max(np.sum(np.diff(levels - slope * times) ** 2 - noise), 0))
    # The last periods say more of today's level than the line does.
    offset = np.mean((levels - slope * times)[-LATER // 2 :]) if slope else 0
    return Trend(name, latest, span, multiplies, *map(float, (offset, slope, wander, doubt)))


def _by_period(values: Floats) -> Floats:
    return np.array([part.mean() for part in np.array_split(values, PERIODS)])


def _is_borne_out(times: Floats, levels: Floats) -> bool:
    """Whether the earlier periods' line foretold the later ones."""
    early, late = np.s_[:-LATER], np.s_[-LATER:]
    if np.ptp(times[early]) < 0.1:
        return False
    slope = np.polyfit(times[early], levels[early], 1)[0]
    last = np.s_[-LATER - 2 : -LATER]
    changes, ahead = levels[late] - levels[last].mean(), times[late] - times[last].mean()
    return bool(np.sum((changes - slope * ahead) ** 2) < BORNE_OUT * np.sum(changes**2))


def _evidence(times: Floats, levels: Floats) -> float:
    """By how many standard errors the line through all periods rises or falls."""
    likeness = np.corrcoef(times, levels / span)[0, 1] ** 2 if (span := np.ptp(levels)) else 0
    return float(np.sqrt(likeness * (PERIODS - 2) / max(1 - likeness, 1e-12)))
