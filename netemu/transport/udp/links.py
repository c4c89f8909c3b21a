"""A node's links on UDP: one socket that listens, and an outbox for each listener."""

import socket
from contextlib import suppress

from netemu.driver import Bundle
from netemu.errors import BadFrame, InputError
from netemu.network import Frame
from netemu.network.frame import encode
from netemu.network.packets import DATAGRAM_OVERHEAD
from netemu.transport.clock import RunClock
from netemu.transport.endpoints import Endpoints, host_and_port
from netemu.transport.udp.inbox import Inbox
from netemu.transport.udp.keys import LinkKeys
from netemu.transport.udp.outbox import Outbox, datagram_socket
from netemu.transport.udp.pieces import cut
from netemu.transport.udp.sealing import Sealer

_LONGEST_DATAGRAM = 2**16
_PACKET_HEADERS = {socket.AF_INET: 28, socket.AF_INET6: 48}  # bytes, of IP and UDP
_BATCH = 4096  # datagrams read in one go, so that a flood of junk cannot stop the agent
# Whole messages come while the agent computes. A system grants what it allows, or refuses.
_BUFFER_SIZES = (2**20, 2**22, 2**25)
_LAST_FRAME_COPIES = 8  # nothing follows it that could make up for its loss


class UdpTransport:
    """A `Transport` for runs that can do without any frame."""

    def __init__(self, bundle: Bundle, endpoints: Endpoints, keys: LinkKeys) -> None:
        assert bundle.datagram_bytes
        self.refused = 0
        self.refusal = ""
        self._bundle = bundle
        self._keys = keys
        self._listeners = endpoints.listeners
        self._room = bundle.datagram_bytes - DATAGRAM_OVERHEAD
        self._socket = _bound(endpoints.inbox)
        self._outboxes: list[Outbox] = []
        self._frames_sent = 0
        self._long_body: bytes | None = None
        self._wire_bytes = 0

    def start(self, clock: RunClock) -> None:
        """Open the outboxes, and take the datagrams of this clock's run."""
        bundle, headers = self._bundle, _PACKET_HEADERS[self._socket.family]
        self._clock = clock
        self._inbox = Inbox(self._keys.senders, bundle.frame_limit, clock.check_run, headers)
        for listener, address in self._listeners.items():
            sealer = Sealer(bundle.setup.id, self._keys.listeners[listener])
            self._outboxes.append(Outbox(address, sealer))

    def send(self, frame: Frame) -> None:
        """The frame is cut once, and sealed for each listener."""
        self._frames_sent += 1
        pieces = cut(frame, self._clock.began, self._room, self._frames_sent)
        if frame.payload is None:
            pieces *= _LAST_FRAME_COPIES
        for outbox in self._outboxes:
            outbox.send(pieces)

    def fileno(self) -> int:
        """Readable for as long as a datagram waits."""
        return self._socket.fileno()

    def has_frame(self) -> bool:
        """Read datagrams until they make a frame."""
        inbox = self._inbox
        for _ in range(_BATCH):
            if inbox.arrivals:
                break
            try:
                inbox.take(self._socket.recv(_LONGEST_DATAGRAM))
            except BlockingIOError:
                break
            except BadFrame as error:
                self.refused += 1
                self.refusal = str(error)
        return bool(inbox.arrivals)

    def receive(self, wait: bool) -> bytes | None:
        """The first part of the next frame, or None. Only the virtual clock would `wait`."""
        if not self.has_frame():
            return None
        frame, self._wire_bytes = self._inbox.arrivals.popleft()
        first, self._long_body = encode(frame)
        return first

    def next_part(self) -> bytes | None:
        """The long body of the frame just received, if it has one."""
        return self._long_body

    def wire_bytes(self, frame: Frame) -> int:
        """The IP packets that came of it."""
        return self._wire_bytes

    def close(self) -> None:
        """Close every socket."""
        for outbox in self._outboxes:
            outbox.close()
        self._socket.close()


def _bound(address: str) -> socket.socket:
    host, port = host_and_port(address)
    inbox = datagram_socket(host)
    for size in _BUFFER_SIZES:
        with suppress(OSError):
            inbox.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
    try:
        inbox.bind(("" if host == "*" else host, port))
    except OSError as error:
        inbox.close()
        _, _, where = address.partition("://")
        raise InputError(f"cannot listen on {where}: {error.strerror}") from None
    return inbox
