"""How far each of a row's values moves its prediction from that of an ordinary row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Floats, Integers, sample_rows, slices
from nearkin.data.dataset import Dataset
from nearkin.neighbours.neighbour_model import NeighbourModel

TRIAL_ROWS = 2500  # predictions spent on measuring the effects in a space that was not learned
TRIAL_CELLS = 2_000_000  # held at once
TRIED_NUMBERS, TRIED_CATEGORIES = 5, 12  # each value that is tried leaves fewer rows to try it on


class Effects(NamedTuple):
    of: Callable[[Dataset], Floats]  # rows × columns
    add_up: bool  # to a score, which can put rows in order


def column_effects(model: NeighbourModel, positive: int | None) -> Effects:
    """Towards that class, or a higher number."""

    def from_space(rows: Dataset) -> Floats:
        effects = model.index.effects(rows, positive or 0)
        assert effects is not None
        return effects

    if model.space.effects(model.rows.take(slice(0)), 0) is None:
        return Effects(_TriedEffects(model, positive), add_up=False)
    return Effects(from_space, add_up=True)


class _TriedEffects:
    """Measured by trial: set a column of some known rows to a value, and hold the vote again."""

    def __init__(self, model: NeighbourModel, positive: int | None) -> None:
        self.levels = model.schema.levels
        sample = model.rows.take(sample_rows(len(model.rows), 2000))
        grids = [
            _grid(column, levels)
            for column, levels in zip(sample.main_values.T, self.levels, strict=False)
        ]
        self.tried = [values for values, _ in grids]
        subjects = sample.take(
            sample_rows(len(sample), max(8, TRIAL_ROWS // sum(map(len, self.tried))))
        )
        columns = np.repeat(np.arange(len(grids)), [len(tried) for tried in self.tried])
        outcomes = _outcomes(model, positive, subjects, columns, np.concatenate(self.tried))
        self.effects = []
        for index, (_, commonness) in enumerate(grids):
            own = outcomes[columns == index]
            changes = own - commonness @ own / commonness.sum()
            effects, noise = changes.mean(axis=1), changes.std(axis=1) / np.sqrt(len(subjects))
            rounding = 1e-9 * np.abs(own).max()
            self.effects.append(np.where(np.abs(effects) > noise + rounding, effects, 0))

    def __call__(self, rows: Dataset) -> Floats:
        values = rows.main_values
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
    model: NeighbourModel,
    positive: int | None,
    subjects: Dataset,
    columns: Integers,
    values: Floats,
) -> Floats:
    """Trials × subjects: the prediction when that trial's column is set to its value."""
    outcomes = np.empty((len(columns), len(subjects)))
    for some in slices(len(columns), TRIAL_CELLS // subjects.values.size):
        count = len(columns[some])
        trials = subjects.take(np.tile(np.arange(len(subjects)), count))
        changed = np.repeat(columns[some], len(subjects))
        trials.values[np.arange(len(trials)), changed] = np.repeat(values[some], len(subjects))
        outcomes[some] = model.target.merits(model.predict(trials), positive).reshape(count, -1)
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
