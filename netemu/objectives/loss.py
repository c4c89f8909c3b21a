"""What every kind of problem provides: a loss, summed over some rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from netemu.vectors import Indices, Vector

Rows = Any  # a 2-D NumPy array or a SciPy CSR array
Labels = NDArray[Any]
Gradient = Callable[[Vector], Vector]
Hessian = Vector | Callable[[Vector], Vector]  # the matrix, or its product with a vector


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """Σ loss(x; row) over `features` and `labels`."""

    features: Rows
    labels: Labels

    difference: ClassVar[float] = 1e-6  # long enough for a change in the gradient to beat rounding
    exact_hessian: ClassVar[bool] = False

    @abstractmethod
    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        """The sum over the given rows, and its gradient as a fresh array."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def dense(self) -> bool:
        return isinstance(self.features, np.ndarray)

    @property
    def modules(self) -> tuple[str, ...]:
        return () if self.dense else ("scipy.sparse",)

    def take(self, rows: Indices | slice) -> Self:
        """The same loss on some of its rows: copies of them, or a view of a slice."""
        return replace(self, features=self.features[rows], labels=self.labels[rows])

    def evaluate(self, xs: Vector) -> tuple[Vector, Vector]:
        """The sum and its gradient at each row of `xs`."""
        values, gradients = np.zeros(len(xs)), np.zeros(xs.shape)
        for features, labels in self.blocks(1024):
            for k, x in enumerate(xs):
                value, gradient = self.over(x, features, labels)
                values[k] += value
                gradients[k] += gradient
        return values, gradients

    def blocks(self, size: int) -> Iterator[tuple[Rows, Labels]]:
        """All rows, in blocks that stay in the cache. Slicing sparse rows would copy them."""
        if not self.dense:
            yield self.features, self.labels
            return
        for start in range(0, len(self), size):
            yield self.features[start : start + size], self.labels[start : start + size]

    def gradient(self) -> Gradient:
        """The gradient over all rows."""
        return lambda x: self.evaluate(x[None])[1][0]

    def window_gradient(self, size: int, starts: Iterator[int]) -> Gradient:
        """The gradient over `size` consecutive rows, from the next of `starts`, wrapping round."""
        last = len(self) - size

        def gradient(x: Vector) -> Vector:
            start = next(starts)
            rows = slice(start, start + size) if start <= last else self.wrapped(start, size)
            return self.over(x, self.features[rows], self.labels[rows])[1]

        return gradient

    def wrapped(self, start: int, size: int) -> Indices:
        return np.arange(start, start + size) % len(self)

    def hessian(self, x: Vector) -> Hessian:
        """By forward differences of the gradient."""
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
