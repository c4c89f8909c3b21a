"""Mixing matrices, as NumPy arrays with one value an edge.

A `Map` is a strongly connected graph on the nodes 0..n-1. Its edges are sorted by receiver and
then by sender, and every node has its self-loop, so a row of any matrix is one slice.

Every agent's process imports this module, and so does the smallest run. That is why its graph
searches and its linear algebra use NumPy alone, though SciPy has some of them.
"""

from collections.abc import Callable
from functools import cached_property, partial
from hashlib import blake2b
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from netemu.errors import ProtocolError
from netemu.vectors import Indices, Vector

Matrix = Literal["A", "W", "symmetric-W", "psd-W", "push-pull", "two-way"]
TWO_WAY: tuple[Matrix, ...] = ("symmetric-W", "psd-W", "two-way")  # which no one-way graph has

_BLOCK = 32  # powers of A taken at a time
_BLOCKS_KEPT = 64  # for agents of one process that lag behind the first
_WORD = 64  # bits
# Tolerances, from the rounding of one float to that of a long computation.
_SETTLED = 1e-15  # the relative change below which a further power of A changes nothing
_BALANCED = 1e-14  # Sinkhorn's iteration gets rows no closer than this to summing to 1
_STOCHASTIC = 1e-13  # a sum of weights that is this close to 1 is 1 but for rounding
_EIGENVALUE_ROUNDING = 1e-12
_ROUGHLY = 1e-9  # a W that is further than this from symmetric or stochastic is not so at all
# Sinkhorn's iteration is slow on thin graphs. Counts bound it, so that all agents stop alike.
_SINKHORN_SWEEPS = 200_000
_SINKHORN_WORK = 1_000_000_000  # sweeps times edges


class Map:
    """`mix[e]` is the raw weight that `receivers[e]` gives to `senders[e]`."""

    def __init__(self, senders: Indices, receivers: Indices, mix: Vector) -> None:
        self.senders = senders
        self.receivers = receivers
        self.mix = mix
        self.size = int(receivers[-1]) + 1
        self._starts = np.searchsorted(receivers, np.arange(self.size + 1))
        self.row_starts = self._starts[:-1]  # the first edge into each node
        self._loops: NDArray[np.bool_] = senders == receivers
        self._shared_blocks: dict[tuple[str, int], Vector] = {}
        self._gaps: dict[Matrix, float] = {}

    def row(self, node: int) -> slice:
        """The edges into `node`, its self-loop included."""
        return slice(self._starts[node], self._starts[node + 1])

    def dense(self, values: Vector) -> Vector:
        """The n by n matrix with these edge values, in which a row receives."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.receivers, self.senders] = values
        return matrix

    @cached_property
    def fingerprint(self) -> str:
        """Names the graph and its weights without revealing them."""
        edges = self.senders.tobytes() + self.receivers.tobytes() + self.mix.tobytes()
        return blake2b(edges, digest_size=8).hexdigest()

    @cached_property
    def two_way(self) -> bool:
        """Whether every edge has its reverse."""
        forwards = self.receivers * self.size + self.senders
        return np.array_equal(forwards, np.sort(self.senders * self.size + self.receivers))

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
        return bool(np.abs(self._column_sums(self.a) - 1).max() < _STOCHASTIC)

    @cached_property
    def hears_itself(self) -> bool:
        """Whether every a_ii is positive, and so every entry of every D_k."""
        return bool(self.mix[self._loops].all())

    @cached_property
    def periodic(self) -> bool:
        """Whether the lengths of all cycles share a factor, so that A^k never settles."""
        if self.mix[self._loops].any():
            return False
        senders, receivers = self.senders[self.mix > 0], self.receivers[self.mix > 0]
        # The period is the gcd of how far each edge strays from a breadth-first search's levels.
        hops = np.full(self.size, -1)
        hops[0] = 0
        while True:
            frontier = (hops[senders] >= 0) & (hops[receivers] < 0)
            if not frontier.any():
                break
            hops[receivers[frontier]] = hops[senders[frontier]] + 1
        return int(np.gcd.reduce(hops[senders] + 1 - hops[receivers])) > 1

    @cached_property
    def diameter(self) -> int:
        """The most hops between two nodes, found by flooding one bit a node."""
        known = np.zeros((self.size, -(-self.size // _WORD)), np.uint64)
        nodes = np.arange(self.size, dtype=np.uint64)
        known[nodes, nodes // _WORD] = 1 << nodes % _WORD
        hops = 0
        while not (known == known[0]).all() and hops < self.size:
            known = np.bitwise_or.reduceat(known[self.senders], self.row_starts)
            hops += 1
        return hops

    @cached_property
    def a(self) -> Vector:
        """The row-stochastic A."""
        return self.mix / self._row_sums(self.mix)[self.receivers]

    @cached_property
    def w(self) -> Vector:
        """A doubly stochastic W on the same edges: A, Metropolis-Hastings' or Sinkhorn's."""
        if self.doubly_stochastic:
            return self.a
        if self.two_way and not self.weighted:
            sizes = np.diff(self._starts)
            w = metropolis(sizes[self.senders], sizes[self.receivers])
            w[self._loops] += 1 - self._row_sums(w)
            return w
        return self._sinkhorn()

    @cached_property
    def symmetric_w(self) -> Vector:
        """W, which must be symmetric."""
        reverses = np.argsort(self.senders * self.size + self.receivers)
        if not self.two_way or np.abs(self.w - self.w[reverses]).max() > _ROUGHLY:
            raise ProtocolError("it needs a symmetric W, which takes a two-way graph")
        return self.w

    @cached_property
    def psd_w(self) -> Vector:
        """A symmetric W, or (I + W)/2 where W is not positive semi-definite."""
        if np.linalg.eigvalsh(self.dense(self.symmetric_w)).min() > -_EIGENVALUE_ROUNDING:
            return self.w
        return (self.w + self._loops) / 2

    @cached_property
    def push(self) -> Vector:
        """The column-stochastic matrix with weights 1/(1 + out-degree)."""
        return 1 / self._column_sums(np.ones(len(self.mix)))[self.senders]

    def matrices(self, matrix: Matrix) -> tuple[Vector, Vector]:
        """The weights of `average` and of `conserve` for a protocol that mixes with `matrix`."""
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
        rows = self._row_sums(values)
        if np.abs(rows - 1).max() < _STOCHASTIC:
            return values, values
        # On a large, thin graph Sinkhorn's iteration may have balanced only the columns.
        return values / rows[self.receivers], values

    def gap(self, matrix: Matrix) -> float:
        """θ of a doubly stochastic matrix, and 1 − |λ₂| of A."""
        if matrix not in self._gaps:
            averaging, _ = self.matrices(matrix)
            dense = self.dense(averaging)
            if matrix in ("W", "symmetric-W", "psd-W") or self.size == 1:
                self._gaps[matrix] = spectral_gap(dense.T @ dense)
            else:
                self._gaps[matrix] = 1 - float(np.sort(np.abs(np.linalg.eigvals(dense)))[-2])
        return self._gaps[matrix]

    @cached_property
    def perron(self) -> Vector:
        """π, with πᵀA = πᵀ and sum 1."""
        if self.doubly_stochastic:
            return np.full(self.size, 1 / self.size)
        return perron_vector(self.dense(self.a))

    def times_a(self, row: Vector) -> Vector:
        """The row vector rowᵀA."""
        return self._column_sums(self.a * row[self.receivers])

    def times_push(self, column: Vector) -> Vector:
        """The column-stochastic matrix times this vector."""
        return self._row_sums(self.push * column[self.senders])

    def push_weights(self, node: int) -> "Powers":
        """The node's entry of B^k 1, for the column-stochastic B and every k."""
        return Powers(np.ones(self.size), node, partial(self._shared_block, self.times_push))

    def column_sums(self, node: int) -> "Powers":
        """The node's entry of C_k, for every k."""
        return Powers(np.ones(self.size), node, partial(self._shared_block, self.times_a))

    def diagonals(self, node: int) -> "Powers":
        """The node's entry of D_k, for every k."""
        start = np.zeros(self.size)
        start[node] = 1
        return Powers(start, node, lambda _, row: self._block(self.times_a, row))

    def _row_sums(self, values: Vector) -> Vector:
        return np.add.reduceat(values, self.row_starts)

    def _column_sums(self, values: Vector) -> Vector:
        return np.bincount(self.senders, values, self.size).astype(np.float64, copy=False)

    def _block(self, times: Callable[[Vector], Vector], row: Vector) -> Vector:
        """The row multiplied once, twice and so on, for one block of powers."""
        block = np.empty((_BLOCK, self.size))
        for k in range(_BLOCK):
            row = block[k] = times(row)
        return block

    def _shared_block(self, times: Callable[[Vector], Vector], k: int, row: Vector) -> Vector:
        # Every node starts from the same ones, so agents that share a process share the work.
        name, blocks = times.__name__, self._shared_blocks
        if (name, k) not in blocks:
            blocks[name, k] = self._block(times, row)
            blocks.pop((name, k - _BLOCKS_KEPT * _BLOCK), None)
        return blocks[name, k]

    def balanced(self, sweeps: int) -> Vector:
        """A after at most so many sweeps of Sinkhorn's iteration."""
        w = self.a
        for _ in range(sweeps):
            # Ending on a column step makes `conserve` exact, however well the rows have settled.
            w = w / self._column_sums(w)[self.senders]
            rows = self._row_sums(w)
            if np.abs(rows - 1).max() < _BALANCED:
                return w
            w = w / rows[self.receivers]
        return w / self._column_sums(w)[self.senders]

    def _sinkhorn(self) -> Vector:
        w = self.balanced(min(_SINKHORN_SWEEPS, _SINKHORN_WORK // len(self.mix)))
        if not self.hears_itself and np.abs(self._row_sums(w) - 1).max() > _ROUGHLY:
            raise ProtocolError("it needs a doubly stochastic W, and these edges carry none")
        return w


class Powers:
    """One node's entry of startᵀA^k, computed as far as it is asked for, or until it settles.

    `block(k, row)` gives the rows for the powers from k on, from the row before them.
    """

    def __init__(self, start: Vector, node: int, block: Callable[[int, Vector], Vector]) -> None:
        self._row = start
        self._node = node
        self._block = block
        self._values = [float(start[node])]
        self._settled = False

    def at(self, k: int) -> float:
        """The entry for the power k."""
        values = self._values
        while k >= len(values):
            if self._settled:
                return values[-1]
            block = self._block(len(values), self._row)
            values += block[:, self._node].tolist()
            self._row = block[-1].copy()
            self._settled = has_settled(self._row, block[-2])
        return values[k]


def has_settled(power: Vector, before: Vector) -> bool:
    """Whether one more product with A has changed no entry by more than rounding."""
    return bool((np.abs(power - before) <= _SETTLED * power).all())


def metropolis(sizes: Indices, other_sizes: Indices) -> Vector:
    """Metropolis-Hastings weights of edges, from the sizes of the rows at their two ends."""
    return 1 / np.maximum(sizes, other_sizes)


def perron_vector(stochastic: Vector) -> Vector:
    """The left Perron vector of a dense, irreducible, row-stochastic matrix.

    Grassmann, Taksar and Heyman's elimination never subtracts, so even the smallest entry of a
    very skewed vector is accurate.
    """
    p = stochastic.copy()
    for k in range(len(p) - 1, 0, -1):
        p[:k, k] /= p[k, :k].sum()
        p[:k, :k] += np.outer(p[:k, k], p[k, :k])
    pi = np.ones(len(p))
    for k in range(1, len(p)):
        pi[k] = pi[:k] @ p[:k, k]
    return pi / float(pi.sum())


def spectral_gap(gram: Vector) -> float:
    """θ = 1 − √λ₂(E[WᵀW]), from the dense E[WᵀW]."""
    if len(gram) == 1:
        return 1.0
    return 1 - float(np.sqrt(max(np.linalg.eigvalsh(gram)[-2], 0)))
