"""One agent's f_i."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from netemu.objectives.loss import Gradient, Hessian, Loss
from netemu.objectives.oracle import RowOracle
from netemu.vectors import Vector

STARTS_DRAWN = 256  # of minibatches, at a time


class Evaluation(NamedTuple):
    """A function at several points: one value, and one row of `gradients`, for each."""

    values: Vector
    gradients: Vector


@dataclass(frozen=True, eq=False)
class Objective:
    """weight · loss(x) + (l2/2) ‖x‖² + nonconvex · Σ x_j²/(1 + x_j²).

    A minibatch is `batch` consecutive rows from a uniform start, wrapping round. Every row is
    equally likely to be in it, so it is unbiased, and the rows were shuffled beforehand.
    `noise` is the standard deviation of what is added to each entry of a sampled gradient.
    The non-smooth term, l1 · ‖x‖₁, is in no value or gradient here. Agents meet it by its prox.
    With `operator`, the "gradient" F is that of no function, so the value is ½‖F‖².
    """

    loss: Loss
    weight: float
    x0: Vector
    l2: float = 0.0
    nonconvex: float = 0.0
    batch: int | None = None
    noise: float = 0.0
    l1: float = 0.0
    operator: bool = False

    @property
    def modules(self) -> tuple[str, ...]:
        """The heavy modules that this objective needs in its process."""
        return self.loss.modules

    @property
    def stochastic(self) -> bool:
        """Whether a sampled gradient differs from the exact one."""
        return self.noise > 0 or self.batch_rows < len(self.loss)

    @property
    def batch_rows(self) -> int:
        """The rows of one minibatch."""
        return min(self.batch or len(self.loss), len(self.loss))

    def sampler(self, rng: np.random.Generator) -> Gradient:
        """The stochastic gradient, which draws from `rng` and returns a fresh array."""
        rows, size = len(self.loss), self.batch_rows
        if size < rows:
            summed = self.loss.window_gradient(size, _starts(rng, rows))
        else:
            summed = self.loss.gradient()
        scale = self.weight * (rows / size)
        return self.completed(summed, scale, lambda x: rng.normal(0, self.noise, len(x)))

    def completed(self, summed: Gradient, weight: float | Vector, draw_noise: Gradient) -> Gradient:
        """A gradient of the loss, weighted, with those of the regularisers and any noise added."""
        # NumPy multiplies by an array of no dimensions faster than by a float.
        scale, l2 = np.array(weight), np.array(self.l2)
        scaled = bool((scale != 1).any())
        ridge, nonconvex, noise = self.l2 > 0, self.nonconvex, self.noise

        def sample(x: Vector) -> Vector:
            gradient = summed(x)
            if scaled:
                gradient *= scale
            if ridge:
                gradient += l2 * x
            if nonconvex:
                gradient += nonconvex * _saturating_slope(x)
            if noise:
                gradient += draw_noise(x)
            return gradient

        return sample

    def oracle(self, rng: np.random.Generator) -> RowOracle:
        """This objective on rows that a protocol chooses."""
        return RowOracle(self, self, rng)

    def evaluate(self, xs: Vector) -> Evaluation:
        """The exact value and gradient at each row of `xs`."""
        values, gradients = self.loss.evaluate(xs)
        return self.regularised(xs, self.weight * values, self.weight * gradients)

    def evaluate_each(self, xs: Vector) -> Evaluation:
        """As `evaluate`, but each row of `xs` gets the very bits that it would alone."""
        values, gradients = self.loss.evaluate_each(xs)
        return self.regularised(xs, self.weight * values, self.weight * gradients)

    def regularised(self, xs: Vector, values: Vector, gradients: Vector) -> Evaluation:
        """The weighted loss's values and gradients at `xs`, with the smooth regularisers added."""
        values = values + self.l2 / 2 * np.vecdot(xs, xs)
        gradients = gradients + self.l2 * xs
        if self.nonconvex:
            values += self.nonconvex * (xs * xs / (1 + xs * xs)).sum(axis=1)
            gradients += self.nonconvex * _saturating_slope(xs)
        if self.operator:
            values = merit(gradients)
        return Evaluation(values, gradients)

    def hessian(self, x: Vector) -> Hessian:
        """At x: the matrix, or for a large x a function that multiplies by it."""
        summed = self.loss.hessian(x)
        diagonal = self.l2 + self.nonconvex * (2 - 6 * x * x) / (1 + x * x) ** 3
        if callable(summed):
            return lambda v: self.weight * summed(v) + diagonal * v
        return self.weight * summed + np.diag(diagonal)

    def thinned(self, rows: int) -> Self:
        """An estimate of this objective from at most so many evenly spaced rows."""
        count = len(self.loss)
        if count <= rows:
            return self
        loss = self.loss.take(np.arange(rows) * count // rows)
        return replace(self, loss=loss, weight=self.weight * count / rows)


def merit(vectors: Vector) -> Vector:
    """½‖F‖² for each row F, which stands in for the value of an operator problem."""
    halved: Vector = np.vecdot(vectors, vectors) / 2
    return halved


def _saturating_slope(x: Vector) -> Vector:
    """The derivative of x²/(1 + x²)."""
    return 2 * x / (1 + x * x) ** 2


def _starts(rng: np.random.Generator, rows: int) -> Iterator[int]:
    """The first row of each minibatch. They are drawn in blocks, which is quicker."""
    while True:
        yield from rng.integers(rows, size=STARTS_DRAWN).tolist()
