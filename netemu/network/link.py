"""One one-way link, at its receiving end: it decides each message's fate and keeps count.

Fates come from streams seeded by the run and the link, in the order of sending, so they don't
depend on when a process happens to run. They start afresh at T₀, so nor do they on discovery.
"""

from collections import deque
from dataclasses import dataclass

from netemu.agent import LinkTerms
from netemu.network.delays import DelayRecord, Delays
from netemu.network.draws import Draw, Question, stream
from netemu.network.frame import Frame
from netemu.network.model import LinkModel
from netemu.network.timeline import Timeline
from netemu.units import NEVER


@dataclass(frozen=True, slots=True)
class InLink:
    """A link as a bundle describes it. `changes` are timed from T₀; a model of None is a cut."""

    sender: int
    terms: LinkTerms
    model: LinkModel
    changes: tuple[tuple[int, LinkModel | None], ...] = ()


class Link:
    """A `reliable` link sends again what it loses, and never overflows. `key` is the
    `receiver_key` of its receiver.

    The counts are the columns of links.csv. `frames`, `promise` and `serial` are for the driver:
    the frames that it has received and not yet carried, and the latest promise and serial number.
    """

    def __init__(self, spec: InLink, key: int, *, reliable: bool) -> None:
        self.sender = spec.sender
        self.terms = spec.terms
        self.timeline = Timeline[LinkModel | None](spec.model, spec.changes)
        self.frames: deque[Frame] = deque()
        self.promise = 0
        self.serial = 0
        self.sent = self.bytes = self.lost = self.late = 0
        self.duplicated = self.corrupted = self.overflowed = self.blocked = self.bursts = 0
        self.flood_bytes = 0  # of `bytes`, those that were rows of the map
        self._reliable = reliable
        self._key = key
        self._discovery_ends = NEVER
        self._losing: bool | None = None  # whether the last message was lost, once there is one
        # The usual link needs no draw and no record of its delays.
        self._fixed_delay: int | None = None
        if spec.model.steady and not spec.changes:
            self._fixed_delay = spec.model.latency
        else:
            self._open_streams(discovery=True)
            self._departures: deque[int] = deque()  # of the messages in the queue
        self._delays = DelayRecord()

    def end_discovery(self, time: int) -> None:
        """Messages that are sent from this time on are the protocol's."""
        if self._fixed_delay is None:
            self._discovery_ends = time

    def carry(self, frame: Frame, lag: int = 0) -> tuple[int, ...]:
        """When the message arrives: never, once or twice. `lag` is real transit time on top."""
        sent, size = frame.sent, frame.size
        self.sent += 1
        self.bytes += size
        rows = frame.payload.rows if frame.payload else b""
        if rows:
            self.flood_bytes += len(rows)
        if self._fixed_delay is not None and not lag:
            return (sent + self._fixed_delay,)
        if sent >= self._discovery_ends:
            self._open_streams(discovery=False)
        timeline = self.timeline
        while sent >= timeline.until:
            timeline.advance()
        model = timeline.value
        if model is None:
            self.block()
            return ()
        leaves = self._queue(model, sent, size) if model.bandwidth else sent
        if leaves is None:
            return ()
        # A message takes its draws whatever becomes of it, so the n-th takes the n-th of each.
        quantile = self._draw_delay() if model.jitter else 0.0
        second_delay = self._second_delay(model) if model.duplicate else None
        while self._fails(model, size):
            self.lost += 1
            if not self._reliable:
                return ()
            self.sent += 1
            self.bytes += size
            self.flood_bytes += len(rows)
            leaves += model.retry + model.transmission(size)
        delay = model.delay(quantile) if model.jitter else model.latency
        arrival = leaves + lag + delay
        self._delays.add(arrival - sent)
        if second_delay is not None:
            self.duplicated += 1
            return arrival, leaves + lag + second_delay
        return (arrival,)

    def block(self) -> None:
        """Count a message that met a cut, or a receiver that was down."""
        self.blocked += 1
        self.lost += 1

    def delays(self) -> Delays | None:
        """None until a message has arrived."""
        recorded, fixed = self._delays.summary(), self._fixed_delay
        if recorded is None and fixed is not None and self.sent:
            return Delays(fixed, fixed, fixed, fixed)
        return recorded

    def _queue(self, model: LinkModel, sent: int, size: int) -> int | None:
        """When the message has left a drop-tail queue, or None if that is full."""
        departures = self._departures
        while departures and departures[0] <= sent:
            departures.popleft()
        if len(departures) >= model.queue and not self._reliable:
            self.overflowed += 1
            self.lost += 1
            return None
        begins = departures[-1] if departures else sent
        departures.append(begins + model.transmission(size))
        return departures[-1]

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
