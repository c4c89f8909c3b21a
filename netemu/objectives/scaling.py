"""The scale of each coordinate of x, so that lengths can be compared whatever the data's units.

Multiplying a column of the data by c divides that coordinate of x* by c, and multiplies its scale
by c. So ‖scales · x‖ and ‖gradient / scales‖ stay as they were. Both have the units of √f.
"""

import math
from contextlib import suppress

import numpy as np

from netemu.objectives.average import Average
from netemu.objectives.linear import Linear
from netemu.objectives.objective import Objective
from netemu.vectors import Vector

_MOST_PROBED = 400  # coordinates; each costs a few gradients
_PROBED_ROWS = 2000  # enough for an order of magnitude
_MOST_PROBES = 12  # each halves the error of the logarithm, at worst
_NEAR_ENOUGH = 4  # a scale is wanted only to its order of magnitude
_LEAP = 1e3  # by which a probe changes when it has found no curvature


def coordinate_scales(f: Objective) -> Vector:
    """The square roots of the diagonal of f's Hessian at 0: the Jacobi preconditioner.

    A coordinate on which f has no curvature takes the median of the others.
    """
    with np.errstate(all="ignore"):
        curvatures = _curvatures(f)
    curved = np.isfinite(curvatures) & (curvatures > 0)
    if not curved.any():
        return np.ones(len(f.x0))
    return np.sqrt(np.where(curved, curvatures, np.median(curvatures[curved])))


def _curvatures(f: Objective) -> Vector:
    dimension = len(f.x0)
    if isinstance(f.loss, Linear):
        squares = sum((rows * rows).sum(axis=0) for rows, _ in f.loss.blocks(1024))
        return np.asarray(f.weight * f.loss.bends(np.zeros(1)) ** 2 * squares + f.l2)
    if isinstance(f.loss, Average) or dimension > _MOST_PROBED:
        return np.ones(dimension)
    f = f.thinned(_PROBED_ROWS)
    values, gradients = f.evaluate(np.zeros((1, dimension)))
    change = abs(float(values[0])) or 1.0
    return np.array([_secant(f, axis, gradients[0], change) for axis in range(dimension)])


def _secant(f: Objective, axis: int, gradient: Vector, change: float) -> float:
    """The mean curvature along one axis, over the distance in which it alters f by `change`."""
    reach, curvature = 1.0, 0.0
    for _ in range(_MOST_PROBES):
        x = np.zeros((1, len(gradient)))
        x[0, axis] = math.copysign(reach, -gradient[axis])
        rise = math.nan
        with suppress(ArithmeticError, ValueError):  # a user's f may refuse a point
            rise = abs(f.evaluate(x).gradients[0, axis] - gradient[axis])
        if not math.isfinite(rise):
            reach /= _LEAP
        elif rise == 0:
            reach *= _LEAP
        else:
            curvature = rise / reach
            tried, reach = reach, math.sqrt(change / curvature)
            if tried / _NEAR_ENOUGH < reach < _NEAR_ENOUGH * tried:
                break
    return curvature
