"""Scaling the rows and columns of a matrix until it is doubly stochastic.

Sinkhorn's iteration takes about as many sweeps as the graph takes steps to mix, which on a ring is
n². Where it is slow, Newton's method finds the same matrix in about the square root of that.
"""

import numpy as np

from netemu.vectors import Vector
from netemu.weights.edges import Edges

_BALANCED = 1e-14  # rows get no closer than this to summing to 1
_FIRST_SWEEPS = 300  # which balance a well-connected graph, and cost less than Newton's steps
_NEWTON_STEPS = 60
_SOLVED = 1e-3  # the share of the rows' error that a Newton step may leave
_FURTHEST = 1.0  # that one step moves the logarithm of a weight, as far as its model holds


def balance(edges: Edges, values: Vector, sweeps: int) -> Vector:
    """With the work of at most about so many sweeps, or twice that if Newton's method fails.

    The columns sum to 1 however well the rows have settled, which makes `conserve` exact.
    """
    if not values[edges.loops].all():
        # There may be no such scaling. Newton's method would hide that, by driving weights to 0.
        return _sinkhorn(edges, values, sweeps)
    w = _sinkhorn(edges, values, min(sweeps, _FIRST_SWEEPS))
    if sweeps <= _FIRST_SWEEPS or _error(edges, w) < _BALANCED:
        return w
    with np.errstate(all="ignore"):
        by_newton = _newton(edges, w, sweeps)
    if _error(edges, by_newton) < _BALANCED:
        return by_newton
    by_sinkhorn = _sinkhorn(edges, w, sweeps - _FIRST_SWEEPS)
    return by_newton if _error(edges, by_newton) < _error(edges, by_sinkhorn) else by_sinkhorn


def _sinkhorn(edges: Edges, w: Vector, sweeps: int) -> Vector:
    for _ in range(sweeps):
        w = _with_unit_columns(edges, w)
        rows = edges.row_sums(w)
        if np.abs(rows - 1).max() < _BALANCED:
            return w
        w = w / rows[edges.receivers]
    return _with_unit_columns(edges, w)


def _newton(edges: Edges, w: Vector, products: int) -> Vector:
    """In the logarithms of the rows' factors, with the columns kept at 1."""
    for _ in range(_NEWTON_STEPS):
        if products <= 0 or not _error(edges, w) >= _BALANCED:
            break
        step, spent = _newton_step(edges, w, products)
        products -= spent
        # The factors of a long graph drift far apart, but only those of one column matter.
        moves = step[edges.receivers] - edges.transposed_times(w, step)[edges.senders]
        moves /= max(np.abs(moves).max() / _FURTHEST, 1)
        w = _with_unit_columns(edges, w * np.exp(moves))
    return w


def _newton_step(edges: Edges, w: Vector, products: int) -> tuple[Vector, int]:
    """Solve (diag(r) − WWᵀ) step = 1 − r by conjugate gradients. Also return the products taken."""
    rows = edges.row_sums(w)
    residual = rows.mean() - rows
    residual -= residual.mean()  # the matrix is singular, and can undo no constant
    step, direction = np.zeros(edges.size), residual
    squares = residual @ residual
    enough, spent = _SOLVED**2 * squares, 0
    while spent < products and squares > enough:
        spent += 1
        image = rows * direction - edges.times(w, edges.transposed_times(w, direction))
        curvature = direction @ image
        if not curvature > 0:
            break
        step += squares / curvature * direction
        residual = residual - squares / curvature * image
        residual -= residual.mean()
        squares, before = residual @ residual, squares
        direction = residual + squares / before * direction
    return step, spent


def _with_unit_columns(edges: Edges, w: Vector) -> Vector:
    return w / edges.column_sums_of(w)[edges.senders]


def _error(edges: Edges, w: Vector) -> float:
    return float(np.abs(edges.row_sums(w) - 1).max())
