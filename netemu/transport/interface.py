"""What a node needs of the network: a transport for its frames, and a control connection.

The two are separate so that either can be replaced alone. Both live on the running asyncio loop.
The far end of every control connection is the coordinator's `Switchboard`.
"""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from netemu.driver import Bundle
from netemu.network import Frame
from netemu.transport.clock import RunClock
from netemu.transport.messages import NodeMessage, Order

RECEIVE_WAIT_MS = 250  # the longest that `Transport.receive` holds up the loop, and so a stop
_SILENCE = 10.0  # seconds; many retransmissions, even on a loaded host
_SLOWEST_BYTES_A_SECOND = 500_000


def silence_limit(bundle: Bundle) -> float:
    """The seconds after which a silent peer counts as gone. A whole x may be on its way."""
    return _SILENCE + bundle.setup.objective.x0.nbytes / _SLOWEST_BYTES_A_SECOND


class Transport(Protocol):
    """Carries frames from one node to its listeners, and from its senders to its inbox.

    A run that does not survive crashes needs every frame, in order. In any other, frames may be
    dropped. What comes in is raw bytes, which the driver checks.
    """

    refused: int
    """The packets that it has dropped before they became frames."""

    @property
    def refusal(self) -> str:
        """Why it last dropped a packet, or is turned away by a listener. It may be empty."""

    def start(self, clock: RunClock) -> None:
        """Get ready to send and receive in the run that this clock keeps."""

    def send(self, frame: Frame) -> None:
        """Send the frame to every listener, without blocking."""

    def fileno(self) -> int:
        """Becomes readable when a frame comes. It may be edge-triggered: empty the inbox."""

    def has_frame(self) -> bool:
        """Whether `receive` has something to return at once."""

    def receive(self, wait: bool) -> bytes | None:
        """The first part of the next frame, or None. With `wait`, block a moment for one."""

    def next_part(self) -> bytes | None:
        """The long body of the frame just received, if it has one."""

    def wire_bytes(self, frame: Frame) -> int:
        """What the frame just received took on the wire."""


class Control(Protocol):
    """A node's connection to the coordinator. It queues a Stop if the run is over without it."""

    orders: asyncio.Queue[Order]

    def send(self, message: NodeMessage) -> None:
        """Tell the coordinator, without blocking."""

    def runs_by(self, clock: RunClock) -> None:
        """The node has started, and keeps this clock."""

    def told_to_stop(self) -> bool:
        """Whether a Stop has come. It needs no turn of the loop, so a signal handler may ask."""

    async def drain(self) -> None:
        """Wait, for a limited time, until the driver's last reports have been received."""


class Received(NamedTuple):
    """A message, and the route that leads back. A node that connects anew has a new route."""

    route: bytes
    message: NodeMessage


class Switchboard(Protocol):
    """The coordinator's end of every node's control connection."""

    remote: bool
    """Whether the nodes are at the far end of connections that can break."""

    drained: bool
    """Whether the last `receive` left nothing unread."""

    refused_keys: bool
    """Whether somebody has called with keys that are not this run's."""

    def receive(self) -> Iterator[Received]:
        """A batch of what has come. It waits a moment for the first."""

    def send(self, route: bytes, order: Order) -> bool:
        """Send without blocking. Return whether the connection still stands."""
