"""A graph with its raw weights, the matrices that are made from them, and what is known of those.

Each is computed once, for all the agents that share the map.
"""

from functools import cached_property
from hashlib import blake2b
from typing import Literal

import numpy as np

from netemu.errors import ProtocolError
from netemu.vectors import Indices, Vector
from netemu.weights.balancing import balance
from netemu.weights.edges import SMALL, Edges, hops_from
from netemu.weights.gaps import eigenvalue_gap, is_semidefinite, singular_gap
from netemu.weights.perron import perron_on
from netemu.weights.powers import Powers, PowersOfOnes, powers_of_unit

Matrix = Literal["A", "W", "symmetric-W", "psd-W", "push-pull", "two-way"]
TWO_WAY: tuple[Matrix, ...] = ("symmetric-W", "psd-W", "two-way")  # which no one-way graph has

_STOCHASTIC = 1e-13  # a sum of weights that is this close to 1 is 1 but for rounding
_ROUGHLY = 1e-9  # a W that is further than this from symmetric or stochastic is not so at all
# Balancing is slow on thin graphs. Counts bound it, so that all agents stop alike.
_SINKHORN_SWEEPS = 200_000
_SINKHORN_WORK = 1_000_000_000  # sweeps times edges


class Map(Edges):
    """`mix[e]` is the raw weight that `receivers[e]` gives to `senders[e]`."""

    def __init__(self, senders: Indices, receivers: Indices, mix: Vector) -> None:
        super().__init__(senders, receivers)
        self.mix = mix
        self.gave_diagonals = False  # as in a rehearsal, which tells the plan of their memory
        self._matrices: dict[Matrix, tuple[Vector, Vector]] = {}
        self._gaps: dict[Matrix, float] = {}

    @cached_property
    def fingerprint(self) -> str:
        """Names the graph and its weights without revealing them."""
        edges = self.senders.tobytes() + self.receivers.tobytes() + self.mix.tobytes()
        return blake2b(edges, digest_size=8).hexdigest()

    def require_two_way(self) -> None:
        """Raise ProtocolError if an edge has no reverse."""
        if not self.two_way:
            raise ProtocolError("it needs a two-way graph; topology.two_way = true makes one")

    @cached_property
    def weighted(self) -> bool:
        """Whether any raw weight differs from 1."""
        return bool((self.mix != 1).any())

    @cached_property
    def doubly_stochastic(self) -> bool:
        """Whether A's columns sum to 1, as its rows do."""
        return bool(np.abs(self.column_sums_of(self.a) - 1).max() < _STOCHASTIC)

    @cached_property
    def hears_itself(self) -> bool:
        """Whether every a_ii is positive, and so every entry of every D_k."""
        return bool(self.mix[self.loops].all())

    @cached_property
    def periodic(self) -> bool:
        """Whether the lengths of all cycles share a factor, so that A^k never settles."""
        if self.mix[self.loops].any():
            return False
        senders, receivers = self.senders[self.mix > 0], self.receivers[self.mix > 0]
        # The period is the gcd of how far each edge strays from a breadth-first search's levels.
        hops = hops_from(0, senders, receivers)
        return int(np.gcd.reduce(hops[senders] + 1 - hops[receivers])) > 1

    @cached_property
    def a(self) -> Vector:
        """The row-stochastic A."""
        return self.mix / self.row_sums(self.mix)[self.receivers]

    @cached_property
    def w(self) -> Vector:
        """A doubly stochastic W on the same edges: A, Metropolis-Hastings' or Sinkhorn's."""
        if self.doubly_stochastic:
            return self.a
        if self.two_way and not self.weighted:
            sizes = np.diff(self._starts)
            w = metropolis(sizes[self.senders], sizes[self.receivers])
            w[self.loops] += 1 - self.row_sums(w)
            return w
        return self._sinkhorn()

    @cached_property
    def symmetric_w(self) -> Vector:
        """W, which must be symmetric."""
        if not self.two_way or self._asymmetry > _ROUGHLY:
            raise ProtocolError("it needs a symmetric W, which takes a two-way graph")
        return self.w

    @cached_property
    def psd_w(self) -> Vector:
        """A symmetric W, or (I + W)/2 where W is not positive semi-definite."""
        if is_semidefinite(self, self.symmetric_w):
            return self.w
        return (self.w + self.loops) / 2

    @cached_property
    def push(self) -> Vector:
        """The column-stochastic matrix with weights 1/(1 + out-degree)."""
        return 1 / self.column_sums_of(np.ones(len(self.mix)))[self.senders]

    def matrices(self, matrix: Matrix) -> tuple[Vector, Vector]:
        """The weights of `average` and of `conserve` for a protocol that mixes with `matrix`."""
        if matrix not in self._matrices:
            self._matrices[matrix] = self._choose(matrix)
        return self._matrices[matrix]

    def _choose(self, matrix: Matrix) -> tuple[Vector, Vector]:
        if matrix == "two-way":
            self.require_two_way()
        if matrix == "push-pull":
            return self.a, self.push
        if matrix in ("A", "two-way"):
            values = self.a
        elif matrix == "W":
            values = self.w
        elif matrix == "symmetric-W":
            values = self.symmetric_w
        else:
            values = self.psd_w
        rows = self.row_sums(values)
        if np.abs(rows - 1).max() < _STOCHASTIC:
            return values, values
        # On a large, thin graph only the columns may have been balanced.
        return values / rows[self.receivers], values

    def gap(self, matrix: Matrix) -> float:
        """θ of a doubly stochastic matrix, and 1 − |λ₂| of A."""
        if matrix not in self._gaps:
            averaging, _ = self.matrices(matrix)
            if matrix in ("W", "symmetric-W", "psd-W"):
                self._gaps[matrix] = singular_gap(self, averaging)
            else:
                may_be_reversible = self.size > SMALL and self.two_way
                perron = self.perron if may_be_reversible else None
                self._gaps[matrix] = eigenvalue_gap(self, averaging, perron)
        return self._gaps[matrix]

    @cached_property
    def perron(self) -> Vector:
        """π, with πᵀA = πᵀ and sum 1."""
        if self.doubly_stochastic:
            return np.full(self.size, 1 / self.size)
        # The guess is right where the raw weights are symmetric.
        return perron_on(self, self.a, guess=self.row_sums(self.mix))

    def times_a(self, row: Vector) -> Vector:
        """The row vector rowᵀA."""
        return self.transposed_times(self.a, row)

    def times_push(self, column: Vector) -> Vector:
        """The column-stochastic matrix times this vector."""
        return self.times(self.push, column)

    def push_weights(self, node: int) -> Powers:
        """The node's entry of B^k 1, for the column-stochastic B and every k."""
        return self._push_weights.of(node)

    def column_sums(self, node: int) -> Powers:
        """The node's entry of C_k, for every k."""
        return self._column_sums.of(node)

    def diagonals(self, node: int) -> Powers:
        """The node's entry of D_k, for every k. It takes a vector of n numbers for each node."""
        self.gave_diagonals = True
        return powers_of_unit(self.size, node, self.times_a)

    def balanced(self, sweeps: int) -> Vector:
        """A, scaled towards a doubly stochastic matrix with about the work of so many sweeps."""
        return balance(self, self.a, sweeps)

    @cached_property
    def _push_weights(self) -> PowersOfOnes:
        return PowersOfOnes(self.size, self.times_push)

    @cached_property
    def _column_sums(self) -> PowersOfOnes:
        return PowersOfOnes(self.size, self.times_a)

    @cached_property
    def _asymmetry(self) -> float:
        return float(np.abs(self.w - self.w[self.reverses]).max())

    def _sinkhorn(self) -> Vector:
        w = self.balanced(min(_SINKHORN_SWEEPS, _SINKHORN_WORK // len(self.mix)))
        if not self.hears_itself and np.abs(self.row_sums(w) - 1).max() > _ROUGHLY:
            raise ProtocolError("it needs a doubly stochastic W, and these edges carry none")
        return w


def metropolis(sizes: Indices, other_sizes: Indices) -> Vector:
    """Metropolis-Hastings weights of edges, from the sizes of the rows at their two ends."""
    return 1 / np.maximum(sizes, other_sizes)
