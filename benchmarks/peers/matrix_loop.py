"""Pull-Sum-GT for logistic regression, as a researcher writes it on stacked arrays.

It has no faults and no metrics. As a script it makes its own data, of netemu's default shape:

    python -m benchmarks.peers.matrix_loop GRAPH ITERATIONS STEP [STEP ...]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.peers.task import Vector

Gradient = Callable[[Vector], Vector]

L2 = 0.01
ROWS, DIMENSION = 50, 10  # of each agent, in netemu's default problem
_DENSE_UP_TO = 100  # agents


def mixing_matrix(graph: str) -> Any:
    """A of "paper-ring3" or "exponential:N". A row receives."""
    if graph == "paper-ring3":
        a = np.eye(20) + np.roll(np.eye(20), 1, axis=0)
        a[[10, 15, 2], [2, 10, 15]] = 1
        return a / a.sum(axis=1, keepdims=True)
    from scipy import sparse

    n = int(graph.removeprefix("exponential:"))
    offsets = np.array([0, *2 ** np.arange((n - 1).bit_length())])
    senders = (np.arange(n)[:, None] - offsets) % n
    starts = np.arange(n + 1) * len(offsets)
    a = sparse.csr_array((np.full(senders.size, 1 / len(offsets)), senders.ravel(), starts))
    return a.toarray() if n <= _DENSE_UP_TO else a


def full_gradient(signed: Vector) -> Gradient:
    """`signed` is (agents, rows, dimension), with each row multiplied by its label."""
    columns, weight = signed.swapaxes(1, 2), -1 / signed.shape[1]

    def gradient(x: Vector) -> Vector:
        slopes = weight / (1 + np.exp(x[:, None] @ columns))
        gradients: Vector = (slopes @ signed)[:, 0] + L2 * x
        return gradients

    return gradient


def sparse_gradient(signed: Vector) -> Gradient:
    """The same by one block-diagonal matrix, for rows that are mostly zeros."""
    from scipy import sparse

    blocks = sparse.block_diag([sparse.csr_array(own) for own in signed], format="csr")
    transposed, weight = blocks.T, -1 / signed.shape[1]

    def gradient(x: Vector) -> Vector:
        sums: Vector = transposed @ (weight / (1 + np.exp(blocks @ x.ravel())))
        gradients: Vector = sums.reshape(x.shape) + L2 * x
        return gradients

    return gradient


def gathering_gradient(signed: Vector, batch: int) -> Gradient:
    """On minibatches of random rows, which it gathers with `take`."""
    agents, rows, dimension = signed.shape
    all_rows, firsts = signed.reshape(-1, dimension), rows * np.arange(agents)[:, None]
    rng = np.random.default_rng(0)

    def gradient(x: Vector) -> Vector:
        chosen = all_rows.take(firsts + rng.integers(rows, size=(agents, batch)), axis=0)
        slopes = -1 / batch / (1 + np.exp(x[:, None] @ chosen.swapaxes(1, 2)))
        gradients: Vector = (slopes @ chosen)[:, 0] + L2 * x
        return gradients

    return gradient


def pull_sum_gt(a: Any, gradient: Gradient, dimension: int, step: float, iterations: int) -> Vector:
    """The agents' last x."""
    x, transposed = np.zeros((a.shape[0], dimension)), a.T
    y = g = gradient(x)
    c = c_1 = transposed.dot(np.ones((len(x), 1)))
    for _ in range(iterations):
        x = a.dot(x - step / c * y)
        g, previous = gradient(x), g
        y = a.dot((y + g - previous) / c_1)
        c = transposed.dot(c)
    return x


def signed_rows(agents: int) -> Vector:
    """Gaussian rows, labelled by a noisy linear rule."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((agents, ROWS, DIMENSION))
    scores = rows @ rng.standard_normal(DIMENSION) / np.sqrt(DIMENSION)
    rows *= np.where(rng.logistic(size=scores.shape) < scores, 1, -1)[..., None]
    return rows


def main(graph: str, iterations: str, *steps: str) -> None:
    """For each step, print the norm of the mean gradient at the end."""
    a = mixing_matrix(graph)
    gradient = full_gradient(signed_rows(a.shape[0]))
    for step in steps:
        x = pull_sum_gt(a, gradient, DIMENSION, float(step), int(iterations))
        print(step, np.linalg.norm(gradient(x).mean(axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
