"""What every peer is told, its agents' gradients, and how each agent hands back its result."""

import json
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Gradient = Callable[[Vector], Vector]


class Task(NamedTuple):
    """`gradient` is "own" (as a peer's user writes it), "same" (netemu's code) or "none"."""

    out: str
    agents: int
    iterations: int
    dimension: int
    shards: str = ""
    gradient: str = "none"
    step: float = 0.0
    l2: float = 0.0
    batch: int = 0


def read_task() -> Task:
    return Task(**json.loads(sys.argv[1]))


def make_gradient(task: Task, agent: int) -> Gradient:
    if task.gradient == "none":
        return np.zeros_like
    with np.load(f"{task.shards}/{agent}.npz") as shard:
        features, labels = shard["X"], shard["y"]
    make = _netemus if task.gradient == "same" else _minibatch
    return make(task, features, labels, np.random.default_rng(agent))


def hand_back(task: Task, agent: int, began: float, x: Vector) -> None:
    np.savez(f"{task.out}/{agent}.npz", began=began, ended=time.time(), x=x)


def _minibatch(task: Task, features: Vector, labels: Vector, rng: np.random.Generator) -> Gradient:
    signed = features * labels[:, None]

    def gradient(x: Vector) -> Vector:
        rows = signed[rng.integers(len(signed), size=task.batch)]
        slopes: Vector = 1 / (1 + np.exp(rows @ x))
        return task.l2 * x - slopes @ rows / task.batch

    return gradient


def _netemus(task: Task, features: Vector, labels: Vector, rng: np.random.Generator) -> Gradient:
    from netemu.objectives import Objective
    from netemu.objectives.linear import Logistic

    loss, x0 = Logistic.of(features, labels), np.zeros(task.dimension)
    return Objective(loss, 1 / len(labels), x0, l2=task.l2, batch=task.batch).sampler(rng)
