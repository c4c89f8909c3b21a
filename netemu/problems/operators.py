"""Telling an operator from a gradient.

A saddle point's function returns a value, and a vector that goes up that value in some coordinates.
No value then says how near a point is, and the vector's own norm has to.
"""

from dataclasses import replace

import numpy as np

from netemu.objectives import Objective
from netemu.vectors import Indices, Vector

_ROWS = 4  # an operator is one on a few rows as on all
_DIRECTIONS = 4
_AWAY = 0.1  # from x0, where a symmetry or a kink could hide the difference
_REACHES = (1e-3, 1e-6, 1e-9)  # of central differences: for float32, then for ever sharper bends
_RESOLVED = 2e-5  # of the value: float32's rounding, over the mismatch
_MISMATCH = 0.01  # of the slopes: far above the error of a difference


def is_operator(f: Objective, rows: Indices) -> bool:
    """Whether, on the first of `rows`, a user's vector is no multiple of its value's gradient."""
    f = replace(f, loss=f.loss.take(rows[:_ROWS]), l2=0.0, nonconvex=0.0)
    rng = np.random.default_rng(0)
    x = f.x0 + _AWAY * rng.random(len(f.x0))
    directions = rng.standard_normal((_DIRECTIONS, len(x)))
    try:
        with np.errstate(all="ignore"):
            here = f.evaluate(x[None])
            claimed = directions @ here.gradients[0]
            if max(_REACHES) * np.linalg.norm(claimed) < _RESOLVED * abs(here.values[0]):
                return False  # the value's rounding would hide so small a change
            return all(_differ(claimed, _slopes(f, x, reach * directions)) for reach in _REACHES)
    except Exception:  # the point is outside the function's domain, so it shows nothing
        return False


def _slopes(f: Objective, x: Vector, moves: Vector) -> Vector:
    return f.evaluate(x + moves).values - f.evaluate(x - moves).values


def _differ(claimed: Vector, measured: Vector) -> bool:
    if not claimed.any() or not np.isfinite([claimed, measured]).all():
        return False
    if not measured.any():
        return True
    gap = claimed / np.linalg.norm(claimed) - measured / np.linalg.norm(measured)
    return bool(np.linalg.norm(gap) > _MISMATCH)
