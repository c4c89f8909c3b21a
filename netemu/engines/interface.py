"""What an engine offers, and what it tells whoever watches the run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from netemu.driver import Bundle, Report


class Watcher(Protocol):
    stopping: bool
    """Set when the run must end early: it failed, or the user interrupted it."""

    def began(self, pids: Mapping[int, int]) -> None:
        """Every agent is ready. `pids` are those of local processes; told again on a restart."""

    def hear(self, report: Report) -> None: ...

    def lost(self, agent: int, cause: str, *, scheduled: bool = False) -> None:
        """An agent's process is gone, and will report nothing more unless it is restarted."""

    def returned(self, agent: int) -> None:
        """An agent that was lost, unscheduled, was only cut off or has been started again."""

    def tick(self, now: int) -> None:
        """Real time has passed: `now` nanoseconds since the agents were started."""


class Engine(Protocol):
    """Made before the plan, so that it can get ready meanwhile, and always closed."""

    def check(self, agents: int, degree: int) -> None:
        """Raise InputError at once if so many agents, with so many links each, cannot run here."""

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None: ...

    def close(self) -> None: ...


class Fleet:
    """The processes that run the nodes. This plain one was launched by somebody else."""

    pids: Mapping[int, int] = {}

    def deaths(self) -> Iterable[tuple[int, str]]:
        """(agent, cause) for each that has exited."""
        return ()

    def kill(self, agent: int) -> bool:
        """Crash an agent for real, if that can be done here. If not, its host acts the crash."""
        return False

    def revive(self, agent: int) -> None:
        """Start again an agent that `kill` has ended."""
