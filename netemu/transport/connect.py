"""The one place that chooses a node's transport and its control connection."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from netemu.driver import Bundle
from netemu.transport.endpoints import Endpoints
from netemu.transport.interface import Control, Transport
from netemu.transport.unobserved import Unobserved
from netemu.transport.zeromq.control_client import ControlClient
from netemu.transport.zeromq.links import ZmqTransport
from netemu.transport.zeromq.sockets import NodeSockets


@contextmanager
def connect(bundle: Bundle, endpoints: Endpoints) -> Iterator[tuple[Transport, Control]]:
    """Open both on the running loop. Raise InputError if the inbox cannot be bound."""
    with ExitStack() as opened:
        sockets = opened.enter_context(closing(NodeSockets(bundle, endpoints.keys)))
        control: ControlClient | Unobserved = Unobserved()
        if endpoints.observer:
            control = ControlClient(bundle, endpoints, sockets)
        transport: Transport
        if endpoints.link_keys:
            from netemu.transport.udp.links import UdpTransport  # only it needs `cryptography`

            udp = UdpTransport(bundle, endpoints, endpoints.link_keys)
            transport = opened.enter_context(closing(udp))
            control.set_unreached([])  # nothing comes back to say otherwise
        else:
            transport = ZmqTransport(bundle, endpoints, sockets, control.set_unreached)
        yield transport, control
