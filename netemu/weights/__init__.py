"""Mixing matrices, as NumPy arrays with one value an edge.

Every agent's process imports this package, and so does the smallest run. That is why its graph
searches and its linear algebra use NumPy alone, though SciPy has some of them. Dense methods are
the quickest on a small map. On a large one, memory stays in proportion to the edges. Effort is
bounded by counts and never by a clock, so all agents get the same bits.

    edges.py      a matrix on the edges of a graph, and its products
    map.py        a graph's matrices A and W, and what is known of them
    balancing.py  scaling A to be doubly stochastic
    perron.py     the stationary distribution
    gaps.py       second eigenvalues and singular values
    lanczos.py    the largest eigenvalue of a large symmetric matrix
    powers.py     one node's entry of each power
"""

from netemu.weights.gaps import spectral_gap
from netemu.weights.map import TWO_WAY, Map, Matrix, metropolis
from netemu.weights.perron import perron_vector
from netemu.weights.powers import Powers, has_settled

__all__ = [
    "TWO_WAY",
    "Map",
    "Matrix",
    "Powers",
    "has_settled",
    "metropolis",
    "perron_vector",
    "spectral_gap",
]
