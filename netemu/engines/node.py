"""One host on real sockets: a PULL inbox, a PUSH socket for each listener, and the observer's line.

Plain sockets drained from `add_reader` are over twice as fast as `zmq.asyncio` ones. That
descriptor is edge-triggered, so each socket is read until it is empty.
"""

import asyncio
import time
from collections.abc import Callable

import msgpack
import numpy as np
import zmq

from netemu.engines.hooks import unhooked_generators
from netemu.engines.wiring import READY, START, STOP, Wiring
from netemu.host import Bundle, Host, Report, make_host
from netemu.host.base import failure
from netemu.host.intake import accept
from netemu.host.reports import encode_report
from netemu.network import Frame
from netemu.network.frame import encode
from netemu.units import MILLISECOND, SECOND

_SLICE = 20 * MILLISECOND  # of work, before the loop gets a turn to notice a stop
_LINGER_MS = 500
_WALL_BACKLOG = 16  # frames kept for a listener that is not reading
_TRUSTED_SKEW = 250 * MILLISECOND
_EVENTS, _POLLIN, _NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)


async def serve(bundle: Bundle, wiring: Wiring) -> None:
    """Run one agent until the observer says stop."""
    context = zmq.Context()
    context.set(zmq.MAX_SOCKETS, len(wiring.listeners) + 16)
    try:
        with unhooked_generators():
            await _Node(bundle, wiring, context).run()
    finally:
        context.destroy()


class _Node:
    _host: Host

    def __init__(
        self, bundle: Bundle, wiring: Wiring, context: zmq.Context[zmq.Socket[bytes]]
    ) -> None:
        self._bundle = bundle
        self._wiring = wiring
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._inbox = self._socket(zmq.PULL)
        # Past this size ZeroMQ hangs up without a word; below it, the host counts what it drops.
        self._inbox.maxmsgsize = 8 * bundle.frame_limit
        self._inbox.bind(wiring.inbox)
        self._observer = self._socket(zmq.DEALER, linger=_LINGER_MS)
        self._observer.connect(wiring.observer)
        self._outboxes: list[zmq.Socket[bytes]] = []
        self._orders: asyncio.Queue[list[bytes]] = asyncio.Queue()
        self._timer: asyncio.Handle | None = None
        self._origin = 0

    async def run(self) -> None:
        self._loop.add_reader(self._observer.fileno(), self._take_orders)
        try:
            self._tell(READY, str(self._bundle.setup.id).encode())
            order, *details = await self._orders.get()
            if order == START:
                await self._work(*msgpack.unpackb(details[0]))
        finally:
            self._loop.remove_reader(self._observer.fileno())

    async def _work(self, began: int, elapsed: int) -> None:
        # Where this machine's clock agrees with the observer's, it is the finer measure.
        own = time.time_ns() - began
        self._origin = time.monotonic_ns() - (
            own if abs(own - elapsed) < _TRUSTED_SKEW else elapsed
        )
        try:
            self._host = make_host(self._bundle, self._report, self._clock)
        except Exception as error:
            return self._report(failure(self._bundle.setup.id, error))
        self._outboxes = [self._outbox(address) for address in self._wiring.listeners.values()]
        try:
            with np.errstate(all="ignore"):
                self._loop.add_reader(self._inbox.fileno(), self._pump)
                self._pump()
                while (await self._orders.get())[0] != STOP:
                    pass
        finally:
            self._loop.remove_reader(self._inbox.fileno())
            if self._timer:
                self._timer.cancel()
        if not self._host.ended:
            self._host.end("stopped")
        return None

    def _socket(self, kind: int, linger: int = 0) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        # The promises bound what can be in flight, so no queue needs a limit that would block.
        socket.sndhwm = socket.rcvhwm = 0
        socket.linger = linger
        return socket

    def _outbox(self, address: str) -> zmq.Socket[bytes]:
        socket = self._socket(zmq.PUSH)
        if self._bundle.pacing.wall and self._bundle.pacing.window:
            socket.sndhwm = _WALL_BACKLOG
        socket.connect(address)
        return socket

    def _pump(self) -> None:
        """Step the host and feed it frames, until it waits and the inbox is empty."""
        host, inbox = self._host, self._inbox
        until = time.monotonic_ns() + _SLICE
        try:
            while True:
                if not host.waiting and (not host.wake or self._due(host.wake)):
                    if frame := host.step():
                        self._send(frame)
                    if time.monotonic_ns() > until:
                        return self._wake(self._loop.call_soon)
                elif inbox.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
                    accept(host, inbox.recv(), self._next_part)
                else:
                    break
        except Exception as error:
            host.end("failed", error)
        if not host.waiting:
            delay = (host.wake - self._clock()) / SECOND
            self._wake(lambda pump: self._loop.call_later(max(delay, 1e-3), pump))
        return None

    def _due(self, wake: int) -> bool:
        """Whether it is time, and all that came before it has been read."""
        return wake <= self._clock() and not self._inbox.get(_EVENTS) & _POLLIN  # type: ignore[operator]

    def _wake(self, schedule: Callable[[Callable[[], None]], asyncio.Handle]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = schedule(self._pump)

    def _send(self, frame: Frame) -> None:
        first, body = encode(frame)
        for outbox in self._outboxes:
            try:
                if body is None:
                    outbox.send(first, _NOBLOCK)
                else:
                    outbox.send_multipart((first, body), _NOBLOCK, copy=False)
            except zmq.Again:
                pass  # on the wall clock, to a listener that is dead or stopped

    def _next_part(self) -> bytes | None:
        return self._inbox.recv(copy=False).buffer if self._inbox.rcvmore else None  # type: ignore[return-value]

    def _clock(self) -> int:
        return time.monotonic_ns() - self._origin

    def _report(self, report: Report) -> None:
        self._tell(encode_report(report))

    def _tell(self, *parts: bytes) -> None:
        self._observer.send_multipart(parts)
        self._take_orders()  # sending may have used up the descriptor's edge

    def _take_orders(self) -> None:
        while self._observer.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            self._orders.put_nowait(self._observer.recv_multipart())
