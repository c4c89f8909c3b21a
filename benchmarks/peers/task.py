"""What every peer is told, its agents' gradients, and how each agent hands back its result."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Gradient = Callable[[Vector], Vector]


class Task(NamedTuple):
    """`gradient` is "same" (netemu's code), "own" (well-written NumPy) or "none"."""

    out: str  # the folder for the agents' results
    agents: int
    iterations: int
    dimension: int
    shards: str = ""  # the folder with each agent's rows
    gradient: str = "none"
    step: float = 0.0
    l2: float = 0.0
    batch: int = 0


def read_task() -> Task:
    """The task that this program was given as its first argument."""
    return Task(**json.loads(sys.argv[1]))


def make_gradient(task: Task, agent: int) -> Gradient:
    """The minibatch gradient of regularised logistic regression on this agent's rows."""
    if task.gradient == "none":
        return np.zeros_like
    with np.load(f"{task.shards}/{agent}.npz") as shard:
        features, labels = shard["X"], shard["y"]
    make = _netemus if task.gradient == "same" else _minibatch
    return make(task, features, labels, np.random.default_rng(agent))


def hand_back(task: Task, agent: int, began: float, x: Vector) -> None:
    """Save the agent's x, and when its loop began and ended."""
    np.savez(f"{task.out}/{agent}.npz", began=began, ended=time.time(), x=x)


def _minibatch(task: Task, features: Vector, labels: Vector, rng: np.random.Generator) -> Gradient:
    """Independent rows in float64, gathered with `take`, which is quicker than indexing."""
    signed = features * labels[:, None]
    batches = _batches(rng, len(signed), task.batch)

    def gradient(x: Vector) -> Vector:
        rows = signed.take(next(batches), axis=0)
        slopes: Vector = 1 / (1 + np.exp(rows @ x))
        return task.l2 * x - slopes @ rows / task.batch

    return gradient


def _batches(rng: np.random.Generator, rows: int, size: int) -> Iterator[NDArray[np.int64]]:
    """Many are drawn at a time, as netemu draws its own, since each call of `rng` is slow."""
    while True:
        yield from rng.integers(rows, size=(256, size))


def _netemus(task: Task, features: Vector, labels: Vector, rng: np.random.Generator) -> Gradient:
    from netemu.objectives import Objective
    from netemu.objectives.linear import Logistic

    loss, x0 = Logistic.of(features, labels), np.zeros(task.dimension)
    return Objective(loss, 1 / len(labels), x0, l2=task.l2, batch=task.batch).sampler(rng)
