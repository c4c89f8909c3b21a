"""Rates that messages wait for: constant ones, and those that a Mahimahi file measured."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import Self

from netemu.units import NEVER, SECOND

CHANCE_BYTES = 1500  # that may pass at each line of a Mahimahi file


class Capacity(float):
    """A rate that varies. As a number, it is the mean in bits a second.

    chances: the times, in order, at each of which `CHANCE_BYTES` may pass. The last is the period.
    """

    chances: Sequence[int]

    def __new__(cls, chances: Sequence[int]) -> Self:
        capacity = super().__new__(cls, 8 * CHANCE_BYTES * len(chances) * SECOND / chances[-1])
        capacity.chances = chances
        return capacity

    def __getnewargs__(self) -> tuple[Sequence[int]]:  # type: ignore[override]
        return (self.chances,)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Capacity) and self.chances == other.chances)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__

    def bytes_before(self, time: int) -> int:
        """All that could have passed before this time."""
        if time <= 0:
            return 0
        # The last chance of one loop falls on time 0 of the next.
        loops, phase = divmod(time - 1, self.chances[-1])
        return CHANCE_BYTES * (loops * len(self.chances) + bisect_left(self.chances, phase + 1))

    def time_of(self, byte: int) -> int:
        """When the byte with this number, from 1, can pass."""
        loops, chance = divmod((byte - 1) // CHANCE_BYTES, len(self.chances))
        return loops * self.chances[-1] + self.chances[chance]


def sending_time(size: int, rate: float | None) -> int:
    """How long so many bytes take, at a constant rate or a varying one's mean."""
    return math.ceil(8 * size * SECOND / rate) if rate else 0


class Bottleneck:
    """Passes messages one after another. A `Capacity` counts from `origin`, and is its mean before.

    As in Mahimahi, messages share a chance, and what is left of one with none waiting is lost.
    """

    __slots__ = ("_capacity", "_free_at", "_used", "origin")

    def __init__(self) -> None:
        self.origin = NEVER
        self._free_at = 0
        self._capacity: Capacity | None = None
        self._used = 0  # the bytes of that capacity that have been taken or lost

    def take(self, time: int, size: int, rate: float) -> int:
        """Queue so many bytes at this time, and return when the last has passed."""
        if type(rate) is not Capacity or time < self.origin:
            self._free_at = max(time, self._free_at) + sending_time(size, rate)
            self._capacity = None
            return self._free_at
        if rate is not self._capacity:
            self._capacity, self._used = rate, rate.bytes_before(self._free_at - self.origin)
        self._used = max(self._used, rate.bytes_before(time - self.origin)) + size
        self._free_at = self.origin + rate.time_of(self._used)
        return self._free_at


class Queue:
    """One link's drop-tail queue before a bottleneck, which other links may share."""

    __slots__ = ("_departures", "bottleneck")

    def __init__(self, bottleneck: Bottleneck) -> None:
        self.bottleneck = bottleneck
        self._departures: deque[int] = deque()

    def join(self, time: int, size: int, rate: float, room: int) -> int:
        """When the message has left, or NEVER if as many as there is `room` for are waiting."""
        departures = self._departures
        while departures and departures[0] <= time:
            departures.popleft()
        if len(departures) >= room:
            return NEVER
        departures.append(self.bottleneck.take(time, size, rate))
        return departures[-1]
