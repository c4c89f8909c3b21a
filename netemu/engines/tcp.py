"""What a TCP socket needs beyond an ipc one: to notice a dead peer, and to find it again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from socket import AF_INET, SOCK_STREAM

import zmq
from zmq.utils.monitor import recv_monitor_message

from netemu.driver import Bundle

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
    """Connects a socket to "tcp://host:port", and calls `changed` as that goes up or down.

    ZeroMQ looks names up in the thread that moves every frame, so one dead peer's name would stall
    all other links. It is given only numbers, looked up again while the peer is out of reach.
    """

    def __init__(self, socket: zmq.Socket[bytes], address: str, changed: Callable[[], None]):
        self.up = False
        self._changed = changed
        self._socket = socket
        self._events = socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        )
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._events.fileno(), self._read)
        self._read()
        self._calling = self._loop.create_task(self._keep_calling(address))

    def close(self) -> None:
        self._calling.cancel()
        self._loop.remove_reader(self._events.fileno())
        self._socket.disable_monitor()  # or an event with no reader would block ZeroMQ's thread

    async def _keep_calling(self, address: str) -> None:
        called = None
        while True:
            found = None if self.up else await self._look_up(address)
            if found and found != called and not self.up:
                if called:
                    with suppress(zmq.ZMQError):  # ZeroMQ forgets a peer that has refused it
                        self._socket.disconnect(called)
                self._socket.connect(called := found)
            await asyncio.sleep(_LONGEST_RETRY_MS / 1000)

    async def _look_up(self, address: str) -> str | None:
        host, _, port = address.removeprefix("tcp://").rpartition(":")
        if host.startswith("["):
            return address
        try:
            found = await self._loop.getaddrinfo(host, port, family=AF_INET, type=SOCK_STREAM)
        except (OSError, UnicodeError):
            return None
        return f"tcp://{found[0][4][0]}:{port}"

    def _read(self) -> None:
        while self._events.poll(0):
            up = recv_monitor_message(self._events)["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED
            if up != self.up:
                self.up = up
                self._changed()
