"""A channel whose row changes from one exchange to the next, under `topology.varying`."""

from collections.abc import Callable

import numpy as np

from netemu.agent.channel import Channel, Shapes
from netemu.agent.epoch import Weights
from netemu.agent.setup import Sums
from netemu.vectors import Vector


class VaryingChannel(Channel):
    """`union` has every sender that is ever heard, and `current` gives this exchange's row.

    Pacing is sync, so each of that row's messages has come.
    """

    def __init__(
        self, tag: bytes, me: int, union: Weights, shapes: Shapes, current: Callable[[], Weights]
    ) -> None:
        super().__init__(tag, me, union, shapes, Sums.NONE)
        self._current = current
        self._widened: dict[int, tuple[Vector, Vector]] = {}  # by the identity of the row

    def _rows_over(self, unused: bytes) -> tuple[Vector, Vector]:
        row = self._current()
        if id(row) not in self._widened:
            average, conserve = np.zeros((2, len(unused)))
            places = np.searchsorted(self._weights.senders, row.senders)
            average[places], conserve[places] = row.average, row.conserve
            same = np.array_equal(average, conserve)
            self._widened[id(row)] = average, average if same else conserve
        return self._widened[id(row)]
