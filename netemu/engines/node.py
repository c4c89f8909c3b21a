"""A driver on real sockets: a PULL inbox, a PUSH socket a listener, and the observer's line.

Plain sockets drained from `add_reader` are over twice as fast as `zmq.asyncio` ones. That
descriptor is edge-triggered, so each socket is read until it is empty. On the virtual clock, a
node that has the loop to itself first waits a moment in `recv`, which is a tenth faster again.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import msgpack
import numpy as np
import zmq
import zmq.backend

from netemu.driver import Bundle, Clock, Driver, Report, make_driver
from netemu.driver.intake import BrokenLink, accept
from netemu.driver.reports import Ended, Sample, encode_report, failure
from netemu.engines.hooks import unhooked_generators
from netemu.engines.sockets import Sockets
from netemu.engines.wiring import GAP, START, STOP, Wiring
from netemu.network import Frame
from netemu.network.frame import encode
from netemu.units import MILLISECOND, SECOND

_SLICE = 250 * MILLISECOND  # of work, before the loop gets a turn to notice a stop
_TRUSTED_SKEW = 250 * MILLISECOND
_EVENTS, _POLLIN, _NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)
_send = zmq.backend.Socket.send  # without the wrapper's options


@dataclass
class Outcome:
    """A node's last x, how its driver ended if it began, and why it was stopped, if known."""

    x: bytes | None = None
    ended: Ended | None = None
    reason: str = ""


async def serve(bundle: Bundle, wiring: Wiring, *, alone: bool = False) -> Outcome:
    """Run one agent until the observer says stop, or is gone. `alone`, it may hold up the loop."""
    with ExitStack() as cleanup, unhooked_generators():
        return await _Node(bundle, Sockets(bundle, wiring, cleanup), alone).run()


class _Node:
    _driver: Driver

    def __init__(self, bundle: Bundle, sockets: Sockets, alone: bool) -> None:
        self._bundle = bundle
        self._sockets = sockets
        self._loop = asyncio.get_running_loop()
        self._inbox = sockets.inbox
        self._outboxes: list[zmq.Socket[bytes]] = []
        self._outcome = Outcome()
        self._reports: list[bytes] = []
        self._timer: asyncio.Handle | None = None
        self._origin = 0
        self._lingers = alone and bundle.timing.clock is Clock.VIRTUAL
        self._inbox.rcvtimeo = _SLICE // MILLISECOND

    async def run(self) -> Outcome:
        order, details = await self._next_order()
        if order == START:
            await self._work(*msgpack.unpackb(details))
        return self._outcome

    async def _next_order(self) -> tuple[bytes, bytes]:
        order, *details = await self._sockets.orders.get()
        if order == STOP:
            self._outcome.reason = b"".join(details).decode()
        return order, b"".join(details)

    async def _work(self, began: int, elapsed: int) -> None:
        # Where this machine's clock agrees with the observer's, it is the finer measure.
        own = time.time_ns() - began
        self._origin = time.monotonic_ns() - (
            own if abs(own - elapsed) < _TRUSTED_SKEW else elapsed
        )
        try:
            self._driver = make_driver(self._bundle, self._report, self._clock)
        except Exception as error:
            return self._report(failure(self._bundle.setup.id, error))
        self._outboxes = self._sockets.outboxes()
        try:
            with np.errstate(all="ignore"):
                self._loop.add_reader(self._inbox.fileno(), self._pump)
                self._pump()
                while (await self._next_order())[0] != STOP:
                    pass
        finally:
            self._loop.remove_reader(self._inbox.fileno())
            if self._timer:
                self._timer.cancel()
        if not self._driver.ended:
            self._driver.end("stopped")
        return None

    def _pump(self) -> None:
        """Step the driver and feed it frames, until it waits and the inbox is empty."""
        driver, inbox, next_part = self._driver, self._inbox, self._next_part
        until = time.monotonic_ns() + _SLICE
        try:
            while True:
                if not driver.waiting and (not driver.wake or self._due(driver.wake)):
                    if frame := driver.step():
                        self._send(frame)
                    if time.monotonic_ns() > until:
                        return self._wake(self._loop.call_soon)
                elif (self._lingers and not driver.ended) or inbox.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
                    accept(driver, inbox.recv(), next_part)
                else:
                    break
        except zmq.Again:
            pass
        except BrokenLink as gap:
            return self._sockets.tell(GAP, msgpack.packb((driver.id, [gap.sender])))
        except Exception as error:
            driver.end("failed", error)
        finally:
            if self._reports:
                self._flush()
        if not driver.waiting:
            delay = (driver.wake - self._clock()) / SECOND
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
                    _send(outbox, first, _NOBLOCK)
                else:
                    outbox.send_multipart((first, body), _NOBLOCK, copy=False)
            except zmq.Again:
                pass  # on the wall clock, to a listener that is dead or stopped

    def _next_part(self) -> bytes | None:
        return self._inbox.recv(copy=False).buffer if self._inbox.rcvmore else None  # type: ignore[return-value]

    def _clock(self) -> int:
        return time.monotonic_ns() - self._origin

    def _report(self, report: Report) -> None:
        if isinstance(report, Sample):
            self._outcome.x = report.x
        elif isinstance(report, Ended):
            self._outcome.ended = report
        self._reports.append(encode_report(report))
        if not (self._lingers and isinstance(report, Sample)):
            self._flush()

    def _flush(self) -> None:
        """Samples go out together, when a slice of work ends."""
        for report in self._reports:
            self._sockets.tell(report)
        self._reports.clear()
