"""The non-smooth term l1 · ‖x‖₁: how far a point is from stationary, and the central solver.

The solver gets near by L-BFGS-B, on x split into its positive and negative parts. Semi-smooth
Newton steps then fix which entries are 0, and solve for the others until only rounding is left.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from netemu.objectives.objective import Objective
from netemu.objectives.scaling import coordinate_scales
from netemu.vectors import Vector

_NEWTON_STEPS = 12  # two or three are enough, once the zeros are right
_STATIONARY = 1e-9  # of the first slope
_WIDEST_MATRIX = 400  # non-zero entries, past which their Hessian is applied, never formed
_LOST_RANK = 1e-12  # eigenvalues below this share of the largest are rounding error


def gradient_mapping(x: Vector, gradient: Vector, l1: float, curvature: Vector | float) -> Vector:
    """L (x − prox(x − ∇f/L)) for the curvature L, which is 0 only at a stationary point.

    Unlike the shortest subgradient it is continuous, so it is small wherever x is near one.
    """
    return gradient + np.clip(curvature * x - gradient, -l1, l1)


def minimise_with_l1(f: Objective) -> Vector | None:
    """The minimiser of a convex f plus its l1 term, or None unless a single one is found."""
    scales = coordinate_scales(f)

    def slope(x: Vector) -> float:
        mapping = gradient_mapping(x, _gradient(f, x), f.l1, scales**2)
        return float(np.linalg.norm(mapping / scales))

    origin = np.zeros(len(scales))
    if not slope(origin):
        return origin
    x = best = _approach(f, scales)
    for _ in range(_NEWTON_STEPS):
        x = _newton_step(f, x, scales)
        if slope(x) < slope(best) / 2:
            best = x
        elif slope(best) <= _STATIONARY * slope(origin):
            break
    found = slope(best) <= _STATIONARY * slope(origin)
    return best if found and _is_isolated(f, best, scales) else None


def _gradient(f: Objective, x: Vector) -> Vector:
    gradient: Vector = f.evaluate(x[None]).gradients[0]
    return gradient


def _approach(f: Objective, scales: Vector) -> Vector:
    from scipy.optimize import Bounds, minimize

    d = len(scales)
    unit = abs(float(f.evaluate(np.zeros((1, d))).values[0])) or 1.0  # of f
    stretch = np.tile(unit**0.5 / scales, 2)

    def split(y: Vector) -> tuple[float, Vector]:
        parts = y * stretch
        (value,), (gradient,) = f.evaluate((parts[:d] - parts[d:])[None])
        slopes = np.concatenate([gradient, -gradient]) + f.l1
        return (value + f.l1 * parts.sum()) / unit, slopes * stretch / unit

    options = {"maxiter": 5000, "ftol": 1e-16, "gtol": 1e-10}
    near = minimize(
        split, np.zeros(2 * d), jac=True, method="L-BFGS-B", bounds=Bounds(0), options=options
    )
    positive, negative = np.split(near.x * stretch, 2)
    return np.asarray(positive - negative)


def _newton_step(f: Objective, x: Vector, scales: Vector) -> Vector:
    from scipy.sparse.linalg import LinearOperator, minres

    pull = scales**2 * x - _gradient(f, x)
    free = np.abs(pull) > f.l1
    x = np.where(free, x, 0.0)
    residual = ((_gradient(f, x) + f.l1 * np.sign(pull)) / scales)[free]
    size = float(np.linalg.norm(residual))
    if size:
        shape = len(residual), len(residual)
        hessian = LinearOperator(shape, _hessian_among(f, x, free, scales), dtype=np.float64)
        step, _ = minres(hessian, residual / size, rtol=1e-10, maxiter=1000)
        x[free] -= size * step / scales[free]
    return x


def _hessian_among(
    f: Objective, x: Vector, free: NDArray[np.bool_], scales: Vector
) -> Callable[[Vector], Vector]:
    """The product with the Hessian of the `free` entries, in the coordinates' scales."""
    hessian = f.hessian(x)

    def product(v: Vector) -> Vector:
        whole = np.zeros(len(x))
        whole[free] = v / scales[free]
        bent = hessian(whole) if callable(hessian) else hessian @ whole
        return (bent / scales)[free]

    return product


def _is_isolated(f: Objective, x: Vector, scales: Vector) -> bool:
    """With dependent columns a lasso has many minimisers, and a distance to one means nothing."""
    free = x != 0
    if f.l2 or not 0 < free.sum() <= _WIDEST_MATRIX:
        return True
    product = _hessian_among(f, x, free, scales)
    eigenvalues = np.linalg.eigvalsh([product(axis) for axis in np.eye(free.sum())])
    return bool(eigenvalues.min() > _LOST_RANK * eigenvalues.max())
