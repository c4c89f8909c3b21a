"""How far the rest of a mixing matrix's spectrum lies from 1, and from below 0."""

import numpy as np
from numpy.typing import ArrayLike

from netemu.vectors import Vector
from netemu.weights.edges import SMALL, Edges
from netemu.weights.lanczos import largest_eigenvalue

_ROUNDING = 1e-12  # of an eigenvalue
_REVERSIBLE = 1e-9  # how far the flows both ways over an edge may differ, relative
# Only SciPy has a sparse method for the eigenvalues of an unsymmetric matrix.
_WORTH_SCIPY = 600  # nodes, from which importing it is quicker than the dense method
_EIGENVALUES = 6  # asked of ARPACK, which with fewer may miss the largest
_KRYLOV = 60  # vectors that it keeps
_RESTARTS = 60
_ACCURACY = 1e-10
_SHIFT = 1 + 1e-9  # beside the eigenvalue 1, so that the matrix can be inverted


def spectral_gap(gram: Vector) -> float:
    """θ = 1 − √λ₂(E[WᵀW]), from the dense E[WᵀW]."""
    if len(gram) == 1:
        return 1.0
    return 1 - float(np.sqrt(max(np.linalg.eigvalsh(gram)[-2], 0)))


def singular_gap(edges: Edges, w: Vector) -> float:
    """θ = 1 − σ₂ of a doubly stochastic matrix."""
    if edges.size <= SMALL:
        dense = edges.dense(w)
        return spectral_gap(dense.T @ dense)
    if edges.is_circulant(w):
        return _circulant_gap(edges, w)
    return 1 - _second_singular_value(edges, w, np.full(edges.size, edges.size**-0.5))


def eigenvalue_gap(edges: Edges, a: Vector, perron: Vector | None) -> float:
    """1 − |λ₂| of a row-stochastic matrix. A large, two-way one comes with its `perron` vector."""
    if edges.size > SMALL and edges.is_circulant(a):
        return _circulant_gap(edges, a)
    if perron is not None:
        flows = perron[edges.receivers] * a
        if np.allclose(flows, flows[edges.reverses], rtol=_REVERSIBLE, atol=0):
            symmetric = np.sqrt(a * a[edges.reverses])  # Π^½ A Π^-½, which has A's eigenvalues
            return 1 - _second_singular_value(edges, symmetric, np.sqrt(perron))
    if edges.size >= _WORTH_SCIPY:
        return _gap_below(_leading_eigenvalues(edges, a))
    return _gap_below(np.linalg.eigvals(edges.dense(a))) if edges.size > 1 else 1.0


def is_semidefinite(edges: Edges, w: Vector) -> bool:
    """Whether a symmetric, stochastic matrix has no negative eigenvalue."""
    if edges.size <= SMALL:
        return bool(np.linalg.eigvalsh(edges.dense(w)).min() > -_ROUNDING)
    if w[edges.loops].min() >= 1 / 2:  # by Gershgorin's discs
        return True
    return largest_eigenvalue(lambda v: -edges.times(w, v), edges.size) < _ROUNDING


def _gap_below(eigenvalues: ArrayLike) -> float:
    return 1 - float(np.sort(np.abs(eigenvalues))[-2])


def _circulant_gap(edges: Edges, values: Vector) -> float:
    """Its eigenvalues are the Fourier transform of a row, and their sizes its singular values."""
    row = np.zeros(edges.size)
    row[edges.senders[edges.row(0)]] = values[edges.row(0)]
    return _gap_below(np.fft.fft(row))


def _second_singular_value(edges: Edges, values: Vector, top: Vector) -> float:
    """The unit vector `top` is the singular vector of 1, on both sides."""

    def gram_times(v: Vector) -> Vector:
        return edges.transposed_times(values, edges.times(values, v)) - top * float(top @ v)

    return float(np.sqrt(np.clip(largest_eigenvalue(gram_times, edges.size), 0, 1)))


def _leading_eigenvalues(edges: Edges, a: Vector) -> ArrayLike:
    """By Arnoldi's iteration. Where a thin graph crowds them near 1, inversion parts them."""
    from scipy.sparse import csc_array, linalg

    matrix = csc_array((a, (edges.receivers, edges.senders)))
    start = np.random.default_rng(0).standard_normal(edges.size)
    effort = {"ncv": _KRYLOV, "maxiter": _RESTARTS, "tol": _ACCURACY}
    for shift in (None, _SHIFT):
        try:
            found = linalg.eigs(
                matrix, _EIGENVALUES, sigma=shift, v0=start, return_eigenvectors=False, **effort
            )
        except RuntimeError:  # it did not converge, or the matrix could not be factorised
            continue
        return np.asarray(found)
    return np.linalg.eigvals(edges.dense(a))
