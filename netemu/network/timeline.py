"""How a link or an agent changes as the fault schedule plays."""

from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from netemu.network.frame import NEVER

T = TypeVar("T")


class Health(NamedTuple):
    state: Literal["up", "paused", "crashed"] = "up"
    slowdown: float = 1.0


class Timeline(Generic[T]):
    """A value that holds `until` its next change. Changes count from the origin in `begin`."""

    __slots__ = ("_changes", "_next", "_origin", "until", "value")

    def __init__(self, first: T, changes: Sequence[tuple[int, T]]) -> None:
        self.value = first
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
        """The value at a time that has not passed yet, without moving there."""
        value = self.value
        if time >= self.until:
            for start, later in self._changes[self._next :]:
                value = later if self._origin + start <= time else value
        return value

    def _look_ahead(self) -> None:
        more = self._next < len(self._changes)
        self.until = self._origin + self._changes[self._next][0] if more else NEVER
