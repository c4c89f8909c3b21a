"""The hand-written loop: DSGT with the weights ½, ¼, ¼, and x and s in one message."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.peers.task import Task, Vector, hand_back, make_gradient

Swap = Callable[[Vector], tuple[Vector, Vector]]  # sends to both neighbours, and returns theirs


def track(task: Task, agent: int, swap: Swap, barrier: Callable[[], object]) -> None:
    """Be one agent, with `swap` as its only link to the others."""
    gradient = make_gradient(task, agent)
    x = np.zeros(task.dimension)
    s = g = gradient(x)
    barrier()
    began = time.time()
    for _ in range(task.iterations):
        own = np.concatenate([x - task.step * s, s])
        left, right = swap(own)
        mixed = 0.5 * own + 0.25 * (left + right)
        x, s = mixed[: task.dimension], mixed[task.dimension :]
        g, previous = gradient(x), g
        s += g - previous
    hand_back(task, agent, began, x)
