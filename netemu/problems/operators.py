"""Telling an operator from a gradient.

A saddle point's function returns a value, and a vector that goes up that value in some coordinates.
No value then says how near a point is, and the vector's own norm has to.
"""

import math
from dataclasses import replace

import numpy as np

from netemu.objectives import Objective
from netemu.objectives.objective import Evaluation
from netemu.vectors import Indices, Vector

_ROWS = 4  # an operator is one on a few rows as on all
_DIRECTIONS = 4
_AWAY = 0.1  # from x0, where a symmetry or a kink could hide the difference
_RETREATS = 8  # towards x0, each to a tenth: enough for unscaled features of 1e8
_CHANGED = 0.1  # of the vector: with less change from x0, a point is too near to show anything
_REACHES = (1e-3, 1e-6, 1e-9)  # of central differences: for float32, then for ever sharper bends
_RESOLVED = 2e-5  # of the value: float32's rounding, over the mismatch
_MISMATCH = 0.01  # of the slopes: far above the error of a difference


def is_operator(f: Objective, rows: Indices) -> bool:
    """Whether, on the first of `rows`, a user's vector is no multiple of its value's gradient.

    On unscaled data a true gradient's value may be clipped or rounded flat at the first point
    that is tried. So one match, there or nearer to x0, shows a gradient.
    """
    f = replace(f, loss=f.loss.take(rows[:_ROWS]), l2=0.0, nonconvex=0.0)
    rng = np.random.default_rng(0)
    offset = _AWAY * rng.random(len(f.x0))
    directions = rng.standard_normal((_DIRECTIONS, len(offset)))
    with np.errstate(all="ignore"):
        at_start = _evaluate(f, f.x0[None]).gradients[0]
        contradicted = False
        for retreat in range(_RETREATS + 1):
            x = f.x0 + offset / 10**retreat
            (value,), (vector,) = _evaluate(f, x[None])
            if retreat and np.linalg.norm(vector - at_start) < _CHANGED * np.linalg.norm(vector):
                break
            claimed = directions @ vector
            if max(_REACHES) * np.linalg.norm(claimed) < _RESOLVED * abs(value):
                continue  # the value's rounding would hide so small a change
            for reach in _REACHES:
                mismatch = _mismatch(claimed, _slopes(f, x, reach * directions))
                if mismatch <= _MISMATCH:
                    return False
                contradicted |= mismatch > _MISMATCH  # NaN shows neither
    return contradicted


def _evaluate(f: Objective, xs: Vector) -> Evaluation:
    try:
        return f.evaluate(xs)
    except Exception:  # a point is outside the function's domain
        return Evaluation(np.full(len(xs), np.nan), np.full(xs.shape, np.nan))


def _slopes(f: Objective, x: Vector, moves: Vector) -> Vector:
    return _evaluate(f, x + moves).values - _evaluate(f, x - moves).values


def _mismatch(claimed: Vector, measured: Vector) -> float:
    """The distance between the two, each scaled to length 1. It is NaN if they show nothing."""
    if not claimed.any() or not np.isfinite([claimed, measured]).all():
        return math.nan
    if not measured.any():
        return math.inf
    gap = claimed / np.linalg.norm(claimed) - measured / np.linalg.norm(measured)
    return float(np.linalg.norm(gap))
