"""The newest message of each sender on one channel, in sender order, with the agent's own.

Mixing is a row of weights times this table. `places[i][:] = body` stores a message, and raises
ValueError if it has the wrong length.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from netemu.vectors import Vector

SHARED_FROM = 2**16  # numbers, from which a message is quicker shared than copied
_CACHE_BLOCK = 2**15  # numbers that stay in the processor's cache
_LEAST_BLOCK_WIDTH = 1024  # below which NumPy's calls cost more than the cache saves


class MessageTable:
    """Short messages are copied into one array, so that mixing is one call of BLAS."""

    times: Callable[[Vector], Vector]  # a row of weights times the table
    own_body: Callable[[], bytes]
    renews_own = False  # whether `renew_own` has to come before each message

    def __init__(self, senders: int, own: int, width: int) -> None:
        self._array = np.zeros((senders, width))
        self.own: Vector = self._array[own]
        self.places: list[Any] = [row.data.cast("B") for row in self._array]
        self.times = self._array.T.dot
        self.own_body = self.own.tobytes

    def as_array(self) -> Vector:
        return self._array

    def renew_own(self) -> None:
        """Give `own` memory that no earlier message uses."""


class SharedMessageTable(MessageTable):
    """Long messages stay where they arrived, and are copied together only a block at a time."""

    renews_own = True

    def __init__(self, senders: int, own: int, width: int) -> None:
        nothing = np.zeros(width)
        self.places = [_Message(nothing) for _ in range(senders)]
        self.own = nothing
        self._own_place = self.places[own]
        self.times = self._times
        self.own_body = lambda: cast("bytes", self.own.data.cast("B"))

    def as_array(self) -> Vector:
        return np.array([message.numbers for message in self.places])

    def renew_own(self) -> None:
        self.own = self._own_place.numbers = np.empty_like(self.own)

    def _times(self, weights: Vector) -> Vector:
        width = len(self.own)
        step = max(_CACHE_BLOCK // len(self.places), _LEAST_BLOCK_WIDTH)
        mixed, scratch = np.empty(width), np.empty((len(self.places), step))
        for start in range(0, width, step):
            block = scratch[:, : width - start]
            for row, message in zip(block, self.places, strict=True):
                row[:] = message.numbers[start : start + step]
            np.dot(weights, block, mixed[start : start + step])
        return mixed


class _Message:
    def __init__(self, numbers: Vector) -> None:
        self.numbers = numbers

    def __setitem__(self, _: slice, body: bytes) -> None:
        self.numbers = np.frombuffer(body).reshape(self.numbers.shape)


def make_table(senders: int, own: int, width: int) -> MessageTable:
    """For messages of `width` numbers. `own` is the agent's place among the senders."""
    kind = MessageTable if width < SHARED_FROM else SharedMessageTable
    return kind(senders, own, width)
