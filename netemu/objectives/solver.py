"""The central solver: Newton's method, run until only rounding is left.

Where the minimiser is not unique it finds the one nearest the start, as gradient methods do.
"""

import numpy as np

from netemu.objectives.objective import Objective
from netemu.vectors import Vector

_ITERATIONS = 80
_EXACT = 1e-13  # of a step, relative to x
_ROUNDING = 1e-7  # a step this small that no longer shrinks is rounding error


def minimise(f: Objective) -> Vector | None:
    """The minimiser of a convex f, or None where there is none to be found."""
    x = np.zeros(len(f.x0))
    value, gradient = _at(f, x)
    first_slope = np.linalg.norm(gradient)
    if not f.loss.exact_hessian:
        x = _approach(f, x)
        value, gradient = _at(f, x)
    previous = np.inf
    for _ in range(_ITERATIONS):
        if not np.isfinite(value) or not np.isfinite(gradient).all():
            return None
        step = _newton_step(f, x, gradient)
        size = float(np.linalg.norm(step) / (1 + np.linalg.norm(x)))
        slope = np.linalg.norm(gradient)
        if size < _EXACT or previous / 2 < size < _ROUNDING:
            return x - step if slope <= 1e-6 * first_slope + 1e-12 else None
        if f.l2 == 0 and slope < 1e-11 * first_slope and size > 1e-4:
            return None  # flat ground that keeps falling, as on separable data
        moved = _descend(f, x, value, step, gradient)
        if moved is None:
            return None
        (x, value, gradient), previous = moved, size
    return None


def _at(f: Objective, x: Vector) -> tuple[float, Vector]:
    values, gradients = f.evaluate(x[None])
    return float(values[0]), gradients[0]


def _descend(
    f: Objective, x: Vector, value: float, step: Vector, gradient: Vector
) -> tuple[Vector, float, Vector] | None:
    """Halve the step until f falls, or until the slope shows that it has not overshot."""
    for _ in range(40):
        new_value, new_gradient = _at(f, x - step)
        gain = float(step @ gradient)
        if new_value <= value - 1e-4 * gain or abs(step @ new_gradient) <= gain / 10:
            return x - step, new_value, new_gradient
        if np.linalg.norm(step) < _ROUNDING * (1 + np.linalg.norm(x)) and np.isfinite(new_value):
            return x - step, new_value, new_gradient
        step = step / 2
    return None


def _approach(f: Objective, x: Vector) -> Vector:
    """Get near by L-BFGS, since a user's loss may have no curvature far from its minimum."""
    from scipy.optimize import minimize

    options = {"maxiter": 1000, "ftol": 1e-15, "gtol": 1e-9}
    near: Vector = minimize(lambda v: _at(f, v), x, jac=True, method="L-BFGS-B", options=options).x
    return near


def _newton_step(f: Objective, x: Vector, gradient: Vector) -> Vector:
    hessian = f.hessian(x)
    if not callable(hessian):
        return _shortest_solution(hessian, gradient)
    from scipy.sparse.linalg import LinearOperator, minres

    operator = LinearOperator((len(x), len(x)), hessian, dtype=np.float64)
    step: Vector = minres(operator, gradient, rtol=1e-8, maxiter=500)[0]
    return step


def _shortest_solution(matrix: Vector, target: Vector) -> Vector:
    """Solve a semi-definite system, scaled so that no column's units look like a lost rank."""
    diagonal = matrix.diagonal()
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    vectors *= scale[:, None]
    kept = values > 1e-14 * values[-1]
    solution: Vector = vectors[:, kept] @ (target @ vectors[:, kept] / values[kept])
    null = np.linalg.qr(vectors[:, ~kept]).Q
    solution -= null @ (solution @ null)
    return solution
