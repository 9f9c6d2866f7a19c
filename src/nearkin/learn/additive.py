"""An additive model, ridge or logistic, whose penalties are chosen on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.core.numeric import Float32s, Floats
from nearkin.learn.bases import Basis
from nearkin.learn.objective import Objective, logarithmic_objectives
from nearkin.space.members.terms import Terms

PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1)  # finer steps gain nothing
OVERFITTED = 1.001  # penalties weaken until the held-out loss is this many times its least
ROWS_FOR_A_COLUMN = 10  # with fewer, short lists of the strongest columns are tried too
SHORTLISTS = (2, 8, 32)  # one of them is within a factor of two of any short list
MOST_ITERATIONS = 40  # a fit starts from the last, so it seldom needs half as many
ROUGH_ITERATIONS = 3  # with very many outputs; the whole walk then has about twenty
CONVERGED = 3e-5  # a step's gain, as a share of the loss


@dataclass(frozen=True)
class Additive:
    objective: Objective
    intercepts: Floats  # models × outputs
    terms: list[Floats]  # for each column, models × outputs × places
    scores: Float32s

    def member(self, model: int, share: float = 1.0) -> Terms:
        """One model, with that share of its difference from the prior."""
        prior = self.objective.prior()
        intercept = prior + share * (self.intercepts[model] - prior)
        return Terms(intercept, tuple(share * term[model] for term in self.terms))


@dataclass(frozen=True)
class _Fit:
    coefficients: Float32s  # models × outputs × functions
    scores: Float32s
    penalty: float


class _Design:
    """The basis functions at each row; a column's are turned so that they are uncorrelated."""

    def __init__(self, bases: list[Basis]) -> None:
        self.functions, variances = [], [np.ones(1)]
        for basis in bases:
            spread, turn = np.linalg.eigh(basis.covariance(basis.functions))
            varies = spread > 1e-8
            self.functions.append(turn.T[varies] @ basis.centred(basis.functions))
            variances.append(spread[varies])
        self.variances = np.concatenate(variances).astype(np.float32)
        self.widths = [len(functions) for functions in self.functions]
        self.starts = np.cumsum([1, *self.widths])[:-1]  # the intercept comes first
        self.matrix = np.ones((len(self.variances), len(bases[0].located.places)), np.float32)
        for basis, functions, start in zip(bases, self.functions, self.starts, strict=True):
            self.matrix[start : start + len(functions)] = basis.located.read(
                functions.astype(np.float32)
            )

    def scores(self, coefficients: Float32s) -> Float32s:
        flat = coefficients.reshape(-1, len(self.matrix))
        return (flat @ self.matrix).reshape(*coefficients.shape[:2], -1)

    def gradient(self, residuals: Float32s) -> Float32s:
        flat = residuals.reshape(-1, self.matrix.shape[1])
        return (flat @ self.matrix.T).reshape(*residuals.shape[:2], -1)

    def strengths(self, coefficients: Float32s) -> Floats:
        """Models × columns: the deviation of each term, relative to that of a typical one."""
        by_function = (coefficients**2).sum(axis=1)[:, 1:] * self.variances[1:]
        owners = np.repeat(np.arange(len(self.widths)), self.widths)
        squares = np.array([np.bincount(owners, each, len(self.widths)) for each in by_function])
        return np.sqrt(squares / (squares.mean(axis=1, keepdims=True) + 1e-18))

    def terms(self, coefficients: Float32s) -> list[Floats]:
        pairs = zip(self.functions, self.starts, strict=True)
        return [
            coefficients[..., start : start + len(functions)] @ functions
            for functions, start in pairs
        ]


def fit_additive(bases: list[Basis], objective: Objective, may_multiply: bool = True) -> Additive:
    design = _Design(bases)
    models = [
        _fit_objective(bases, design, each)
        for each in [objective, *(logarithmic_objectives(objective) if may_multiply else ())]
    ]

    def loss(model: Additive) -> float:
        link = model.objective.link
        return objective.loss(link.numbers(model.scores) if link else model.scores)

    return min(models, key=loss)


def _fit_objective(bases: list[Basis], design: _Design, objective: Objective) -> Additive:
    even = np.ones((len(objective.training), len(bases)))
    fit = _walk_penalties(design, objective, even)
    # Fit again, with less penalty on the columns that proved to matter and more on the rest.
    fits = [fit, _solve(design, objective, fit, 1 / (design.strengths(fit.coefficients) + 0.1))]
    if objective.truth.shape[1] < ROWS_FOR_A_COLUMN * len(bases):
        # Here chance in the many columns can drown the few that matter, so try those alone.
        singly = _solve(design, objective, _prior_fit(design, objective), even)
        ranks = (-design.strengths(singly.coefficients)).argsort(kind="stable").argsort()
        for count in SHORTLISTS:
            if 4 * count <= len(bases):
                fits.append(_walk_penalties(design, objective, np.where(ranks < count, 1, 1e9)))
    fit = min(fits, key=lambda each: objective.loss(each.scores))

    intercepts = fit.coefficients[..., 0].astype(float)
    return Additive(objective, intercepts, design.terms(fit.coefficients), fit.scores)


def _prior_fit(design: _Design, objective: Objective) -> _Fit:
    start = np.zeros(
        (len(objective.training), len(objective.truth), len(design.matrix)), np.float32
    )
    start[..., 0] = objective.prior()
    return _Fit(start, design.scores(start), PENALTIES[0])


def _walk_penalties(design: _Design, objective: Objective, relative_penalties: Floats) -> _Fit:
    """Weaken the penalty for as long as that helps, starting each fit from the last."""
    # If no penalty beats the prior, there are no terms: a vote would magnify even tiny ones.
    best = fit = _prior_fit(design, objective)
    # The prior is the average of all rows, held-out ones included, which flatters it in a small
    # table. So the walk stops by comparing its own steps, and not by comparing with the prior.
    least = np.inf
    for penalty in PENALTIES if objective.link else PENALTIES[2:]:
        fit = _solve(design, objective, replace(fit, penalty=penalty), relative_penalties)
        best = min(best, fit, key=lambda each: objective.loss(each.scores))
        least = min(least, objective.loss(fit.scores))
        if objective.loss(fit.scores) > OVERFITTED * least:
            break
    return best


def _solve(design: _Design, objective: Objective, start: _Fit, relative_penalties: Floats) -> _Fit:
    """Conjugate gradients for all models at once, so that a step is two matrix products.

    `relative_penalties` is models × columns.
    """
    penalties = start.penalty * np.repeat(relative_penalties, design.widths, axis=1)
    penalties = np.pad(penalties, ((0, 0), (1, 0)), constant_values=1e-3)
    penalties = penalties[:, None].astype(np.float32)
    coefficients, scores = start.coefficients, start.scores
    residuals, curvature = objective.gradients(scores)
    scaling = 1 / (curvature.sum(axis=2, keepdims=True) * design.variances + penalties)
    direction = last_downhill = np.zeros_like(coefficients)
    for _ in range(ROUGH_ITERATIONS if objective.is_wide else MOST_ITERATIONS):
        downhill = design.gradient(residuals) - penalties * coefficients
        scaled = scaling * downhill
        momentum = _dot(scaled, downhill - last_downhill) / (
            _dot(scaling * last_downhill, last_downhill) + 1e-12
        )
        direction, last_downhill = scaled + np.maximum(momentum, 0) * direction, downhill
        change = design.scores(direction)
        bend = _bend(objective, scores, curvature, change) + _dot(penalties * direction, direction)
        step = _dot(downhill, direction) / (bend + 1e-12)
        if not objective.link:  # the curvature of a logistic loss holds only nearby
            step = np.minimum(step, np.sqrt(change[0].size / (_dot(change, change) + 1e-12)))
        coefficients, scores = coefficients + step * direction, scores + step * change
        residuals, curvature = objective.gradients(scores)
        if np.all(step * _dot(downhill, direction) <= CONVERGED * _dot(residuals, residuals)):
            break
    return _Fit(coefficients, scores, start.penalty)


def _bend(
    objective: Objective, scores: Float32s, curvature: Float32s, change: Float32s
) -> Float32s:
    """The second derivative of each model's loss along a change of its scores."""
    if len(objective.truth) == 1:
        return _dot(curvature * change, change)
    weighted = objective.expected(scores) * objective.training * change
    common = weighted.sum(axis=1, keepdims=True)  # raising all classes alike changes nothing
    return np.maximum(_dot(weighted, change) - _dot(common, common), 0)


def _dot(left: Float32s, right: Float32s) -> Float32s:
    return np.einsum("mij,mij->m", left, right)[:, None, None]
