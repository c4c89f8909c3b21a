"""Opening, securing and closing a node's sockets. They share one context, and so one I/O thread."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

import zmq

from netemu.driver import Bundle
from netemu.errors import InputError
from netemu.transport.zeromq import tcp
from netemu.transport.zeromq.security import Keyring, ZapAuthenticator

# As plain integers: arithmetic on pyzmq's enums is slow enough to show in a run.
EVENTS = int(zmq.EVENTS)
POLLIN = int(zmq.POLLIN)
NOBLOCK = int(zmq.NOBLOCK)

_SOCKETS_A_LISTENER = 3  # its own, and both ends of its monitor
_SPARE_SOCKETS = 16


class NodeSockets:
    """With `keys`, every socket is TCP with CURVE. Without, it is ipc in a private folder."""

    def __init__(self, bundle: Bundle, keys: Keyring | None) -> None:
        self._bundle = bundle
        self._keys = keys
        self._loop = asyncio.get_running_loop()
        self._cleanup = ExitStack()
        self._dialers: dict[int, tcp.Dialer] = {}  # by peer
        self._context = zmq.Context()
        most = _SOCKETS_A_LISTENER * len(bundle.listeners) + _SPARE_SOCKETS
        self._context.set(zmq.MAX_SOCKETS, most)
        self._cleanup.callback(self._context.destroy)

    def open(self, kind: int) -> zmq.Socket[bytes]:
        """A socket that never blocks a sender, and drops what is unsent when it is closed."""
        socket = self._context.socket(kind)
        self._cleanup.callback(socket.close)
        # The promises bound what can be in flight, so no queue needs a high-water mark.
        socket.sndhwm = socket.rcvhwm = socket.linger = 0
        return socket

    def listen(self, socket: zmq.Socket[bytes], address: str) -> None:
        """Bind the socket, and over TCP admit only the agent's in-neighbours."""
        if self._keys:
            authenticator = ZapAuthenticator(self._context, self._keys)
            self.watch(authenticator.socket, authenticator.answer)
            self._keys.serve(socket)
            tcp.tune(socket, address, self._bundle)
        bind(socket, address)

    def call(
        self, socket: zmq.Socket[bytes], peer: int, address: str, changed: Callable[[bool], None]
    ) -> None:
        """Connect the socket. Over TCP, `changed` is told whenever that goes up or down."""
        if not self._keys:
            socket.connect(address)
            return
        self._keys.call(socket, peer)
        tcp.tune(socket, address, self._bundle)
        self._dialers[peer] = tcp.Dialer(socket, address, changed)
        self._cleanup.callback(self._dialers[peer].close)

    def is_turned_away_by(self, peer: int) -> bool:
        """Whether the peer answers, but will not take this node's keys."""
        return peer in self._dialers and self._dialers[peer].turned_away

    def watch(self, socket: zmq.Socket[bytes], read: Callable[[], None]) -> None:
        """Have the loop call `read`, which must empty the socket, whenever something comes."""
        self._loop.add_reader(socket.fileno(), read)
        self._cleanup.callback(self._loop.remove_reader, socket.fileno())
        read()

    def close(self) -> None:
        """Close them all, the last opened first."""
        self._cleanup.close()


def bind(socket: zmq.Socket[bytes], address: str) -> None:
    """Raise InputError if the address is taken, or is not this host's."""
    try:
        socket.bind(address)
    except zmq.ZMQError as error:
        _, _, where = address.partition("://")
        raise InputError(f"cannot listen on {where}: {zmq.strerror(error.errno or 0)}") from None
