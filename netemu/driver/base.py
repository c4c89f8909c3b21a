"""What every driver does, whatever its pacing: frames out, samples, and ending.

No centre decides when a run is over. A driver ends when its own agent has done the iterations, when
the duration has passed, or when an in-link brings the last frame of a driver that has ended. So
the end spreads along the links in emulated time, and is the same on every engine.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from netemu.agent import Agent, Epoch, Pacing, Payload, is_bounded
from netemu.agent.addressed import ADDRESSED, part_for, unpack_parts
from netemu.driver.bundle import Bundle
from netemu.driver.reports import (
    Ended,
    Ending,
    EpochBegan,
    Report,
    Sample,
    Trace,
    TracedMessage,
    Traffic,
    failure,
    link_traffic,
)
from netemu.driver.timing import LAST
from netemu.errors import Diverged, ProtocolError
from netemu.network import FINISHED, HALTED, Frame, Health, Link, Timeline
from netemu.network.capacity import Bottleneck
from netemu.network.draws import receiver_key
from netemu.network.frame import charged_size, first_serial, whole_size
from netemu.network.link import Downlink, OnAir
from netemu.network.stamp import pack_stamp
from netemu.units import NEVER


class Counts(NamedTuple):
    """What an agent has done, up to its last yield."""

    iterations: int = 0
    exchanges: int = 0
    gradients: float = 0  # in minibatches, so a few rows add a fraction


class Driver(ABC):
    """`waiting` counts the in-links that it needs a frame from. `time` is that of its next step."""

    # With a pacing's own there are more than 30, which CPython would keep in a slower dictionary.
    __slots__ = (
        *("bundle", "id", "waiting", "wake", "ended", "bad_frames", "time", "links", "agent"),
        *("_on_air", "_meets_uplinks", "_shares_downlink", "_links", "_serial"),
        *("_born", "_timing", "_health", "_compute", "_start", "_stop"),
        *("_report", "_mark", "_earlier", "_trace"),
    )

    def __init__(self, bundle: Bundle, report: Callable[[Report], None], born: int = 0) -> None:
        self.bundle = bundle
        self.id = bundle.setup.id
        self.waiting = 0
        self.wake = 0
        self.ended = False
        self.bad_frames = 0
        self.time = born
        key = receiver_key(bundle.setup.seed, self.id, born)
        reliable = bundle.retransmit or bundle.timing.pacing is Pacing.SYNC
        downlink = Downlink(bundle.downlink, Bottleneck()) if bundle.downlink else None
        self._on_air = OnAir() if bundle.radio else None
        self.links = {
            spec.sender: Link(spec, key, reliable=reliable, downlink=downlink, on_air=self._on_air)
            for spec in bundle.links
        }
        self._meets_uplinks = any(spec.uplink for spec in bundle.links)
        self._shares_downlink = downlink is not None
        self.agent = Agent(bundle.setup, born, self._epoch_began)
        self._born = born
        self._report = report
        self._timing = bundle.timing
        self._links = list(self.links.values())
        self._health = Timeline(Health(), bundle.health)
        self._compute = bundle.timing.compute
        self._mark = 0  # of the next sample
        self._start: int | None = None  # T₀, which under sync pacing is known only when it comes
        self._stop = NEVER  # when the duration is over
        self._serial = first_serial(bundle.setup.seed)
        for link in self._links:
            link.serial = self._serial
        self._earlier = Counts()  # of this driver's agents that have crashed
        self._trace: list[TracedMessage] | None = [] if bundle.trace else None

    @abstractmethod
    def deliver(self, frame: Frame) -> bool:
        """Take a frame from an in-link. Return whether that ended the wait."""

    @abstractmethod
    def _step(self) -> Frame | None: ...

    def step(self) -> Frame | None:
        """Mix what has come, compute, and return the frame to send, if there is one."""
        try:
            return self._step()
        except Diverged:
            return self.end("diverged")
        except (Exception, SystemExit) as error:
            self.end("failed", error)
            return None

    def revise(self, bundle: Bundle) -> None:
        """Take the faults of this bundle, which is its own but for them. The agent is not told."""
        self.bundle = bundle
        self._health.revise(bundle.health)
        for spec in bundle.links:
            self.links[spec.sender].revise(spec)

    def end(self, how: Ending, error: BaseException | None = None) -> Frame:
        """Report where the agent has got to, and return the frame that releases the listeners."""
        x = None
        if how in ("finished", "stopped"):
            try:
                x = self._current_x()
            except Diverged:
                how = "diverged"
            except (ProtocolError, ValueError, TypeError) as unfit:
                how, error = "failed", unfit
        self.ended = True
        self.waiting = NEVER
        self.agent.stop()
        self._report_traffic(LAST)
        if how in ("finished", "stopped"):
            self._report(self._sample_of(LAST, min(self.time, self._stop), x))
        if error:
            self._report(failure(self.id, error)._replace(time=self.time))
        else:
            self._report(Ended(self.id, how, self.time, self.agent.work.iterations))
        return self._frame(self.time, FINISHED if how == "finished" else HALTED, None)

    def sound_x(self) -> bytes | None:
        """The agent's x as it is now, unless it has crashed or its x is unfit."""
        try:
            return self._current_x()
        except (Diverged, ProtocolError, ValueError, TypeError):
            return None

    def _end_with(self, last: Frame) -> Frame:
        """End as the sender of this last frame did."""
        return self.end("finished" if last.promise == FINISHED else "halted")

    def _begin_at(self, start: int) -> None:
        """Faults, fates and the duration count from T₀."""
        self._start = start
        self._stop = min(start + self._timing.duration, NEVER)
        self._health.begin(start)
        # Under sync pacing discovery's frames have all come, and each sender has its own T₀.
        sync = self._timing.pacing is Pacing.SYNC
        for link in self._links:
            link.begin(start)
            link.end_discovery(0 if sync else start)
            if sync:  # so a fault from time 0 also meets a sender that has begun earlier
                link.timeline.move_to(start)

    def _order_links(self, now: int) -> None:
        """A shared downlink must get messages in the order of their sending, up to `now`."""

        def turn(link: Link) -> tuple[int, int]:
            return min(link.frames[0].sent, now) if link.frames else now, link.sender

        self._links.sort(key=turn)

    def _slowness(self, busy: int, now: int) -> int:
        """The time that a slow agent adds to gradients begun `now`. It ends with the fault."""
        health = self._health
        return max(min(int(busy * (health.value.slowdown - 1)), health.until - now), 0)

    def _frame(self, sent: int, promise: int, payload: Payload | None) -> Frame:
        self._serial += 1
        if payload is None:
            return Frame(self.id, self._serial, sent, promise)
        size, limit = charged_size(payload), self.bundle.frame_limit
        if size > limit:
            raise ProtocolError(f"it sent {size} bytes, past the limit of {limit}")
        if self._on_air:
            on_air = whole_size(payload) if payload.tag == ADDRESSED else size
            self._on_air.sent += bool(on_air)
            self._on_air.bytes += on_air
            self._on_air.flood_bytes += len(payload.rows)
        if self.bundle.stamps:
            return Frame(self.id, self._serial, sent, promise, payload, size, self._stamp(payload))
        return Frame(self.id, self._serial, sent, promise, payload, size)

    def _stamp(self, payload: Payload) -> bytes:
        """Empty unless the message is the protocol's."""
        work = self.agent.work
        tag = unpack_parts(payload.body).tag if payload.tag == ADDRESSED else payload.tag
        channel = work.channel_names.get(tag)
        return b"" if channel is None else pack_stamp(work.iterations, channel)

    def _own_part(self, frame: Frame, payload: Payload) -> Frame:
        """An addressed frame, with only this agent's message. That is None if it has none."""
        if self._meets_uplinks:
            self.links[frame.sender].load_uplink(frame, whole_size(payload))
        part = part_for(self.id, payload)
        size = charged_size(part) if part else 0
        stamp = frame.stamp if part and part.tag else b""
        return Frame(frame.sender, frame.serial, frame.sent, frame.promise, part, size, stamp)

    def _take_sample(self, time: int) -> None:
        """Report the sample for the next mark, and move on to the one after."""
        sample = self._sample_of(self._mark, time, self._current_x())
        if self._trace or self.bundle.traffic_with_samples:
            self._report_traffic(self._mark)
        self._report(sample)
        self._mark = self._timing.sampling.after(self._mark)

    def _sample_of(self, mark: int, time: int, x: bytes | None) -> Sample:
        messages = volume = flood_volume = 0
        charged: Sequence[Link | OnAir] = [self._on_air] if self._on_air else self._links
        for counted in charged:
            messages += counted.sent
            volume += counted.bytes
            flood_volume += counted.flood_bytes
        earlier, work = self._earlier, self.agent.work
        return Sample(
            self.id,
            self._born,
            mark,
            time,
            earlier.iterations + work.iterations,
            earlier.exchanges + work.exchanges_at_yield,
            earlier.gradients + work.gradients_at_yield,
            messages,
            volume,
            x,
            flood_volume,
            work.logged or None,
        )

    def _current_x(self) -> bytes | None:
        if self._health.value.crashed:
            return None
        return _checked(self.agent.work.x, self.bundle.setup.objective.x0.shape)

    def _traffic(self, mark: int) -> Traffic:
        bad_frames = self.bad_frames + self.agent.bad_frames
        links = [link_traffic(link) for link in self._links]
        struck = {source for link in self._links if link.tally for source in link.tally.sources}
        return Traffic(self.id, self._born, mark, bad_frames, links, struck=sorted(struck))

    def _report_traffic(self, mark: int) -> None:
        self._report(self._traffic(mark))
        if self._trace:
            origin = self.time if self._start is None else self._start
            self._report(Trace(self.id, mark, origin, self._trace))
            self._trace = []

    def _epoch_began(self, epoch: Epoch, step: float) -> None:
        size = len(epoch.members) if epoch.members else None
        began = EpochBegan(self.id, self.time, epoch.name.hex(), size, step)
        if self._timing.survives_crashes and epoch.members and epoch.rows:
            began = began._replace(members=epoch.members, senders=epoch.rows[self.id].senders)
        self._report(began)


def _checked(yielded: Any, shape: tuple[int, ...]) -> bytes:
    """The bytes of what a protocol has yielded, which may be anything."""
    x = np.asarray(yielded, dtype=np.float64)
    if x.shape != shape:
        raise ProtocolError(f"it yielded an x of shape {x.shape}, where x0 has {shape}")
    numbers = x.tobytes()
    if not is_bounded(numbers):
        raise Diverged
    return numbers
