"""DISROPT's GradientTracking, with a gradient class in place of its slower automatic one."""

import time
from typing import Any

import numpy as np
from disropt.agents import Agent
from disropt.algorithms import GradientTracking
from disropt.functions import AbstractFunction
from disropt.problems import Problem
from mpi4py import MPI

from benchmarks.peers.task import Gradient, Vector, hand_back, make_gradient, read_task


class Minibatch(AbstractFunction):  # type: ignore[misc]
    """DISROPT asks again for the last point's gradient, and tracking needs the same sample."""

    def __init__(self, gradient: Gradient, dimension: int) -> None:
        self.input_shape, self.output_shape = (dimension, 1), (1, 1)
        self.differentiable = True
        super().__init__()
        self._gradient = gradient
        self._recent: list[tuple[Vector, Vector]] = []

    def subgradient(self, x: Vector, **_: Any) -> Vector:
        for point, gradient in self._recent:
            if point is x:
                return gradient
        gradient = self._gradient(x[:, 0])[:, None]
        self._recent = [*self._recent[-1:], (x, gradient)]
        return gradient


def main() -> None:
    task, world = read_task(), MPI.COMM_WORLD
    neighbours = [(world.rank - 1) % world.size, (world.rank + 1) % world.size]
    agent = Agent(neighbours, neighbours, in_weights=dict.fromkeys(neighbours, 0.25))
    agent.set_problem(Problem(Minibatch(make_gradient(task, world.rank), task.dimension)))
    algorithm = GradientTracking(agent, np.zeros((task.dimension, 1)))
    world.Barrier()
    began = time.time()
    algorithm.run(task.iterations, task.step)
    hand_back(task, world.rank, began, algorithm.get_result()[:, 0])


if __name__ == "__main__":
    main()
