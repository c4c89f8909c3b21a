"""Everything that one driver is given."""

from dataclasses import dataclass

from netemu.agent import Setup
from netemu.driver.timing import Timing
from netemu.network import Health, InLink


@dataclass(frozen=True)
class Bundle:
    """The driver knows its links; the agent, which gets only `setup`, does not.

    frame_limit: the most bytes that a frame may have.
    health: the agent's scheduled changes, each with its time after T₀.
    retransmit: the links send again what they lose.
    trace: report the fate of every message.
    stamps: give each frame its iteration and channel, for the trace or for a listener's faults.
    traffic_with_samples: report the links' counts with every sample, and not only at the end.
    datagram_bytes: the size of a packet, where the links are on UDP.
    rows_read: the rows of data that its node has read on its own host.
    downlink: the rate that all its in-links share.
    radio: what it sends is charged once, here, and not on each link.
    spaces_late_messages: while a fault delays a link, only some of its late messages are passed on.
    """

    name: str
    setup: Setup
    timing: Timing
    links: tuple[InLink, ...]
    listeners: tuple[int, ...]
    frame_limit: int
    health: tuple[tuple[int, Health], ...] = ()
    retransmit: bool = False
    trace: bool = False
    stamps: bool = False
    traffic_with_samples: bool = False
    datagram_bytes: int | None = None
    rows_read: int | None = None
    downlink: float | None = None
    radio: bool = False
    spaces_late_messages: bool = False
