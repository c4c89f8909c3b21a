"""One one-way link, at its receiving end: it decides each message's fate and keeps count.

Fates come from streams seeded by the run and the link, in the order of sending, so they don't
depend on when a process happens to run. They start afresh at T₀, so nor do they on discovery.

A message may have to pass its sender's uplink, the link's own bandwidth, and its receiver's
downlink. It flows through all three at once, and has left when the slowest is done with it.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from netemu.agent import LinkTerms, Payload
from netemu.network.capacity import Bottleneck, Queue, sending_time
from netemu.network.delays import DelayRecord, Delays
from netemu.network.draws import Draw, Question, stream
from netemu.network.frame import Frame
from netemu.network.model import LinkModel
from netemu.network.rules import Strike, Tally
from netemu.network.slices import slices_present, without_slices
from netemu.network.timeline import Timeline
from netemu.network.trace import LinkTrace, Replay
from netemu.units import NEVER

_ONE_PACKET = 1  # a size in bytes that fits any
_COUNTED_BY_SLICE = ("sent", "lost", "blocked", "overflowed", "duplicated")

_Stage = Literal["uplink", "link", "downlink"]


class Uplink(NamedTuple):
    """The sender's rate, and the `copies` of each message that share it and finish together.

    Every listener sees all the sender's frames, so each can work out the one queue by itself.
    """

    rate: float
    copies: int
    turns: Sequence[int] = ()  # the copies in each turn of a varying graph


class Downlink(NamedTuple):
    """The receiver's rate, and the bottleneck that all its links share."""

    rate: float
    bottleneck: Bottleneck


@dataclass(slots=True)
class OnAir:
    """What a radio has transmitted, and what others have had to send to it again."""

    sent: int = 0
    bytes: int = 0
    flood_bytes: int = 0


@dataclass(frozen=True, slots=True)
class InLink:
    """A link as a bundle describes it. `changes` and `trace` count from T₀; None is a cut."""

    sender: int
    terms: LinkTerms
    model: LinkModel
    changes: tuple[tuple[int, LinkModel | None], ...] = ()
    trace: LinkTrace | None = None
    uplink: Uplink | None = None


class Link:
    """A `reliable` link sends again what it loses, and never overflows. `key` is the
    `receiver_key` of its receiver.

    The counts are the columns of links.csv. `frames`, `promise` and `serial` are for the driver:
    the frames that it has received and not yet carried, and the latest promise and serial number.
    """

    # CPython keeps more than 30 attributes in a dictionary, which is slower.
    __slots__ = (
        *("sender", "terms", "timeline", "frames", "promise", "serial", "tally"),
        *("sent", "bytes", "flood_bytes", "lost", "late", "duplicated", "corrupted"),
        *("overflowed", "blocked", "bursts"),
        *("_reliable", "_on_air", "_key", "_discovery_ends", "_losing", "_fixed_delay", "_delays"),
        *("_uplink", "_downlink", "_queues", "_shared_room", "_start"),
        *("_uplink_serial", "_uplink_done"),
        *("_draw_loss", "_draw_corruption", "_draw_delay", "_draw_duplicate", "_draw_second_delay"),
    )

    def __init__(
        self,
        spec: InLink,
        key: int,
        *,
        reliable: bool,
        downlink: Downlink | None = None,
        on_air: OnAir | None = None,
    ) -> None:
        self.sender = spec.sender
        self.terms = spec.terms
        self.timeline = Timeline[LinkModel | None](spec.model, spec.changes)
        if spec.trace:
            self.timeline = Replay(spec.trace, spec.model, spec.changes)
        self.frames: deque[Frame] = deque()
        self.promise = 0
        self.serial = 0
        self.sent = self.bytes = self.lost = self.late = 0
        self.duplicated = self.corrupted = self.overflowed = self.blocked = self.bursts = 0
        self.flood_bytes = 0  # of `bytes`, those that were rows of the map
        self.tally: Tally | None = None  # until a fault chooses messages here
        self._reliable = reliable
        self._on_air = on_air
        self._key = key
        self._discovery_ends = NEVER
        self._losing: bool | None = None  # whether the last message was lost, once there is one
        # The usual link needs no draw and no record of its delays.
        self._fixed_delay: int | None = None
        self._uplink, self._downlink = spec.uplink, downlink
        self._queues: dict[_Stage, Queue] = {}
        self._shared_room = NEVER if reliable else spec.model.queue
        self._start = NEVER
        self._uplink_serial = self._uplink_done = -1  # of the last frame that took the uplink
        if spec.model.steady and not (spec.changes or spec.trace or spec.uplink or downlink):
            self._fixed_delay = spec.model.latency
        else:
            self._open_streams(discovery=True)
        self._delays = DelayRecord()

    def begin(self, start: int) -> None:
        """Faults, the trace and measured capacities count from this time."""
        self.timeline.begin(start)
        self._start = start
        for queue in self._queues.values():
            queue.bottleneck.origin = start

    def revise(self, spec: InLink) -> None:
        """Take the faults that the link has now, in the middle of a run."""
        if spec.changes and self._fixed_delay is not None:
            self._fixed_delay = None
            self._open_streams(discovery=False)
        self.timeline.revise(spec.changes)

    def load_uplink(self, frame: Frame, size: int) -> None:
        """The sender's uplink has to pass so many bytes for this frame, to all its listeners."""
        if self._uplink:
            rate, self._uplink_serial = self._uplink.rate, frame.serial
            self._uplink_done = self._wait("uplink", frame.sent, size, rate, self._shared_room)

    def end_discovery(self, time: int) -> None:
        """Messages that are sent from this time on are the protocol's."""
        if self._fixed_delay is None:
            self._discovery_ends = time

    def carry(self, frame: Frame, lag: int = 0, may_fail: bool = True) -> tuple[int, ...]:
        """When the message arrives: never, once or twice. `lag` is real transit time on top."""
        sent, size = frame.sent, frame.size
        self.sent += 1
        self.bytes += size
        rows = b"" if frame.payload is None else frame.payload.rows
        if rows:
            self.flood_bytes += len(rows)
        if self._fixed_delay is not None and not lag:
            return (sent + self._fixed_delay,)
        if sent >= self._discovery_ends:
            self._open_streams(discovery=False)
        timeline = self.timeline
        if sent >= timeline.until:
            timeline.move_to(sent)
        model, leaves = timeline.value, sent
        if self._uplink:  # which a copy takes up even if its link is down
            if frame.serial != self._uplink_serial:
                self.load_uplink(frame, size * self._uplink.copies)
            leaves = self._uplink_done
        if model is None:
            self.block()
            return ()
        strike = self._strike(model, frame) if model.rules else None
        if model.bandwidth and leaves != NEVER:
            room = NEVER if self._reliable else model.queue
            leaves = max(leaves, self._wait("link", sent, size, model.bandwidth, room))
        if leaves == NEVER:
            return self._overflow()
        # A message takes its draws whatever becomes of it, so the n-th takes the n-th of each.
        delay = model.delay(self._draw_delay()) if model.jitter else model.latency
        second_delay = self._second_delay(model) if model.duplicate else None
        while may_fail and self._fails(model, size):
            self.lost += 1
            if not self._reliable:
                return ()
            leaves += self._resend(model, size, len(rows))
        if strike:
            if strike.drops:
                self.lost += 1
                if not self._reliable:
                    return ()
                leaves += self._resend(model, size, len(rows))
            lag += strike.delay
            if strike.copy_after is not None:
                second_delay = delay + strike.copy_after
        if self._downlink:
            rate = self._downlink.rate
            leaves = max(leaves, self._wait("downlink", sent, size, rate, self._shared_room))
            if leaves == NEVER:
                return self._overflow()
        arrival = leaves + lag + delay
        self._delays.add(arrival - sent)
        if second_delay is not None:
            self.duplicated += 1
            return arrival, leaves + lag + second_delay
        return (arrival,)

    def carry_slices(
        self, frame: Frame, payload: Payload, lag: int
    ) -> tuple[tuple[int, ...], Payload]:
        """As `carry`, with what is left of the payload.

        Each slice is counted and lost as a message of its own. They queue and are delayed together.
        """
        places = slices_present(payload)
        before = {count: getattr(self, count) for count in _COUNTED_BY_SLICE}
        arrivals = self.carry(frame, lag, may_fail=False)
        for count, earlier in before.items():
            setattr(self, count, earlier + (getattr(self, count) - earlier) * len(places))
        model = self.timeline.value
        if not (arrivals and model and (model.loss or model.corrupt)):
            return arrivals, payload
        lost = [place for place in places if self._fails(model, _ONE_PACKET)]
        self.lost += len(lost)
        if len(lost) == len(places):
            return (), payload
        rows_lost = bool(payload.rows) and self._draw_loss() < model.failure(len(payload.rows))
        return arrivals, without_slices(payload, lost, rows_lost=rows_lost)

    def block(self, messages: int = 1) -> None:
        """Count messages that met a cut, or a receiver that was down."""
        self.blocked += messages
        self.lost += messages

    def delays(self) -> Delays | None:
        """None until a message has arrived."""
        recorded, fixed = self._delays.summary(), self._fixed_delay
        if recorded is None and fixed is not None and self.sent:
            return Delays(fixed, fixed, fixed, fixed)
        return recorded

    def _strike(self, model: LinkModel, frame: Frame) -> Strike | None:
        self.tally = self.tally or Tally()
        return self.tally.strike(model.rules, frame)

    def _resend(self, model: LinkModel, size: int, flood_bytes: int) -> int:
        """Count one more copy, for this listener alone, and return the time that it adds."""
        for counted in (self, self._on_air):
            if counted:
                counted.sent += 1
                counted.bytes += size
                counted.flood_bytes += flood_bytes
        in_uplink = sending_time(size, self._uplink.rate) if self._uplink else 0
        return model.retry + max(model.transmission(size), in_uplink)

    def _wait(self, stage: _Stage, sent: int, size: int, rate: float, room: int) -> int:
        """When the message has left this stage's queue, or NEVER if there was no room in it."""
        if stage not in self._queues:  # most links never need one
            shared = self._downlink if stage == "downlink" else None
            self._queues[stage] = Queue(shared.bottleneck if shared else Bottleneck())
            self._queues[stage].bottleneck.origin = self._start
        return self._queues[stage].join(sent, size, rate, room)

    def _overflow(self) -> tuple[()]:
        self.overflowed += 1
        self.lost += 1
        return ()

    def _open_streams(self, *, discovery: bool) -> None:
        def draws_for(question: Question) -> Draw:
            return stream(self._key, self.sender, question, discovery=discovery)

        self._draw_loss = draws_for(Question.LOST)
        self._draw_corruption = draws_for(Question.CORRUPTED)
        self._draw_delay = draws_for(Question.DELAY)
        self._draw_duplicate = draws_for(Question.DUPLICATED)
        self._draw_second_delay = draws_for(Question.SECOND_DELAY)
        self._discovery_ends, self._losing = NEVER, None

    def _second_delay(self, model: LinkModel) -> int | None:
        """That of the message's duplicate, if it has one."""
        quantile = self._draw_second_delay()
        return model.delay(quantile) if self._draw_duplicate() < model.duplicate else None

    def _fails(self, model: LinkModel, size: int) -> bool:
        """Whether one attempt is lost, or corrupted, which a checksum always catches."""
        corrupted = model.corrupt and self._draw_corruption() < model.corrupt
        if model.loss:
            was_losing = self._losing
            if model.burst and was_losing is not None:
                chance = model.loss_after(size, lost=was_losing)
            elif model.mtu:
                chance = model.loss_of(size)
            else:
                chance = model.loss
            self._losing = self._draw_loss() < chance
            if self._losing:
                self.bursts += not was_losing
                return True
        if corrupted:
            self.corrupted += 1
            return True
        return False
