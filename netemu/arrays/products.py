"""Matrices with one weight for each edge of a map, and the powers of A."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from netemu.units import NEVER
from netemu.vectors import Indices, Vector
from netemu.weights import Map, has_settled

# BLAS does about ten dense multiplications in the time of one sparse one, and starts sooner.
_DENSE_FOR_AN_EDGE = 10
_FEW_ENTRIES = 2**14  # beyond those, which still cost less than SciPy's call
_FEW_MULTIPLICATIONS = 2**23  # of those entries: 0.3 ms, so a short run pays for importing SciPy
_SETTLING_REVIEW = 32  # powers between looks at whether they have settled
_POWERS_KEPT = 16  # a protocol asks for a few fixed powers, and for a few that move on


class Product:
    """A matrix in which each agent's row has its edges' `weights`, at their `columns`.

    `dot` multiplies by it. The columns are the senders, unless others are given. What is `layered`
    has a first axis more, and each matrix along it is multiplied as it would be alone. `width` is
    the length of the rows that it will multiply.
    """

    dot: Callable[[Vector], Vector]

    def __init__(
        self,
        edges: Map,
        weights: Vector,
        columns: Indices | None = None,
        *,
        width: int = 1,
        layered: bool = False,
    ) -> None:
        columns = edges.senders if columns is None else columns
        shape = edges.size, int(columns.max()) + 1
        self._places: Indices | None = None
        self._matrix: Any
        wasted = shape[0] * shape[1] - _DENSE_FOR_AN_EDGE * len(weights)
        if wasted <= _FEW_ENTRIES and wasted * width <= _FEW_MULTIPLICATIONS:
            self._matrix = np.zeros(shape)
            self._places = edges.receivers * shape[1] + columns
            self.reweigh(weights)
            self.dot = self._matrix.__matmul__ if layered else self._matrix.dot
        else:
            from scipy.sparse import csr_array

            starts = np.searchsorted(edges.receivers, np.arange(edges.size + 1))
            indices = columns.astype(np.int32), starts.astype(np.int32)
            self._matrix = csr_array((weights, *indices), shape)
            self.dot = self._dot_layers if layered else self._matrix.__matmul__

    def reweigh(self, weights: Vector) -> None:
        """Give the edges other weights."""
        if self._places is None:
            self._matrix.data = weights
        else:
            self._matrix.put(self._places, weights)

    def _dot_layers(self, layers: Vector) -> Vector:
        return np.stack([self._matrix @ layer for layer in layers])


class StackedPowers:
    """`at(k)` is a column with each agent's entry of A^k's column sums, or of its diagonal.

    `advance` takes what is held of one power to the next, and `read` takes the column from it.
    """

    def __init__(
        self, start: Vector, advance: Callable[[Vector], Vector], read: Callable[[Vector], Vector]
    ) -> None:
        self._recent = lru_cache(_POWERS_KEPT)(self._column)
        self._start = self._held = start
        self._power = 0
        self._advance = advance
        self._read = read
        self._settled_from = NEVER  # the power from which all have the column `_limit`
        self._limit = start

    @classmethod
    def column_sums(cls, edges: Map) -> "StackedPowers":
        """Of C_k."""
        return cls(np.ones(edges.size), edges.times_a, lambda sums: sums)

    @classmethod
    def diagonals(cls, edges: Map) -> "StackedPowers":
        """Of D_k, which takes all of A^k."""
        return cls(np.eye(edges.size), Product(edges, edges.a).dot, lambda a: a.diagonal().copy())

    def at(self, k: int) -> Vector:
        """It may be handed out again, and so cannot be written to."""
        return self._limit if k >= self._settled_from else self._recent(k)

    def _column(self, k: int) -> Vector:
        if k < self._power:
            self._held, self._power = self._start, 0
        settled = False
        while self._power < k and not settled:
            before, self._held = self._held, self._advance(self._held)
            self._power += 1
            settled = not self._power % _SETTLING_REVIEW and has_settled(self._held, before)
        column = self._read(self._held)[:, None]
        column.flags.writeable = False
        if settled:
            self._settled_from, self._limit = self._power, column
        return column
