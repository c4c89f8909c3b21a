"""Sync pacing: an agent mixes at the latest of its own send time and this round's arrivals.

Every driver sends one frame a round and takes one from each in-link. The agent cannot tell how long
a round took: its own clock moves on by one period in each.
"""

from collections.abc import Callable
from enum import Enum, auto

from msgspec.structs import replace

from netemu.agent import Payload
from netemu.agent.addressed import ADDRESSED
from netemu.agent.node import LONGEST_CYCLE
from netemu.agent.payload import HELLO
from netemu.driver.base import Driver
from netemu.driver.bundle import Bundle
from netemu.driver.reports import Report, TracedMessage
from netemu.errors import ProtocolError
from netemu.network import FINISHED, Frame
from netemu.units import NEVER


class SyncDriver(Driver):
    """On the virtual clock. Each step is one round."""

    __slots__ = ("_first_round", "_gradients", "_period", "_round", "_varying")

    def __init__(self, bundle: Bundle, report: Callable[[Report], None]) -> None:
        super().__init__(bundle, report)
        discovery = bundle.setup.discovery
        self._round = 0
        self._period = discovery.period
        self._first_round = discovery.start // discovery.period  # of the protocol
        self._varying = bundle.setup.varying
        self._gradients: float = 0  # whose time has been spent

    def deliver(self, frame: Frame) -> bool:
        frames = self.links[frame.sender].frames
        frames.append(frame)
        if len(frames) > 1 or not self._round:
            return False
        self.waiting -= 1
        return not self.waiting

    def _step(self) -> Frame | None:
        return self._gather() or self._act()

    def _gather(self) -> Frame | None:
        """Give the agent this round's messages, and move to the time of the last arrival.

        If a sender has ended instead, end too, and return the last frame.
        """
        number, time, receive = self._round, self.time, self.agent.receive
        if not number:
            self.waiting = sum(not link.frames for link in self._links)
            return None
        if self._shares_downlink:
            self._order_links(NEVER)
        heard = None
        if self._varying and number > self._first_round:
            exchange = number - self._first_round - 1
            heard = self._varying.at(exchange).senders
            if self._meets_uplinks:
                self._load_uplinks(self._varying.turn(exchange))
        for link in self._links:
            frame = link.frames.popleft()
            if not link.frames:
                self.waiting += 1
            if frame.payload is None:
                if frame.promise == FINISHED and self._stop != NEVER:
                    self.time = self._stop  # this message would not have come in time
                return self._end_with(frame)
            if frame.payload.tag == ADDRESSED:
                frame = self._own_part(frame, frame.payload)
            if frame.payload is None:
                # Silence shows only when a message would have come.
                model = link.timeline.at(frame.sent)
                time = max(time, frame.sent + (model.latency if model else 0))
                receive(link.sender, link.terms, number, HELLO)
            elif heard is None or link.sender in heard:
                arrivals = link.carry(frame)
                if arrivals[0] > time:
                    time = arrivals[0]
                if self._trace is not None:
                    self._trace.append(TracedMessage.of(link, frame, arrivals))
                receive(link.sender, link.terms, number, frame.payload)
        self.time = time
        return None

    def _load_uplinks(self, turn: int) -> None:
        """Under a varying graph, a sender makes copies only for the listeners of this turn."""
        for spec in self.bundle.links:
            if spec.uplink and spec.uplink.turns:
                link = self.links[spec.sender]
                frame = link.frames[0]
                if frame.payload is not None and frame.payload.tag != ADDRESSED:
                    link.load_uplink(frame, frame.size * spec.uplink.turns[turn])

    def _act(self) -> Frame:
        """Let the agent mix and compute, up to its next message."""
        number = self._round
        self._round += 1
        if number == self._first_round:
            self._begin_at(self.time)
            self._sample_and_go_on()
        if self.time >= self._health.until:
            self._follow_schedule()
        if self.time > self._stop:
            return self.end("finished")
        clock = number * self._period
        payload = self.agent.step(clock)
        if payload is None:
            payload = self._pass_pauses(clock)
        if payload is None:
            return self.end("finished")
        self._spend()
        return self._frame(self.time, self.time, payload)

    def _pass_pauses(self, clock: int) -> Payload | None:
        """Follow the agent to its next message, sampling on the way. None if the run ends first."""
        agent, timeless = self.agent, 0
        while True:
            began = self.time
            self._spend()
            if agent.work.iterations == self._timing.iterations or self.time > self._stop:
                return None
            if agent.work.iterations == self._mark:
                self._sample_and_go_on()
            timeless = timeless + 1 if self.time == began else 0
            if timeless > LONGEST_CYCLE and self._stop != NEVER:
                raise ProtocolError("its iterations take no time, so the duration would never pass")
            payload = agent.step(clock)
            if payload:
                return payload

    def _follow_schedule(self) -> None:
        health = self._health
        while self.time >= health.until:
            if health.advance().paused:
                self.time = max(self.time, health.until)

    def _sample_and_go_on(self) -> None:
        self._take_sample(self.time)
        self.agent.pause_at = min(self._mark, self._timing.iterations)

    def _spend(self) -> None:
        """Move on by the time of the gradients that the agent has taken since the last call."""
        gradients = self.agent.work.gradients
        busy = round((gradients - self._gradients) * self._compute)
        self._gradients = gradients
        self.time = self._end_of(busy)

    def _end_of(self, busy: int) -> int:
        if self._health.value.slowdown == 1:
            return self.time + busy
        return self.time + busy + self._slowness(busy, self.time)


class _Stage(Enum):
    """Where a round has got to, on the wall clock."""

    GATHERING = auto()  # it needs a frame from every in-link
    DELAYED = auto()  # it has them, and sleeps until the last would have arrived
    COMPUTING = auto()  # its frame is ready, and it sleeps a slow agent's extra time


class WallSyncDriver(SyncDriver):
    """Delays are slept, from the moment that a frame really came."""

    def __init__(
        self, bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int]
    ) -> None:
        super().__init__(bundle, report)
        self._clock = clock
        self._stage = _Stage.GATHERING
        self._ready: Frame | None = None

    def deliver(self, frame: Frame) -> bool:
        super().deliver(replace(frame, sent=self._clock()))
        if self._stage is not _Stage.GATHERING and not self.ended:
            self.waiting = 0  # the frame is for the next round
        return not self.waiting

    def _step(self) -> Frame | None:
        if self._stage is _Stage.GATHERING:
            return self._gather() or self._sleep(_Stage.DELAYED)
        if self._stage is _Stage.DELAYED:
            self.time = max(self._clock(), self.time)
            self._ready = self._act()
            if self.ended:
                return self._ready
        if min(self.time, self._stop) > self._clock():
            return self._sleep(_Stage.COMPUTING)
        self._stage = _Stage.GATHERING
        self.waiting = sum(not link.frames for link in self._links)
        return self._ready

    def _sleep(self, stage: _Stage) -> Frame | None:
        self._stage = stage
        self.wake = min(self.time, self._stop)
        self.waiting = 0
        return None

    def _end_of(self, busy: int) -> int:
        # A gradient takes what it takes; only a slow agent's extra time is slept.
        return max(self.time, self._clock()) + self._slowness(busy, self.time)
