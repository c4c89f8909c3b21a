"""The checks between a real inbox and its driver. What fails them is counted and dropped."""

from collections.abc import Callable

from netemu.agent import check_payload
from netemu.agent.addressed import ADDRESSED, unpack_parts
from netemu.driver.base import Driver
from netemu.driver.bundle import Bundle
from netemu.errors import BadFrame
from netemu.network import Frame, Link
from netemu.network.frame import SERIALS, decode, first_serial


class BrokenLink(ConnectionError):
    """A frame went missing below the emulation, in a run that cannot do without it."""

    def __init__(self, sender: int) -> None:
        super().__init__(sender)
        self.sender = sender


def accept(
    driver: Driver,
    first: bytes,
    next_part: Callable[[], bytes | None],
    on_frame: Callable[[Frame], None] | None = None,
) -> None:
    """Deliver the frame that begins with `first`. `next_part` reads any long body.

    `on_frame` is shown a frame that has passed the checks, before the driver is.
    """
    try:
        frame = decode(first, next_part, driver.bundle.frame_limit)
        link = driver.links.get(frame.sender)
        if link is None:
            raise BadFrame("no link comes from that sender")
        if frame.payload is not None:
            check_payload(frame.payload)
            if frame.payload.tag == ADDRESSED:
                unpack_parts(frame.payload.body)
        if frame.sent < link.promise:
            raise BadFrame("it was sent before its sender's promise")
        if frame.serial != link.serial + 1:
            _check_serial(driver.bundle, link, frame.serial)
    except BadFrame:
        driver.bad_frames += 1
    else:
        link.serial = frame.serial
        if on_frame:
            on_frame(frame)
        driver.deliver(frame)


def _check_serial(bundle: Bundle, link: Link, serial: int) -> None:
    if not 0 < serial - first_serial(bundle.setup.seed) < SERIALS:
        raise BadFrame("the frame is not from this run")
    if bundle.timing.survives_crashes:
        return  # a sender may skip frames, or be born again and count afresh
    if serial > link.serial:
        raise BrokenLink(link.sender)
    raise BadFrame("the frame has come before")
