"""The launcher's side of a run on real sockets: wait for all, say start, listen, and say stop.

It blocks on plain sockets and has no event loop, so it works inside a notebook's.

Under async pacing on the wall clock, agents are mortal: they may vanish and return, and a broken
connection is only loss. Any other run needs every frame and every report, and fails without one.
"""

import time
from collections.abc import Iterable, Sequence

import msgpack

from netemu.driver import Bundle, Clock
from netemu.driver.reports import Ended
from netemu.engines.interface import Fleet, Watcher
from netemu.engines.line import Gap, Line, Ready
from netemu.engines.roll import Roll
from netemu.engines.wiring import START, STOP
from netemu.units import SECOND

_NAP = 0.02  # seconds; reports cost less in batches, and the cores are the agents'
_GOODBYE = 1.5  # seconds for agents to send their last counts
_OVERTIME = 10 * SECOND  # after the stop, on the wall clock


class Conductor:
    def __init__(
        self, line: Line, bundles: Sequence[Bundle], fleet: Fleet, watcher: Watcher
    ) -> None:
        self._line = line
        self._bundles = bundles
        self._fleet = fleet
        self._watcher = watcher
        self._mortal = bundles[0].timing.survives_crashes
        self._roll = Roll(line, [bundle.name for bundle in bundles])
        self._running = set(range(len(bundles)))
        self._ended: set[int] = set()
        self._killed: set[int] = set()
        self._crashes = _real_crashes(bundles)
        self._began: tuple[int, int] | None = None  # by the calendar, and by the steady clock
        self._over_at = bundles[0].timing.stop  # or when the first agent has finished
        self._complaint = ""
        self._pids: dict[int, int] = {}

    def run(self, startup_limit: float) -> None:
        try:
            self._gather(time.monotonic() + startup_limit, startup_limit)
            while (self._running or self._restart_is_due()) and not self._watcher.stopping:
                self._listen(self._roll.broken())
                self._keep_time()
                if (
                    self._running
                    and self._bundles[0].timing.clock is Clock.VIRTUAL
                    and self._line.drained
                ):
                    time.sleep(_NAP)
                # The fleet may learn a process's id only after that process has spoken.
                if self._pids != self._fleet.pids:
                    self._announce()
        finally:
            self._dismiss()

    def _restart_is_due(self) -> bool:
        return bool(self._killed and self._crashes and self._crashes[0][0] <= self._over_at)

    def _gather(self, deadline: float, limit: float) -> None:
        while not self._roll.complete and not self._watcher.stopping:
            if time.monotonic() > deadline:
                self._lose(*self._roll.obstacle(limit))
            self._listen(())
        if not self._watcher.stopping:
            self._announce()
            self._began = time.time_ns(), time.monotonic_ns()
            for agent in self._roll.routes:
                self._start(agent)

    def _announce(self) -> None:
        self._pids = dict(self._fleet.pids)
        self._watcher.began(self._pids)

    def _listen(self, broken: Iterable[tuple[int, str]]) -> None:
        self._read()
        self._roll.probe()
        for agent, cause in (*self._fleet.deaths(), *broken):
            self._read()  # its last words may say more than its exit status
            if agent in self._running:
                self._lose(agent, cause)
            elif self._line.remote and not self._mortal:  # its last frames may have gone with it
                for listener in self._running.intersection(self._bundles[agent].listeners):
                    self._roll.suspect_link(agent, listener)

    def _read(self) -> None:
        for route, message in self._line.receive():
            if isinstance(message, Ready):
                self._welcome(message, route)
            elif isinstance(message, Gap):
                for sender in message.senders:
                    self._roll.suspect_link(sender, message.agent)
            elif self._began:
                if isinstance(message, Ended):
                    self._running.discard(message.agent)
                    self._ended.add(message.agent)
                    self._over_at = min(self._over_at, self._now())
                self._watcher.hear(message)

    def _welcome(self, ready: Ready, route: bytes) -> None:
        agent, roll = ready.agent, self._roll
        anew = roll.routes.get(agent) != route
        roll.routes[agent], roll.unreached[agent] = route, ready.unreached
        if not self._began:
            return
        if not self._mortal:
            if anew:
                roll.suspect_line(agent)
            for listener in ready.unreached:
                roll.suspect_link(agent, listener)
        elif anew and agent not in self._ended:
            if agent not in self._running:
                self._watcher.returned(agent)
            self._running.add(agent)
            self._start(agent)

    def _start(self, agent: int) -> None:
        assert self._began
        self._roll.acquit(agent)
        times = msgpack.packb((self._began[0], self._now()))
        self._line.send(self._roll.routes[agent], START, times)

    def _now(self) -> int:
        return time.monotonic_ns() - self._began[1] if self._began else 0

    def _keep_time(self) -> None:
        now = self._now()
        self._watcher.tick(now)
        while self._crashes and self._crashes[0][0] <= min(now, self._over_at):
            _, agent, crashed = self._crashes.pop(0)
            if crashed and agent in self._running and self._fleet.kill(agent):
                self._killed.add(agent)
                self._running.discard(agent)
                self._watcher.lost(agent, "SIGKILL", scheduled=True)
            elif not crashed and agent in self._killed:
                self._killed.discard(agent)
                self._running.add(agent)
                self._fleet.revive(agent)
        if self._mortal and now > self._over_at + _OVERTIME:
            for agent in sorted(self._running):
                self._lose(agent, "it had not reported long after the end of the run")

    def _lose(self, agent: int, cause: str) -> None:
        self._running.discard(agent)
        self._watcher.lost(agent, cause)
        if self._watcher.stopping and not self._complaint:
            self._complaint = f"agent {self._bundles[agent].name} failed: {cause}"

    def _dismiss(self) -> None:
        for route in self._roll.routes.values():
            self._line.send(route, STOP, self._complaint.encode())
        deadline = time.monotonic() + _GOODBYE
        while self._began and self._running and time.monotonic() < deadline:
            self._read()


def _real_crashes(bundles: Sequence[Bundle]) -> list[tuple[int, int, bool]]:
    """(time, agent, whether it is now crashed), in order. Only the wall clock has any."""
    return sorted(
        (time, bundle.setup.id, health.state == "crashed")
        for bundle in bundles
        for at, health in bundle.health
        if bundle.timing.survives_crashes
        and (time := bundle.setup.discovery.start + at) < bundle.timing.stop
    )
