"""The observer's end of its line to the nodes. Whatever is not an agent's own report is dropped."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import msgpack
import zmq
from pydantic import TypeAdapter

from netemu.driver import Bundle, Report
from netemu.driver.reports import Sample, Trace, Traffic, decode_report
from netemu.driver.timing import LAST
from netemu.engines import tcp
from netemu.engines.security import Gate, Keyring
from netemu.engines.sockets import bind
from netemu.engines.wiring import GAP, READY

_POLL_MS = 20
_BATCH = 256  # reports read before anything else gets a turn
_LINGER_MS = 1000  # for the stop to reach a node that nothing else will end
_LONGEST_REPORT = 2**30


class Ready(NamedTuple):
    agent: int
    unreached: list[int]  # listeners


class Gap(NamedTuple):
    agent: int
    senders: list[int]  # some of whose frames never came


Message = Report | Ready | Gap


class Line:
    """With `keys`, its nodes are at the far end of TCP connections, which can break."""

    def __init__(self, address: str, bundles: Sequence[Bundle], keys: Keyring | None = None):
        self.remote = keys is not None
        self.drained = True  # whether `receive` left nothing unread
        self._bundles = bundles
        self._shapes: dict[type, TypeAdapter[Message]] = {}
        self._context = zmq.Context()
        self._poller = zmq.Poller()
        self._gate = Gate(self._context, keys) if keys else None
        self._socket = socket = self._context.socket(zmq.ROUTER)
        self._poller.register(socket, zmq.POLLIN)
        socket.linger = socket.rcvhwm = 0
        socket.router_mandatory = True
        socket.backlog = max(len(bundles), socket.backlog)
        if keys and self._gate:
            self._poller.register(self._gate.socket, zmq.POLLIN)
            keys.serve(socket)
            tcp.tune(socket, address, bundles[0])
            socket.linger, socket.maxmsgsize = _LINGER_MS, _LONGEST_REPORT
        with ExitStack() as unless_bound:
            unless_bound.callback(self.close)
            bind(socket, address)
            unless_bound.pop_all()
        self.address = socket.get_string(zmq.LAST_ENDPOINT)

    def receive(self) -> Iterator[tuple[bytes, Message]]:
        """What has come, each with the route that leads back. It waits a moment for the first."""
        self._poller.poll(_POLL_MS)
        if self._gate:
            self._gate.answer()
        self.drained = False
        for _ in range(_BATCH):
            try:
                route = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                self.drained = True
                return
            parts = [self._socket.recv(copy=False)]
            while parts[-1].more:
                parts.append(self._socket.recv(copy=False))
            try:
                message = _decode(*(part.bytes for part in parts))
                if self.remote:
                    self._check(message, int(parts[0].get("User-Id")))
            except (ValueError, TypeError, KeyError):
                continue
            yield route, message

    def send(self, route: bytes, *parts: bytes) -> bool:
        """Return whether the connection still stands."""
        try:
            self._socket.send_multipart((route, *parts), zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno != zmq.EHOSTUNREACH
        return True

    def close(self) -> None:
        self._context.destroy()

    def _check(self, message: Message, agent: int) -> None:
        if (kind := type(message)) not in self._shapes:
            self._shapes[kind] = TypeAdapter(kind)
        checked = self._shapes[kind].validate_python(message)
        if checked.agent != agent or not _fits(message, self._bundles[agent]):
            raise ValueError("this agent cannot have said that")


def _decode(first: bytes, details: bytes = b"") -> Message:
    if first in (READY, GAP):
        return (Ready if first == READY else Gap)(*msgpack.unpackb(details))
    return decode_report(first)


def _fits(message: Message, bundle: Bundle) -> bool:
    senders = {link.sender for link in bundle.links}
    match message:
        case Sample(mark=mark, x=x):
            whole = x is None or (type(x) is bytes and len(x) == 8 * len(bundle.setup.objective.x0))
            return whole and 0 <= mark <= LAST
        case Traffic(links=links):
            return all(link.sender in senders for link in links)
        case Trace(messages=messages):
            return all(sender in senders and len(fate) <= 2 for sender, _, _, fate in messages)
        case Ready(unreached=unreached):
            return set(unreached) <= set(bundle.listeners)
        case Gap():
            return set(message.senders) <= senders
    return True
