"""What a TCP socket needs beyond an ipc one: to notice a dead peer, and to find it again."""

import asyncio
from collections.abc import Callable

import zmq
from zmq.utils.monitor import recv_monitor_message

from netemu.host import Bundle

_HEARTBEAT_MS = 1000
_SILENCE_MS = 10_000
_SLOWEST_BYTES_A_MS = 500  # a heartbeat may have to queue behind a whole x
_CONNECT_MS = 2000  # the kernel's own retries soon grow minutes apart
_LONGEST_RETRY_MS = 500


def tune(socket: zmq.Socket[bytes], address: str, bundle: Bundle) -> None:
    """ZeroMQ's own thread answers heartbeats, so a long gradient is not taken for a dead link."""
    socket.ipv6 = "[" in address
    socket.heartbeat_ivl = _HEARTBEAT_MS
    socket.heartbeat_timeout = _SILENCE_MS + bundle.setup.objective.x0.nbytes // _SLOWEST_BYTES_A_MS
    socket.connect_timeout = _CONNECT_MS
    socket.reconnect_ivl_max = _LONGEST_RETRY_MS


class Connection:
    """Follows a socket that is about to connect, and calls `changed` as it goes up or down."""

    def __init__(self, socket: zmq.Socket[bytes], changed: Callable[[], None]) -> None:
        self.up = False
        self._changed = changed
        self._socket = socket
        self._events = socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        )
        asyncio.get_running_loop().add_reader(self._events.fileno(), self._read)
        self._read()

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._events.fileno())
        self._socket.disable_monitor()  # or an event with no reader would block ZeroMQ's thread

    def _read(self) -> None:
        while self._events.poll(0):
            up = recv_monitor_message(self._events)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
            if up != self.up:
                self.up = up
                self._changed()
