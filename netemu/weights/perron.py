"""The left Perron vector of an irreducible, row-stochastic matrix.

Grassmann, Taksar and Heyman's elimination never subtracts, and nor does power iteration. So even
the smallest entry of a very skewed vector is accurate.
"""

from heapq import heapify, heappop, heappush

import numpy as np

from netemu.vectors import Vector
from netemu.weights.edges import SMALL, Edges

_MOST_POWERS = 1000  # a chain that needs more is thin, and so cheap to eliminate
_FIXED = 1e-13  # the relative error that one product may leave in a fixed vector
_DENSE_FOR_AN_ENTRY = 50  # NumPy updates so many entries in the time that Python takes for one

_Weights = dict[int, float]


def perron_vector(stochastic: Vector) -> Vector:
    """Of a dense matrix."""
    p = stochastic.copy()
    for k in range(len(p) - 1, 0, -1):
        p[:k, k] /= p[k, :k].sum()
        p[:k, :k] += np.outer(p[:k, k], p[k, :k])
    pi = np.ones(len(p))
    for k in range(1, len(p)):
        pi[k] = pi[:k] @ p[:k, k]
    return pi / float(pi.sum())


def perron_on(edges: Edges, a: Vector, guess: Vector) -> Vector:
    """Of the matrix with these edge values."""
    if edges.size <= SMALL:
        return perron_vector(edges.dense(a))
    pi = guess
    for _ in range(_MOST_POWERS):
        image = edges.transposed_times(a, pi)
        if (np.abs(image - pi) <= _FIXED * pi).all():
            break
        pi = (3 * image + pi) / 4  # a lazy step, which also settles on a periodic chain
    else:
        pi = _by_elimination(edges, a)
    return pi / float(pi.sum())


def _by_elimination(edges: Edges, a: Vector) -> Vector:
    """Take out the nodes that add the fewest edges, until the rest are quicker done densely."""
    chain = _Chain(edges, a)
    queue = [(chain.fill(node), node) for node in chain.rows]
    heapify(queue)
    eliminated: list[tuple[int, _Weights]] = []
    while len(chain.rows) > 1:
        fill, node = heappop(queue)
        if node not in chain.rows or fill != chain.fill(node):
            continue
        if fill * _DENSE_FOR_AN_ENTRY > len(chain.rows) ** 2:
            break
        touched = chain.rows[node].keys() | chain.columns[node]
        eliminated.append((node, chain.eliminate(node)))
        for other in touched:
            heappush(queue, (chain.fill(other), other))
    pi = dict(zip(chain.rows, perron_vector(chain.dense()).tolist(), strict=True))
    for node, shares in reversed(eliminated):
        pi[node] = sum(pi[other] * share for other, share in shares.items())
    return np.array([pi[node] for node in range(edges.size)])


class _Chain:
    """The entries off the diagonal, among the nodes that are left."""

    def __init__(self, edges: Edges, a: Vector) -> None:
        self.rows: dict[int, _Weights] = {node: {} for node in range(edges.size)}
        self.columns: dict[int, set[int]] = {node: set() for node in self.rows}
        entries = edges.receivers.tolist(), edges.senders.tolist(), a.tolist()
        for row, column, weight in zip(*entries, strict=True):
            if row != column:
                self.rows[row][column] = weight
                self.columns[column].add(row)

    def fill(self, node: int) -> int:
        """The entries that taking the node out would update."""
        return len(self.rows[node]) * len(self.columns[node])

    def eliminate(self, node: int) -> _Weights:
        """Lead every walk past the node. Return the weights of the others' π in its own."""
        onward = self.rows.pop(node)
        leaving = sum(onward.values())
        shares = {row: self.rows[row].pop(node) / leaving for row in sorted(self.columns.pop(node))}
        for row, share in shares.items():
            entries = self.rows[row]
            for column, weight in onward.items():
                entries[column] = entries.get(column, 0) + share * weight
            entries.pop(row, None)
        for column in onward:
            self.columns[column].update(shares)
            self.columns[column] -= {node, column}
        return shares

    def dense(self) -> Vector:
        place = {node: i for i, node in enumerate(self.rows)}
        matrix = np.zeros((len(place), len(place)))
        for node, entries in self.rows.items():
            matrix[place[node], [place[column] for column in entries]] = list(entries.values())
        return matrix
