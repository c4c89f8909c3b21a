"""One one-way link, at its receiving end: it decides each message's fate and keeps count.

Fates come from a stream seeded by the run and the link, in the order of sending, so they don't
depend on when a process happens to run.
"""

from array import array
from collections import deque
from dataclasses import dataclass
from random import Random

from netemu.agent import LinkTerms
from netemu.network.frame import Frame
from netemu.network.model import LinkModel
from netemu.network.timeline import Timeline

_DELAYS_KEPT = 1000


@dataclass(frozen=True, slots=True)
class InLink:
    """A link as a bundle describes it. A model of None is a cut."""

    sender: int
    terms: LinkTerms
    model: LinkModel
    changes: tuple[tuple[int, LinkModel | None], ...] = ()


class Link:
    """A `reliable` link sends again what it loses, and never overflows."""

    def __init__(self, spec: InLink, stream: str, *, reliable: bool) -> None:
        self.sender = spec.sender
        self.terms = spec.terms
        self.timeline = Timeline[LinkModel | None](spec.model, spec.changes)
        self.frames: deque[Frame] = deque()  # received by the driver, and not yet carried
        self.promise = 0
        self.serial = 0
        self.sent = self.bytes = self.lost = self.late = 0
        self.duplicated = self.corrupted = self.overflowed = self.blocked = self.bursts = 0
        self._reliable = reliable
        self._losing: bool | None = None
        self._forgotten = self._forgotten_total = 0
        self._delays = array("q")
        # The usual link needs no draw and no record of its delays.
        self._fixed = spec.model.latency if spec.model.steady and not spec.changes else None
        if self._fixed is None:
            self._draw = Random(f"{stream}/{spec.sender}").random
            self._departures: deque[int] = deque()

    def carry(self, frame: Frame, lag: int = 0) -> tuple[int, ...]:
        """When the message arrives: never, once or twice. `lag` is real transit time on top."""
        sent, size = frame.sent, frame.size
        self.sent += 1
        self.bytes += size
        if self._fixed is not None and not lag:
            return (sent + self._fixed,)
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
        while (model.loss and self._loses(model, size)) or (
            model.corrupt and self._corrupts(model)
        ):
            self.lost += 1
            if not self._reliable:
                return ()
            self.sent += 1
            self.bytes += size
            leaves += model.retry + model.transmission(size)
        arrival = leaves + lag + (model.delay(self._draw()) if model.jitter else model.latency)
        delays = self._delays
        delays.append(arrival - sent)
        if len(delays) == 2 * _DELAYS_KEPT:
            self._forget()
        if model.duplicate and self._draw() < model.duplicate:
            self.duplicated += 1
            return arrival, leaves + lag + model.delay(self._draw())
        return (arrival,)

    def block(self) -> None:
        """Count a message that met a cut, or a receiver that was down."""
        self.blocked += 1
        self.lost += 1

    def delays(self) -> tuple[float, int, int, int] | None:
        """The mean delay, and the 5%, 50% and 95% quantiles of the latest thousand."""
        if not self._delays:
            fixed = self._fixed
            return (fixed, fixed, fixed, fixed) if fixed is not None and self.sent else None
        kept = sorted(self._delays[-_DELAYS_KEPT:])
        low, median, high = (kept[len(kept) * percent // 100] for percent in (5, 50, 95))
        total = self._forgotten_total + sum(self._delays)
        return total / (self._forgotten + len(self._delays)), low, median, high

    def _queue(self, model: LinkModel, sent: int, size: int) -> int | None:
        departures = self._departures
        while departures and departures[0] <= sent:
            departures.popleft()
        if len(departures) >= model.queue and not self._reliable:
            self.overflowed += 1
            self.lost += 1
            return None
        departures.append((departures[-1] if departures else sent) + model.transmission(size))
        return departures[-1]

    def _loses(self, model: LinkModel, size: int) -> bool:
        was_losing = self._losing
        if model.burst and was_losing is not None:
            chance = model.loss_after(size, lost=was_losing)
        else:
            chance = model.loss_of(size) if model.mtu else model.loss
        losing = self._losing = self._draw() < chance
        if losing and not was_losing:
            self.bursts += 1
        return losing

    def _corrupts(self, model: LinkModel) -> bool:
        """A checksum always catches one flipped bit, so a corrupted message is a lost one."""
        corrupted = self._draw() < model.corrupt
        if corrupted:
            self._draw()  # which bit
        self.corrupted += corrupted
        return corrupted

    def _forget(self) -> None:
        self._forgotten += _DELAYS_KEPT
        self._forgotten_total += sum(self._delays[:_DELAYS_KEPT])
        del self._delays[:_DELAYS_KEPT]
