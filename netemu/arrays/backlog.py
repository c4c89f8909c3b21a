"""What the senders of a conserved part have offered, and their receivers have not yet had.

On an edge, that is the difference between the sender's running sum and the one that the receiver
last used. It is held as such, so it stays as small as a few offers, and needs no low words.
"""

from abc import ABC, abstractmethod

import numpy as np

from netemu.arrays.fates import Mask
from netemu.arrays.products import Product
from netemu.vectors import Indices, Vector
from netemu.weights import Map

_FEW_NUMBERS = 2**12  # on all edges, up to which a row for each is quicker than picking some

Layers = tuple[int, ...]  # the number of runs that are abreast, or nothing for a lone run


class NotAbreast(Exception):
    """These runs must be made one by one."""


class Backlog(ABC):
    """`owed` has a row for each edge whose last message was not in time, at its `places`."""

    owed: Vector

    @abstractmethod
    def settle(self, offered: Vector, in_time: Mask, weights: Vector) -> Vector:
        """Add these offers, and hand over all that is owed on the edges that are in time.

        The other edges' `weights` are 0.
        """

    @abstractmethod
    def places(self, edges: Indices) -> Indices:
        """The rows of these edges, which have just missed a message."""


class _OfEveryEdge(Backlog):
    def __init__(self, edges: Map, width: int, layers: Layers) -> None:
        count = len(edges.senders)
        self._owed = np.zeros((*layers, count, width))
        self.owed = self._owed.swapaxes(0, -2)
        self._senders = edges.senders
        self._product = Product(edges, np.zeros(count), np.arange(count), layered=bool(layers))

    def settle(self, offered: Vector, in_time: Mask, weights: Vector) -> Vector:
        self._owed += offered.take(self._senders, -2)
        self._product.reweigh(weights)
        mixed = self._product.dot(self._owed)
        self.owed[in_time] = 0
        return mixed

    def places(self, edges: Indices) -> Indices:
        return edges


class _OfMissedEdges(Backlog):
    """`owed` begins with the offers, which are all that any other edge is owed.

    It has room for every edge, but the system gives memory only to the rows that are used.
    """

    def __init__(self, edges: Map, width: int) -> None:
        from scipy.sparse import csr_array

        count = len(edges.senders)
        self.owed = np.empty((edges.size + count, width))
        self._agents = edges.size
        self._senders = edges.senders
        self._missed_senders = edges.senders[:0]
        starts = np.append(edges.row_starts, count).astype(np.int32)
        entries = np.zeros(count), edges.senders.astype(np.int32), starts
        self._matrix = csr_array(entries, (edges.size, len(self.owed)))
        self._places = self._matrix.indices

    def settle(self, offered: Vector, in_time: Mask, weights: Vector) -> Vector:
        owed, places, first = self.owed, self._places, self._agents
        owed[:first] = offered
        owed[first : first + len(self._missed_senders)] += offered.take(self._missed_senders, 0)
        self._matrix.data = weights
        mixed: Vector = self._matrix @ owed
        [missed] = (~in_time).nonzero()
        end = first + len(missed)
        owed[first:end] = owed.take(places.take(missed), 0)
        places[:] = self._senders
        places[missed] = np.arange(first, end, dtype=places.dtype)
        self._missed_senders = self._senders.take(missed)
        return mixed

    def places(self, edges: Indices) -> Indices:
        places: Indices = self._places[edges]
        return places


def make_backlog(edges: Map, width: int, layers: Layers) -> Backlog:
    """One in which nothing is owed, of so many numbers a message."""
    if len(edges.senders) * width <= _FEW_NUMBERS:
        return _OfEveryEdge(edges, width, layers)
    if layers:
        raise NotAbreast("their messages are too many")
    return _OfMissedEdges(edges, width)
