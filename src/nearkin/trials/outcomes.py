"""What happened to each tested row, under the model and under the baselines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from nearkin.errors import InputError
from nearkin.learn import learn
from nearkin.notices import Advance, progress
from nearkin.predictor import Predictions, Predictor
from nearkin.rows import Floats, KnownRows, sample_rows
from nearkin.rule import Rule
from nearkin.scores import squared_errors
from nearkin.search.threads import share, usable_threads
from nearkin.settings import Settings
from nearkin.trials.splits import Split

BASELINE_SCALES = {"unscaled neighbours": "none", "min-max neighbours": "minmax"}
CURVE_KS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
CURVE_ROWS = 3000
LEARNING_STEPS = 6  # of the progress bar, where a test is one
PROBABILITIES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Outcomes:
    """One entry for each tested row. The chances are zero when the target is a number."""

    answers: NDArray[Any]
    squared_errors: Floats
    answer_chances: Floats
    truth_chances: Floats
    positive_chances: Floats
    low: Floats
    high: Floats
    distances: Floats


@dataclass(frozen=True)
class Tested:
    by_method: dict[str, Outcomes]  # "model" first
    error_by_k: dict[int, float]  # the model's mean squared error, had that many rows voted
    ks: list[int]  # the model's k in each split
    importance: Floats  # how much each column counted, on average over the splits


def run_splits(
    splits: list[Split],
    settings: Settings,
    positive: int,
    fitted: Predictor | None = None,
    baselines: bool = True,
) -> Tested:
    """Fit on each split and test. `fitted` is a model of all the known rows, to test as it is."""
    fewest = min(len(split.learned_from) for split in splits)
    if fitted is None and settings.k and fewest < settings.k <= len(splits[0].rows):
        raise InputError(
            f"-k {settings.k} is more than the {fewest} rows that are left when some are held "
            "out. Pass a smaller k, or give a TEST file."
        )
    scales = BASELINE_SCALES if baselines else {}
    parts: dict[str, list[Outcomes]] = {name: [] for name in ("model", "the average", *scales)}
    curve_ks = [k for k in CURVE_KS if k <= fewest]
    curves, ks, importances = [], [], []
    with progress(
        "Evaluating", len(splits) * ((0 if fitted else LEARNING_STEPS) + 1 + len(scales))
    ) as advance:
        rules = {} if fitted else _learn_each(splits, settings, advance)
        for place, split in enumerate(splits):
            rows = split.training()
            model = fitted or Predictor(rows, rules[place], settings.threads)
            parts["model"] += _try(model, split, positive)
            parts["the average"] += _try(_Average(split.rows), split, positive)
            curves.append(_errors_by_k(model, split, curve_ks, CURVE_ROWS // len(splits)))
            ks.append(model.rule.voting.k)
            importances.append(model.rule.space.importance)
            advance(1)
            rows = replace(rows, weights=np.ones_like(rows.weights))
            for name, scale in scales.items():
                rule = learn(rows, Settings(scale=scale, threads=settings.threads))
                parts[name] += _try(Predictor(rows, rule, settings.threads), split, positive)
                advance(1)
    errors = np.hstack(curves).mean(axis=1).tolist()
    joined = {name: _joined(outcomes) for name, outcomes in parts.items()}
    return Tested(
        joined, dict(zip(curve_ks, errors, strict=True)), ks, np.mean(importances, axis=0)
    )


def _learn_each(splits: list[Split], settings: Settings, advance: Advance) -> dict[int, Rule]:
    """Learning keeps to one thread, so the splits are learned side by side."""
    rules = {}

    def learn_one(place: int, stop: int) -> None:
        rules[place] = learn(splits[place].training(), settings)
        advance(LEARNING_STEPS)

    # Held throughout, or the first to finish would lift the limit for the others.
    with threadpool_limits(1, "blas"):
        share(learn_one, range(len(splits)), usable_threads(settings.threads))
    return rules


@dataclass(frozen=True)
class _Average:
    """Predicts the mean, or the class shares, of all the known rows.

    A fold's own average would lean away from the rows held out, and look worse than a constant.
    """

    rows: KnownRows

    def predict(self, values: Floats) -> Predictions:
        predictions = Predictions.empty(len(values), self.rows.classes)
        if self.rows.classes:
            sizes = np.bincount(self.rows.targets, minlength=self.rows.classes)
            predictions.probabilities[:] = sizes / len(self.rows)
            predictions.answers[:] = sizes.argmax()
        else:
            predictions.answers[:] = self.rows.targets.mean()
        return predictions


def _try(method: Predictor | _Average, split: Split, positive: int) -> list[Outcomes]:
    step = PROBABILITIES_AT_ONCE // (method.rows.classes + 1)
    pieces = [slice(start, start + step) for start in range(0, len(split.truths), step)]
    return [outcomes_of(method.predict(split.values[p]), split.truths[p], positive) for p in pieces]


def outcomes_of(predictions: Predictions, truths: NDArray[Any], positive: int = 0) -> Outcomes:
    answers, rows = predictions.answers, np.arange(len(truths))
    if predictions.probabilities.shape[1]:
        chances = np.pad(predictions.probabilities, [(0, 0), (0, 1)])  # for a class never seen
        errors = squared_errors(chances, truths)
        picked = chances[rows, answers], chances[rows, truths], chances[rows, positive]
    else:
        errors, nothing = squared_errors(answers, truths), np.zeros(len(rows))
        picked = nothing, nothing, nothing
    return Outcomes(
        answers, errors, *picked, predictions.low, predictions.high, predictions.distances
    )


def _joined(parts: list[Outcomes]) -> Outcomes:
    return Outcomes(
        *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
    )


def _errors_by_k(model: Predictor, split: Split, ks: list[int], most_rows: int) -> Floats:
    sample = sample_rows(len(split.truths), most_rows)
    values, truths = split.values[sample], split.truths[sample]
    errors = np.zeros((len(ks), len(sample)))
    for found in model.known.nearest(values, ks[-1]):
        for place, k in enumerate(ks):
            predictions = model.hold(found, values, replace(model.rule.voting, k=k)).predictions
            errors[place, found.rows] = outcomes_of(predictions, truths[found.rows]).squared_errors
    return errors
