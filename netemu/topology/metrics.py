"""What the papers measure of a graph and its matrices."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from netemu.topology.spectrum import (
    Sparse,
    TooCostly,
    second_singular_value,
    stationary,
    steps_allowed,
)
from netemu.vectors import Indices, Vector
from netemu.weights import Map

# These bounds keep each metric to seconds, and to some hundreds of megabytes.
_POWER_WORK = 3e9  # multiplications in the powers of A
_POWER_OVERHEAD = 30_000  # what the calls of one power cost, counted in multiplications
_POWER_ENTRIES = 2e7
_SEARCH_WORK = 4e8  # edges visited for the diameter
_SEARCHES_AT_ONCE = 256  # each holds a distance to every node
_ACCURACY = 1e-9  # of θ_A, relative
_BALANCED = 1e-9  # how far a row of W may be from summing to 1
_ROUNDING = 1e-15  # of one entry of A
_NO_GAP = 1e-14  # a β this close to 1 cannot be told from it
_REVERSIBLE = 1e-12  # how far the flows both ways over an edge may differ, relative
_SMALLEST = 1e-305  # just above the subnormal floats, which lose digits


class Chain:
    """A row-stochastic matrix and its κ, β and q."""

    def __init__(self, matrix: Sparse) -> None:
        self.matrix = matrix

    @cached_property
    def perron(self) -> Vector:
        """The stationary distribution π."""
        return stationary(self.matrix)

    @cached_property
    def kappa(self) -> float:
        """max π / min π."""
        return float(self.perron.max() / self.perron.min())

    @cached_property
    def beta(self) -> float:
        """The second singular value of Π^½ A Π^-½."""
        root = np.sqrt(self.perron)
        scaled = sparse.diags_array(root) @ self.matrix @ sparse.diags_array(1 / root)
        return second_singular_value(scaled.tocsr(), root)

    @property
    def q(self) -> float:
        """(1 + ln κ)/(1 − β)."""
        if self.beta >= 1 - _NO_GAP:
            return math.inf
        return (1 + math.log(self.kappa)) / (1 - self.beta)


class Metrics:
    """Each is computed when first read. One that the graph is too large for raises `TooCostly`."""

    def __init__(self, edges: Map) -> None:
        self.map = edges
        self.nodes = edges.size
        self.edges = len(edges.mix) - edges.size
        self._a = Chain(self._sparse(edges.a))
        # B = A C_1⁻¹ is column-stochastic, and its κ and β are those of its transpose.
        columns = edges.times_a(np.ones(edges.size))
        b = self._sparse(edges.a / columns[edges.senders])
        self._b = Chain(b.T.tocsr())

    @property
    def a(self) -> Sparse:
        """A, as a SciPy sparse array."""
        return self._a.matrix

    @property
    def perron(self) -> Vector:
        """π, with πᵀA = πᵀ and sum 1."""
        return self._a.perron

    @property
    def kappa(self) -> float:
        """The equilibrium skewness κ = max π / min π."""
        return self._a.kappa

    @property
    def beta(self) -> float:
        """β = ‖Π^½ (A − 1πᵀ) Π^-½‖₂."""
        return self._a.beta

    @property
    def q_a(self) -> float:
        """(1 + ln κ)/(1 − β)."""
        return self._a.q

    @property
    def kappa_b(self) -> float:
        """κ of B, which is A with its columns normalised."""
        return self._b.kappa

    @property
    def beta_b(self) -> float:
        """β of B."""
        return self._b.beta

    @property
    def q_b(self) -> float:
        """(1 + ln κ)/(1 − β) of B."""
        return self._b.q

    @cached_property
    def theta_a(self) -> float:
        """The largest 1/[A^k]_ii over all k and i; infinite if an agent gives itself no weight."""
        return 1 / self._least_diagonal() if self.map.hears_itself else math.inf

    @cached_property
    def spectral_gap(self) -> float:
        """θ = 1 − σ₂(W)."""
        if self.map.doubly_stochastic:
            return 1 - self.beta
        return 1 - second_singular_value(
            self._sparse(self._w()), np.full(self.nodes, self.nodes**-0.5)
        )

    @cached_property
    def diameter(self) -> int:
        """The most hops from one node to another."""
        n, entries = self.nodes, len(self.map.mix)
        hops = self._farthest(np.arange(1))
        if self._circulant:
            return hops
        # The map floods 64 nodes' bits in one word, for about twice `hops` rounds. That suits a
        # shallow graph, even at a few times the count of steps, since each step is cheaper.
        flood_work = (2 * hops + 1) * entries * (n / 64 + 1)
        if flood_work <= min(_SEARCH_WORK * 3, 4 * n * entries):
            return self.map.diameter
        if n * entries > _SEARCH_WORK:
            raise TooCostly(f"a search from every node takes too long; it is at least {hops:,}")
        return max(map(self._farthest, np.array_split(np.arange(n), n // _SEARCHES_AT_ONCE + 1)))

    @property
    def two_way_pairs(self) -> int:
        """How many pairs of nodes hear each other."""
        forwards = self.map.receivers * self.nodes + self.map.senders
        backwards = self.map.senders * self.nodes + self.map.receivers
        return (len(np.intersect1d(forwards, backwards, assume_unique=True)) - self.nodes) // 2

    @property
    def in_degree(self) -> dict[str, float]:
        """The "min", "mean" and "max" of how many others a node hears."""
        return _spread(np.bincount(self.map.receivers) - 1)

    @property
    def out_degree(self) -> dict[str, float]:
        """The "min", "mean" and "max" of how many others hear a node."""
        return _spread(np.bincount(self.map.senders) - 1)

    def _sparse(self, values: Vector) -> Sparse:
        where = self.map.receivers, self.map.senders
        return sparse.csr_array((values, where), shape=(self.nodes, self.nodes))

    def _farthest(self, nodes: Indices) -> int:
        """The most hops between one of these nodes and any other."""
        return int(csgraph.dijkstra(self.a, indices=nodes, unweighted=True).max())

    @cached_property
    def _circulant(self) -> bool:
        """Whether turning the nodes round by one leaves A as it is, so that all are alike."""
        turned = np.roll(np.arange(self.nodes), 1)
        return bool(abs(self.a[turned][:, turned] - self.a).max() < _ROUNDING)

    def _w(self) -> Vector:
        """The map's W, with a bound on the work of balancing it."""
        if self.map.two_way and not self.map.weighted:
            return self.map.w
        w = self.map.balanced(steps_allowed(4 * len(self.map.mix)) * 2)
        if np.abs(self._sparse(w).sum(axis=1) - 1).max() > _BALANCED:
            raise TooCostly("Sinkhorn's iteration found no doubly stochastic W on these edges")
        return w

    def _least_diagonal(self) -> float:
        """The infimum of [A^k]_ii, taking powers until no later one can be lower.

        A column of A^(k+1) averages the same column of A^k, so its least entry never falls. If A
        is reversible, then also [A^k]_ii ≥ π_i − |λ_min|^k, and λ_min ≥ 2 min a_ii − 1.
        """
        a, pi, n = self.a, self.perron, self.nodes
        flow = sparse.diags_array(pi) @ a
        reversible = (abs(flow - flow.T) - _REVERSIBLE * flow).max() <= 0
        swing = max(1 - 2 * a.diagonal().min(), 0) if reversible else 1.0  # bounds |λ_min|
        least = float(pi.min())
        if swing < _ROUNDING:
            return least
        nodes = np.arange(1 if self._circulant else n)
        if n * len(nodes) > _POWER_ENTRIES:
            raise TooCostly("the powers of A are too large to hold")
        columns, work, k = np.eye(n, len(nodes)), 0.0, 0
        while len(nodes):
            work += (a.nnz + n) * len(nodes) + _POWER_OVERHEAD
            if work > _POWER_WORK:
                raise TooCostly(
                    f"the powers of A settle too slowly; it is at least {1 / least:.4g}"
                )
            columns, k = a @ columns, k + 1
            least = min(least, float(columns[nodes, np.arange(len(nodes))].min()))
            if least < _SMALLEST:
                raise TooCostly("it is past the range of floating point")
            floors = np.maximum(columns.min(axis=0), pi[nodes] - swing**k)
            unsettled = floors < least * (1 - _ACCURACY)
            if not unsettled.all():
                nodes, columns = nodes[unsettled], columns.compress(unsettled, axis=1)
        return least


def _spread(degrees: Indices) -> dict[str, float]:
    return {"min": int(degrees.min()), "mean": float(degrees.mean()), "max": int(degrees.max())}
