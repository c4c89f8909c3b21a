"""The edges of a strongly connected graph on the nodes 0..n-1, and the matrices that lie on them.

Edges are sorted by receiver and then by sender, and every node has its self-loop. A matrix is one
value an edge, and a row of it is one slice.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from netemu.vectors import Indices, Vector

SMALL = 256  # nodes, up to which dense methods are as quick as sparse ones
_WORD = 64  # bits


class Edges:
    """`receivers[e]` hears `senders[e]`."""

    def __init__(self, senders: Indices, receivers: Indices) -> None:
        self.senders = senders
        self.receivers = receivers
        self.size = int(receivers[-1]) + 1
        self._starts = np.searchsorted(receivers, np.arange(self.size + 1))
        self.row_starts = self._starts[:-1]  # the first edge into each node
        self.loops: NDArray[np.bool_] = senders == receivers

    def row(self, node: int) -> slice:
        """The edges into `node`, its self-loop included."""
        return slice(self._starts[node], self._starts[node + 1])

    def dense(self, values: Vector) -> Vector:
        """The n by n matrix with these edge values, in which a row receives."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.receivers, self.senders] = values
        return matrix

    def row_sums(self, values: Vector) -> Vector:
        return np.add.reduceat(values, self.row_starts)

    def column_sums_of(self, values: Vector) -> Vector:
        return np.bincount(self.senders, values, self.size).astype(np.float64, copy=False)

    def times(self, values: Vector, column: Vector) -> Vector:
        """The matrix with these values, times a vector."""
        return self.row_sums(values * column[self.senders])

    def transposed_times(self, values: Vector, column: Vector) -> Vector:
        """Its transpose times a vector."""
        return self.column_sums_of(values * column[self.receivers])

    @cached_property
    def two_way(self) -> bool:
        """Whether every edge has its reverse."""
        forwards = self.receivers * self.size + self.senders
        return np.array_equal(forwards, np.sort(self.senders * self.size + self.receivers))

    @cached_property
    def reverses(self) -> Indices:
        """The place of each edge's reverse, if the graph is two-way."""
        return np.argsort(self.senders * self.size + self.receivers)

    @cached_property
    def circulant(self) -> bool:
        """Whether the graph is, so that every node sees it as node 0 does."""
        return bool(np.isin(np.bincount(self._offsets()), (0, self.size)).all())

    def is_circulant(self, values: Vector) -> bool:
        """Whether each row of the matrix is the one before it, turned by one place."""
        if not self.circulant:
            return False
        offsets, first_row = self._offsets(), np.zeros(self.size)
        first_row[offsets[self.row(0)]] = values[self.row(0)]
        return np.allclose(values, first_row[offsets], rtol=1e-14, atol=0)

    @cached_property
    def diameter(self) -> int:
        """The most hops between two nodes, found by flooding one bit a node."""
        if self.size > SMALL and self.circulant:
            return int(hops_from(0, self.senders, self.receivers).max())
        known = np.zeros((self.size, -(-self.size // _WORD)), np.uint64)
        nodes = np.arange(self.size, dtype=np.uint64)
        known[nodes, nodes // _WORD] = 1 << nodes % _WORD
        hops = 0
        while not (known == known[0]).all() and hops < self.size:
            known = np.bitwise_or.reduceat(known[self.senders], self.row_starts)
            hops += 1
        return hops

    @cached_property
    def rough_diameter(self) -> int:
        """The diameter of a small graph. Of a large one at least half of it, and often all.

        It is the longest of four searches: from and to node 0, and back from where each ends.
        """
        if self.size <= SMALL:
            return self.diameter
        longest = 0
        for tails, heads in (self.senders, self.receivers), (self.receivers, self.senders):
            furthest = int(hops_from(0, tails, heads).argmax())
            longest = max(longest, int(hops_from(furthest, heads, tails).max()))
        return longest

    def _offsets(self) -> Indices:
        return (self.senders - self.receivers) % self.size


def hops_from(root: int, tails: Indices, heads: Indices) -> Indices:
    """To each node, by breadth-first search along edges from `tails` to `heads`."""
    order = np.argsort(tails, kind="stable")
    size = int(max(tails.max(), heads.max())) + 1
    starts = np.searchsorted(tails[order], np.arange(size + 1)).tolist()
    onward = heads[order]
    hops, queue = [-1] * size, [root]
    hops[root] = 0
    for node in queue:
        for head in onward[starts[node] : starts[node + 1]].tolist():
            if hops[head] < 0:
                hops[head] = hops[node] + 1
                queue.append(head)
    return np.array(hops)
