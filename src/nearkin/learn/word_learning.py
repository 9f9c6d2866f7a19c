"""Learn what the words of the text columns say of the target, beside the additive model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.core.numeric import Float32s, Floats, Integers
from nearkin.data.dataset import Dataset
from nearkin.learn.additive import Additive
from nearkin.learn.bases import Basis, derived_basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import DerivedInput, Learned
from nearkin.learn.sparse_linear import TextDesign
from nearkin.space.members.terms import Terms
from nearkin.space.members.word_weights import Words, WordScore
from nearkin.space.score import Member

# From one under which a row hardly speaks for itself, to one that fits it nearly exactly.
PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
# Words fit what these shares of the additive terms leave, as if both had been fitted together. The
# text columns' own terms (topics, and a category's values) count less than the other columns', or
# words would learn little of a new spelling.
OTHERS_SHARE, OWN_SHARE = 0.75, 0.4
ENOUGH_HELD_OUT = 1500  # rows, on which to choose the penalty
LEAST_GAIN = 1.0  # standard errors; words that gain less are not worth their time and space
MOST_DIRECTIONS, MOST_OUTPUTS = 3, 10  # with more classes, so few directions tell others little


class WordsLearned(NamedTuple):
    model: Learned  # the additive model and the words together
    inputs: list[DerivedInput]  # each column's own score, for other members to build on


class _Mix(NamedTuple):
    """A score is the prior, a shift, and multiples of the additive terms and of the words'."""

    loss: float
    shares: Floats  # of the other columns' terms, and of the text columns' own
    scale: float
    shift: Floats


def learn_words(rows: Dataset, bases: list[Basis], additive: Additive) -> WordsLearned | None:
    """None if the rows keep no text, or its words do not help."""
    objective = additive.objective
    if not (places := [place for place in rows.schema.worded if rows.schema.weights[place]]):
        return None
    design = TextDesign.of(rows, places, len(objective.truth))
    is_own = np.isin(rows.schema.owners, places)
    own_terms = sum(
        bases[i].located.read(additive.terms[i].astype(np.float32)) for i in np.flatnonzero(is_own)
    )
    prior = objective.prior()[:, None]
    fitter = _Fitter(design, objective, np.array([additive.scores - prior - own_terms, own_terms]))
    tables, mix = fitter.fit()
    *by_fold, whole = (design.members(mix.scale * t) for t in [*tables, np.mean(tables, axis=0)])
    sums = np.empty((len(places), *objective.truth.shape), np.float32)
    for fold, members in enumerate(by_fold):
        own = np.flatnonzero(objective.fold_of_row == fold)
        sums[..., own] = [member.sums(rows.take(own)) for member in members]
    held_out = (
        prior + mix.shift[:, None] + np.tensordot(mix.shares, fitter.held_out, 1) + sums.sum(axis=0)
    )
    if not (
        mix.scale and objective.is_gain(objective.held_out(additive.scores), held_out, LEAST_GAIN)
    ):
        return None

    def with_terms(model: int, words: list[Words]) -> list[Member]:
        pairs = zip(mix.shares[is_own.astype(int)], additive.terms, strict=True)
        intercept = additive.member(model, mix.shares[0]).intercept + mix.shift
        return [Terms(intercept, tuple(share * term[model] for share, term in pairs)), *words]

    folds = [with_terms(fold, words) for fold, words in enumerate(by_fold)]
    columns = zip(sums, zip(*by_fold, whole, strict=True), strict=True)
    return WordsLearned(
        Learned(folds, with_terms(-1, whole), held_out.astype(np.float32)),
        [one for column in columns for one in _inputs(*column)],
    )


def _inputs(held_out: Float32s, models: Sequence[Words]) -> Iterator[DerivedInput]:
    """The main directions of one column's score. `models` are the folds', and then the whole."""
    outputs = len(held_out)
    count = min(MOST_DIRECTIONS, max(outputs - 1, 1)) * (outputs <= MOST_OUTPUTS)
    for direction in np.linalg.eigh(np.atleast_2d(np.cov(held_out)))[1].T[::-1][:count]:
        basis, grid = derived_basis(direction @ held_out)
        *by_fold, whole = (WordScore((one.place,), grid, one.along(direction)) for one in models)
        yield DerivedInput(basis, [basis.located] * len(by_fold), list(by_fold), whole)


class _Fitter:
    """Squared errors are far quicker to minimise than log loss. A `_Mix` then calibrates them."""

    def __init__(self, design: TextDesign, objective: Objective, terms: Float32s) -> None:
        """`terms` is the other columns' and the text columns' own, each models × outputs × rows."""
        self.design, self.objective, self.terms = design, objective, terms
        self.held_out = np.array([objective.held_out(own) for own in terms])
        self.folds = self.objective.fold_of_row[design.picked]
        self.tested = [np.flatnonzero(self.folds == i) for i in range(self.objective.folds)]

    def fit(self) -> tuple[list[Float32s], _Mix]:
        """Each fold's terms × outputs, under the penalty that suits the first folds."""
        count = len(self.tested)
        trying = min(count, math.ceil(ENOUGH_HELD_OUT * count / len(self.folds)))
        paths = [self._path(fold, PENALTIES) for fold in range(trying)]
        least, chosen, tables = np.inf, PENALTIES[0], []
        for penalty, *found in zip(PENALTIES, *paths, strict=True):
            if (loss := self._mix(found).loss) >= least:
                break
            least, chosen, tables = loss, penalty, found
        # Twice, since these have no earlier fit to start from.
        tables += [list(self._path(fold, [chosen] * 2))[-1] for fold in range(trying, count)]
        return tables, self._mix(tables)

    def _path(self, fold: int, penalties: Sequence[float]) -> Iterator[Float32s]:
        objective, picked = self.objective, self.design.picked
        truth = objective.truth[:, picked]
        others, own = self.terms[:, fold][..., picked]
        expected = objective.expected(
            objective.prior()[:, None] + OTHERS_SHARE * others + OWN_SHARE * own
        )
        sides = np.zeros_like(truth) if objective.link else 2 * truth - 1
        training = np.flatnonzero(self.folds != fold)
        return self.design.path(training, (truth - expected).T, sides.T, penalties)

    def _mix(self, tables: list[Float32s]) -> _Mix:
        """The best on the held-out rows of the folds that these tables are for."""
        pairs = list(zip(self.tested, tables, strict=False))
        said = np.vstack([self.design.vectors[own] @ table for own, table in pairs]).T
        rows = self.design.picked[np.concatenate([own for own, _ in pairs])]
        return _calibrated(self.objective, rows, self.held_out[..., rows], said)


def _calibrated(objective: Objective, rows: Integers, terms: Float32s, said: Float32s) -> _Mix:
    from scipy.optimize import minimize

    prior, outputs = objective.prior()[:, None], len(said)
    objective = replace(objective, truth=objective.truth[:, rows], weights=objective.weights[rows])
    said = said - said.mean(axis=1, keepdims=True)
    unit, pace = float(said.std()) or 1.0, np.sqrt(outputs)  # so that all slopes are of one size
    inputs = np.array([*terms, said / unit])

    def loss(mix: Floats) -> tuple[float, Floats]:
        scores = prior + pace * mix[3:, None] + np.tensordot(mix[:3], inputs, 1)
        errors = (objective.expected(scores) - objective.truth) * (2 if objective.link else 1)
        errors *= objective.weights
        slopes = np.r_[np.tensordot(inputs, errors), pace * errors.sum(axis=1)]
        return objective.deviance(scores) / len(rows), slopes / len(rows)

    # The upper bounds hold back a few rows that the words separate perfectly.
    bounds = [(0, 2), (0, 2), (0, 10), *[(-10, 10)] * outputs]
    start, options = np.r_[1, OWN_SHARE, 0.3, np.zeros(outputs)], {"maxiter": 20, "ftol": 1e-5}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return _Mix(found.fun, found.x[:2], found.x[2] / unit, pace * found.x[3:])
