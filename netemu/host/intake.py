"""The checks between a real inbox and its host. What fails them is counted and dropped."""

from collections.abc import Callable

from netemu.agent import check_payload
from netemu.errors import BadFrame
from netemu.host.base import Host
from netemu.network.frame import assemble, checksum, decode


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
        # Only on the wall clock may a sender skip frames, or be born again and count afresh.
        if frame[1] != link.serial + 1 and not (bundle.pacing.wall and bundle.pacing.window):
            if frame[1] > link.serial:
                raise BrokenLink(link.sender)
            raise BadFrame("the frame has come before")
    except BadFrame:
        host.bad_frames += 1
    else:
        link.serial = frame[1]
        host.deliver(frame)
