"""Sync pacing: an agent mixes at the latest of its own send time and this round's arrivals.

Every host sends one frame a round and takes one from each in-link. The agent's clock is the round.
"""

from collections.abc import Callable

from netemu.host.base import Host
from netemu.host.bundle import Bundle
from netemu.host.reports import Report
from netemu.network import Frame


class Lockstep(Host):
    def __init__(self, bundle: Bundle, report: Callable[[Report], None]) -> None:
        super().__init__(bundle, report)
        self._round = 0
        self._first_round = bundle.setup.discovery.start
        self._partners = bundle.partners
        self._gradients = 0

    def deliver(self, frame: Frame) -> bool:
        frames = self.links[frame[0]].frames
        frames.append(frame)
        if len(frames) > 1 or not self._round:
            return False
        self.waiting -= 1
        return not self.waiting

    def _step(self) -> Frame | None:
        return self._act() if self._gather() else self.end("halted")

    def _gather(self) -> bool:
        """Give the agent this round's messages and move to their arrival, unless a sender ended."""
        number, time, receive = self._round, self.time, self.agent.receive
        if not number:
            self.waiting = sum(not link.frames for link in self._links)
            return True
        partner = None
        if self._partners and number > self._first_round:
            partner = self._partners[(number - self._first_round - 1) % len(self._partners)]
        for link in self._links:
            frame = link.frames.popleft()
            if not link.frames:
                self.waiting += 1
            if (payload := frame[6]) is None:
                return False
            if partner is None or partner == link.sender:
                arrivals = link.carry(frame)
                if arrivals[0] > time:
                    time = arrivals[0]
                if self._trace is not None:
                    self._trace.append((link.sender, frame[2], frame[5], arrivals))
                receive(link.sender, link.mix, number, payload)
        self.time = time
        return True

    def _act(self) -> Frame:
        agent, number, health = self.agent, self._round, self._health
        self._round += 1
        if number == self._first_round:
            self._begin_faults(self.time)
            self._sample(self.time)
            agent.pause_at = self._marks[1]
        while self.time >= health.until:
            if health.advance().state == "paused":
                self.time = max(self.time, health.until)
        while (payload := agent.step(number)) is None:
            self._spend()
            if self._sample(self.time):
                return self.end("finished")
            agent.pause_at = self._marks[self._mark]
        self._spend()
        return self._frame(self.time, self.time, payload)

    def _spend(self) -> None:
        gradients = self.agent.work.gradients
        self.time += int((gradients - self._gradients) * self._compute * self._health.value[1])
        self._gradients = gradients


class WallLockstep(Lockstep):
    """Delays are slept, from the moment that a frame really came."""

    def __init__(
        self, bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(bundle, report)
        self._clock = clock
        self._gathered = False
        self._held: Frame | None = None

    def deliver(self, frame: Frame) -> bool:
        sender, serial, _, promise, check, size, payload = frame
        super().deliver((sender, serial, self._clock(), promise, check, size, payload))
        if self._gathered and not self.ended:
            self.waiting = 0
        return not self.waiting

    def _step(self) -> Frame | None:
        if not self._gathered:
            if not self._gather():
                return self.end("halted")
            self._gathered = True
        elif self._held is None:
            self.time = self._clock()
            self._held = self._act()
        if self._held is None or (self.time > self._clock() and not self.ended):
            self.wake, self.waiting = self.time, 0
            return None
        frame, self._held, self._gathered = self._held, None, False
        if not self.ended:
            self.waiting = sum(not link.frames for link in self._links)
        return frame

    def _spend(self) -> None:
        # A gradient takes what it takes; only a slow agent's extra time is slept.
        before = self.time
        super()._spend()
        extra = (self.time - before) * (1 - 1 / self._health.value.slowdown)
        self.time = max(before, self._clock()) + int(extra)
