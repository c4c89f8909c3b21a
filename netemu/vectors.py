"""The array types that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
"""A float64 array: an x, a gradient, or a stack of them with one row an agent."""

Indices = NDArray[np.int64]
"""Positions of rows or of agents."""

Rows = Any
"""Rows of data: a 2-D NumPy array or a SciPy CSR array."""

Edge = tuple[int, int]
"""A one-way link, as the positions of its sender and its receiver."""
