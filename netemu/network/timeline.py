"""How a link or an agent changes as the fault schedule plays."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from netemu.units import NEVER

T = TypeVar("T")


class Health(NamedTuple):
    """What faults have done to an agent. Its gradients take `slowdown` times as long."""

    state: Literal["up", "paused", "crashed"] = "up"
    slowdown: float = 1.0

    @property
    def up(self) -> bool:
        """Whether the agent works, however slowly."""
        return self.state == "up"

    @property
    def paused(self) -> bool:
        """Whether it has stopped, and keeps its state."""
        return self.state == "paused"

    @property
    def crashed(self) -> bool:
        """Whether it has stopped, and will start afresh if it starts again."""
        return self.state == "crashed"


class Timeline(Generic[T]):
    """A `value` that holds `until` its next change.

    Changes are (time, value) in order of time, and count from the origin given to `begin`. None
    is due before then. `until`, and the time given to `at`, are on the driver's clock.
    """

    __slots__ = ("_begun", "_first", "_origin", "_taken", "_times", "_values", "until", "value")

    def __init__(self, first: T, changes: Sequence[tuple[int, T]]) -> None:
        self.value = self._first = first
        self.until = NEVER
        self._times: tuple[int, ...] = ()
        self._values: tuple[T, ...] = ()
        self._taken = 0
        self._origin = 0
        self._begun = False
        self.revise(changes)

    def begin(self, origin: int) -> None:
        """Start the schedule, with its time 0 at `origin`."""
        self._origin = origin
        self._begun = True
        self._look_ahead()

    def advance(self) -> T:
        """Take the next change, and return the new value."""
        self.value = self._values[self._taken]
        self._taken += 1
        self._look_ahead()
        return self.value

    def move_to(self, time: int) -> None:
        """Take every change that is due by this time."""
        while time >= self.until:
            self.advance()

    def at(self, time: int) -> T:
        """The value at any time, without moving there."""
        passed = bisect_right(self._times, time - self._origin)
        return self._values[passed - 1] if passed else self._first

    def revise(self, changes: Sequence[tuple[int, T]]) -> None:
        """Replace all changes from the time of the first of these on, as a new fault requires.

        If that time has passed, `until` falls back to it, and the new changes are due at once.
        If all that were taken are as they were, none is taken again.
        """
        if not changes:
            return
        times, values = zip(*changes, strict=True)
        kept = bisect_left(self._times, times[0])
        unchanged = kept
        taken = zip(self._times[kept : self._taken], self._values[kept:], strict=False)
        for old, new in zip(taken, changes, strict=False):
            if old != new:
                break
            unchanged += 1
        self._times = self._times[:kept] + times
        self._values = self._values[:kept] + values
        if self._taken > unchanged:
            # The present value is void, and no new change need be due to replace it.
            self._taken = max(unchanged - 1, 0)
        self._look_ahead()

    def _look_ahead(self) -> None:
        if self._begun and self._taken < len(self._times):
            self.until = self._origin + self._times[self._taken]
        else:
            self.until = NEVER
