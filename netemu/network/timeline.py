"""How a link or an agent changes as the fault schedule plays."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import Generic, Literal, NamedTuple, TypeVar

from netemu.units import NEVER

T = TypeVar("T")


class Health(NamedTuple):
    state: Literal["up", "paused", "crashed"] = "up"
    slowdown: float = 1.0


class Timeline(Generic[T]):
    """A value that holds `until` its next change. Changes count from the origin in `begin`."""

    __slots__ = ("_changes", "_first", "_next", "_origin", "until", "value")

    def __init__(self, first: T, changes: Sequence[tuple[int, T]]) -> None:
        self.value = self._first = first
        self.until = NEVER
        self._changes = changes
        self._next = 0
        self._origin = 0

    def begin(self, origin: int) -> None:
        self._origin = origin
        self._look_ahead()

    def advance(self) -> T:
        """Take the next change."""
        self.value = self._changes[self._next][1]
        self._next += 1
        self._look_ahead()
        return self.value

    def at(self, time: int) -> T:
        """The value at any time, without moving there."""
        passed = bisect_right(self._changes, time - self._origin, key=itemgetter(0))
        return self._changes[passed - 1][1] if passed else self._first

    def _look_ahead(self) -> None:
        more = self._next < len(self._changes)
        self.until = self._origin + self._changes[self._next][0] if more else NEVER
