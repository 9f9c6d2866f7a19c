"""A small neural network for each fold, on the inputs' basis functions, trained in lockstep."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nearkin.core.numeric import Float32s, Floats, slices
from nearkin.learn.bases import Basis
from nearkin.learn.objective import Objective
from nearkin.learn.problem import Learned, Problem
from nearkin.space.members.networks import Networks, fixed_biases, fixed_weights

UNITS = (128, 64)  # wider layers cost more and gained nothing
RATE, DECAY = 0.005, 0.1  # of AdamW; a higher rate spoils a precise target
# A group lasso on each input's weights lets the network shed inputs that tell nothing. It goes by
# the share of the loss that is still unexplained, since a precise target needs all its inputs.
LASSO = 4.0
AVERAGING = 6  # the running average spans about a sixth of the steps so far
BATCHES, FEWEST_ROWS, MOST_ROWS = 24, 32, 256  # in a pass, and in a batch; more blur a small table
MOST_STEPS = 1500  # about a second for each hundred functions; most tables stop far sooner
FEWEST_BETWEEN, MOST_BETWEEN = 20, 60  # steps between tests on held-out rows, which cost a pass
WORTHWHILE = 0.999  # of the best loss so far


def learn_networks(problem: Problem) -> Learned | None:
    from nearkin.learn.network_steps import adam_step  # Numba is slow to import

    objective, random = problem.objective, np.random.default_rng(0)
    folds, (outputs, rows) = objective.folds, objective.truth.shape
    functions = [_functions(basis) for basis in problem.input_bases]
    if not any(map(len, functions)):
        return None
    design = _Design(problem, functions)
    layers, slopes, average, kept = (
        _Layers([design.width, *UNITS, outputs], folds) for _ in range(4)
    )
    for weights in layers.weights[:-1]:
        weights[:] = random.standard_normal(weights.shape, np.float32) / np.sqrt(weights.shape[1])
    layers.biases[-1][:] = objective.prior()
    moments, truth = np.zeros((2, len(layers.flat)), np.float32), objective.truth.T.copy()
    batch = int(np.clip(2 ** round(np.log2(rows / BATCHES)), FEWEST_ROWS, MOST_ROWS))
    between = int(np.clip(0.8 * rows / batch, FEWEST_BETWEEN, MOST_BETWEEN))
    prior = np.repeat(objective.prior()[:, None], rows, axis=1)
    prior_loss = objective.deviance(prior) + 1e-9
    unexplained = objective.deviance(objective.held_out(problem.additive.scores)) / prior_loss
    kept_loss, kept_step, kept_scores = np.inf, 0, prior
    for step, some in zip(
        range(1, MOST_STEPS + 1), _batches(objective, batch, random), strict=False
    ):
        _backpropagate(
            layers, design.rows(some), truth[some], objective.weights[some], objective, slopes
        )
        rate = RATE * min(1, step / 10, 2.05 - 2 * step / MOST_STEPS)  # it warms up, and fades
        design.shrink(layers.weights[0], rate * LASSO * unexplained)
        blend = min(1.0, AVERAGING / (step + 1))
        adam_step(layers.flat, slopes.flat, moments, average.flat, step, rate, DECAY, blend)
        if step % between == 0:
            loss = objective.deviance(held_out := design.held_out(average, objective))
            unexplained = min(unexplained, loss / prior_loss)
            if loss < WORTHWHILE * kept_loss:
                kept_loss, kept_step, kept_scores, kept.flat[:] = loss, step, held_out, average.flat
            elif step - kept_step >= max(2 * between, kept_step // 4):
                break

    def member(some: slice) -> Networks:
        weights = tuple(fixed_weights(layer[some]) for layer in kept.weights)
        return Networks(
            tuple(functions), weights, tuple(fixed_biases(b[some]) for b in kept.biases)
        )

    return Learned(
        [[member(slice(i, i + 1))] for i in range(folds)], [member(slice(None))], kept_scores
    )


def _functions(basis: Basis) -> Floats:
    table = basis.centred(basis.functions)
    return table[basis.deviation(table[:, None]) > 1e-6]


def _batches(objective: Objective, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Folds × rows, without end: some of the training rows of each fold's network."""
    training = [np.flatnonzero(objective.fold_of_row != fold) for fold in range(objective.folds)]
    count = max(1, len(training[0]) // size)
    while True:
        shuffled = np.array([np.resize(random.permutation(own), count * size) for own in training])
        yield from np.split(shuffled, count, axis=1)


class _Design:
    """The basis functions at each row. Those of derived inputs differ from fold to fold."""

    def __init__(self, problem: Problem, functions: list[Floats]) -> None:
        def read(fold: int, inputs: slice) -> Float32s:
            pairs = zip(functions[inputs], problem.located(fold)[inputs], strict=True)
            own = [located.read(table.astype(np.float32)) for table, located in pairs]
            return np.vstack([np.empty((0, len(problem.rows))), *own], dtype=np.float32).T.copy()

        features, self.width = len(problem.bases), sum(map(len, functions))
        self.sizes = np.array([len(table) for table in functions if len(table)], np.int64)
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

    def shrink(self, weights: Float32s, amount: float) -> None:
        """Shorten each input's weights in the first layer, taken together, by that amount."""
        squares = np.einsum("fij,fij->fi", weights, weights)
        lengths = np.sqrt(np.add.reduceat(squares, np.cumsum(self.sizes) - self.sizes, axis=1))
        kept = np.maximum(1 - amount / (lengths + 1e-6), 0.1)  # never to 0, which would be slow
        weights *= kept.repeat(self.sizes, axis=1)[..., None]

    def held_out(self, layers: "_Layers", objective: Objective) -> Float32s:
        tested = [np.flatnonzero(objective.fold_of_row == fold) for fold in range(objective.folds)]
        some = np.array([np.resize(own, max(map(len, tested))) for own in tested])
        scores = np.empty(objective.truth.T.shape, np.float32)
        for block in (some[:, part] for part in slices(some.shape[1], MOST_ROWS)):
            scores[block] = layers.forward(self.rows(block))[-1]
        return scores.T.copy()


class _Layers:
    """Every fold's weights and biases, as views of one array so that one loop updates them all."""

    def __init__(self, widths: list[int], folds: int) -> None:
        shapes = [(folds, rows, units) for own, units in pairwise(widths) for rows in (own, 1)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], np.float32)
        arrays = list(map(np.reshape, np.split(self.flat, ends[:-1]), shapes))
        self.weights, self.biases = arrays[::2], arrays[1::2]

    def forward(self, inputs: Float32s) -> list[Float32s]:
        """The inputs, each hidden layer's units, and the scores."""
        units = [inputs]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            sums = units[-1] @ weights
            sums += biases
            units.append(sums if weights is self.weights[-1] else sums.clip(0, np.inf, out=sums))
        return units


def _backpropagate(
    layers: _Layers,
    inputs: Float32s,
    truth: Float32s,
    weights: Float32s,
    objective: Objective,
    slopes: _Layers,
) -> None:
    *units, scores = layers.forward(inputs)
    errors = (objective.expected(scores.swapaxes(1, 2)).swapaxes(1, 2) - truth) / truth.shape[1]
    errors *= weights[..., None]
    ones = np.ones((1, truth.shape[1]), np.float32)
    for layer in reversed(range(len(units))):
        np.matmul(units[layer].swapaxes(1, 2), errors, out=slopes.weights[layer])
        np.matmul(ones, errors, out=slopes.biases[layer])
        if layer:
            across = layers.weights[layer].swapaxes(1, 2)
            errors = errors * across if errors.shape[2] == 1 else errors @ across
            errors *= units[layer] > 0
