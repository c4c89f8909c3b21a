"""The scheduled crashes and restarts that are done to real processes."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from netemu.driver import Bundle
from netemu.units import NEVER


class Change(NamedTuple):
    """From `time` on, counted from the start of the nodes, the agent is crashed or is not."""

    time: int
    agent: int
    crashed: bool


class CrashSchedule:
    """The changes still to come. A run that needs every process has none: drivers act them."""

    def __init__(self, bundles: Sequence[Bundle]) -> None:
        timing = bundles[0].timing
        changes = [
            Change(timing.start + after, bundle.setup.id, health.crashed)
            for bundle in bundles
            if timing.survives_crashes
            for after, health in bundle.health
        ]
        self._changes = deque(sorted(change for change in changes if change.time < timing.stop))

    def take_until(self, time: int) -> Iterator[Change]:
        """Remove and yield those that are due by `time`, in order."""
        while self._changes and self._changes[0].time <= time:
            yield self._changes.popleft()

    def restarts_any(self, agents: Collection[int], by: int) -> bool:
        """Whether one of these agents is to be restarted by that time."""
        return any(
            change.agent in agents and not change.crashed and change.time <= by
            for change in self._changes
        )


def down_for_good_at(bundle: Bundle) -> int:
    """The time from which the schedule keeps the agent paused or crashed for ever, or NEVER."""
    since = NEVER
    for after, health in reversed(bundle.health):
        if health.up:
            break
        since = bundle.timing.start + after
    return since
