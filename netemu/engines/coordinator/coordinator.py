"""The coordinator: wait for all nodes, say start, pass their reports on, and say stop.

Under async pacing on the wall clock a run survives crashes: nodes may vanish and return, and a
broken connection is only loss. Any other run needs every frame and every report, and fails
without one.

Every wait here is a loop that looks at `watcher.stopping` or has a deadline. Only the run itself
has no deadline, since a gradient may take any time.
"""

import time
from collections.abc import Callable, Iterable, Sequence

from netemu.driver import Bundle, Clock, Report
from netemu.driver.reports import Ended
from netemu.engines.coordinator.crashes import CrashSchedule, down_for_good_at
from netemu.engines.coordinator.membership import CONTROL_BROKE, Membership
from netemu.engines.coordinator.reports import ReportRelay
from netemu.engines.interface import NodeExit, Supervisor, Watcher
from netemu.transport.interface import Switchboard, silence_limit
from netemu.transport.messages import Acknowledge, Finish, Gap, Ready, Revise, Start, Stop
from netemu.transport.revision import Revision, pack_revision
from netemu.units import NEVER, SECOND

_NAP = 0.02  # seconds; reports cost less in batches, and the cores are the agents'
_LAST_WORDS = 2 * SECOND  # for the Ended of an agent that finished just before it went down

Objection = Callable[[Ready], str | None]  # why a run must not go on, given what a node has said


class Coordinator:
    """One run of the nodes that call `server`, whose processes are the `supervisor`'s.

    `by_hand` says that somebody else starts the nodes, so that some may be late or never come.
    """

    def __init__(
        self,
        server: Switchboard,
        bundles: Sequence[Bundle],
        supervisor: Supervisor,
        watcher: Watcher,
        *,
        by_hand: bool = False,
        objection: Objection | None = None,
    ) -> None:
        self._by_hand = by_hand
        self._objection = objection
        self._server = server
        self._bundles = bundles
        self._supervisor = supervisor
        self._watcher = watcher
        self._timing = bundles[0].timing
        self._members = Membership(server, [bundle.name for bundle in bundles])
        self._crashes = CrashSchedule(bundles)
        self._down_for_good_at = [down_for_good_at(bundle) for bundle in bundles]
        self._revisions: dict[int, Revise] = {}  # the latest, which any new connection gets again
        self._relay = ReportRelay(watcher)
        self._running = set(range(len(bundles)))  # whose ending the observer is still to hear
        self._quit: set[int] = set()  # of those, the ones that a signal of their own has stopped
        self._ended: set[int] = set()
        self._killed: set[int] = set()  # by the schedule, and not yet restarted
        self._unheard: set[int] = set()  # out of reach, and perhaps still at work
        self._begun: set[int] = set()  # whose present process has been told to start
        self._started = False
        self._dismissing = False
        self._began_by_calendar = 0
        self._began_by_steady_clock = 0
        self._over_at = self._timing.stop  # or when the first agent had done the iterations
        self._heard_at = 0  # the latest report
        self._patience = round(silence_limit(bundles[0]) * SECOND)
        self._stop = Stop()
        self._startup_limit = 0.0
        self._announced_pids: dict[int, int] = {}

    def run(self, startup_limit: float) -> None:
        """Return when the run is over. The nodes have `startup_limit` seconds to appear."""
        self._startup_limit = startup_limit
        try:
            self._gather(startup_limit)
            if not self._watcher.stopping:
                if not self._started:
                    self._start_all()
                self._follow()
        finally:
            self._dismiss()
        if self._started:
            self._hear_out()

    def _gather(self, limit: float) -> None:
        deadline = time.monotonic() + limit
        while not (self._members.complete or self._started or self._watcher.stopping):
            if time.monotonic() > deadline:
                somebody_came = len(self._members.absent) < len(self._bundles)
                if somebody_came and self._by_hand and self._timing.survives_crashes:
                    return
                self._lose(self._members.obstacle(limit))
            self._listen(given_up=())

    def _start_all(self) -> None:
        self._announce()
        self._open(time.time_ns(), elapsed=0)
        for agent in self._members.absent:
            self._running.discard(agent)
            self._watcher.lost(agent, self._members.absence(self._startup_limit))
        for agent in sorted(self._running):
            self._start(agent)

    def _take_up(self, began: int, elapsed: int) -> None:
        """Follow a run that an earlier observer started. Its other nodes will call in a moment."""
        self._announce()
        self._open(began, elapsed)
        for agent in range(len(self._bundles)):
            if agent in self._members.absent:
                self._members.suspect(agent)
            else:
                self._start(agent)

    def _open(self, began: int, elapsed: int) -> None:
        self._started = True
        self._began_by_calendar = began
        self._began_by_steady_clock = time.monotonic_ns() - elapsed
        self._heard_at = elapsed

    def _follow(self) -> None:
        while self._expects_reports() and not self._watcher.stopping:
            self._listen(self._members.given_up())
            self._keep_time()
            if self._running and self._timing.clock is Clock.VIRTUAL and self._server.drained:
                time.sleep(_NAP)
            # The supervisor may learn a process's id only after that process has spoken.
            if self._announced_pids != self._supervisor.pids:
                self._announce()

    def _dismiss(self) -> None:
        self._dismissing = True
        for agent in range(len(self._bundles)):
            if not self._members.send(agent, self._stop):
                self._running.discard(agent)

    def _hear_out(self) -> None:
        """Take the stopped nodes' last samples, for as long as reports keep coming."""
        for agent in self._quit:
            self._relay.release(agent)
        self._running -= self._quit
        stopped_at = self._now()
        while self._running and not self._silent_since(stopped_at):
            self._read()
            self._members.probe()
            for gone in (*self._supervisor.exits(), *self._members.given_up()):
                self._running.discard(gone.agent)

    def _silent_since(self, moment: int) -> bool:
        """Whether nobody has reported for too long, counted from that moment at the earliest."""
        return self._now() > max(moment, self._heard_at) + self._patience

    def _expects_reports(self) -> bool:
        if self._running or self._crashes.restarts_any(self._killed, by=self._over_at):
            return True
        if not self._unheard or self._ended:
            return False
        # Nobody is in reach, which may be the observer's own fault.
        if self._now() > min(self._heard_at + self._startup_limit * SECOND, self._over_at):
            self._watcher.fail("the observer has lost every agent, and cannot tell if any lives")
        return True

    def _announce(self) -> None:
        self._announced_pids = dict(self._supervisor.pids)
        self._watcher.began(self._announced_pids)

    def _listen(self, given_up: Iterable[NodeExit]) -> None:
        self._read()
        self._members.probe()
        # A node that has quit is a suspect already, and its exit is no news.
        exits = [gone for gone in self._supervisor.exits() if gone.agent not in self._quit]
        for gone in (*exits, *given_up):
            self._read()  # its last words may say more than its exit status
            if gone.agent in self._running and gone.cause == CONTROL_BROKE:
                self._lose_touch(gone)
            elif gone.agent in self._running or gone.agent in self._unheard:
                self._lose(gone)
            elif self._server.remote and not self._timing.survives_crashes:
                # It had ended, but its last frames may have gone with it.
                for listener in self._running.intersection(self._bundles[gone.agent].listeners):
                    self._members.suspect_link(gone.agent, listener)

    def _read(self) -> None:
        for route, message in self._server.receive():
            if isinstance(message, Ready):
                self._welcome(message, route)
            elif isinstance(message, Gap):
                self._members.suspect_link(message.sender, message.agent)
            elif self._started:
                self._hear(message, route)

    def _hear(self, report: Report, route: bytes) -> None:
        if isinstance(report, Ended):
            if self._timing.survives_crashes and not self._members.knows(report.agent, route):
                return  # left over from a broken connection; the whole ending follows Ready
            self._server.send(route, Acknowledge())
        if report.agent in self._ended:  # a repeat, since an Acknowledge was lost
            return
        self._relay.hear(report)
        if isinstance(report, Ended):
            self._agent_ended(report)
        self._heard_at = self._now()

    def _agent_ended(self, ended: Ended) -> None:
        agent = ended.agent
        if ended.how == "stopped" and not self._dismissing:
            # The same signal may be on its way to the launcher, and then this is no failure.
            self._quit.add(agent)
            self._members.suspect(agent, "its node was stopped by a signal")
            return
        self._running.discard(agent)
        self._ended.add(agent)
        self._relay.release(agent)
        if ended.how == "finished" and self._timing.survives_crashes and ended.time < self._over_at:
            self._finish_all(ended.time)

    def _finish_all(self, over_at: int) -> None:
        """The end spreads along the links too, but not past a process that is dead."""
        self._over_at = over_at
        for agent in self._running:
            self._members.send(agent, Finish())

    def _welcome(self, ready: Ready, route: bytes) -> None:
        agent = ready.agent
        is_new = self._members.admit(ready, route)
        if self._dismissing:
            self._members.send(agent, self._stop)
            return
        objection = self._objection(ready) if self._objection else None
        if objection:
            self._stop = Stop(objection)
            self._watcher.fail(objection)
            return
        if ready.began is not None and not self._started and self._timing.survives_crashes:
            self._take_up(ready.began, ready.elapsed)
            return
        if not self._started or agent in self._killed:  # a killed process's words may come late
            return
        if not self._timing.survives_crashes:
            if is_new:
                self._members.suspect(agent)
            for listener in ready.unreached:
                self._members.suspect_link(agent, listener)
        elif is_new and agent not in self._ended:
            if agent not in self._running:
                self._watcher.returned(agent)
            elif agent in self._begun and ready.began is None:
                self._watcher.restarted(agent)
            self._running.add(agent)
            self._unheard.discard(agent)
            self._start(agent)

    def _start(self, agent: int) -> None:
        self._begun.add(agent)
        self._members.clear(agent)
        self._quit.discard(agent)
        self._relay.discard(agent)
        done = self._relay.iterations(agent)
        if agent in self._revisions:
            self._members.send(agent, self._revisions[agent])
        self._members.send(agent, Start(self._began_by_calendar, self._now(), done))
        if self._over_at < self._timing.stop:
            self._members.send(agent, Finish())

    def _now(self) -> int:
        return time.monotonic_ns() - self._began_by_steady_clock

    def _keep_time(self) -> None:
        now = self._now()
        self._watcher.tick(now)
        for agent, revision in self._watcher.revisions().items():
            self._revise(agent, revision)
        if self._watcher.finishing and now < self._over_at:
            self._finish_all(now)
        for change in self._crashes.take_until(min(now, self._over_at)):
            if change.crashed:
                self._crash(change.agent)
            else:
                self._restart(change.agent)
        if self._killed and not (self._ended or self._expects_reports()):
            self._restart(min(self._killed))  # its driver acts the crash, and so can end the run
        if self._timing.survives_crashes and self._silent_since(self._over_at):
            for agent in sorted(self._running):
                self._lose_touch(
                    NodeExit(agent, "it had not reported long after the end of the run")
                )
        if self._is_stranded(now) and not self._watcher.stopping:
            self._watcher.fail(
                "no agent is left to do the iterations: each has died, or is down for good"
            )

    def _revise(self, agent: int, revision: Revision) -> None:
        bundle = revision.applied_to(self._bundles[agent])
        self._crashes.revise(bundle)
        self._down_for_good_at[agent] = down_for_good_at(bundle)
        self._revisions[agent] = Revise(pack_revision(revision))
        self._members.send(agent, self._revisions[agent])

    def _is_stranded(self, now: int) -> bool:
        """Whether only a count of iterations can end the run, and nobody will ever do one."""
        if not self._timing.survives_crashes or self._over_at < NEVER:
            return False
        maybe_alive = self._running | self._unheard
        if any(now - _LAST_WORDS < self._down_for_good_at[agent] for agent in maybe_alive):
            return False
        return not self._crashes.restarts_any(self._killed, by=NEVER)

    def _crash(self, agent: int) -> None:
        if agent in self._running and self._supervisor.kill(agent):
            self._killed.add(agent)
            self._begun.discard(agent)
            self._running.discard(agent)
            self._watcher.lost(agent, "SIGKILL", scheduled=True)

    def _restart(self, agent: int) -> None:
        was_killed = agent in self._killed
        self._killed.discard(agent)
        if was_killed and agent not in self._ended:  # it may have finished just as it was killed
            self._running.add(agent)
            self._supervisor.spawn(agent)

    def _lose_touch(self, gone: NodeExit) -> None:
        """Nothing says that the node has died. Over ipc, though, nothing else can be wrong."""
        if not (self._timing.survives_crashes and self._server.remote):
            self._lose(gone)
            return
        self._running.discard(gone.agent)
        self._unheard.add(gone.agent)
        self._relay.discard(gone.agent)
        self._watcher.unheard(gone.agent, gone.cause)

    def _lose(self, gone: NodeExit) -> None:
        self._unheard.discard(gone.agent)
        self._running.discard(gone.agent)
        self._watcher.lost(gone.agent, gone.cause)
        if not self._watcher.stopping:
            self._quit.discard(gone.agent)
            self._relay.discard(gone.agent)
        elif not self._stop.reason:
            self._stop = Stop(f"agent {self._bundles[gone.agent].name} failed: {gone.cause}")
