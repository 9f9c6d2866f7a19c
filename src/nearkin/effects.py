"""How far each of a row's values moves its prediction from that of an ordinary row."""

from collections.abc import Callable

import numpy as np

from nearkin.predictor import Predictor
from nearkin.rows import Floats, Integers, sample_rows
from nearkin.space.learned import LearnedSpace

TRIAL_ROWS = 2500  # predictions spent on measuring the effects in a space that was not learned
TRIAL_CELLS = 2_000_000  # held at once
TRIED_NUMBERS = 5
TRIED_CATEGORIES = 12


def column_effects(predictor: Predictor, positive: int | None) -> Callable[[Floats], Floats]:
    """A function from values to rows × columns effects, towards that class or a higher number."""
    if isinstance(space := predictor.rule.space, LearnedSpace):
        return lambda values: space.effects(values, positive or 0)
    return _TriedEffects(predictor, positive)


class _TriedEffects:
    """Measured by trial: set a column of some known rows to a value, and hold the vote again."""

    def __init__(self, predictor: Predictor, positive: int | None) -> None:
        rows = predictor.rows
        self.levels = rows.levels
        sample = rows.values[sample_rows(len(rows), 2000)]
        grids = [
            _grid(column, levels) for column, levels in zip(sample.T, rows.levels, strict=True)
        ]
        self.tried = [values for values, _ in grids]
        subjects = sample[sample_rows(len(sample), max(8, TRIAL_ROWS // sum(map(len, self.tried))))]
        columns = np.repeat(np.arange(len(grids)), [len(tried) for tried in self.tried])
        outcomes = _outcomes(predictor, positive, subjects, columns, np.concatenate(self.tried))
        self.effects = []
        for index, (_, commonness) in enumerate(grids):
            own = outcomes[columns == index]
            changes = own - commonness @ own / commonness.sum()
            effects, noise = changes.mean(axis=1), changes.std(axis=1) / np.sqrt(len(subjects))
            rounding = 1e-9 * np.abs(own).max()
            self.effects.append(np.where(np.abs(effects) > noise + rounding, effects, 0))

    def __call__(self, values: Floats) -> Floats:
        found = np.zeros(values.shape, order="F")
        for index, (tried, effects) in enumerate(zip(self.tried, self.effects, strict=True)):
            if self.levels[index]:
                by_code = np.zeros(self.levels[index] + 1)
                by_code[tried.astype(np.intp)] = effects
                found[:, index] = by_code[values[:, index].astype(np.intp)]
            else:
                found[:, index] = np.nan_to_num(np.interp(values[:, index], tried, effects))
        return found


def _outcomes(
    predictor: Predictor, positive: int | None, subjects: Floats, columns: Integers, values: Floats
) -> Floats:
    """Trials × subjects: the prediction when that trial's column is set to its value."""
    outcomes = np.empty((len(columns), len(subjects)))
    step = max(1, TRIAL_CELLS // subjects.size)
    for start in range(0, len(columns), step):
        some = slice(start, start + step)
        trials = np.tile(subjects, (len(columns[some]), 1, 1))
        trials[np.arange(len(trials)), :, columns[some]] = values[some, None]
        estimates = predictor.predict(trials.reshape(-1, subjects.shape[1])).estimates
        merits = estimates if positive is None else estimates[:, positive]
        outcomes[some] = merits.reshape(len(trials), -1)
    return outcomes


def _grid(column: Floats, levels: int) -> tuple[Floats, Integers]:
    """The values to try in a column, ascending for a number, and how common each is."""
    if levels:
        codes, counts = np.unique(column, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:TRIED_CATEGORIES]
        return codes[commonest], counts[commonest]
    filled = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
    middles = filled[((np.arange(TRIED_NUMBERS) + 0.5) * len(filled) / TRIED_NUMBERS).astype(int)]
    numbers, counts = np.unique(middles, return_counts=True)
    if len(numbers) == 1:  # nearly all rows agree, so try the ends too
        numbers, counts = np.unique(filled, return_counts=True)
        kept = np.unique([0, counts.argmax(), len(numbers) - 1])
        numbers, counts = numbers[kept], counts[kept]
    return numbers, counts
