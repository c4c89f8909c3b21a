"""The checks between a real inbox and its host. What fails them is counted and dropped."""

from collections.abc import Callable

from netemu.agent import check_payload
from netemu.errors import BadFrame
from netemu.host.base import Host
from netemu.host.bundle import Bundle
from netemu.network import Link
from netemu.network.frame import SERIALS, assemble, checksum, decode, first_serial


class BrokenLink(ConnectionError):
    """A frame went missing below the emulation, where the virtual clock cannot do without it."""

    def __init__(self, sender: int) -> None:
        super().__init__(sender)
        self.sender = sender


def accept(host: Host, first: bytes, next_part: Callable[[], bytes | None]) -> None:
    bundle = host.bundle
    try:
        fields = decode(first)
        if fields[6] is None:
            fields[6] = next_part()
        frame = assemble(fields, bundle.frame_limit)
        link, payload = host.links.get(frame[0]), frame[6]
        if link is None:
            raise BadFrame("no link comes from that sender")
        if payload is not None:
            check_payload(payload)
            if bundle.checksums and checksum(payload) != frame[4]:
                raise BadFrame("the checksum is wrong")
        if frame[2] < link.promise:
            raise BadFrame("it was sent before its sender's promise")
        if frame[1] != link.serial + 1:
            _check_serial(bundle, link, frame[1])
    except BadFrame:
        host.bad_frames += 1
    else:
        link.serial = frame[1]
        host.deliver(frame)


def _check_serial(bundle: Bundle, link: Link, serial: int) -> None:
    if not 0 < serial - first_serial(bundle.setup.seed) < SERIALS:
        raise BadFrame("the frame is not from this run")
    # Only on the wall clock may a sender skip frames, or be born again and count afresh.
    if not bundle.pacing.mortal:
        if serial > link.serial:
            raise BrokenLink(link.sender)
        raise BadFrame("the frame has come before")
