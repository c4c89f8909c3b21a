"""A matrix that changes: which links carry in an exchange, and what the exchange returns.

Exchanges are numbered from 0. Pacing is sync, so every message that is carried has come.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from netemu.arrays.fates import LinkTable, Mask
from netemu.arrays.products import Product
from netemu.plan.draft import Method
from netemu.plan.varying import Cycle
from netemu.topology.varying import Partners
from netemu.vectors import Indices, Vector
from netemu.weights import Map


class PartneredTurns:
    """Every agent averages, half and half, with its partner."""

    def __init__(self, partners: Partners) -> None:
        self._partners = partners

    def carried(self, links: LinkTable, exchanges: Indices) -> Mask:
        """A row for each of these exchanges."""
        partners = self._partners[exchanges % len(self._partners)]
        heard: Mask = partners[:, links.receivers] == links.senders
        return heard

    def mix(self, offered: Vector, exchange: int, *, conserves: bool) -> Vector:
        """The product with that exchange's matrix."""
        partners = self._partners[exchange % len(self._partners)]
        mixed: Vector = np.add(offered, offered.take(partners, axis=0), dtype=float)
        mixed *= 0.5
        return mixed


class ListedTurns:
    """The graphs of a cycle, each with its own matrices."""

    def __init__(self, cycle: Cycle) -> None:
        self._cycle = cycle
        self._order = np.array(cycle.order)
        self._product = cache(self._make_product)
        self._links_of = cache(self._find_links)

    def carried(self, links: LinkTable, exchanges: Indices) -> Mask:
        """A row for each of these exchanges."""
        places = self._order[exchanges // self._cycle.exchanges % len(self._order)]
        heard = np.zeros((len(places), len(links)), bool)
        for row, place in zip(heard, places.tolist(), strict=True):
            row[self._links_of(links, self._cycle.maps[place])] = True
        return heard

    def mix(self, offered: Vector, exchange: int, *, conserves: bool) -> Vector:
        """The product with that exchange's matrix."""
        order = self._cycle.order
        place = order[exchange // self._cycle.exchanges % len(order)]
        return self._product(place, conserves).dot(offered)

    def _make_product(self, place: int, conserves: bool) -> Product:
        return Product(self._cycle.maps[place], self._cycle.matrices[place][conserves])

    def _find_links(self, links: LinkTable, one: Map) -> Indices:
        own = (one.receivers * one.size + one.senders)[one.senders != one.receivers]
        return np.asarray(np.searchsorted(links.receivers * one.size + links.senders, own))


Turns = PartneredTurns | ListedTurns


def turns_of(method: Method) -> Turns | None:
    """None where the matrix is fixed."""
    if method.partners is not None:
        return PartneredTurns(method.partners)
    return ListedTurns(method.cycle) if method.cycle else None


class VaryingPart:
    """One part of a channel. `exchange` gives the number of the exchange in hand."""

    def __init__(
        self, turns: Turns, exchange: Callable[[], int], width: int, *, conserves: bool
    ) -> None:
        self.numbers = width  # in each message
        self._turns = turns
        self._exchange = exchange
        self._conserves = conserves

    def mix(self, offered: Vector, now: object) -> Vector:
        return self._turns.mix(offered, self._exchange(), conserves=self._conserves)
