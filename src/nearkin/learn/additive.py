"""An additive model, ridge or logistic, whose penalties are chosen on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.learn.features import Feature, Singles
from nearkin.learn.goal import Goal, logarithmic_goals
from nearkin.rows import Floats

PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1)
VALUE_PENALTIES = (100, 30, 10, 3, 1, 0.3)  # for a category of many values
OVERFITTED = 1.001  # penalties weaken until the held-out loss is this many times its least
ROWS_FOR_A_COLUMN = 10  # with fewer, short lists of the strongest columns are tried too
SHORTLISTS = (2, 8, 32)
MOST_ITERATIONS = 40
CONVERGED = 3e-5  # a step's gain, as a share of the loss


@dataclass(frozen=True)
class Additive:
    goal: Goal
    intercepts: Floats  # models × outputs
    terms: list[Floats]  # for each column, models × outputs × places
    scores: Singles


@dataclass(frozen=True)
class _Fit:
    coefficients: Singles  # models × outputs × functions
    scores: Singles
    penalty: float


class _Design:
    """The basis functions at each row; a column's are turned so that they are uncorrelated."""

    def __init__(self, features: list[Feature]) -> None:
        self.bases, variances = [], [np.ones(1)]
        for feature in features:
            spread, turn = np.linalg.eigh(feature.covariance(feature.basis))
            varies = spread > 1e-8
            self.bases.append(turn.T[varies] @ feature.centred(feature.basis))
            variances.append(spread[varies])
        self.variances = np.concatenate(variances).astype(np.float32)
        self.widths = [len(basis) for basis in self.bases]
        self.starts = np.cumsum([1, *self.widths])[:-1]  # the intercept comes first
        self.matrix = np.ones((len(self.variances), len(features[0].located.places)), np.float32)
        for feature, basis, start in zip(features, self.bases, self.starts, strict=True):
            self.matrix[start : start + len(basis)] = feature.located.read(basis.astype(np.float32))

    def scores(self, coefficients: Singles) -> Singles:
        flat = coefficients.reshape(-1, len(self.matrix))
        return (flat @ self.matrix).reshape(*coefficients.shape[:2], -1)

    def gradient(self, residuals: Singles) -> Singles:
        flat = residuals.reshape(-1, self.matrix.shape[1])
        return (flat @ self.matrix.T).reshape(*residuals.shape[:2], -1)

    def strengths(self, coefficients: Singles) -> Floats:
        """Models × columns: the deviation of each term, relative to that of a typical one."""
        by_function = (coefficients**2).sum(axis=1)[:, 1:] * self.variances[1:]
        owners = np.repeat(np.arange(len(self.widths)), self.widths)
        squares = np.array([np.bincount(owners, each, len(self.widths)) for each in by_function])
        return np.sqrt(squares / (squares.mean(axis=1, keepdims=True) + 1e-18))

    def terms(self, coefficients: Singles) -> list[Floats]:
        pairs = zip(self.bases, self.starts, strict=True)
        return [coefficients[..., start : start + len(basis)] @ basis for basis, start in pairs]


def fit_additive(features: list[Feature], goal: Goal) -> Additive:
    design = _Design(features)
    models = [_fit_goal(features, design, each) for each in [goal, *logarithmic_goals(goal)]]

    def loss(model: Additive) -> float:
        link = model.goal.link
        return goal.loss(link.numbers(model.scores) if link else model.scores)

    return min(models, key=loss)


def _fit_goal(features: list[Feature], design: _Design, goal: Goal) -> Additive:
    even = np.ones((len(goal.taught), len(features)))
    fit = _walk_penalties(design, goal, even)
    # Fit again, with less penalty on the columns that proved to matter and more on the rest.
    fits = [fit, _solve(design, goal, fit, 1 / (design.strengths(fit.coefficients) + 0.1))]
    if goal.truth.shape[1] < ROWS_FOR_A_COLUMN * len(features):
        # Here chance in the many columns can drown the few that matter, so try those alone.
        singly = _solve(design, goal, _knowing_nothing(design, goal), even)
        ranks = (-design.strengths(singly.coefficients)).argsort(kind="stable").argsort()
        for count in SHORTLISTS:
            if 4 * count <= len(features):
                fits.append(_walk_penalties(design, goal, np.where(ranks < count, 1, 1e9)))
    fit = min(fits, key=lambda each: goal.loss(each.scores))

    intercepts = fit.coefficients[..., 0].astype(float)
    model = Additive(goal, intercepts, design.terms(fit.coefficients), fit.scores)
    for index, feature in enumerate(features):
        if feature.has_many_values:
            model = _with_value_terms(model, index, feature)
    return model


def _knowing_nothing(design: _Design, goal: Goal) -> _Fit:
    start = np.zeros((len(goal.taught), len(goal.truth), len(design.matrix)), np.float32)
    start[..., 0] = goal.prior()
    return _Fit(start, design.scores(start), PENALTIES[0])


def _walk_penalties(design: _Design, goal: Goal, relative_penalties: Floats) -> _Fit:
    """Weaken the penalty for as long as that helps, starting each fit from the last."""
    # If no penalty beats knowing nothing, there are no terms: a vote would magnify even tiny ones.
    best = fit = _knowing_nothing(design, goal)
    # Knowing nothing still knows the held-out rows' average. In a small table that is a head start,
    # so the walk is judged by its own steps.
    least = np.inf
    for penalty in PENALTIES if goal.link else PENALTIES[2:]:
        fit = _solve(design, goal, replace(fit, penalty=penalty), relative_penalties)
        best = min(best, fit, key=lambda each: goal.loss(each.scores))
        least = min(least, goal.loss(fit.scores))
        if goal.loss(fit.scores) > OVERFITTED * least:
            break
    return best


def _solve(design: _Design, goal: Goal, start: _Fit, relative_penalties: Floats) -> _Fit:
    """Conjugate gradients for all models at once, so that a step is two matrix products.

    `relative_penalties` is models × columns.
    """
    penalties = start.penalty * np.repeat(relative_penalties, design.widths, axis=1)
    penalties = np.pad(penalties, ((0, 0), (1, 0)), constant_values=1e-3)
    penalties = penalties[:, None].astype(np.float32)
    coefficients, scores = start.coefficients, start.scores
    residuals, curvature = goal.slopes(scores)
    scaling = 1 / (curvature.sum(axis=2, keepdims=True) * design.variances + penalties)
    direction = last_downhill = np.zeros_like(coefficients)
    for _ in range(MOST_ITERATIONS):
        downhill = design.gradient(residuals) - penalties * coefficients
        scaled = scaling * downhill
        momentum = _dot(scaled, downhill - last_downhill) / (
            _dot(scaling * last_downhill, last_downhill) + 1e-12
        )
        direction, last_downhill = scaled + np.maximum(momentum, 0) * direction, downhill
        change = design.scores(direction)
        bend = _bend(goal, scores, curvature, change) + _dot(penalties * direction, direction)
        step = _dot(downhill, direction) / (bend + 1e-12)
        if not goal.link:  # the curvature of a logistic loss holds only nearby
            step = np.minimum(step, np.sqrt(change[0].size / (_dot(change, change) + 1e-12)))
        coefficients, scores = coefficients + step * direction, scores + step * change
        residuals, curvature = goal.slopes(scores)
        if np.all(step * _dot(downhill, direction) <= CONVERGED * _dot(residuals, residuals)):
            break
    return _Fit(coefficients, scores, start.penalty)


def _bend(goal: Goal, scores: Singles, curvature: Singles, change: Singles) -> Singles:
    """The second derivative of each model's loss along a change of its scores."""
    if len(goal.truth) == 1:
        return _dot(curvature * change, change)
    weighted = goal.expected(scores) * goal.taught * change
    common = weighted.sum(axis=1, keepdims=True)  # raising all classes alike changes nothing
    return np.maximum(_dot(weighted, change) - _dot(common, common), 0)


def _dot(left: Singles, right: Singles) -> Singles:
    return np.einsum("mij,mij->m", left, right)[:, None, None]


def _with_value_terms(model: Additive, index: int, feature: Feature) -> Additive:
    """Give each value of a category its rows' mean residual, shrunk as far as helps."""
    places, size = feature.located.places, feature.grid.size
    residuals, curvature = (
        np.array([[np.bincount(places, output, size) for output in outputs] for outputs in slopes])
        for slopes in model.goal.slopes(model.scores)
    )

    def shrunk(penalty: float) -> Additive:
        term = feature.centred(residuals / (curvature + penalty))
        terms = [*model.terms[:index], term, *model.terms[index + 1 :]]
        scores = model.scores + feature.located.read(term.astype(np.float32))
        return replace(model, terms=terms, scores=scores)

    best = min(map(shrunk, VALUE_PENALTIES), key=lambda each: model.goal.loss(each.scores))
    return best if model.goal.is_gain(model.scores, best.scores, margin=2) else model
