"""A node's end of the control connection: a DEALER socket that calls the coordinator."""

import asyncio
from contextlib import suppress

import zmq

from netemu.driver import Bundle
from netemu.driver.reports import Ended, EpochBegan, Sample, Traffic
from netemu.driver.timing import LAST
from netemu.transport.clock import RunClock
from netemu.transport.endpoints import Endpoints
from netemu.transport.interface import silence_limit
from netemu.transport.messages import (
    Acknowledge,
    NodeMessage,
    Order,
    Probe,
    Ready,
    Stop,
    decode_order,
    encode_message,
)
from netemu.transport.zeromq.security import OBSERVER
from netemu.transport.zeromq.sockets import EVENTS, POLLIN, NodeSockets

_LINGER_MS = 500  # for what is unsent when the socket is closed
# The seconds for which a node waits for an observer that it has lost.
_PATIENCE_AFTER_THE_END = 5.0  # ten calls, in case the network has just healed
_PATIENCE_IF_RUN_FAILS = 5.0  # long enough to come back and be told why
_BACKLOG_PATIENCE = 30.0  # seconds for the observer to work through other agents' reports


class ControlClient:
    """A `Control`. It says Ready whenever it connects, and whenever a link changes.

    What is in flight is lost with a connection. In a run that survives that, the node works on to
    the run's end, and each new connection gets its present epoch and any unacknowledged ending.
    """

    def __init__(self, bundle: Bundle, endpoints: Endpoints, sockets: NodeSockets) -> None:
        self.orders: asyncio.Queue[Order] = asyncio.Queue()
        self._bundle = bundle
        assert endpoints.observer
        self._address = endpoints.observer
        self._sockets = sockets
        self._wait = endpoints.wait
        self._clock: RunClock | None = None
        self._epoch: list[NodeMessage] = []  # the latest, if there is one
        self._has_ended = False
        self._connected = endpoints.keys is None  # an ipc connection is taken to stand
        self._unreached: list[int] = []
        self._ending: list[NodeMessage] = []  # not yet acknowledged
        self._told_to_stop = False
        self._giving_up: asyncio.TimerHandle | None = None
        self._nothing_to_wait_for = asyncio.Event()
        self._nothing_to_wait_for.set()
        self._socket = sockets.open(zmq.DEALER)
        self._socket.linger = _LINGER_MS
        sockets.call(self._socket, OBSERVER, self._address, self._connection_changed)
        sockets.watch(self._socket, self._read_orders)
        if not self._connected:
            self._give_up_after(self._wait, f"did not appear within {self._wait:g} s")

    def send(self, message: NodeMessage) -> None:
        """While the connection is down, what a run can do without is dropped, and not piled up."""
        if not self._bundle.timing.survives_crashes:
            self._transmit(message)
            return
        if _is_of_ending(message):
            self._ending.append(message)
        elif isinstance(message, EpochBegan):
            self._epoch = [message]
        self._has_ended |= isinstance(message, Ended)
        if self._connected or isinstance(message, EpochBegan):
            self._transmit(message)
        elif isinstance(message, Ended):
            self._give_up_after(_PATIENCE_AFTER_THE_END, "is gone")

    def runs_by(self, clock: RunClock) -> None:
        """From now on, Ready names this run."""
        self._clock = clock
        if self._giving_up and self._bundle.timing.survives_crashes:
            self._giving_up.cancel()

    def told_to_stop(self) -> bool:
        """Read the orders that have come, and return whether a Stop has ever been among them."""
        self._read_orders()
        return self._told_to_stop

    def _transmit(self, message: NodeMessage) -> None:
        if isinstance(message, Ended):
            self._nothing_to_wait_for.clear()
        *first_parts, last_part = encode_message(message)
        for part in first_parts:
            self._socket.send(part, zmq.SNDMORE)
        self._socket.send(last_part, copy=False)
        self._read_orders()  # sending may have used up the descriptor's edge

    async def drain(self) -> None:
        """Wait for Ended to be acknowledged. Closing sooner could cut a long x short."""
        if self._connected:
            limit = silence_limit(self._bundle) + _BACKLOG_PATIENCE
            with suppress(TimeoutError):
                await asyncio.wait_for(self._nothing_to_wait_for.wait(), limit)

    def set_unreached(self, listeners: list[int]) -> None:
        """The inbox is bound, and these are the listeners that the transport cannot reach."""
        self._unreached = listeners
        if self._connected:
            self._say_ready()

    def _say_ready(self) -> None:
        ready = Ready(self._bundle.setup.id, self._unreached, rows=self._bundle.rows_read)
        if self._clock:
            ready = ready._replace(began=self._clock.began, elapsed=self._clock.now())
        self._transmit(ready)

    def _connection_changed(self, up: bool) -> None:
        self._connected = up
        if self._giving_up:
            self._giving_up.cancel()
        if up:
            self._say_ready()
            for message in (*self._epoch, *self._ending):
                self._transmit(message)
            return
        self._nothing_to_wait_for.set()
        if not self._bundle.timing.survives_crashes:
            self._give_up_after(_PATIENCE_IF_RUN_FAILS, "is gone")
        elif self._has_ended:
            self._give_up_after(_PATIENCE_AFTER_THE_END, "is gone")
        elif self._clock is None:
            self._give_up_after(self._wait, "is gone")

    def _give_up_after(self, seconds: float, complaint: str) -> None:
        self._giving_up = asyncio.get_running_loop().call_later(seconds, self._give_up, complaint)

    def _give_up(self, complaint: str) -> None:
        if self._sockets.is_turned_away_by(OBSERVER):
            complaint = "answers, but the keys differ; use the bundles of one `netemu bundle`"
        where = self._address.removeprefix("tcp://")
        self.orders.put_nowait(Stop(f"the observer at {where} {complaint}"))

    def _read_orders(self) -> None:
        while self._socket.get(EVENTS) & POLLIN:  # type: ignore[operator]
            try:
                order = decode_order(self._socket.recv(zmq.NOBLOCK))
            except zmq.Again:  # a signal handler has called `told_to_stop` meanwhile
                return
            self._told_to_stop |= isinstance(order, Stop)
            if isinstance(order, Acknowledge):
                self._ending.clear()
                self._nothing_to_wait_for.set()
            elif not isinstance(order, Probe):
                self.orders.put_nowait(order)


def _is_of_ending(message: NodeMessage) -> bool:
    if isinstance(message, Sample | Traffic):
        return message.mark == LAST
    return isinstance(message, Ended)
