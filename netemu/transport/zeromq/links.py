"""A node's links on ZeroMQ: one PULL inbox, and one PUSH socket for each listener.

One PUSH socket for all would deal frames out in turn, and a PUB socket would drop them silently.
"""

from collections.abc import Callable
from functools import partial

import zmq
import zmq.backend

from netemu.driver import Bundle
from netemu.network import Frame
from netemu.network.frame import encode
from netemu.transport.clock import RunClock
from netemu.transport.endpoints import Endpoints
from netemu.transport.interface import RECEIVE_WAIT_MS
from netemu.transport.zeromq.sockets import EVENTS, NOBLOCK, POLLIN, NodeSockets

_BACKLOG = 16  # frames kept for a listener that is not reading, in a run that can do without them
# Past the inbox's limit ZeroMQ hangs up without a word. Well below it, the driver counts what it
# drops, so the limit is this many times the driver's.
_OVERSIZE = 8
_CURVE_BYTES = 35  # round each part: ZeroMQ's header, and CURVE's command, nonce and tag
_SEGMENT_BYTES = 1448  # that TCP puts in an Ethernet packet
_SEGMENT_HEADERS = 52  # of IP and TCP, with timestamps
_send = zmq.backend.Socket.send  # without the Python wrapper, whose options cost time
_receive = zmq.backend.Socket.recv  # looking it up on a socket goes through pyzmq's __getattr__


class ZmqTransport:
    """A `Transport`. `on_change` is told which listeners are out of reach, at once and later."""

    def __init__(
        self,
        bundle: Bundle,
        endpoints: Endpoints,
        sockets: NodeSockets,
        on_change: Callable[[list[int]], None],
    ) -> None:
        self.refused = 0  # ZeroMQ admits no stranger
        self._sockets = sockets
        self._is_on_tcp = endpoints.keys is not None
        self._listeners = endpoints.listeners
        self._on_change = on_change
        self._may_drop = bundle.timing.survives_crashes
        self._outboxes: list[zmq.Socket[bytes]] = []
        self._unreached: set[int] = set()
        self._inbox = sockets.open(zmq.PULL)
        self._inbox.maxmsgsize = _OVERSIZE * bundle.frame_limit
        self._inbox.rcvtimeo = RECEIVE_WAIT_MS
        if endpoints.inbox_descriptor is not None:
            self._inbox.use_fd = endpoints.inbox_descriptor
        sockets.listen(self._inbox, endpoints.inbox)
        if endpoints.keys:
            # Over TCP it connects now, so that the run starts only once every link stands.
            self._unreached.update(self._listeners)
            self._call_listeners()
        on_change(sorted(self._unreached))

    @property
    def refusal(self) -> str:
        """Empty, unless a listener will not take this node's keys."""
        if any(map(self._sockets.is_turned_away_by, self._listeners)):
            return "a listener's keys differ, so a bundle may be stale"
        return ""

    def start(self, clock: RunClock) -> None:
        """Over ipc it connects only now, when every inbox of the run is listening."""
        if not self._is_on_tcp:
            self._call_listeners()

    def _call_listeners(self) -> None:
        for listener, address in self._listeners.items():
            outbox = self._sockets.open(zmq.PUSH)
            if self._may_drop:
                outbox.sndhwm = _BACKLOG
            self._sockets.call(outbox, listener, address, partial(self._link_changed, listener))
            self._outboxes.append(outbox)

    def send(self, frame: Frame) -> None:
        """A long body goes as a second part, which is not copied."""
        first, body = encode(frame)
        for outbox in self._outboxes:
            try:
                if body is None:
                    _send(outbox, first, NOBLOCK)
                else:
                    outbox.send_multipart((first, body), NOBLOCK, copy=False)
            except zmq.Again:
                pass  # its backlog is full: the listener is dead or stopped

    def fileno(self) -> int:
        """The inbox's descriptor, which is edge-triggered."""
        return self._inbox.fileno()

    def has_frame(self) -> bool:
        """Asking also re-arms the descriptor."""
        return bool(self._inbox.get(EVENTS) & POLLIN)  # type: ignore[operator]

    def receive(self, wait: bool) -> bytes | None:
        """The first part of the next frame, or None."""
        try:
            if wait or self._inbox.get(EVENTS) & POLLIN:  # type: ignore[operator]
                return _receive(self._inbox)
        except zmq.Again:
            pass
        return None

    def next_part(self) -> bytes | None:
        """A view of ZeroMQ's own buffer, and not a copy."""
        if not self._inbox.rcvmore:
            return None
        return self._inbox.recv(copy=False).buffer  # type: ignore[return-value]

    def wire_bytes(self, frame: Frame) -> int:
        """Over TCP, its packets without what the kernel sends again or sends back."""
        if not self._is_on_tcp:
            return frame.size
        stream = frame.size + _CURVE_BYTES
        return stream + -(-stream // _SEGMENT_BYTES) * _SEGMENT_HEADERS

    def _link_changed(self, listener: int, up: bool) -> None:
        if up:
            self._unreached.discard(listener)
        else:
            self._unreached.add(listener)
        self._on_change(sorted(self._unreached))
