"""The edges of the families that have no randomness."""

import numpy as np

from netemu.topology.graph import make_map
from netemu.weights import Map

PAPER_RINGS = {
    "paper-ring1": [(0, 10)],
    "paper-ring2": [(2, 10), (10, 15)],
    "paper-ring3": [(2, 10), (10, 15), (15, 2)],
    "paper-ring4": [(0, 5), (5, 10), (10, 15), (15, 0)],
}


def paper_ring(name: str) -> Map:
    """A one-way ring of 20 nodes, with the shortcuts that `PAPER_RINGS` lists."""
    edges = np.array([(i, (i + 1) % 20) for i in range(20)] + PAPER_RINGS[name])
    return make_map(20, edges[:, 0], edges[:, 1])


def ring(n: int) -> Map:
    """Node i sends to i + 1."""
    return _circulant(n, [1])


def cycle(n: int) -> Map:
    """A two-way ring with the weights ½, ¼, ¼."""
    edges = _circulant(n, [1, -1])
    # With two nodes, both quarters go to the one neighbour.
    own = (edges.senders == edges.receivers) & (n > 2)
    return Map(edges.senders, edges.receivers, np.where(own, 2.0, 1.0))


def exponential_offsets(n: int) -> list[int]:
    """The powers of two below n."""
    return [2**k for k in range((n - 1).bit_length())]


def exponential(n: int) -> Map:
    """Node i sends to i + 1, i + 2, i + 4 and so on."""
    return _circulant(n, exponential_offsets(n))


def complete(n: int) -> Map:
    """Everyone hears everyone."""
    nodes = np.arange(n)
    return Map(np.tile(nodes, n), np.repeat(nodes, n), np.ones(n * n))


def star(n: int) -> Map:
    """Node 0 has a two-way link with every other node."""
    hub, leaves = np.zeros(n - 1, np.int64), np.arange(1, n)
    return make_map(n, np.append(hub, leaves), np.append(leaves, hub))


def lattice(rows: int, columns: int, wrap: bool) -> Map:
    """Two-way links between nodes side by side: a grid, or with `wrap` a torus."""
    nodes = np.arange(rows * columns).reshape(rows, columns)
    if wrap:
        here = np.append(nodes, nodes)
        there = np.append(np.roll(nodes, 1, axis=0), np.roll(nodes, 1, axis=1))
    else:
        here, there = np.append(nodes[1:], nodes[:, 1:]), np.append(nodes[:-1], nodes[:, :-1])
    return make_map(nodes.size, np.append(here, there), np.append(there, here))


def skewed(n: int) -> Map:
    """A[i,0] += ½ and A[i,i+1] += ½, so that only node 0 hears itself."""
    nodes = np.arange(n)
    senders = np.concatenate([np.zeros(n, np.int64), nodes[1:], nodes])
    receivers = np.concatenate([nodes, nodes[:-1], nodes])
    return make_map(n, senders, receivers, np.repeat([1.0, 0.0], [2 * n - 1, n]))


def _circulant(n: int, offsets: list[int]) -> Map:
    """Node i sends to i + offset, modulo n, for each offset."""
    senders = np.tile(np.arange(n), len(offsets))
    return make_map(n, senders, (senders + np.repeat(offsets, n)) % n)
