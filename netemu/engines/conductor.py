"""The launcher's side of a run on real sockets: wait for all, say start, listen, and say stop.

It blocks on plain sockets and has no event loop, so it works inside a notebook's.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import msgpack
import zmq

from netemu.engines.interface import Watcher
from netemu.engines.wiring import READY, START, STOP
from netemu.host import Bundle
from netemu.host.reports import Ended, decode_report
from netemu.units import SECOND

_POLL_MS = 20
_BATCH = 256  # reports read before anything else gets a turn
_GOODBYE = 1.5  # seconds for agents to send their last counts
_OVERTIME = 10 * SECOND  # after the stop, on the wall clock


class Fleet(Protocol):
    """The processes that run the nodes, however they were launched."""

    @property
    def pids(self) -> Mapping[int, int]: ...

    def deaths(self) -> Iterable[tuple[int, str]]:
        """(agent, cause) for each that has exited since the last call."""

    def kill(self, agent: int) -> bool:
        """Crash an agent for real, if that can be done here. If not, its host acts the crash."""

    def revive(self, agent: int) -> None: ...


class Conductor:
    def __init__(
        self, line: zmq.Socket[bytes], bundles: Sequence[Bundle], fleet: Fleet, watcher: Watcher
    ) -> None:
        """`line` is a bound ROUTER."""
        self._line = line
        self._fleet = fleet
        self._watcher = watcher
        self._pacing = bundles[0].pacing
        self._size = len(bundles)
        self._routes: dict[int, bytes] = {}
        self._running = set(range(self._size))
        self._killed: set[int] = set()
        self._crashes = _real_crashes(bundles)
        self._began: tuple[int, int] | None = None  # by the calendar, and by the steady clock

    def run(self, startup_limit: float) -> None:
        try:
            self._gather(time.monotonic() + startup_limit, startup_limit)
            while (self._running or self._crashes) and not self._watcher.stopping:
                self._listen()
                self._keep_time()
        finally:
            self._dismiss()

    def _gather(self, deadline: float, limit: float) -> None:
        while len(self._routes) < self._size and not self._watcher.stopping:
            self._listen()
            if time.monotonic() > deadline:
                for agent in sorted(self._running - self._routes.keys()):
                    self._lose(agent, f"it did not appear within {limit:g} s")
        if not self._watcher.stopping:
            self._watcher.began(self._fleet.pids)
            self._began = time.time_ns(), time.monotonic_ns()
            for route in self._routes.values():
                self._start(route)

    def _listen(self) -> None:
        self._read()
        for agent, cause in self._fleet.deaths():
            self._read()  # its last words may say more than its exit status
            if agent in self._running:
                self._lose(agent, cause)

    def _read(self) -> None:
        if not self._line.poll(_POLL_MS):
            return
        for _ in range(_BATCH):
            try:
                route, first, *rest = self._line.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            if first == READY:
                self._welcome(int(rest[0]), route)
                continue
            report = decode_report(first)
            if isinstance(report, Ended):
                self._running.discard(report.agent)
            self._watcher.hear(report)

    def _welcome(self, agent: int, route: bytes) -> None:
        self._routes[agent] = route
        if self._began:
            self._running.add(agent)
            self._watcher.began(self._fleet.pids)
            self._start(route)

    def _start(self, route: bytes) -> None:
        assert self._began
        self._line.send_multipart((route, START, msgpack.packb((self._began[0], self._now()))))

    def _now(self) -> int:
        return time.monotonic_ns() - self._began[1] if self._began else 0

    def _keep_time(self) -> None:
        now = self._now()
        self._watcher.tick(now)
        while self._crashes and self._crashes[0][0] <= now:
            _, agent, crashed = self._crashes.pop(0)
            if crashed and agent in self._running and self._fleet.kill(agent):
                self._killed.add(agent)
                self._running.discard(agent)
                self._watcher.lost(agent, "SIGKILL", scheduled=True)
            elif not crashed and agent in self._killed:
                self._killed.discard(agent)
                self._running.add(agent)
                self._fleet.revive(agent)
        if self._pacing.wall and self._pacing.window and now > self._pacing.marks[-1] + _OVERTIME:
            for agent in sorted(self._running):
                self._lose(agent, "it had not reported long after the end of the run")

    def _lose(self, agent: int, cause: str) -> None:
        self._running.discard(agent)
        self._watcher.lost(agent, cause)

    def _dismiss(self) -> None:
        for route in self._routes.values():
            self._line.send_multipart((route, STOP))
        deadline = time.monotonic() + _GOODBYE
        while self._began and self._running and time.monotonic() < deadline:
            self._read()


def _real_crashes(bundles: Sequence[Bundle]) -> list[tuple[int, int, bool]]:
    """(time, agent, whether it is now crashed), in order. Only the wall clock has any."""
    return sorted(
        (time, bundle.setup.id, health.state == "crashed")
        for bundle in bundles
        for at, health in bundle.health
        if bundle.pacing.wall
        and bundle.pacing.window
        and (time := bundle.setup.discovery.start + at) < bundle.pacing.marks[-1]
    )
