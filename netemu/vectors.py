"""The array types that every layer shares, and the rounding from float64 to float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
"""A float64 array: an x, a gradient, or a stack of them with one row an agent."""

FloatType = type[np.float32] | type[np.float64]
"""The precision in which a model is computed."""

Indices = NDArray[np.int64]
"""Positions of rows or of agents."""

Rows = Any
"""Rows of data: a 2-D NumPy array or a SciPy CSR array."""

Edge = tuple[int, int]
"""A one-way link, as the positions of its sender and its receiver."""

_PAST_TIES = 1 + 1e-11  # far above float64's rounding, and far below float32's


def to_single(v: Vector) -> NDArray[np.float32]:
    """The nearest float32 numbers, where a tie or nearly one goes away from 0.

    A mean of float32 numbers is often exactly halfway between two. The order of its sum would then
    decide the rounding, and engines that sum in another order would part.
    """
    return np.multiply(v, _PAST_TIES, out=np.empty(np.shape(v), np.float32))
