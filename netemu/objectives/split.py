"""What each agent holds, with no object for an agent until it is asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from netemu.vectors import Indices

T = TypeVar("T")


class Split(Sequence[Indices]):
    """Agent i holds `sizes[i]` of the `rows`, after those of the agents before it."""

    def __init__(self, rows: Indices, sizes: Indices) -> None:
        self.rows = rows
        self.sizes = sizes

    @cached_property
    def starts(self) -> Indices:
        """Where each agent's rows begin."""
        return np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, agent: Any) -> Any:
        start = self.starts[agent]
        return self.rows[start : start + self.sizes[agent]]


class OnDemand(Sequence[T]):
    """A list whose items are made when they are first read."""

    def __init__(self, length: int, make: Callable[[int], T]) -> None:
        self._places = range(length)
        self._make = make
        self._made: dict[int, T] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in self._places[index]]
        place = self._places[index]
        if place not in self._made:
            self._made[place] = self._make(place)
        return self._made[place]
