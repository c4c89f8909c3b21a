"""A node's sockets: how each is opened, secured and watched, and what the observer is told."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

import msgpack
import zmq

from netemu.driver import Bundle
from netemu.engines import tcp
from netemu.engines.security import OBSERVER, Gate
from netemu.engines.wiring import PROBE, READY, STOP, Wiring
from netemu.errors import InputError

_LINGER_MS = 500
_WALL_BACKLOG = 16  # frames kept for a listener that is not reading
_WALL_PATIENCE = 30.0  # seconds without the observer; on the wall clock a network may heal
_PATIENCE = 5.0
_EVENTS, _POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)


class Sockets:
    """`orders` are the observer's. If it never comes or goes away, a stop is put there for it."""

    def __init__(self, bundle: Bundle, wiring: Wiring, cleanup: ExitStack) -> None:
        self.orders: asyncio.Queue[list[bytes]] = asyncio.Queue()
        self._bundle, self._wiring, self._cleanup = bundle, wiring, cleanup
        self._loop = asyncio.get_running_loop()
        self._mortal = bundle.timing.survives_crashes
        self._outboxes: list[zmq.Socket[bytes]] = []
        self._connections: dict[int, tcp.Connection] = {}
        self._giving_up: asyncio.TimerHandle | None = None
        self._context = zmq.Context()
        self._context.set(zmq.MAX_SOCKETS, 3 * len(wiring.listeners) + 16)
        cleanup.callback(self._context.destroy)
        self.inbox = self._open_inbox()
        self._observer = self._socket(zmq.DEALER)
        self._observer.linger = _LINGER_MS
        self._connect(self._observer, OBSERVER, wiring.observer, self._line_changed)
        self._watch(self._observer, self._take_orders)
        if wiring.keys:
            self.outboxes()  # now, so that the run starts only once every link stands
            self._give_up_after(wiring.wait, f"did not appear within {wiring.wait:g} s")
        else:
            self._say_ready()

    def outboxes(self) -> list[zmq.Socket[bytes]]:
        if not self._outboxes:
            for listener, address in self._wiring.listeners.items():
                self._outboxes.append(outbox := self._socket(zmq.PUSH))
                outbox.sndhwm = _WALL_BACKLOG if self._mortal else 0
                self._connect(outbox, listener, address, self._say_ready)
        return self._outboxes

    def tell(self, *parts: bytes) -> None:
        for part in parts[:-1]:
            self._observer.send(part, zmq.SNDMORE)
        self._observer.send(parts[-1], copy=False)
        self._take_orders()  # sending may have used up the descriptor's edge

    def _socket(self, kind: int) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        self._cleanup.callback(socket.close)
        # The promises bound what can be in flight, so no queue needs a limit that would block.
        socket.sndhwm = socket.rcvhwm = socket.linger = 0
        return socket

    def _open_inbox(self) -> zmq.Socket[bytes]:
        wiring, inbox = self._wiring, self._socket(zmq.PULL)
        # Past this size ZeroMQ hangs up without a word; below it, the host counts what it drops.
        inbox.maxmsgsize = 8 * self._bundle.frame_limit
        if wiring.keys:
            gate = Gate(self._context, wiring.keys)
            self._watch(gate.socket, gate.answer)
            wiring.keys.serve(inbox)
            tcp.tune(inbox, wiring.inbox, self._bundle)
        if wiring.listening is not None:
            inbox.use_fd = wiring.listening
        bind(inbox, wiring.inbox)
        return inbox

    def _connect(
        self, socket: zmq.Socket[bytes], peer: int, address: str, changed: Callable[[], None]
    ) -> None:
        if keys := self._wiring.keys:
            keys.call(socket, peer)
            tcp.tune(socket, address, self._bundle)
            self._connections[peer] = tcp.Connection(socket, address, changed)
            self._cleanup.callback(self._connections[peer].close)
        else:
            socket.connect(address)

    def _watch(self, socket: zmq.Socket[bytes], read: Callable[[], None]) -> None:
        self._loop.add_reader(socket.fileno(), read)
        self._cleanup.callback(self._loop.remove_reader, socket.fileno())
        read()

    def _say_ready(self) -> None:
        """Say which listeners are out of reach: at first, and whenever a connection changes."""
        down = [peer for peer, connection in self._connections.items() if not connection.up]
        if OBSERVER not in down:
            self.tell(READY, msgpack.packb((self._bundle.setup.id, down)))

    def _line_changed(self) -> None:
        assert self._giving_up
        self._giving_up.cancel()
        if self._connections[OBSERVER].up:
            self._say_ready()
        else:
            self._give_up_after(_WALL_PATIENCE if self._mortal else _PATIENCE, "is gone")

    def _give_up_after(self, seconds: float, what: str) -> None:
        why = f"the observer at {self._wiring.observer.removeprefix('tcp://')} {what}"
        stop = [STOP, why.encode()]
        self._giving_up = self._loop.call_later(seconds, self.orders.put_nowait, stop)

    def _take_orders(self) -> None:
        while self._observer.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            if (order := self._observer.recv_multipart())[0] != PROBE:
                self.orders.put_nowait(order)


def bind(socket: zmq.Socket[bytes], address: str) -> None:
    try:
        socket.bind(address)
    except zmq.ZMQError as error:
        where = address.partition("://")[2]
        raise InputError(f"cannot listen on {where}: {zmq.strerror(error.errno or 0)}") from None
