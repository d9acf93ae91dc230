"""Logistic regression in numpy alone, for the default install."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tingchao.models.batching import Ints

Doubles = NDArray[np.float64]

_MOST_STEPS = 100
_STEPS_REMEMBERED = 6
_TOLERANCE = 1e-4  # the share of the loss that a step must remove for another to follow


class Matrix(NamedTuple):
    """Dense columns and then sparse ones, which are given by their entries."""

    dense: Doubles
    rows: Ints
    columns: Ints
    values: Doubles
    sparse_width: int

    @property
    def width(self) -> int:
        return int(self.dense.shape[1]) + self.sparse_width

    def only(self, kept: NDArray[np.bool_]) -> Self:
        entries = kept[self.rows]
        return self._replace(
            dense=self.dense[kept],
            rows=(kept.cumsum() - 1)[self.rows[entries]],
            columns=self.columns[entries],
            values=self.values[entries],
        )

    # Both use einsum and not `@`, whose threads would fight with those of inference for the cores.
    def logits(self, weights: Doubles) -> Doubles:
        """From classes × columns to rows × classes."""
        dense, sparse = np.hsplit(weights, [self.dense.shape[1]])
        sums = [np.bincount(self.rows, self.values * one[self.columns], len(self.dense)) for one in sparse]
        return np.asarray(np.einsum("rd,cd->rc", self.dense, dense) + np.stack(sums, 1))

    def gradient(self, errors: Doubles) -> Doubles:
        """From rows × classes to classes × columns."""
        sums = [
            np.bincount(self.columns, self.values * one[self.rows], self.sparse_width) for one in errors.T
        ]
        return np.hstack([np.einsum("rd,rc->cd", self.dense, errors), np.stack(sums)])


def log_softmax(logits: Doubles) -> Doubles:
    lowered = logits - logits.max(1, keepdims=True)
    return np.asarray(lowered - np.log(np.exp(lowered).sum(1, keepdims=True)))


def cross_entropy(logits: Doubles, truth: Doubles) -> tuple[float, Doubles]:
    """The loss, and its slope in each logit. A row of `truth` adds up to that row's weight."""
    logs = log_softmax(logits)
    return float(-(truth * logs).sum()), np.exp(logs) * truth.sum(1, keepdims=True) - truth


def regress(matrix: Matrix, truth: Doubles, offsets: Doubles) -> Doubles:
    """Classes × columns, for logits that add to `offsets`.

    Each weight has a standard normal prior, so the scale of a column sets how much it may count.
    """

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        misfit, errors = cross_entropy(offsets + matrix.logits(weights), truth)
        return misfit + _dot(weights, weights) / 2, matrix.gradient(errors) + weights

    return minimise(loss, np.zeros((truth.shape[1], matrix.width)))


def minimise(loss: Callable[[Doubles], tuple[float, Doubles]], start: Doubles) -> Doubles:
    """L-BFGS, for a strictly convex loss that comes with its gradient."""
    point, (value, slope) = start, loss(start)
    past: deque[tuple[Doubles, Doubles, float]] = deque(maxlen=_STEPS_REMEMBERED)
    for _ in range(_MOST_STEPS):
        if _dot(slope, slope) < _TOLERANCE**2:
            break
        step = -_newton_step(slope, past)
        while (found := loss(point + step))[0] > value + _TOLERANCE * _dot(slope, step):
            step /= 2
        change, gain = found[1] - slope, value - found[0]
        past.append((step, change, _dot(step, change)))
        point, (value, slope) = point + step, found
        if gain <= _TOLERANCE * value:
            break
    return point


def _newton_step(slope: Doubles, past: deque[tuple[Doubles, Doubles, float]]) -> Doubles:
    """The slope over the curvature that the past steps showed."""
    if not past:
        return np.asarray(slope / np.sqrt(_dot(slope, slope)))
    step, shares = slope.copy(), []
    for moved, change, curvature in reversed(past):
        shares.append(_dot(moved, step) / curvature)
        step -= shares[-1] * change
    _, change, curvature = past[-1]
    step *= curvature / _dot(change, change)
    for (moved, change, curvature), share in zip(past, reversed(shares), strict=True):
        step += (share - _dot(change, step) / curvature) * moved
    return step


def _dot(one: Doubles, other: Doubles) -> float:
    return float(np.einsum("i,i", one.ravel(), other.ravel()))
