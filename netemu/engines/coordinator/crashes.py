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
        self._changes = deque(sorted(change for bundle in bundles for change in _changes(bundle)))
        self._taken_until = -1

    def revise(self, bundle: Bundle) -> None:
        """Follow this bundle from now on, for its agent."""
        others = [change for change in self._changes if change.agent != bundle.setup.id]
        own = [change for change in _changes(bundle) if change.time > self._taken_until]
        self._changes = deque(sorted(others + own))

    def take_until(self, time: int) -> Iterator[Change]:
        """Remove and yield those that are due by `time`, in order."""
        self._taken_until = time
        while self._changes and self._changes[0].time <= time:
            yield self._changes.popleft()

    def restarts_any(self, agents: Collection[int], by: int) -> bool:
        """Whether one of these agents is to be restarted by that time."""
        return any(
            change.agent in agents and not change.crashed and change.time <= by
            for change in self._changes
        )


def _changes(bundle: Bundle) -> Iterator[Change]:
    timing = bundle.timing
    for after, health in bundle.health:
        if timing.survives_crashes and timing.start + after < timing.stop:
            yield Change(timing.start + after, bundle.setup.id, health.crashed)


def down_for_good_at(bundle: Bundle) -> int:
    """The time from which the schedule keeps the agent paused or crashed for ever, or NEVER."""
    since = NEVER
    for after, health in reversed(bundle.health):
        if health.up:
            break
        since = bundle.timing.start + after
    return since
