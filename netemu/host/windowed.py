"""Async pacing: an agent sends, listens for one window, mixes what has come, and computes.

On the virtual clock each frame promises the sender's next mixing time. A host mixes at time t
once every in-link has promised t or later, and uses the frames sent before t that arrive by t.
The host with the earliest t can always proceed, so no central clock is needed. A promise counts
even when the link loses its frame, and the host of a paused or crashed agent keeps promising.
"""

from bisect import bisect_left
from collections.abc import Callable
from heapq import heappop, heappush

from netemu.agent import Agent, Epoch, Payload
from netemu.host.base import Host
from netemu.host.bundle import Bundle
from netemu.host.reports import Report
from netemu.network import HALT, Frame, Link
from netemu.units import SECOND

_FURTHEST_AHEAD = 10 * SECOND  # that another machine's clock can be


class Windowed(Host):
    def __init__(self, bundle: Bundle, report: Callable[[Report], None], born: int = 0) -> None:
        super().__init__(bundle, report, born)
        self._window = bundle.pacing.window or 0
        self._period = bundle.setup.discovery.period
        self._in_flight: list[tuple[int, int, int, float, Payload]] = []  # a heap, by arrival
        self._up = True
        self._ailing = bool(bundle.health)
        self._lag = 0  # behind the nominal schedule, from having been slow
        self._held: tuple[int, Payload | None] | None = None  # until a slow gradient is done
        self._mark = bisect_left(self._marks, born, hi=len(self._marks) - 1)
        self._begin_faults(bundle.setup.discovery.start)

    def deliver(self, frame: Frame) -> bool:
        link = self.links[frame[0]]
        link.frames.append(frame)
        awaited = link.promise < self.time <= frame[3]
        link.promise = frame[3]
        if not awaited:
            return False
        self.waiting -= 1
        return not self.waiting

    def _step(self) -> Frame | None:
        now = self.time
        if now >= self._health.until:
            self._follow_schedule(now)
        for link in self._links:
            frames = link.frames
            while frames and frames[0][2] < now:
                frame = frames.popleft()
                if frame[6] is not None:
                    self._carry(link, frame, frame[6], now, 0)
                elif frame[3] == HALT:
                    return self.end("halted")
        if self._in_flight:
            self._land(now, now)
        frame = self._act(now)
        if not self.ended:
            now = self.time
            for link in self._links:
                if link.promise < now:
                    self.waiting += 1
        return frame

    def _carry(self, link: Link, frame: Frame, payload: Payload, now: int, lag: int) -> None:
        sent, arrivals = frame[2], link.carry(frame, lag)
        if self._ailing and arrivals:
            arrivals = tuple(time for time in arrivals if self._health.at(time).state == "up")
            if not arrivals:
                link.block()
        if self._trace is not None:
            self._trace.append((link.sender, sent, frame[5], arrivals))
        if arrivals and arrivals[0] - sent > self._window:
            link.late += 1
        for arrival in arrivals:
            if arrival <= now:
                self.agent.receive(link.sender, link.mix, sent, payload)
            else:
                heappush(self._in_flight, (arrival, sent, link.sender, link.mix, payload))

    def _land(self, arrived_by: int, sent_before: int) -> None:
        flying, early = self._in_flight, []
        while flying and flying[0][0] <= arrived_by:
            _, sent, sender, mix, payload = message = heappop(flying)
            if sent < sent_before:
                self.agent.receive(sender, mix, sent, payload)
            else:
                early.append(message)
        for message in early:
            heappush(flying, message)

    def _act(self, now: int) -> Frame:
        if self._held or not self._up:
            sent, due, payload = self._tick(now)
        else:
            agent = self.agent
            before = agent.work.gradients
            payload = agent.step(now)
            if agent.running:
                sent = now + (agent.work.gradients - before) * self._compute
                due = sent + self._window
                if self._lag or self._health.value[1] != 1:
                    self._held = sent + self._extra(sent - now, now), payload
                    sent, due, payload = self._tick(now)
            else:
                sent, due = now, now - now % self._period + self._period
        while (mark := self._marks[self._mark]) < due:
            self._follow_schedule(mark)
            if self._sample(mark, alive=self._health.value.state != "crashed"):
                return self.end("finished")
        self.time = due
        return self._frame(sent, due, payload)

    def _tick(self, now: int) -> tuple[int, int, Payload | None]:
        """Send what is held, if it is time. Else wait a whole period, so a pause ends in phase.

        A longer promise would let the senders run ahead, and their frames pile up here.
        """
        if self._held is None or self._held[0] >= now + self._period:
            return now, now + self._period, None
        (sent, payload), self._held = self._held, None
        return sent, sent + self._window, payload

    def _extra(self, busy: int, now: int) -> int:
        """The time that a slow agent adds, or that one no longer slow waits to get in phase."""
        slowdown = self._health.value.slowdown
        if slowdown == 1:
            extra, self._lag = -self._lag % self._period, 0
            return extra
        extra = min(int(busy * (slowdown - 1)), self._health.until - now)
        self._lag += extra
        return extra

    def _follow_schedule(self, now: int) -> None:
        health = self._health
        while now >= health.until:
            was_crashed, time = health.value.state == "crashed", health.until
            if health.advance().state != "crashed" and was_crashed:
                self._restart(max(time, self._born))
        self._up = health.value.state == "up"

    def _restart(self, now: int) -> None:
        self.bad_frames += self.agent.bad_frames
        self._earlier = self._done()
        self.agent = Agent(self.bundle.setup, now, self._epoch_began)

    def _epoch_began(self, epoch: Epoch, step: float) -> None:
        self._lag = 0  # every epoch begins in phase
        super()._epoch_began(epoch, step)


class WallWindowed(Windowed):
    """The same schedule in real time. It never waits for a promise."""

    def __init__(
        self, bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int]
    ) -> None:
        now, period = clock(), bundle.setup.discovery.period
        super().__init__(bundle, report, now - now % period)
        self._clock = clock
        self._sent = -1

    def deliver(self, frame: Frame) -> bool:
        if frame[6] is not None and not self.ended:
            if (transit := self._clock() - frame[2]) < -_FURTHEST_AHEAD:
                self.bad_frames += 1
            else:
                self._carry(self.links[frame[0]], frame, frame[6], -1, max(transit, 1))
        return False

    def _step(self) -> Frame | None:
        real = self._clock()
        # An agent that has fallen behind skips whole periods, and so stays in phase.
        self.time += max(real - self.time, 0) // self._period * self._period
        now = self.time
        if now >= self._health.until:
            self._follow_schedule(now)
        self._land(real, now)
        sender, serial, _, _, check, size, payload = self._act(now)
        self._sent = sent = max(self._clock(), self._sent + 1)
        self.wake = max(self.time, sent + self._window // 2)
        return None if payload is None else (sender, serial, sent, sent, check, size, payload)
