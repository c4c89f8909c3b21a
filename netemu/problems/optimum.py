"""A user's own optimum, `problem.optimum`."""

import numpy as np

from netemu.errors import InputError
from netemu.objectives import Problem
from netemu.scenario.points import read_numbers
from netemu.vectors import Vector

_DOUBTFUL = 1e-3  # of the gradient's norm at the start: more than a few digits' rounding leaves


def read_optimum(given: Vector | str, dimension: int) -> Vector:
    """Raise InputError unless it is one finite x."""
    optimum = read_numbers("problem.optimum", given)
    if optimum.shape != (dimension,):
        raise InputError(
            f"problem.optimum has shape {optimum.shape}, and x has {dimension:,} numbers; "
            "give one vector of that length"
        )
    if not np.isfinite(optimum).all():
        raise InputError("problem.optimum holds NaN or infinity")
    return optimum


def doubts(problem: Problem, optimum: Vector) -> list[str]:
    """A note if it is not stationary. That is no error, since f may have a kink or a constraint."""
    points = np.array([problem.whole.x0, optimum])
    start, there = np.linalg.norm(problem.evaluate(points).gradients, axis=1)
    if problem.whole.l1 or there <= _DOUBTFUL * start or np.array_equal(*points):
        return []
    return [f"at problem.optimum the gradient's norm is {there:.2g}; distances are from that point"]
