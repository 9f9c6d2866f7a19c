"""A small neural network for each fold, on the inputs' basis functions, trained side by side."""

from itertools import pairwise

import numpy as np

from nearkin.core.numeric import Float32s, Floats
from nearkin.learn.bases import Basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import Learned, Problem
from nearkin.space.members.networks import Networks, stepped

UNITS = 128, 64
RATE = 0.005
DECAY = 0.05
MOST_STEPS = 1500
DROP = 0.0
NOISE = 0.0
AVERAGING = 6.0
BATCHES = 24
CATS = RMP = INIT = 1.0


def learn_networks(problem: Problem) -> Learned:
    from nearkin.learn.network_steps import adam_step  # Numba is slow to import

    objective, random = problem.objective, np.random.default_rng(0)
    folds, (outputs, rows) = objective.folds, objective.truth.shape
    functions = [_functions(basis) for basis in problem.input_bases]
    design = _Design(problem, functions)
    layers = _Layers([design.width, *UNITS, outputs], folds)
    for weights in layers.weights[:-1]:
        weights[:] = random.normal(size=weights.shape) * INIT / np.sqrt(weights.shape[1])
    layers.biases[-1][:] = objective.prior()
    slopes, average, kept = (layers.like() for _ in range(3))
    average.flat[:] = layers.flat
    moments = np.zeros((2, len(layers.flat)), np.float32)

    batch = int(np.clip(2 ** round(np.log2(rows / BATCHES)), 32, 256))
    training = [np.flatnonzero(objective.fold_of_row != fold) for fold in range(folds)]
    truth, epoch = objective.truth.T.copy(), max(1, len(training[0]) // batch)
    every = min(max(epoch, 20), 60)
    masks = (random.random(2 * folds * batch * design.width, np.float32) >= DROP) / np.float32(
        1 - DROP
    )
    noise = random.standard_normal(len(masks), np.float32) * np.float32(NOISE)
    kept_loss, kept_step, queue = np.inf, 0, np.empty((folds, 0), np.int64)
    for step in range(1, MOST_STEPS + 1):
        if queue.shape[1] < batch:
            queue = np.array(
                [np.resize(random.permutation(own), epoch * batch) for own in training]
            )
        some, queue = queue[:, :batch], queue[:, batch:]
        inputs = design.rows(some)
        if DROP:
            start = random.integers(len(masks) - inputs.size)
            inputs *= masks[start : start + inputs.size].reshape(inputs.shape)
        if NOISE:
            start = random.integers(len(masks) - inputs.size)
            inputs += noise[start : start + inputs.size].reshape(inputs.shape)
        _backpropagate(layers, inputs, truth[some], objective, slopes)
        rate = RATE * min(1, step / 10, 2.05 - 2 * step / MOST_STEPS)
        adam_step(
            layers.flat,
            slopes.flat,
            moments,
            average.flat,
            step,
            rate,
            DECAY,
            min(1, AVERAGING / (step + 1)),
        )
        if step % every == 0:
            held_out = design.held_out(average, objective)
            loss = objective.deviance(held_out)
            if loss < 0.999 * kept_loss:
                kept_loss, kept_step, kept_scores = loss, step, held_out
                kept.flat[:] = average.flat
            elif step - kept_step >= max(2 * every, kept_step // 4):
                break

    def member(some: slice) -> Networks:
        weights, biases = (
            tuple(stepped(a[some]) for a in each) for each in (kept.weights, kept.biases)
        )
        return Networks(tuple(functions), weights, biases)

    return Learned(
        [[member(slice(i, i + 1))] for i in range(folds)], [member(slice(None))], kept_scores
    )


def _functions(basis: Basis) -> Floats:
    table = basis.centred(basis.functions)
    table = table[basis.deviation(table[:, None]) > 1e-6]
    if basis.grid.levels:
        return table * CATS
    plain = sum(len(p) for p in basis.plain[:2])
    scale = np.where(np.arange(len(table)) < plain, 1.0, RMP)
    return table * scale[:, None]


class _Design:
    """The basis functions at each row. Those of derived inputs differ from fold to fold."""

    def __init__(self, problem: Problem, functions: list[Floats]) -> None:
        def read(fold: int, inputs: slice) -> Float32s:
            pairs = zip(functions[inputs], problem.located(fold)[inputs], strict=True)
            own = [located.read(table.astype(np.float32)) for table, located in pairs]
            return np.vstack([np.empty((0, len(problem.rows))), *own], dtype=np.float32).T.copy()

        features, self.width = len(problem.bases), sum(map(len, functions))
        self.shared = read(0, slice(features))
        self.own = np.array(
            [read(i, slice(features, None)) for i in range(problem.objective.folds)]
        )

    def rows(self, some: np.ndarray) -> Float32s:
        """Folds × rows × functions, given each fold's rows."""
        shared = self.shared.take(some, axis=0)
        if not self.own.size:
            return shared
        return np.concatenate([shared, self.own[np.arange(len(some))[:, None], some]], axis=2)

    def held_out(self, layers: "_Layers", objective: Objective) -> Float32s:
        tested = [np.flatnonzero(objective.fold_of_row == fold) for fold in range(objective.folds)]
        some = np.array([np.resize(own, max(map(len, tested))) for own in tested])
        scores = np.empty(objective.truth.T.shape, np.float32)
        for start in range(0, some.shape[1], 256):
            block = some[:, start : start + 256]
            scores[block] = layers.forward(self.rows(block))[-1]
        return scores.T.copy()


class _Layers:
    """Every fold's weights and biases, as views of one array so that one loop updates them all."""

    def __init__(self, widths: list[int], folds: int) -> None:
        self.widths, self.folds = widths, folds
        shapes = [(folds, rows, units) for own, units in pairwise(widths) for rows in (own, 1)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], np.float32)
        arrays = list(map(np.reshape, np.split(self.flat, ends[:-1]), shapes))
        self.weights, self.biases = arrays[::2], arrays[1::2]

    def like(self) -> "_Layers":
        return _Layers(self.widths, self.folds)

    def forward(self, inputs: Float32s) -> list[Float32s]:
        """The inputs, each hidden layer's units, and the scores."""
        units = [inputs]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            sums = units[-1] @ weights
            sums += biases
            units.append(sums if weights is self.weights[-1] else np.maximum(sums, 0, out=sums))
        return units


def _backpropagate(
    layers: _Layers, inputs: Float32s, truth: Float32s, objective: Objective, slopes: _Layers
) -> None:
    *units, scores = layers.forward(inputs)
    errors = (objective.expected(scores.swapaxes(1, 2)).swapaxes(1, 2) - truth) / truth.shape[1]
    ones = np.ones((1, truth.shape[1]), np.float32)
    for layer in reversed(range(len(units))):
        np.matmul(units[layer].swapaxes(1, 2), errors, out=slopes.weights[layer])
        np.matmul(ones, errors, out=slopes.biases[layer])
        if layer:
            across = layers.weights[layer].swapaxes(1, 2)
            errors = errors * across if errors.shape[2] == 1 else errors @ across
            errors *= units[layer] > 0
