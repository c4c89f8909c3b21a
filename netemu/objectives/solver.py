"""The central solver: damped Newton's method, run until only rounding is left.

Every length and every slope is taken in the coordinates' own scales, so the units of the data
decide nothing. Where the minimiser is not unique it finds the shortest, as gradient methods do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netemu.objectives.linear import Linear
from netemu.objectives.objective import Objective
from netemu.objectives.scaling import coordinate_scales
from netemu.vectors import Vector

_ITERATIONS = 80  # Newton's method needs about ten, where there is a minimum
_HALVINGS = 40  # which leave 1e-12 of a step
_ARMIJO = 1e-4  # the share of the promised fall that a step must deliver
_EVEN_SCALES = 1e3  # within this factor the iterative solvers need no preconditioner

# Lengths of a step, relative to x.
_EXACT = 1e-13
_ROUNDING = 1e-7  # a step this small that no longer shrinks is rounding error
_LONG = 1e-4

# Slopes, relative to the first.
_STATIONARY = 1e-6
_FLAT = 1e-11

# Eigenvalues and singular values below this share of the largest are rounding error.
_LOST_RANK = 1e-14
_DOUBTFUL_RANK = 1e-11  # an eigenvalue below this has too few digits for a good step


class _Point(NamedTuple):
    x: Vector
    value: float
    gradient: Vector


def minimise(f: Objective) -> Vector | None:
    """The minimiser of a convex f, or None where there is none to be found."""
    scales = coordinate_scales(f)
    # Of many minimisers a preconditioner finds another than the shortest, so it needs a reason.
    uneven = scales.max() > _EVEN_SCALES * scales.min()
    underdetermined = f.l2 == 0 and isinstance(f.loss, Linear) and len(f.loss) < len(scales)
    if uneven and not underdetermined:
        return _Newton(f, scales, preconditioner=scales).solve()
    return _Newton(f, scales, preconditioner=np.full(len(scales), scales.max())).solve()


@dataclass(frozen=True)
class _Newton:
    """Progress is judged in `scales`. The iterative solvers work on `preconditioner` · x."""

    f: Objective
    scales: Vector
    preconditioner: Vector

    def solve(self) -> Vector | None:
        here = self._at(np.zeros(len(self.scales)))
        first_slope = self._slope(here)
        unit = abs(here.value) ** 0.5 or 1.0  # a length to go by where x* is 0
        if not self.f.loss.exact_hessian:
            here = self._approach(unit)
        previous = np.inf
        for _ in range(_ITERATIONS):
            if not np.isfinite(here.value) or not np.isfinite(here.gradient).all():
                return None
            step = self._step(here, unit)
            size = self._length(step) / (unit + self._length(here.x))
            slope = self._slope(here)
            if size < _EXACT or previous / 2 < size < _ROUNDING:
                stationary = slope <= _STATIONARY * first_slope + _EXACT * unit
                return here.x - step if stationary else None
            if self.f.l2 == 0 and slope < _FLAT * first_slope and size > _LONG:
                return None  # flat ground that keeps falling, as on separable data
            moved = self._descend(here, step, size)
            if moved is None:
                return None
            here, previous = moved, size
        return None

    def _at(self, x: Vector) -> _Point:
        values, gradients = self.f.evaluate(x[None])
        return _Point(x, float(values[0]), gradients[0])

    def _length(self, x: Vector) -> float:
        return float(np.linalg.norm(x * self.scales))

    def _slope(self, point: _Point) -> float:
        return float(np.linalg.norm(point.gradient / self.scales))

    def _descend(self, here: _Point, step: Vector, size: float) -> _Point | None:
        """Backtracking: halve the step until f falls, or the slope shows no overshoot."""
        for _ in range(_HALVINGS):
            there = self._at(here.x - step)
            promised = float(step @ here.gradient)
            fell = there.value <= here.value - _ARMIJO * promised
            level = abs(step @ there.gradient) <= promised / 10
            too_short_to_tell = size < _ROUNDING and np.isfinite(there.value)
            if fell or level or too_short_to_tell:
                return there
            step, size = step / 2, size / 2
        return None

    def _approach(self, unit: float) -> _Point:
        """Get near by L-BFGS, since a user's loss may have no curvature far from its minimum."""
        from scipy.optimize import minimize

        stretch = unit / self.preconditioner

        def rescaled(y: Vector) -> tuple[float, Vector]:
            point = self._at(y * stretch)
            return point.value / unit**2, point.gradient * stretch / unit**2

        options = {"maxiter": 1000, "ftol": 1e-15, "gtol": 1e-9}
        start = np.zeros(len(stretch))
        near = minimize(rescaled, start, jac=True, method="L-BFGS-B", options=options)
        return self._at(near.x * stretch)

    def _step(self, here: _Point, unit: float) -> Vector:
        if not self.f.loss.exact_hessian:
            return self._iterative_step(self._differenced_hessian(here, unit), here.gradient)
        hessian = self.f.hessian(here.x)
        if callable(hessian):
            return self._iterative_step(hessian, here.gradient)
        return self._direct_step(hessian, here)

    def _differenced_hessian(self, here: _Point, unit: float) -> Callable[[Vector], Vector]:
        reach = self.f.loss.difference * (unit + self._length(here.x))

        def product(v: Vector) -> Vector:
            h = reach / (self._length(v) or 1.0)
            return (self._at(here.x + h * v).gradient - here.gradient) / h

        return product

    def _iterative_step(self, hessian: Callable[[Vector], Vector], gradient: Vector) -> Vector:
        from scipy.sparse.linalg import LinearOperator, minres

        scales = self.preconditioner
        shape = len(scales), len(scales)
        operator = LinearOperator(shape, lambda v: hessian(v / scales) / scales, dtype=np.float64)
        # MINRES's test for stopping depends on the size of the right-hand side.
        size = float(np.linalg.norm(gradient / scales)) or 1.0
        step: Vector = minres(operator, gradient / scales / size, rtol=1e-8, maxiter=500)[0]
        return size * step / scales

    def _direct_step(self, hessian: Vector, here: _Point) -> Vector:
        """The shortest solution, scaled so that no column's units look like a lost rank."""
        diagonal = hessian.diagonal()
        scales = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        values, vectors = np.linalg.eigh(hessian / scales / scales[:, None])
        kept = values > _LOST_RANK * values.max()
        if values.min() < _DOUBTFUL_RANK * values.max() and isinstance(self.f.loss, Linear):
            root = _hessian_root(self.f, self.f.loss, here.x)
            _, singular, rows = np.linalg.svd(root / scales)
            values, vectors = singular**2, rows.T
            kept = singular > len(singular) * _LOST_RANK * singular.max()
        vectors = vectors / scales[:, None]
        step: Vector = vectors[:, kept] @ (here.gradient @ vectors[:, kept] / values[kept])
        null = np.linalg.qr(vectors[:, ~kept]).Q
        step -= null @ (step @ null)
        return step


def _hessian_root(f: Objective, loss: Linear, x: Vector) -> Vector:
    """R with RᵀR the Hessian, by QR of the rows, which keeps the digits that squaring loses.

    They matter where columns are nearly parallel, as a timestamp and an intercept are.
    """
    root: Vector = np.sqrt(f.l2) * np.eye(len(x))
    for features, _ in loss.blocks(4096):
        rows = features * (np.sqrt(f.weight) * loss.bends(features @ x))[:, None]
        root = np.asarray(np.linalg.qr(np.vstack([root, rows]), mode="r"))
    return root
