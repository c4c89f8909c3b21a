"""The sending end of one link. It has a socket of its own, so a dead link holds up no other."""

import asyncio
import socket
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from netemu.transport.endpoints import host_and_port
from netemu.transport.udp.sealing import Sealer

_BACKLOG = 4  # frames that may wait for a slow link; a later one is lost
_RETRY_NAME = 0.5  # seconds between look-ups of a name that is not known yet
_REFRESH_NAME = 5.0  # and of one that is: nothing comes back to say that its host has moved


class Outbox:
    """Seals pieces and sends them to "udp://host:port". What cannot be sent is lost."""

    def __init__(self, address: str, sealer: Sealer) -> None:
        self._host, self._port = host_and_port(address)
        self._sealer = sealer
        self._loop = asyncio.get_running_loop()
        self._socket = datagram_socket(self._host)
        self._backlog: deque[deque[bytes]] = deque()
        self._is_blocked = False
        self._target: tuple[object, ...] | None = None
        self._looking_up: asyncio.Task[None] | None = None
        try:
            socket.inet_pton(self._socket.family, self._host)
            self._target = self._host, self._port
        except OSError:
            self._looking_up = self._loop.create_task(self._keep_looking_up())

    def send(self, pieces: Sequence[bytes]) -> None:
        """Send one frame's pieces, without blocking."""
        if self._target and len(self._backlog) < _BACKLOG:
            self._backlog.append(deque(pieces))
            self._flush()

    def close(self) -> None:
        """Drop what is unsent."""
        if self._looking_up:
            self._looking_up.cancel()
        self._set_blocked(False)
        self._socket.close()

    def _flush(self) -> None:
        assert self._target
        while self._backlog:
            pieces = self._backlog[0]
            while pieces:
                try:
                    self._socket.sendto(self._sealer.seal(pieces[0]), self._target)
                except BlockingIOError:
                    self._set_blocked(True)
                    return
                except OSError:
                    pass  # no route, or a firewall: the receiver counts the loss
                pieces.popleft()
            self._backlog.popleft()
        self._set_blocked(False)

    def _set_blocked(self, blocked: bool) -> None:
        if blocked and not self._is_blocked:
            self._loop.add_writer(self._socket.fileno(), self._flush)
        elif self._is_blocked and not blocked:
            self._loop.remove_writer(self._socket.fileno())
        self._is_blocked = blocked

    async def _keep_looking_up(self) -> None:
        while True:
            with suppress(OSError, UnicodeError):
                found = await self._loop.getaddrinfo(
                    self._host, self._port, family=self._socket.family, type=socket.SOCK_DGRAM
                )
                *_, self._target = found[0]
            await asyncio.sleep(_REFRESH_NAME if self._target else _RETRY_NAME)


def datagram_socket(host: str) -> socket.socket:
    """One that never blocks, of the family of this address. A name is taken for IPv4."""
    opened = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    opened.setblocking(False)
    return opened
