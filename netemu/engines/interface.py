"""What an engine offers, and what it tells the observer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from netemu.driver import Bundle, Report
    from netemu.transport.revision import Revision


class Watcher(Protocol):
    """The observer, as an engine sees it."""

    stopping: bool
    """Set when the run must end early: it failed, or the user interrupted it."""

    finishing: bool
    """Set when a run that survives crashes is to end now, as if its duration were over."""

    def began(self, pids: Mapping[int, int]) -> None:
        """Every agent is ready. `pids` are those of local processes; told again on a restart."""

    def hear(self, report: Report) -> None:
        """A driver has reported. Each driver's reports come in the order it made them."""

    def lost(self, agent: int, cause: str, *, scheduled: bool = False) -> None:
        """An agent's process is gone, and will report nothing more unless it is restarted."""

    def unheard(self, agent: int, cause: str) -> None:
        """A node is out of reach, in a run that goes on. Only its neighbours know if it lives."""

    def restarted(self, agent: int) -> None:
        """A node has been started again, too quickly to have been missed."""

    def fail(self, cause: str) -> None:
        """The run cannot go on, through no one agent's fault."""

    def returned(self, agent: int) -> None:
        """An agent that was unheard, or lost unscheduled, is in touch again."""

    def tick(self, now: int) -> None:
        """Real time has passed: `now` nanoseconds since the agents were started."""

    def revisions(self) -> Mapping[int, Revision]:
        """For each driver whose faults have changed since the last call, what they are now."""


class Engine(Protocol):
    """Made before the plan, so that it can get ready meanwhile, and always closed."""

    def check(self, agents: int, degree: int) -> None:
        """Raise InputError at once if so many agents, with so many links each, cannot run here."""

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        """Return when every driver has ended, or soon after `watcher.stopping` is set."""

    def close(self) -> None:
        """End and remove whatever the engine has started."""


class NodeExit(NamedTuple):
    """An agent whose node is gone. The cause follows "agent N failed: " in a message."""

    agent: int
    cause: str


class Supervisor:
    """The coordinator's handle on the nodes' processes. This plain one has no hold on them."""

    pids: Mapping[int, int] = {}
    """By agent, for the nodes that are processes of this host."""

    def exits(self) -> Iterable[NodeExit]:
        """The nodes that have exited since the last call, unless by `kill`. It does not block."""
        return ()

    def kill(self, agent: int) -> bool:
        """Crash an agent for real, if that can be done here. If not, its driver acts the crash."""
        return False

    def spawn(self, agent: int) -> None:
        """Start a new process for an agent that `kill` has ended."""
