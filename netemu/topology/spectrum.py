"""Perron vectors and second singular values: dense for small matrices, sparse for large ones.

Effort is bounded by a count of operations, not by a clock, so the same graph always gives the
same answer or the same refusal.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from netemu.vectors import Vector
from netemu.weights import perron_vector

Sparse = Any  # a SciPy sparse array

_DENSE = 1000  # nodes; dense methods take n³ steps, which is too slow past this
# These bounds keep each method to seconds, and to some hundreds of megabytes.
_PRODUCT_WORK = 1e9  # multiplications in the sparse products of one method
_PRODUCT_OVERHEAD = 10_000  # what the call of one product costs, counted in multiplications
_FACTOR_WORK = 2e10  # multiplications in one factorisation
_FACTOR_ENTRIES = 3e7
_MOST_POWERS = 3000  # a chain that needs more is thin, and so cheap to factorise
_FEWEST_RESTARTS = 5  # of ARPACK
_MOST_RESTARTS = 100
_INVERTED_RESTARTS = 10  # inversion parts the eigenvalues so well that more would not help
_KRYLOV = 30  # vectors that ARPACK keeps between restarts
_SHIFT = 1e-11  # keeps a singular matrix invertible, and is below any gap that can be resolved
_ROUNDING = 1e-13  # the relative error that one product may leave in a fixed vector
_ACCURACY = 1e-10  # relative, of a vector that was solved or iterated for
_SMALLEST = 2.0**-1020  # just above the subnormal floats, which lose digits


class TooCostly(Exception):
    """A metric cannot be had for this graph. The message says why."""


def steps_allowed(entries: int) -> int:
    """How many products with a sparse matrix of so many entries one method may take."""
    return int(_PRODUCT_WORK / (entries + _PRODUCT_OVERHEAD))


def stationary(a: Sparse) -> Vector:
    """The left Perron vector of an irreducible, row-stochastic matrix."""
    n = a.shape[0]
    transposed = a.T.tocsr()
    # The first fits a doubly stochastic matrix, and the second a two-way graph with no weights.
    for guess in (np.ones(n), np.diff(a.indptr).astype(np.float64)):
        if _is_fixed(transposed @ guess, guess):
            return guess / float(guess.sum())
    with np.errstate(all="ignore"):
        pi = perron_vector(a.toarray()) if n <= _DENSE else _large_stationary(transposed)
    if not pi.min() > _SMALLEST:
        raise TooCostly("the Perron vector is too skewed for floating point")
    return pi


def second_singular_value(s: Sparse, top: Vector) -> float:
    """‖S − top topᵀ‖₂, where the unit vector `top` is S's singular vector of 1 on both sides."""
    n = len(top)
    if n <= _DENSE:
        return min(float(np.linalg.norm(s.toarray() - np.outer(top, top), 2)), 1.0)
    try:
        return _by_lanczos(s, top)
    except linalg.ArpackError:
        return _by_inversion(s, top)


def _is_fixed(image: Vector, vector: Vector) -> bool:
    return bool((np.abs(image - vector) <= _ROUNDING * vector).all())


def _large_stationary(transposed: Sparse) -> Vector:
    """By power iteration, or by solving the balance equations where that is too slow."""
    n = transposed.shape[0]
    pi: Vector = np.full(n, 1 / n)
    for _ in range(min(steps_allowed(transposed.nnz), _MOST_POWERS)):
        image = transposed @ pi
        if _is_fixed(image, pi):
            return pi
        pi = (3 * image + pi) / 4  # a lazy step, which also settles on a periodic chain
    # The balance equations fix π only up to scale, so its first entry is set to 1.
    balance = (sparse.eye_array(n) - transposed).tocsc()
    pi = np.append(1.0, _factorised(balance[1:, 1:]).solve(-balance[1:, [0]].toarray().ravel()))
    if not (np.abs(transposed @ pi - pi) <= _ACCURACY * pi).all():
        raise TooCostly("the Perron vector is too skewed to solve for at this size")
    return pi / float(pi.sum())


def _by_lanczos(s: Sparse, top: Vector) -> float:
    """By SciPy's Lanczos iteration on SᵀS, with `top` deflated."""
    transposed = s.T.tocsr()

    def rest(v: Vector) -> Vector:
        return np.asarray(s @ v - top * (top @ v))

    restarts = steps_allowed(2 * s.nnz + _KRYLOV * len(top)) // _KRYLOV
    restarts = min(max(restarts, _FEWEST_RESTARTS), _MOST_RESTARTS)
    # Adding I keeps the operator from vanishing, as it would on a complete graph.
    v = _leading(lambda v: transposed @ rest(v) + v, len(top), restarts)
    return min(float(np.linalg.norm(rest(v))), 1.0)


def _by_inversion(s: Sparse, top: Vector) -> float:
    """Shift and invert. Lanczos is slow where the gap is tiny, but such graphs factorise well."""
    n = len(top)
    identity = (1 + _SHIFT) * sparse.eye_array(n)
    # Its eigenvalues are 1 ± σ, shifted, and `known` belongs to the least of them.
    factors = _factorised(sparse.block_array([[identity, -s], [-s.T, identity]]))
    known = np.append(top, top) / np.sqrt(2)

    def deflated(v: Vector) -> Vector:
        return np.asarray(v - known * (known @ v))

    try:
        v = _leading(lambda v: deflated(factors.solve(deflated(v))), 2 * n, _INVERTED_RESTARTS)
    except linalg.ArpackError:
        raise TooCostly("the singular values lie too close together at this size") from None
    return min(float(np.linalg.norm(s @ v[n:]) / np.linalg.norm(v[n:])), 1.0)


def _leading(product: Any, n: int, restarts: int) -> Vector:
    """The leading eigenvector of a symmetric operator, from a fixed start."""
    operator = linalg.LinearOperator((n, n), matvec=product, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(n)
    _, vectors = linalg.eigsh(operator, 1, v0=start, ncv=_KRYLOV, maxiter=restarts, tol=_ACCURACY)
    return np.asarray(vectors[:, 0])


def _factorised(matrix: Sparse) -> Any:
    """LU factors without pivoting, if the matrix's envelope shows that they are affordable."""
    pattern = (abs(matrix) + abs(matrix.T)).tocsr()
    order = csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True)
    banded = pattern[order][:, order]
    widths = np.arange(len(order)) - np.minimum.reduceat(banded.indices, banded.indptr[:-1])
    if widths.sum() > _FACTOR_ENTRIES or (widths.astype(np.float64) ** 2).sum() > _FACTOR_WORK:
        raise TooCostly("the graph mixes too slowly to iterate, and is too large to factorise")
    options = {"SymmetricMode": True}
    try:
        return linalg.splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    except RuntimeError:
        raise TooCostly("the weights are too skewed to solve for at this size") from None
