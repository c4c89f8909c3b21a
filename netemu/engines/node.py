"""A node: one driver on an event loop, between its transport and its control connection.

The driver is stepped in slices, and between them the loop gets a turn to notice an order. On the
virtual clock, a node that has the loop to itself waits for its next frame inside the transport,
which is a tenth faster than being woken by the loop.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netemu.driver import Bundle, Clock, Driver, Report, make_driver
from netemu.driver.async_pacing import WallAsyncDriver
from netemu.driver.intake import BrokenLink, accept
from netemu.driver.reports import Ended, EpochBegan, Sample, failure
from netemu.engines.hooks import unhooked_generators
from netemu.engines.signals import break_stuck_steps, stop_on_signals
from netemu.network import Frame
from netemu.transport.clock import RunClock
from netemu.transport.connect import connect
from netemu.transport.endpoints import Endpoints
from netemu.transport.interface import Control, Transport
from netemu.transport.messages import Finish, Gap, Revise, Start, Stop
from netemu.transport.revision import Revision, unpack_revision
from netemu.units import MILLISECOND, NEVER, SECOND

_SLICE = 250 * MILLISECOND  # of work, before the loop gets a turn
_KEEP_EVERY = 5.0  # seconds between two saves of x, which is the work that a crash can cost
_SHORTEST_SLEEP = 1e-3  # seconds; uvloop rounds less down to nothing, and would spin


@dataclass
class NodeResult:
    """A node's last x, how its driver ended if it began, and why it was stopped, if known.

    map_size: that of its last epoch.
    had_company: whether any of its maps had another agent.
    heard: whether any frame came.
    refusal: why its transport last dropped a packet or was turned away, if it did or was.
    """

    x: bytes | None = None
    ended: Ended | None = None
    reason: str = ""
    map_size: int | None = None
    had_company: bool = False
    heard: bool = False
    refusal: str = ""


Keep = Callable[[NodeResult], None]


async def serve(
    bundle: Bundle, endpoints: Endpoints, *, alone: bool = False, keep: Keep | None = None
) -> NodeResult:
    """Run one agent until its control connection says stop.

    A node that is `alone` in its process may block the loop, and stops in order on a signal.
    `keep` is given the result so far every so often, and when its driver ends.
    """
    with connect(bundle, endpoints) as (transport, control), unhooked_generators():
        node = _Node(bundle, transport, control, alone, keep)
        if not alone:
            return await node.run()
        with stop_on_signals(node.interrupt), break_stuck_steps(control.told_to_stop):
            return await node.run()


class _Node:
    def __init__(
        self, bundle: Bundle, transport: Transport, control: Control, alone: bool, keep: Keep | None
    ) -> None:
        self._keep = keep
        self._bundle = bundle
        self._transport = transport
        self._control = control
        self._blocks = alone and bundle.timing.clock is Clock.VIRTUAL
        self._loop = asyncio.get_running_loop()
        self._driver: Driver | None = None
        self._revision: Revision | None = None  # a restarted node gets it before its Start
        self._result = NodeResult()
        self._unsent: list[Report] = []
        self._timer: asyncio.Handle | None = None
        self._keeping: asyncio.Handle | None = None
        self._leapt_at_birth = 0
        self._refusals_counted = 0

    async def run(self) -> NodeResult:
        try:
            with np.errstate(all="ignore"):
                await self._obey_until_stopped()
        finally:
            self._loop.remove_reader(self._transport.fileno())
            self._cancel_timer()
            if self._keeping:
                self._keeping.cancel()
        self._result.refusal = self._transport.refusal
        if self._driver and not self._driver.ended:
            self._driver.end("stopped")
        await self._control.drain()
        return self._result

    def interrupt(self) -> None:
        self._loop.call_soon_threadsafe(self._control.orders.put_nowait, Stop("it got a signal"))

    async def _obey_until_stopped(self) -> None:
        while True:
            order = await self._control.orders.get()
            match order:
                case Start() if self._driver is None:
                    self._start(order)
                case Revise():
                    self._revise(unpack_revision(order.packed))
                case Finish() if self._driver and not self._driver.ended:
                    self._transport.send(self._driver.end("finished"))
                case Stop():
                    self._result.reason = order.reason
                    return

    def _start(self, order: Start) -> None:
        self._clock = RunClock(order, self._bundle.timing.stop)
        self._control.runs_by(self._clock)
        self._transport.start(self._clock)
        self._begin(_with_iterations_done(self._bundle, order.iterations_done))
        if self._keep:
            self._keeping = self._loop.call_later(_KEEP_EVERY, self._keep_x, self._keep)

    def _revise(self, revision: Revision) -> None:
        if self._driver:
            self._driver.revise(revision.applied_to(self._driver.bundle))
        self._revision = revision

    def _begin(self, bundle: Bundle) -> None:
        self._leapt_at_birth = self._clock.leapt
        try:
            self._driver = make_driver(bundle, self._report, self._clock.now)
            if self._revision:
                self._revise(self._revision)
        except Exception as error:
            self._report(failure(self._bundle.setup.id, error))
            return
        self._loop.add_reader(self._transport.fileno(), self._pump, self._driver)
        self._pump(self._driver)

    def _keep_x(self, keep: Keep) -> None:
        if self._driver and not self._driver.ended:
            x = self._driver.sound_x()
            if x:
                keep(replace(self._result, x=x))
            self._keeping = self._loop.call_later(_KEEP_EVERY, self._keep_x, keep)

    def _has_leapt(self, driver: Driver) -> bool:
        """Whether the run has turned out much older than it seemed at the driver's birth.

        What the agent has published since then may look older than an earlier life's rows.
        """
        leap = self._clock.leapt - self._leapt_at_birth
        return leap > self._bundle.setup.discovery.hello and not driver.ended

    def _begin_again(self, driver: Driver) -> None:
        bundle, x = driver.bundle, driver.sound_x()
        if x:
            bundle = replace(bundle, setup=replace(bundle.setup, x0=np.frombuffer(x).copy()))
        driver.agent.stop()
        self._cancel_timer()
        self._begin(bundle)

    def _pump(self, driver: Driver) -> None:
        """Do a slice of work, and arrange for the next one."""
        try:
            has_more = self._work(driver)
            driver.bad_frames += self._transport.refused - self._refusals_counted
            self._refusals_counted = self._transport.refused
            if self._has_leapt(driver):
                self._begin_again(driver)
            elif has_more:
                self._cancel_timer()
                self._timer = self._loop.call_soon(self._pump, driver)
            elif not driver.waiting:
                delay = max((driver.wake - self._clock.now()) / SECOND, _SHORTEST_SLEEP)
                self._cancel_timer()
                self._timer = self._loop.call_later(delay, self._pump, driver)
        except BrokenLink as gap:
            self._control.send(Gap(driver.id, gap.sender))
        except KeyboardInterrupt:  # a stop was asked for, and the agent's code did not come back
            self.interrupt()
            if not driver.ended:
                driver.end("stopped")
        except Exception as error:
            driver.end("failed", error)
        finally:
            self._flush()

    def _work(self, driver: Driver) -> bool:
        """Step the driver and feed it frames. Return whether the slice ran out before the work."""
        transport, blocks = self._transport, self._blocks
        send, receive, next_part = transport.send, transport.receive, transport.next_part
        step, steady_clock = driver.step, time.monotonic_ns
        until = steady_clock() + _SLICE
        on_frame = self._came if isinstance(driver, WallAsyncDriver) else None
        while True:
            if not driver.waiting and (not driver.wake or self._is_due(driver.wake)):
                frame = step()
                if frame is not None:
                    send(frame)
                if steady_clock() > until:
                    return True
            else:
                first_part = receive(blocks and not driver.ended)
                if first_part is None:
                    return False
                accept(driver, first_part, next_part, on_frame)
                if on_frame and self._has_leapt(driver):
                    return False

    def _came(self, frame: Frame) -> None:
        """A frame has come over a real link, in real time."""
        assert isinstance(self._driver, WallAsyncDriver)
        self._result.heard = True
        self._clock.hear(frame.sent)
        self._driver.count_on_wire(frame, self._transport.wire_bytes(frame))

    def _is_due(self, wake: int) -> bool:
        """Whether it is time, and all that came before it has been read."""
        return wake <= self._clock.now() and not self._transport.has_frame()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _report(self, report: Report) -> None:
        """A node that blocks holds its samples back, to send them together when the slice ends."""
        if isinstance(report, Sample):
            self._result.x = report.x
        elif isinstance(report, EpochBegan):
            self._result.map_size = report.size
            self._result.had_company |= report.size not in (None, 1)
        elif isinstance(report, Ended):
            self._result.ended = report
            if self._keep:
                self._keep(self._result)
        self._unsent.append(report)
        if not (self._blocks and isinstance(report, Sample)):
            self._flush()

    def _flush(self) -> None:
        for report in self._unsent:
            self._control.send(report)
        self._unsent.clear()


def _with_iterations_done(bundle: Bundle, done: int) -> Bundle:
    """A new process counts from 0, so it is given only the iterations that are left."""
    timing = bundle.timing
    if not done or timing.iterations == NEVER:
        return bundle
    return replace(bundle, timing=replace(timing, iterations=max(timing.iterations - done, 1)))
