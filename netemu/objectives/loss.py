"""What every kind of problem provides: a loss, summed over some rows.

A new kind needs only `over`. The rest has defaults, which a kind overrides to be quicker or exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from netemu.vectors import FloatType, Indices, Vector
from netemu.vectors import Rows as Rows

Labels = NDArray[Any]
Gradient = Callable[[Vector], Vector]
Hessian = Vector | Callable[[Vector], Vector]  # the matrix, or its product with a vector

BLOCK_ROWS = 1024  # few enough to stay in the cache, and enough to hide the cost of a call


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """Σ loss(x; row) over `features` and `labels`."""

    features: Rows
    labels: Labels

    dtype: ClassVar[FloatType] = np.float64  # in which x is used
    # The relative length of a finite difference: enough for the gradient's change to beat rounding.
    difference: ClassVar[float] = 1e-6
    # Whether `hessian` is a formula, and not a finite difference.
    exact_hessian: ClassVar[bool] = False

    @abstractmethod
    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        """The sum over the given rows, and its gradient as a fresh array."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def dense(self) -> bool:
        """Whether the features are a NumPy array, and not a sparse one."""
        return isinstance(self.features, np.ndarray)

    @property
    def modules(self) -> tuple[str, ...]:
        """The heavy Python modules that an agent's process must import for this loss."""
        return () if self.dense else ("scipy.sparse",)

    @property
    def least_batch(self) -> int:
        """The fewest rows on which an agent can take a gradient."""
        return 1

    def take(self, rows: Indices | slice) -> Self:
        """The same loss on some of its rows: copies of them, or a view of a slice."""
        return replace(self, features=self.features[rows], labels=self.labels[rows])

    def held_out(self, training_rows: int) -> Self:
        """The same loss on the test rows, which follow the training rows."""
        return self.take(slice(training_rows, None))

    def evaluate(self, xs: Vector) -> tuple[Vector, Vector]:
        """The sum and its gradient at each row of `xs`."""
        values, gradients = np.zeros(len(xs)), np.zeros(xs.shape)
        for features, labels in self.blocks(BLOCK_ROWS):
            for k, x in enumerate(xs):
                value, gradient = self.over(x, features, labels)
                values[k] += value
                gradients[k] += gradient
        return values, gradients

    def evaluate_each(self, xs: Vector) -> tuple[Vector, Vector]:
        """As `evaluate`, but each row of `xs` gets the very bits that it would alone."""
        return self.evaluate(xs)

    def blocks(self, size: int) -> Iterator[tuple[Rows, Labels]]:
        """All rows, `size` at a time. Sparse rows come at once, since slicing would copy them."""
        if not self.dense:
            yield self.features, self.labels
            return
        for start in range(0, len(self), size):
            yield self.features[start : start + size], self.labels[start : start + size]

    def gradient(self) -> Gradient:
        """The gradient over all rows."""

        def gradient(x: Vector) -> Vector:
            _, gradients = self.evaluate(x[None])
            only: Vector = gradients[0]
            return only

        return gradient

    def window_gradient(self, size: int, starts: Iterator[int]) -> Gradient:
        """The gradient over `size` consecutive rows, from the next of `starts`, wrapping round."""
        last = len(self) - size

        def gradient(x: Vector) -> Vector:
            start = next(starts)
            rows = slice(start, start + size) if start <= last else self.wrapped(start, size)
            _, summed = self.over(x, self.features[rows], self.labels[rows])
            return summed

        return gradient

    def wrapped(self, start: int, size: int) -> Indices:
        """The indices of a window that runs past the last row and on from the first."""
        return np.arange(start, start + size) % len(self)

    def hessian(self, x: Vector) -> Hessian:
        """The Hessian at x, as a product with a vector, by forward differences of the gradient."""
        gradient = self.gradient()
        here = gradient(x)
        reach = self.difference * max(1.0, float(np.abs(x).max()))

        def product(v: Vector) -> Vector:
            h = reach / (float(np.linalg.norm(v)) or 1.0)
            return (gradient(x + h * v) - here) / h

        return product

    def accuracy(self, x: Vector) -> float | None:
        """The share of rows that x classifies rightly, where the loss is a classifier's."""
        return None
