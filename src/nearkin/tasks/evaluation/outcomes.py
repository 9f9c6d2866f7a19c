"""What happened to each tested row, under the model and under the baselines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import progress
from nearkin.core.numeric import Floats, sample_rows, slices
from nearkin.core.options import checked
from nearkin.core.settings import Settings
from nearkin.core.threads import share, usable_threads
from nearkin.data.dataset import Dataset
from nearkin.data.restriction import Restriction
from nearkin.data.tallies import Predictions
from nearkin.data.target import Target
from nearkin.learn.fitting import fit_arranged
from nearkin.learn.head_start import compile_search_ahead
from nearkin.learn.held_out import Trial
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.restricted import restricted_model
from nearkin.tasks.evaluation.holdouts import Split

BASELINE_SCALES = {"unscaled neighbours": "none", "min-max neighbours": "minmax"}
CURVE_KS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)  # more voters seldom change the error
TEXTBOOK_KS = range(1, 16)  # a small table tries each of these too, as a student would
SMALL_TABLE = 1000  # the tables of textbooks and courses have no more rows
CURVE_ROWS = 3000  # enough for a smooth curve
LEARNING_STEPS = 6  # of the progress bar, where a test is one
PROBABILITIES_AT_ONCE = 4_000_000  # 32 MB


@dataclass(frozen=True)
class Outcomes:
    """One entry for each tested row. The chances are zero when the target is a number."""

    answers: np.ndarray
    squared_errors: Floats
    answer_chances: Floats
    truth_chances: Floats
    positive_chances: Floats
    low: Floats
    high: Floats

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Tested:
    by_method: dict[str, Outcomes]  # "model" first
    predicted: pl.DataFrame  # the model's result columns, and how far each row is a `miss`
    mean_estimates: Floats  # the model's mean chance of each class, or its one mean number
    error_by_k: dict[int, float]  # the model's mean squared error, had that many rows voted
    wrong_by_k: dict[int, float]  # the share of wrong classes; empty for a number
    ks: list[int]  # the model's k in each split
    importance: dict[str, float]  # how much each column counted, on average over the splits
    is_learned: bool  # whether the columns' weights were learned, rather than set


def run_splits(
    rows: Dataset,
    target: Target,
    splits: list[Split],
    settings: Settings,
    positive: int,
    fitted: NeighbourModel | None = None,
    baselines: bool = True,
    restriction: Restriction | None = None,
) -> Tested:
    """Fit on each split and test. `fitted` is a model of all the known rows, to test as it is."""
    fewest, k = min(len(split.learned_from) for split in splits), settings["k"]
    if fitted is None and k and fewest < k <= len(rows):
        raise InputError(
            f"{Option('k', k)} is more than the {fewest} rows that are left when some are held "
            "out. Pass a smaller k, or give a table to test on."
        )
    scales = BASELINE_SCALES if baselines else {}
    threads = usable_threads(settings["threads"])
    if scales and rows.schema.levels.any():  # the baselines' categories have caps
        compile_search_ahead(len(rows), threads, has_caps=True)
    parts: dict[str, list[Outcomes]] = {name: [] for name in ("model", "the average", *scales)}
    models: dict[int, NeighbourModel] = {}
    by_baseline: dict[tuple[str, int], list[Outcomes]] = {}
    tried = {*CURVE_KS, *(TEXTBOOK_KS if len(rows) <= SMALL_TABLE else ())}
    curve_ks = sorted(k for k in tried if k <= fewest)
    predicted, totals = [], np.zeros(len(target.classes) or 1)
    curves, ks, importance = [], [], dict.fromkeys(rows.schema.order, 0.0)
    steps = len(splits) * ((0 if fitted else LEARNING_STEPS) + 1 + len(scales))
    with progress("Evaluating", steps) as advance:

        def fit(place: int) -> None:
            some = splits[place].learned_from
            models[place] = fit_arranged(
                rows.take(some), target.take(some), settings, whole=len(rows)
            )
            advance(LEARNING_STEPS)

        def try_baseline(name: str, place: int) -> None:
            some = splits[place].learned_from
            plain = checked(Settings, {"scale": scales[name], "threads": settings["threads"]})
            known = _unweighted(rows.take(some)), target.take(some)
            baseline = restricted_model(fit_arranged(*known, plain, whole=len(rows)), restriction)
            by_baseline[name, place] = _try(baseline.predict, splits[place], positive)
            advance(1)

        # The quick baselines come last, to keep every thread busy until the folds are learned.
        tasks = [partial(fit, place) for place in range(0 if fitted else len(splits))]
        tasks += [partial(try_baseline, *one) for one in product(scales, range(len(splits)))]
        # Held throughout, or the first to finish would lift the limit for the others.
        with threadpool_limits(1, "blas"):
            share(lambda task, stop: tasks[task](), range(len(tasks)), threads)
        for place, split in enumerate(splits):
            model = fitted or restricted_model(models.pop(place), restriction)
            for some, truths in _blocks(split):
                predictions = model.predict(some)
                parts["model"].append(_outcomes(predictions, truths, positive))
                predicted.append(_result_columns(predictions, truths, parts["model"][-1]))
                totals += (predictions.estimates.T * weights_of(some)).sum(axis=-1)
            # A fold's own average would lean away from the rows held out, and look too poor.
            parts["the average"] += _try(
                lambda some: target.average(len(some), rows.weights), split, positive
            )
            curves.append(_errors_by_k(model, split, curve_ks, CURVE_ROWS // len(splits)))
            ks.append(model.vote.k)
            for name, part in model.importance.items():
                importance[name] += part / len(splits)
            advance(1)
            for name in scales:
                parts[name] += by_baseline[name, place]
    curve, weights = (np.concatenate(each, axis=-1) for each in zip(*curves, strict=True))
    errors, wrong = np.average(curve, axis=2, weights=weights).T.tolist()
    return Tested(
        {name: _joined(each) for name, each in parts.items()},
        pl.concat(predicted),
        totals / sum(weights_of(split.tested).sum() for split in splits),
        dict(zip(curve_ks, errors, strict=True)),
        dict(zip(curve_ks, wrong, strict=True)) if target.classes else {},
        ks,
        importance,
        is_learned=not model.space.is_checkable,
    )


def weights_of(rows: Dataset) -> Floats:
    return np.ones(len(rows)) if rows.weights is None else rows.weights


def _unweighted(rows: Dataset) -> Dataset:
    columns = tuple(replace(column, weight=1.0) for column in rows.schema.columns)
    return replace(rows, schema=replace(rows.schema, columns=columns))


def _try(predict: Callable[[Dataset], Predictions], split: Split, positive: int) -> list[Outcomes]:
    return [_outcomes(predict(some), truths, positive) for some, truths in _blocks(split)]


def _blocks(split: Split) -> Iterator[tuple[Dataset, Target]]:
    step = PROBABILITIES_AT_ONCE // (len(split.truths.classes) + 1)
    for some in slices(len(split.tested), step):
        yield split.tested.take(some), split.truths.take(some)


def _result_columns(predictions: Predictions, truths: Target, outcomes: Outcomes) -> pl.DataFrame:
    """A miss is the chance that was given to the wrong classes, or how far a number is off."""
    miss = 1 - outcomes.truth_chances if truths.classes else np.sqrt(outcomes.squared_errors)
    own = truths.result_columns(predictions, as_json=False)
    return pl.DataFrame(own | {"distance": predictions.distances, "miss": miss})


def _outcomes(predictions: Predictions, truths: Target, positive: int) -> Outcomes:
    answers, rows = predictions.answers, np.arange(len(predictions.answers))
    picked = [np.zeros(len(rows))] * 3
    if truths.classes:
        chances = np.pad(predictions.probabilities, [(0, 0), (0, 1)])  # for a class never seen
        picked = [chances[rows, choice] for choice in (answers, truths.values, positive)]
    errors = truths.squared_errors(predictions.estimates)
    return Outcomes(answers, errors, *picked, predictions.low, predictions.high)  # type: ignore[call-arg]


def _joined(parts: list[Outcomes]) -> Outcomes:
    arrays = zip(*(vars(part).values() for part in parts), strict=True)
    return Outcomes(*map(np.concatenate, arrays))


def _errors_by_k(
    model: NeighbourModel, split: Split, ks: list[int], most_rows: int
) -> tuple[Floats, Floats]:
    """For each k: each row's squared error, and whether its answer is wrong. Then their weights."""
    sample = sample_rows(len(split.tested), most_rows)
    trial = Trial(model, split.tested.take(sample), split.truths.take(sample))
    found, truths = (trial.predictions(replace(model.vote, k=k)) for k in ks[::-1]), trial.truths
    errors = [[truths.squared_errors(p.estimates), p.answers != truths.values] for p in found]
    return np.array(errors[::-1]), weights_of(trial.rows)
