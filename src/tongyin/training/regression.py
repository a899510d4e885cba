"""Logistic regression in NumPy, on dense or sparse rows. The default install has neither SciPy nor torch."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np


class Rows(Protocol):
    """A matrix with a row for each example and a column for each feature."""

    def times(self, weights: np.ndarray) -> np.ndarray: ...

    def transposed_times(self, errors: np.ndarray) -> np.ndarray: ...


class DenseRows(NamedTuple):
    values: np.ndarray

    def times(self, weights: np.ndarray) -> np.ndarray:
        return self.values @ weights

    def transposed_times(self, errors: np.ndarray) -> np.ndarray:
        return self.values.T @ errors


class _Block(NamedTuple):
    rows: slice
    columns: np.ndarray  # those that any of its rows has
    places: np.ndarray  # of its values, in the flattened matrix of those rows and columns
    values: np.ndarray


ROWS_IN_A_BLOCK = 64


class SparseRows:
    """A few rows have few columns between them, so each block of rows is multiplied as a small dense matrix."""

    def __init__(self, columns: Sequence[np.ndarray], values: Sequence[np.ndarray], width: int) -> None:
        """Each row has its `columns`, and its `values` there."""
        self._width = width
        self._blocks = []
        for start, end in pairwise([*range(0, len(columns), ROWS_IN_A_BLOCK), len(columns)]):
            used, column_of_value = np.unique(np.concatenate(columns[start:end]), return_inverse=True)
            row_of_value = np.repeat(np.arange(end - start), list(map(len, columns[start:end])))
            places = row_of_value * len(used) + column_of_value
            own = np.concatenate(values[start:end]).astype(np.float32)
            self._blocks.append(_Block(slice(start, end), used, places, own))

    def times(self, weights: np.ndarray) -> np.ndarray:
        return np.concatenate([matrix @ weights.take(block.columns, axis=0) for block, matrix in self._matrices()])

    def transposed_times(self, errors: np.ndarray) -> np.ndarray:
        total = np.zeros((self._width, errors.shape[1]), np.float32)
        for block, matrix in self._matrices():
            total[block.columns] += matrix.T @ errors[block.rows]
        return total

    def _matrices(self) -> Iterator[tuple[_Block, np.ndarray]]:
        for block in self._blocks:
            matrix = np.zeros((block.rows.stop - block.rows.start, len(block.columns)), np.float32)
            matrix.ravel()[block.places] = block.values
            yield block, matrix


class Linear(NamedTuple):
    weight: np.ndarray  # [features, outputs]
    bias: np.ndarray


BIAS_PENALTY = 0.1  # it keeps the bias of a label finite where every row has it, or none


def fit_logistic(
    rows: Rows, targets: np.ndarray, penalties: np.ndarray, sigmoid: bool = False, counts: np.ndarray | None = None
) -> Linear:
    """Minimise the summed cross-entropy, plus half of each feature's squared weights times its penalty.

    `targets` is [rows, outputs], of zeros and ones. With `sigmoid`, each output is a yes or no of its own.
    `counts` says how much each row weighs.
    """
    counts = (np.ones(len(targets)) if counts is None else counts).astype(np.float32)[:, None]
    # Every row has the bias, so a step in it moves the loss far more than a step in a weight. This evens them out.
    bias_unit = np.float32(counts.sum() ** -0.5)
    all_penalties = np.append(penalties, BIAS_PENALTY * bias_unit**2).astype(np.float32)[:, None]

    def objective(table: np.ndarray) -> tuple[float, np.ndarray]:
        logits = rows.times(table[:-1]) + bias_unit * table[-1]
        losses, chances = cross_entropy(logits, targets, sigmoid)
        errors = counts * (chances - targets)
        gradient = all_penalties * table
        loss = float(counts[:, 0] @ losses) + float(np.vdot(gradient, table)) / 2
        gradient[:-1] += rows.transposed_times(errors)
        gradient[-1] += bias_unit * errors.sum(axis=0)
        return loss, gradient

    table = _minimise(objective, np.zeros((len(all_penalties), targets.shape[1]), np.float32))
    return Linear(table[:-1], bias_unit * table[-1])


def cross_entropy(logits: np.ndarray, targets: np.ndarray, sigmoid: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's loss, and the probabilities of its outputs."""
    if sigmoid:
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return (softplus - targets * logits).sum(axis=1, dtype=np.float64), np.exp(logits - softplus)
    shifted = logits - logits.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(shifted, -40))  # smaller ones would make subnormal numbers, which are slow to multiply
    totals = odds.sum(axis=1)
    return np.log(totals) - (targets * shifted).sum(axis=1, dtype=np.float64), odds / totals[:, None]


class _Update(NamedTuple):
    step: np.ndarray
    change: np.ndarray  # of the gradient
    curvature: float  # their product
    gain: float  # by how much the loss fell


MOST_STEPS = 100
UPDATES_KEPT = 5
LEAST_GAIN = 0.005  # of those updates together, as a share of the loss
SHORTEST_STEP = 1e-6


def _minimise(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray) -> np.ndarray:
    """Run L-BFGS on a convex `objective`, which gives the loss and its gradient."""
    loss, gradient = objective(point)
    updates: deque[_Update] = deque(maxlen=UPDATES_KEPT)
    for _ in range(MOST_STEPS):
        step = -_by_inverse_hessian(gradient, updates)
        new_loss, new_gradient = objective(point + step)
        while new_loss > loss and np.abs(step).max() > SHORTEST_STEP:
            step /= 4
            new_loss, new_gradient = objective(point + step)
        point = point + step
        change = new_gradient - gradient
        curvature = float(np.vdot(step, change))
        updates.append(_Update(step, change, curvature, loss - new_loss))
        has_settled = len(updates) == UPDATES_KEPT and sum(update.gain for update in updates) < LEAST_GAIN * loss
        if has_settled or curvature <= 0:
            break
        loss = new_loss
        gradient = new_gradient
    return point


def _by_inverse_hessian(gradient: np.ndarray, updates: deque[_Update]) -> np.ndarray:
    """Multiply the gradient by the inverse Hessian that the last updates imply, with the two-loop recursion."""
    if not updates:
        return gradient / max(float(np.linalg.norm(gradient)), 1e-9)
    direction = gradient.copy()
    shares = []
    for update in reversed(updates):
        shares.append(float(np.vdot(update.step, direction)) / update.curvature)
        direction -= shares[-1] * update.change
    direction *= updates[-1].curvature / float(np.vdot(updates[-1].change, updates[-1].change))
    for update, share in zip(updates, reversed(shares), strict=True):
        direction += (share - float(np.vdot(update.change, direction)) / update.curvature) * update.step
    return direction
