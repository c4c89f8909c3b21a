"""How far a row has to travel, at a cost that stays in proportion to the edges."""

from functools import lru_cache

import numpy as np

from netemu.weights import Map

_EXACT_UP_TO = 4096  # nodes; the diameter takes a bit for each pair of them, in each hop


@lru_cache(maxsize=1)  # a plan asks several times
def most_hops(edges: Map) -> int:
    """The diameter. For a large graph that is not circulant, a bound of at most twice that."""
    if edges.size <= _EXACT_UP_TO:
        return edges.diameter
    from scipy.sparse import csgraph, csr_array

    adjacency = csr_array((np.ones(len(edges.mix)), (edges.senders, edges.receivers)))
    outwards = csgraph.dijkstra(adjacency, indices=0, unweighted=True)
    if edges.circulant:
        return int(outwards.max())
    # Any row can go by way of one node, and a node halfway out is a good guess at the centre.
    bounds = []
    for hub in (0, int(np.abs(outwards - outwards.max() / 2).argmin())):
        ways = (csgraph.dijkstra(a, indices=hub, unweighted=True) for a in (adjacency, adjacency.T))
        bounds.append(int(sum(hops.max() for hops in ways)))
    return min(bounds)
