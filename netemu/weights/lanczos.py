"""The largest eigenvalue of a symmetric matrix whose norm is about 1, by Lanczos's iteration.

It keeps two vectors and does not reorthogonalise. Rounding then repeats eigenvalues that it has
found already, which does the largest no harm.
"""

from collections.abc import Callable

import numpy as np

from netemu.vectors import Vector

_FIRST_REVIEW = 32  # steps
_REVIEW_GROWTH = 1.5
_SETTLED = 1e-14  # the growth of the eigenvalue from one review to the next, by rounding alone
_EXHAUSTED = 1e-13  # the length of a new vector that is nothing but rounding
_STEPS_A_NODE = 4  # one would do without rounding
_BOUND = 2.0  # on the size of an eigenvalue
_BISECTIONS = 56  # from that bound to the last bit of 1


def largest_eigenvalue(times: Callable[[Vector], Vector], size: int) -> float:
    """Of the matrix that `times` multiplies by, from a fixed start."""
    v = np.random.default_rng(0).standard_normal(size)
    v, before = v / np.linalg.norm(v), np.zeros(size)
    diagonal: list[float] = []
    beside = [0.0]  # the entry before each of the diagonal
    review, largest = _FIRST_REVIEW, -_BOUND
    for step in range(1, _STEPS_A_NODE * size):
        image = times(v) - beside[-1] * before
        diagonal.append(float(image @ v))
        image -= diagonal[-1] * v
        length = float(np.linalg.norm(image))
        if length < _EXHAUSTED:
            break
        if step == review:
            largest, earlier = _of_tridiagonal(diagonal, beside), largest
            if largest - earlier < _SETTLED:
                return largest
            review = int(review * _REVIEW_GROWTH)
        beside.append(length)
        v, before = image / length, v
    return _of_tridiagonal(diagonal, beside)


def _of_tridiagonal(diagonal: list[float], beside: list[float]) -> float:
    """By bisection: x is above every eigenvalue if xI − T has only positive pivots."""
    low, high = -_BOUND, _BOUND
    for _ in range(_BISECTIONS):
        x, pivot = (low + high) / 2, 1.0
        for entry, off in zip(diagonal, beside, strict=False):
            pivot = x - entry - off * off / pivot
            if pivot <= 0:
                low = x
                break
        else:
            high = x
    return low
