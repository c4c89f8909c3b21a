"""The model of every link of a network, at no cost for the links that have the usual one."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property

import numpy as np

from netemu.network import LinkModel
from netemu.vectors import Edge
from netemu.weights import Map


class LinkModels(Mapping[Edge, LinkModel]):
    """By receiver, and then by sender. Each link has the `usual` model, but for the `others`.

    Only looking up a link, or going through them, makes an object for each.
    """

    def __init__(self, edges: Map, usual: LinkModel, others: Mapping[Edge, LinkModel]) -> None:
        self.usual = usual
        self.others = others
        self._map = edges

    @property
    def distinct(self) -> set[LinkModel]:
        """The models that some link has."""
        models = set(self.others.values())
        return models | {self.usual} if len(self.others) < len(self) else models

    def __len__(self) -> int:
        return len(self._map.senders) - self._map.size

    def __getitem__(self, edge: Edge) -> LinkModel:
        return self._all[edge]

    def __iter__(self) -> Iterator[Edge]:
        return iter(self._all)

    def items(self) -> ItemsView[Edge, LinkModel]:
        return self._all.items()

    def values(self) -> ValuesView[LinkModel]:
        return self._all.values()

    @cached_property
    def _all(self) -> dict[Edge, LinkModel]:
        links = np.flatnonzero(self._map.senders != self._map.receivers)
        senders, receivers = self._map.senders[links], self._map.receivers[links]
        edges = zip(senders.tolist(), receivers.tolist(), strict=True)
        return dict.fromkeys(edges, self.usual) | dict(self.others)
