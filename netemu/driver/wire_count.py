"""What a real link has done below the emulation: its losses, and its bytes on the wire.

On the wall clock a frame's serial number counts the messages that its sender has sent. The losses
are then the numbers passed less the messages that came, as in RTP (RFC 3550), so a message that was
only overtaken stops counting as lost when it comes.
"""

from netemu.agent import Payload
from netemu.agent.addressed import ADDRESSED, part_for
from netemu.network import Frame, Link
from netemu.network.frame import charged_size
from netemu.network.slices import messages_in, slices_sent
from netemu.units import SECOND

_SILENT = SECOND  # after which the messages that a sender has sent are not merely on their way


class WireCount:
    """Adds to the counts of one link. `first_serial` is where each life of a sender counts from."""

    def __init__(self, link: Link, receiver: int, first_serial: int) -> None:
        self._receiver = receiver
        self._link = link
        self._first_serial = first_serial
        self._highest: int | None = None
        self._newest = -1  # when the newest frame was sent
        self._lost = 0

    def hear(self, frame: Frame, wire_bytes: int) -> None:
        """Count a frame that has come, and the messages that it shows to be lost."""
        if frame.payload is None:
            return
        before = frame.serial - slices_sent(frame.payload)
        if self._highest is None:
            self._highest = before  # the sender may have begun long before this agent
        elif frame.sent > self._newest and frame.serial <= self._highest:
            self._highest = self._first_serial
        came = messages_in(frame.payload)
        lost = max(max(frame.serial - self._highest, 0) - came, -self._lost)
        link = self._link
        link.bursts += before > self._highest
        link.sent += lost
        link.lost += lost
        charged = self._charged(frame.payload, frame.size)
        link.sent += not charged
        # A lost message is taken to have been as long as those that came.
        link.bytes += wire_bytes - charged + lost * wire_bytes // max(came, 1)
        self._lost += lost
        self._highest = max(self._highest, frame.serial)
        self._newest = max(self._newest, frame.sent)

    def _charged(self, payload: Payload, size: int) -> int:
        """What the link itself will count: of an addressed frame, only this agent's part."""
        if payload.tag != ADDRESSED:
            return size
        part = part_for(self._receiver, payload)
        return charged_size(part) if part else 0

    def is_silent(self, now: int) -> bool:
        """Whether nothing has come lately, so that no serial number shows the latest losses."""
        return now - self._newest > _SILENT
