"""Losses that see x only through z·x: least squares and logistic regression."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from netemu.objectives.loss import Gradient, Hessian, Labels, Loss, Rows
from netemu.vectors import Vector

_ONE = np.ones((), np.float32)  # quicker to add than a float, and it widens no precision
_FACTORS = 64  # of at most 2 each, that share one logarithm; even float32 holds their product
_WIDEST_MATRIX = 400  # past this many columns a Hessian is applied, never formed
_BLOCK_VALUES = 2**16  # of the data at a time: 512 KiB, which stays in the cache
_BLOCK_SCORES = 2**14  # at a time, so that the few arrays of their size stay there too
# Sparse products pay from here, with the time that importing SciPy takes.
_SPARSE_SHARE, _SPARSE_VALUES = 0.2, 2**18
_SPARSE_LOOK = 64  # one row in so many tells the share of zeros

Derivatives = Callable[[Vector, Labels], Vector]


class Linear(Loss):
    """A subclass gives the loss of one score z·x, by its `slopes` and its `bends`."""

    exact_hessian = True
    window_precision: ClassVar[type[np.floating[Any]]] = np.float64  # of a dense minibatch
    stretch: ClassVar[float] = 1  # of the rows that `weighted_derivatives` goes with

    @abstractmethod
    def derivatives(self, scores: Vector, labels: Labels) -> Vector:
        """Each row's derivative, in place of its score."""

    @abstractmethod
    def weighted_derivatives(self, weight: float) -> Derivatives:
        """As `derivatives`, of the loss times `weight`, with the rows times `stretch`."""

    @abstractmethod
    def slopes(self, scores: Vector, labels: Labels) -> tuple[Vector, Vector]:
        """For scores z·x along the last axis: the summed loss, and each row's derivative."""

    @abstractmethod
    def bends(self, scores: Vector) -> Vector:
        """The square root of each row's second derivative."""

    @property
    def share_multiplied(self) -> float:
        """Of the values held. It is below 1 for dense rows that sparse products would pay for."""
        if not self.dense or self.features.size <= _SPARSE_VALUES:
            return 1.0
        some = self.features[::_SPARSE_LOOK]
        share = float(np.count_nonzero(some) / some.size)
        return share if share < _SPARSE_SHARE else 1.0

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        value, slopes = self.slopes(features.dot(x), labels)
        return float(value), features.T.dot(slopes)

    def evaluate(self, xs: Vector) -> tuple[Vector, Vector]:
        """The sum and its gradient at each row of `xs`, all in one pass over the data."""
        values, gradients = np.zeros(len(xs)), np.zeros(xs.shape)
        for features, labels in self._cached_blocks():
            value, slopes = self.slopes(xs @ features.T, labels)
            values += value
            gradients += slopes @ features
        return values, gradients

    def evaluate_each(self, xs: Vector) -> tuple[Vector, Vector]:
        """The points share no product, but only the calls, and each block while it is cached."""
        if len(xs) == 1:
            return self.evaluate(xs)
        values, gradients = np.zeros(len(xs)), np.zeros(xs.shape)
        for features, labels in self._cached_blocks():
            step = max(_BLOCK_SCORES // len(labels), 1) if self.dense else 1
            for first in range(0, len(xs), step):
                some = slice(first, first + step)
                points = xs[some, None] if self.dense else xs[some]
                value, slopes = self.slopes(points @ features.T, labels)
                values[some] += value.ravel()
                gradients[some] += (slopes @ features).reshape(len(points), -1)
        return values, gradients

    def hessian(self, x: Vector) -> Hessian:
        if not self.dense or len(x) > _WIDEST_MATRIX:
            rows, weights = self.features, self.bends(self.features @ x) ** 2
            return lambda v: rows.T @ (weights * (rows @ v))
        matrix = np.zeros((len(x), len(x)))
        for features, _ in self._cached_blocks():
            root = features * self.bends(features @ x)[:, None]
            matrix += root.T @ root
        return matrix

    def _cached_blocks(self) -> Iterator[tuple[Rows, Labels]]:
        return self.blocks(max(16, _BLOCK_VALUES // self.features.shape[1]))


class LeastSquares(Linear):
    """½ (z·x − y)²."""

    def derivatives(self, scores: Vector, labels: Labels) -> Vector:
        scores -= labels
        return scores

    def weighted_derivatives(self, weight: float) -> Derivatives:
        scale = np.array(weight)
        return lambda scores, labels: np.multiply(self.derivatives(scores, labels), scale, scores)

    def slopes(self, scores: Vector, labels: Labels) -> tuple[Vector, Vector]:
        residuals = scores - labels
        return np.vecdot(residuals, residuals) / 2, residuals

    def bends(self, scores: Vector) -> Vector:
        return np.ones(len(scores))

    def gradient(self) -> Gradient:
        rows, columns, labels = self.features, self.features.T, self.labels
        return lambda x: columns.dot(rows.dot(x) - labels)


class Logistic(Linear):
    """log(1 + exp(−y z·x)), with y = ±1.

    A row is held as b = −y z/2. With u = b·x the loss is log(1 + e^2u) and its gradient is
    (1 + tanh u) b, which needs no labels and cannot overflow.
    """

    # Reading the rows is most of the cost, and float32 halves it. Its rounding is far below a
    # minibatch's own noise.
    window_precision = np.float32
    stretch = -2  # which gives back y z

    @classmethod
    def of(cls, features: Rows, signs: Labels) -> Self:
        """The loss of these rows, whose labels are `signs`."""
        folded = features * (signs[:, None] / -2)
        return cls(folded if isinstance(folded, np.ndarray) else folded.tocsr(), signs)

    def derivatives(self, scores: Vector, labels: Labels) -> Vector:
        np.tanh(scores, scores)
        scores += _ONE
        return scores

    def weighted_derivatives(self, weight: float) -> Derivatives:
        """In float64, exp takes a third of the time of tanh. It may overflow, and does no harm."""
        one, scale = np.ones(()), np.array(-weight)

        def derivatives(scores: Vector, labels: Labels) -> Vector:
            np.exp(scores, scores)
            scores += one
            np.divide(scale, scores, scores)
            return scores

        return derivatives

    def slopes(self, scores: Vector, labels: Labels) -> tuple[Vector, Vector]:
        """With q = 1 + e^−2|u|, the loss is 2 max(u, 0) + log q, and tanh |u| is 2/q − 1."""
        q = np.abs(scores)
        q *= -2
        np.exp(q, q)
        q += 1
        products = np.multiply.reduceat(q, np.arange(0, q.shape[-1], _FACTORS), axis=-1)
        loss = 2 * np.maximum(scores, 0).sum(axis=-1) + np.log(products).sum(axis=-1)
        slopes = np.divide(2, q, q)
        slopes -= 1
        np.copysign(slopes, scores, slopes)
        slopes += 1
        return loss, slopes

    def bends(self, scores: Vector) -> Vector:
        decay = np.exp(-np.abs(scores))
        sech: Vector = 2 * decay / (1 + decay * decay)
        return sech

    def gradient(self) -> Gradient:
        rows, columns, one = self.features, self.features.T, np.ones(())
        return lambda x: columns.dot(np.tanh(rows.dot(x)) + one)

    def window_gradient(self, size: int, starts: Iterator[int]) -> Gradient:
        if not self.dense:
            return super().window_gradient(size, starts)
        # The first rows are repeated so that no window has to wrap.
        single, double, tanh = np.dtype(self.window_precision), np.dtype(np.float64), np.tanh
        ring = np.concatenate([self.features, self.features[: size - 1]], dtype=single)
        ones = np.ones(size, single)

        def gradient(x: Vector) -> Vector:
            start = next(starts)
            rows = ring[start : start + size]
            slopes = tanh(rows.dot(x.astype(single)))
            slopes += ones
            total: Vector = slopes.dot(rows).astype(double)
            return total

        return gradient

    def accuracy(self, x: Vector) -> float:
        """The share of rows whose sign x gets right. A score of 0 counts as the class −1."""
        scores = self.features @ x
        return np.count_nonzero(np.where(self.labels > 0, scores < 0, scores <= 0)) / len(scores)
