"""Async pacing: an agent sends, listens for one window, mixes what has come, and computes.

On the virtual clock each frame promises the sender's next mixing time, as the null messages of
Chandy, Misra and Bryant's conservative simulation do. A driver mixes at time t once every in-link
has promised t or later, and uses the frames sent before t that arrive by t. The driver with the
earliest t can always proceed, so no central clock is needed. A promise counts even when the link
loses its frame, and the driver of a paused or crashed agent keeps promising.
"""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from netemu.agent import Agent, Epoch, Payload
from netemu.agent.addressed import ADDRESSED
from netemu.agent.payload import HELLO, slice_bytes
from netemu.driver.base import Counts, Driver
from netemu.driver.bundle import Bundle
from netemu.driver.reports import Report, TracedMessage, Traffic
from netemu.driver.spacing import Spacing
from netemu.driver.timing import LAST
from netemu.driver.wire_count import WireCount
from netemu.network import FINISHED, Frame, Link
from netemu.network.slices import messages_in, slices_sent
from netemu.units import SECOND

_FURTHEST_AHEAD = 10 * SECOND  # that another machine's clock can be

# (arrival, sent, sender, a count that breaks ties, payload). A heap compares plain tuples fastest.
_InFlight = tuple[int, int, int, int, Payload]


class _Unsent(NamedTuple):
    """A message that waits until a slow agent's gradient is `done`."""

    done: int
    payload: Payload


class AsyncDriver(Driver):
    """On the virtual clock. It waits for promises, and never for a message."""

    __slots__ = (
        *("_window", "_period", "_sample_at", "_up", "_lag", "_unsent"),
        *("_in_flight", "_ties", "_may_slice", "_spacings", "_behind_at"),
    )

    def __init__(self, bundle: Bundle, report: Callable[[Report], None], born: int = 0) -> None:
        super().__init__(bundle, report, born)
        timing = bundle.timing
        self._window = timing.window
        self._period = timing.pace.period
        self._in_flight: list[_InFlight] = []
        self._ties = count()
        self._up = True
        self._may_slice = bool(bundle.setup.slice_room)
        self._lag = 0  # behind the nominal schedule, from having been slow
        self._unsent: _Unsent | None = None
        self._spacings: dict[int, Spacing] = {}  # by sender
        self._behind_at: list[int] = []  # a heap of the times of late messages and missed turns
        self._begin_at(timing.start)
        while timing.time_of(self._mark) < born:
            self._mark = timing.sampling.after(self._mark)
        self._sample_at = timing.time_of(self._mark)
        self._pause_agent_at_the_end()

    def deliver(self, frame: Frame) -> bool:
        link = self.links[frame.sender]
        link.frames.append(frame)
        awaited = link.promise < self.time <= frame.promise
        link.promise = frame.promise
        if not awaited:
            return False
        self.waiting -= 1
        return not self.waiting

    def revise(self, bundle: Bundle) -> None:
        super().revise(bundle)
        unsent, health = self._unsent, self._health
        if unsent and health.value.slowdown != 1:  # its extra time ends with the fault
            done = min(unsent.done, max(health.until, self.time))
            self._lag -= unsent.done - done
            self._unsent = unsent._replace(done=done)

    def _step(self) -> Frame | None:
        now = self.time
        if now >= self._health.until:
            self._follow_schedule(now)
        if self._shares_downlink:
            self._order_links(now)
        # A raw exchange gets its messages in the order of their arrival, so all go by the heap.
        direct_until = -1 if self.agent.work.hears_raw else now
        for link in self._links:
            frames = link.frames
            while frames and frames[0].sent < now:
                frame = frames.popleft()
                if frame.payload is not None:
                    self._carry(link, frame, frame.payload, direct_until, 0)
                elif frame.promise >= FINISHED:
                    return self._end_with(frame)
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
        """Let the link decide the message's fate. What has not arrived by `now` stays in flight."""
        if payload.tag == ADDRESSED:
            frame = self._own_part(frame, payload)
            if frame.payload is None:
                self._hear_silence(link, frame.sent)
                return
            payload = frame.payload
        sent, messages = frame.sent, 1
        if self._may_slice and slice_bytes(payload.tag):
            arrivals, payload = link.carry_slices(frame, payload, lag)
            messages = messages_in(payload)
        else:
            arrivals = link.carry(frame, lag)
        if self.bundle.health and arrivals:
            arrivals = tuple(time for time in arrivals if self._health.at(time).up)
            if not arrivals:
                link.block(messages)
        if self._trace is not None:
            self._trace.append(TracedMessage.of(link, frame, arrivals))
        if arrivals and arrivals[0] - sent > self._window:
            link.late += messages
            if payload.tag and min(arrivals) - sent > self._window:  # a duplicate may be in time
                heappush(self._behind_at, min(arrivals))
            model = link.timeline.value
            if self.bundle.spaces_late_messages and model and model.delayed_by_fault:
                delay = arrivals[0] - sent - lag
                payload = self._spacing_of(link.sender).thinned(payload, sent, delay)
        for arrival in arrivals:
            if arrival <= now:
                self.agent.receive(link.sender, link.terms, sent, payload)
            else:
                heappush(self._in_flight, (arrival, sent, link.sender, next(self._ties), payload))

    def _spacing_of(self, sender: int) -> Spacing:
        if sender not in self._spacings:
            self._spacings[sender] = Spacing(self.bundle.setup, sender, self._window)
        return self._spacings[sender]

    def _hear_silence(self, link: Link, sent: int) -> None:
        """A sender that chose to say nothing is alive. Only a cut hides that, and loss does not."""
        if link.timeline.at(sent) is not None and self._health.at(sent).up:
            self.agent.receive(link.sender, link.terms, sent, HELLO)

    def _land(self, arrived_by: int, sent_before: int) -> None:
        flying, early = self._in_flight, []
        while flying:
            arrival, sent, sender, _, payload = flying[0]
            if arrival > arrived_by:
                break
            message = heappop(flying)
            if sent < sent_before:
                self.agent.receive(sender, self.links[sender].terms, sent, payload)
            else:
                early.append(message)
        for message in early:
            heappush(flying, message)

    def _act(self, now: int) -> Frame:
        """Let the agent mix and compute, if it can, and return the frame that says so."""
        agent = self.agent
        if self._unsent or not self._up:
            if not self._up:
                agent.work.missed += self._timing.pace.iterations
            return self._wait_a_period(now)
        if self._behind_at or agent.work.behind:
            agent.work.behind = self._take_lapses(now)
        gradients = agent.work.gradients
        payload = agent.step(now)
        if payload is None:
            payload = self._pass_pauses(now, gradients)
        if payload is None:
            return self.end("finished")
        busy = round((agent.work.gradients - gradients) * self._compute)
        # Listeners excuse a wait that they share, but another agent may have far fewer rows.
        alone = busy > self._period and agent.work.chose_rows
        if busy > self._period and not alone:
            agent.excuse(busy - self._period)
        if not agent.running:
            next_period = now - now % self._period + self._period
            if not agent.work.iterations:  # it will join the others' schedule where that has got to
                periods = max(next_period - self._timing.start, 0) // self._period
                agent.work.missed = periods * self._timing.pace.iterations
            return self._send(now, next_period, payload)
        if alone or self._lag or self._health.value.slowdown != 1:
            done = now + busy + self._extra_time(busy, now)
            self._unsent = _Unsent(done, payload)
            if (done + self._window) // self._period > now // self._period + 1:
                heappush(self._behind_at, now)
            return self._wait_a_period(now)
        return self._send(now + busy, now + busy + self._window, payload)

    def _take_lapses(self, now: int) -> bool:
        """Forget the late messages and missed turns up to now, and say whether there were any."""
        times, waiting = self._behind_at, len(self._behind_at)
        while times and times[0] <= now:
            heappop(times)
        return len(times) < waiting

    def _pass_pauses(self, now: int, gradients_before: float) -> Payload | None:
        """Follow the agent through its local iterations to its next message, sampling on the way.

        Return None if the run ends among them. An iteration is timed by when its gradient begins.
        """
        agent, began = self.agent, now
        while agent.work.iterations != agent.pause_at:
            busy = round((agent.work.gradients - gradients_before) * self._compute)
            began = now + busy + self._slowness(busy, now)
            # A change of health is followed only between steps, however the run is sampled.
            while self._sample_at <= began and self._sample_at < min(
                self._stop, self._health.until
            ):
                self._take_next_sample()
            if began >= self._stop and self._stop < self._health.until:
                break
            payload = agent.step(now)
            if payload:
                return payload
        self.time = began
        return None

    def _take_next_sample(self) -> None:
        self._take_sample(self._sample_at)
        self._sample_at = self._timing.time_of(self._mark)

    def _wait_a_period(self, now: int) -> Frame:
        """Send what is unsent, if it is time. Else wait a whole period, so a pause ends in phase.

        A longer promise would let the senders run ahead, and their frames pile up here.
        """
        unsent = self._unsent
        if unsent is None:
            return self._send(now, now + self._period, None)
        if unsent.done >= now + self._period:
            # A heartbeat, so that a slow agent is not taken for a dead one.
            return self._send(now, now + self._period, HELLO if self._up else None)
        self._unsent = None
        return self._send(unsent.done, unsent.done + self._window, unsent.payload)

    def _send(self, sent: int, next_step: int, payload: Payload | None) -> Frame:
        """Take the samples that fall before the next step, or end if the duration does."""
        while self._sample_at < next_step and self._sample_at < self._stop:
            self._follow_schedule(self._sample_at)
            self._take_next_sample()
        if self._stop < next_step:
            self._follow_schedule(self._stop)
            self.time = max(self.time, self._stop)
            return self.end("finished")
        self.time = next_step
        return self._frame(sent, next_step, payload)

    def _extra_time(self, busy: int, now: int) -> int:
        """The time that a slow agent adds, or that one no longer slow waits to get in phase."""
        if self._health.value.slowdown == 1:
            extra, self._lag = -self._lag % self._period, 0
            return extra
        extra = self._slowness(busy, now)
        self._lag += extra
        return extra

    def _follow_schedule(self, now: int) -> None:
        health = self._health
        while now >= health.until:
            was_crashed, time = health.value.crashed, health.until
            if not health.advance().crashed and was_crashed:
                self._restart(max(time, self._born))
        self._up = health.value.up

    def _restart(self, now: int) -> None:
        self.bad_frames += self.agent.bad_frames
        last = self._sample_of(LAST, self.time, None)
        self._earlier = Counts(last.iterations, last.exchanges, last.gradients)
        self.agent = Agent(self.bundle.setup, now, self._epoch_began)
        self._pause_agent_at_the_end()

    def _pause_agent_at_the_end(self) -> None:
        self.agent.pause_at = self._timing.iterations - self._earlier.iterations

    def _epoch_began(self, epoch: Epoch, step: float) -> None:
        self._lag = 0  # every epoch begins in phase
        super()._epoch_began(epoch, step)


class WallAsyncDriver(AsyncDriver):
    """The same schedule in real time. It never waits for a promise, and makes none.

    Its serial numbers count messages, so that a listener can tell how many the network has lost.
    """

    def __init__(
        self, bundle: Bundle, report: Callable[[Report], None], clock: Callable[[], int]
    ) -> None:
        now, period = clock(), bundle.timing.pace.period
        super().__init__(bundle, report, now - now % period)
        self._clock = clock
        self._sent = -1
        self._last_frame: Frame | None = None  # of a sender that has ended
        self._first_serial = self._serial
        self._messages = 0
        self._wires = {link.sender: WireCount(link, self.id, self._serial) for link in self._links}

    def count_on_wire(self, frame: Frame, wire_bytes: int) -> None:
        """Count what a real link has done up to this frame, which is about to be delivered."""
        self._wires[frame.sender].hear(frame, wire_bytes)

    def deliver(self, frame: Frame) -> bool:
        if self.ended:
            return False
        transit = self._clock() - frame.sent
        if transit < -_FURTHEST_AHEAD:
            self.bad_frames += 1
        elif frame.payload is not None:
            self._carry(self.links[frame.sender], frame, frame.payload, -1, max(transit, 1))
        elif frame.promise == FINISHED:
            self._last_frame = frame
        return False

    def _step(self) -> Frame | None:
        real = self._clock()
        # An agent that has fallen behind skips whole periods, and so stays in phase.
        if skipped := max(real - self.time, 0) // self._period:
            self.time += skipped * self._period
            heappush(self._behind_at, self.time)
        now = self.time
        if now >= self._health.until:
            self._follow_schedule(now)
        if self._last_frame and self._last_frame.sent < now:
            return self._end_with(self._last_frame)
        self._land(real, now)
        frame = self._act(now)
        if self.ended:
            return frame
        self._sent = sent = max(self._clock(), self._sent + 1)
        self.wake = max(self.time, sent + self._window // 2)
        if frame.payload is None:
            return None
        self._messages += slices_sent(frame.payload)
        serial = self._first_serial + self._messages
        return Frame(self.id, serial, sent, sent, frame.payload, frame.size, frame.stamp)

    def _traffic(self, mark: int) -> Traffic:
        now = self._clock()
        silent = [sender for sender, wire in self._wires.items() if wire.is_silent(now)]
        return super()._traffic(mark)._replace(messages=self._messages, silent=silent)
