"""What a TCP socket needs beyond an ipc one: to notice a dead peer, and to find it again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from socket import AF_INET, SOCK_STREAM

import zmq
from zmq.utils.monitor import recv_monitor_message

from netemu.driver import Bundle
from netemu.transport.interface import silence_limit
from netemu.units import SECOND

_HEARTBEAT_MS = 1000
_CONNECT_MS = 2000  # the kernel's own retries soon grow minutes apart
_LONGEST_RETRY_MS = 500  # so that a peer which is back is found within a few exchanges
# A server hangs up on keys that it cannot use, and says "no" to those that it does not admit.
_HANDSHAKE_FAILED = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)


def tune(socket: zmq.Socket[bytes], address: str, bundle: Bundle) -> None:
    """ZeroMQ's own thread answers heartbeats, so a long gradient is not taken for a dead link."""
    socket.ipv6 = "[" in address
    socket.heartbeat_ivl = _HEARTBEAT_MS
    socket.heartbeat_timeout = round(1000 * silence_limit(bundle))
    socket.connect_timeout = _CONNECT_MS
    socket.reconnect_ivl_max = _LONGEST_RETRY_MS


def expecting_stalls(bundle: Bundle) -> Bundle:
    """The bundle for links on TCP, whose stalls an agent sees only on the wall clock."""
    if not bundle.timing.survives_crashes:
        return bundle
    stall = round(silence_limit(bundle) * SECOND)  # after which the connection is given up
    links = (replace(link, terms=link.terms.with_stalls(stall)) for link in bundle.links)
    return replace(bundle, links=tuple(links))


class Dialer:
    """Connects a socket to "tcp://host:port", and calls `changed` as that goes `up` or down.

    ZeroMQ looks names up in the thread that moves every frame, so one dead peer's name would stall
    all other links. It is given only numbers, looked up again while the peer is out of reach.

    turned_away: somebody answered at the address, and the handshake failed.
    """

    def __init__(self, socket: zmq.Socket[bytes], address: str, changed: Callable[[bool], None]):
        self.up = False
        self.turned_away = False
        self._changed = changed
        self._socket = socket
        self._events = socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | _HANDSHAKE_FAILED
        )
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._events.fileno(), self._read_events)
        self._read_events()
        self._calling = self._loop.create_task(self._keep_calling(address))

    def close(self) -> None:
        """Stop calling and watching. The socket stays open."""
        self._calling.cancel()
        self._loop.remove_reader(self._events.fileno())
        self._socket.disable_monitor()  # or an event with no reader would block ZeroMQ's thread

    async def _keep_calling(self, address: str) -> None:
        called = None
        while True:
            if not self.up:
                found = await self._look_up(address)
                if found and found != called and not self.up:
                    self._redial(called, found)
                    called = found
            await asyncio.sleep(_LONGEST_RETRY_MS / 1000)

    def _redial(self, old: str | None, new: str) -> None:
        if old:
            with suppress(zmq.ZMQError):  # ZeroMQ forgets a peer that has refused it
                self._socket.disconnect(old)
        self._socket.connect(new)

    async def _look_up(self, address: str) -> str | None:
        host, _, port = address.removeprefix("tcp://").rpartition(":")
        if host.startswith("["):
            return address
        try:
            found = await self._loop.getaddrinfo(host, port, family=AF_INET, type=SOCK_STREAM)
        except (OSError, UnicodeError):
            return None
        *_, (number, *_) = found[0]
        return f"tcp://{number}:{port}"

    def _read_events(self) -> None:
        while self._events.poll(0):
            event = recv_monitor_message(self._events)["event"]
            up = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            if event != zmq.EVENT_DISCONNECTED:
                self.turned_away = not up
            if up != self.up:
                self.up = up
                self._changed(up)
