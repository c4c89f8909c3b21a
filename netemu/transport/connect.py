"""The one place that chooses a node's transport and its control connection."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from netemu.driver import Bundle
from netemu.transport.endpoints import Endpoints
from netemu.transport.interface import Control, Transport
from netemu.transport.zeromq.control_client import ControlClient
from netemu.transport.zeromq.links import ZmqTransport
from netemu.transport.zeromq.sockets import NodeSockets


@contextmanager
def connect(bundle: Bundle, endpoints: Endpoints) -> Iterator[tuple[Transport, Control]]:
    """Open both on the running loop. Raise InputError if the inbox cannot be bound."""
    with closing(NodeSockets(bundle, endpoints.keys)) as sockets:
        control = ControlClient(bundle, endpoints, sockets)
        transport = ZmqTransport(bundle, endpoints, sockets, control.set_unreached)
        yield transport, control
